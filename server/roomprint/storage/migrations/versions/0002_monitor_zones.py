"""The zone that each monitor is in."""

import sqlalchemy as sa
from alembic import op

revision = "0002_monitor_zones"
down_revision = "0002_clock"


def upgrade() -> None:
    """Add the column. No monitor has a zone until it is given one."""
    op.add_column("monitors", sa.Column("zone", sa.String(), nullable=True))
