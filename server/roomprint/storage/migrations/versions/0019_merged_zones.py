"""Which zone a zone of history was merged into."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    """Add the column. Earlier merges were not recorded."""
    op.add_column("recorded_zones", sa.Column("merged_into", sa.BigInteger()))
