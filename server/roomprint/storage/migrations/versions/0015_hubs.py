"""Hubs' tokens, and the monitors, places and devices that each hub has brought."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    """Add the column and the tables, which are all empty."""
    op.add_column("tokens", sa.Column("hub", sa.String(), nullable=True))
    _create(
        "hub_monitors",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("monitor_id", _ID, nullable=False),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("area", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["monitor_id"], ["monitors.id"], name="fk_hub_monitors_monitor_id", ondelete="CASCADE"
        ),
        sa.UniqueConstraint("site_id", "hub", "key", name="uq_hub_monitors_site_id_hub_key"),
        sa.UniqueConstraint("monitor_id", name="uq_hub_monitors_monitor_id"),
    )
    _create(
        "hub_places",
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("row_id", sa.BigInteger(), nullable=False),
        sa.Column("made", sa.Boolean(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("floor", sa.String(), nullable=True),
        sa.UniqueConstraint("site_id", "hub", "kind", "key", name="uq_hub_places_site_id_hub_kind_key"),
    )
    _create(
        "hub_devices",
        sa.Column("device_id", _ID, nullable=False),
        sa.Column("made", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["device_id"], ["devices.id"], name="fk_hub_devices_device_id", ondelete="CASCADE"
        ),
        sa.UniqueConstraint("device_id", "hub", name="uq_hub_devices_device_id_hub"),
    )


def _create(table: str, *parts: sa.schema.SchemaItem) -> None:
    op.create_table(
        table,
        sa.Column("id", _ID, nullable=False),
        sa.Column("site_id", sa.Integer(), nullable=False),
        sa.Column("hub", sa.String(), nullable=False),
        *parts,
        sa.ForeignKeyConstraint(["site_id"], ["sites.id"], name=f"fk_{table}_site_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
        sqlite_autoincrement=True,
    )
