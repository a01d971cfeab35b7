"""The zone that each monitor is in."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    """Add the column. No monitor has a zone until it is given one."""
    op.add_column("monitors", sa.Column("zone", sa.String(), nullable=True))
