"""A node's first receiver adjustment."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    """Add the column. Each node's next report fills it."""
    op.add_column("monitors", sa.Column("adjustment_db", sa.Double(), nullable=True))
