"""When a monitor's token was revoked."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    """Add the column. Earlier revocations left no trace, so those monitors are only known to be down."""
    op.add_column("monitors", sa.Column("token_revoked", sa.Double(), nullable=True))
