"""Head counts."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    """Create the table."""
    op.create_table(
        "head_counts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("zone_id", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("people", sa.Integer(), nullable=False),
        sa.Column("devices", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["site_id"], ["sites.id"], name="fk_head_counts_site_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_head_counts"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_head_counts_site_id_zone_id_time", "head_counts", ["site_id", "zone_id", "time"])
