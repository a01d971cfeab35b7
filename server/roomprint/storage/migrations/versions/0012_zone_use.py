"""A zone's capacity, and the groups that it is in."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    """Add the columns. Existing zones have no capacity and no group."""
    op.add_column("zones", sa.Column("capacity", sa.Integer(), nullable=True))
    op.add_column(
        "zones", sa.Column("groups", sa.JSON(none_as_null=True), nullable=False, server_default="[]")
    )
