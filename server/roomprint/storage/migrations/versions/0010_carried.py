"""Whether a person carries a device."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    """Add the column. No device is taken to be carried until someone says so."""
    op.add_column("devices", sa.Column("carried", sa.Boolean(), nullable=False, server_default=sa.false()))
