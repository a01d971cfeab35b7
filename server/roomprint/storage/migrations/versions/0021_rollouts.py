"""Upgrades of the monitors' agents."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    """Add the table, which is empty."""
    op.create_table(
        "agent_upgrades",
        sa.Column("id", _ID, nullable=False),
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("monitor_id", _ID, nullable=False),
        sa.Column("attempt", sa.String(), nullable=False),
        sa.Column("build", sa.String(), nullable=False),
        sa.Column("at_once", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("radios", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("arrived", sa.Double(), nullable=True),
        sa.Column("back", sa.Double(), nullable=True),
        sa.Column("problem", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["site_id"], ["sites.id"], name="fk_agent_upgrades_site_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["monitor_id"], ["monitors.id"], name="fk_agent_upgrades_monitor_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_agent_upgrades"),
        sqlite_autoincrement=True,
    )
