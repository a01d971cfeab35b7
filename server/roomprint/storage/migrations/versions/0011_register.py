"""The asset register: each device's type, tags, notes and battery level."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    """Add the columns, all empty."""
    op.add_column("devices", sa.Column("type", sa.String(), nullable=True))
    op.add_column(
        "devices", sa.Column("tags", sa.JSON(none_as_null=True), nullable=False, server_default="[]")
    )
    op.add_column("devices", sa.Column("notes", sa.String(), nullable=False, server_default=""))
    for name in ("battery_percent", "battery_volts", "battery_time"):
        op.add_column("devices", sa.Column(name, sa.Double(), nullable=True))
