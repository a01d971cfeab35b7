"""A device's own away time, and the pauses that it is known to make."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    """Add the columns. Both are empty until they are set or learned."""
    op.add_column("devices", sa.Column("away_after_s", sa.Double(), nullable=True))
    op.add_column("devices", sa.Column("usual_pause_s", sa.Double(), nullable=True))
