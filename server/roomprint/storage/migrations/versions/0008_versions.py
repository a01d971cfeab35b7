"""Why a map version is held back, and the site's setup when it was built."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    """Add the columns. They stay null for existing versions."""
    op.add_column("maps", sa.Column("problems", sa.JSON(none_as_null=True), nullable=True))
    op.add_column("maps", sa.Column("setup", sa.JSON(none_as_null=True), nullable=True))
