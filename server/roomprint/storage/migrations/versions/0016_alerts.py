"""Alert rules, alerts and notifiers, and filters on webhooks."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_JSON = sa.JSON(none_as_null=True)
_FILTER = ("device_ids", "tags", "zones", "groups")


def upgrade() -> None:
    """Create the tables. Webhooks keep their kinds, so none of them gets alerts until it asks for them."""
    _create(
        "rules",
        *_required(
            name=sa.String(),
            kind=sa.String(),
            enabled=sa.Boolean(),
            for_s=sa.Double(),
            last_event=sa.BigInteger(),
        ),
        *_required(**dict.fromkeys((*_FILTER, "monitors"), _JSON)),
        *_optional(limit=sa.Integer(), hours=sa.String(), notifier_ids=_JSON),
        sa.UniqueConstraint("site_id", "name", name="uq_rules_site_id_name"),
    )
    _create(
        "conditions",
        *_required(rule_id=_ID, subject=sa.String(), since=sa.Double(), fired=sa.Boolean()),
        *_optional(device_id=_ID, zone=sa.String(), false_since=sa.Double()),
        _refers("conditions", "rule", "CASCADE"),
        _refers("conditions", "device", "CASCADE"),
        sa.UniqueConstraint("rule_id", "subject", name="uq_conditions_rule_id_subject"),
    )
    _create(
        "alerts",
        *_required(**dict.fromkeys(("rule", "kind", "subject"), sa.String())),
        *_required(figures=_JSON, since=sa.Double(), opened=sa.Double()),
        *_optional(rule_id=_ID, device_id=_ID, acknowledged=sa.Double(), closed=sa.Double()),
        *_optional(**dict.fromkeys(("zone", "destination", "group", "monitor"), sa.String())),
        *_optional(acknowledged_by=sa.String(), closed_because=sa.String()),
        _refers("alerts", "rule", "SET NULL"),
        _refers("alerts", "device", "CASCADE"),
    )
    _create(
        "notifiers",
        *_required(
            name=sa.String(),
            url=sa.String(),
            service=sa.String(),
            delivered=sa.BigInteger(),
            failures=sa.Integer(),
        ),
        *_optional(error=sa.String()),
        sa.UniqueConstraint("site_id", "name", name="uq_notifiers_site_id_name"),
    )
    _create(
        "broker_cursors",
        *_required(delivered=sa.BigInteger()),
        sa.UniqueConstraint("site_id", name="uq_broker_cursors_site_id"),
    )
    for table, *columns in (
        ("conditions", "device_id"),
        ("alerts", "device_id"),
        ("alerts", "site_id", "closed"),
        ("alerts", "rule_id", "closed"),
    ):
        op.create_index("_".join(["ix", table, *columns]), table, columns)
    for name in _FILTER:
        op.add_column("webhooks", sa.Column(name, _JSON, nullable=False, server_default="[]"))
    op.add_column("events", sa.Column("alert_id", sa.BigInteger()))
    of_alert = sa.text("alert_id IS NOT NULL")
    op.create_index(
        "ix_events_of_alerts", "events", ["site_id", "id"], sqlite_where=of_alert, postgresql_where=of_alert
    )


def _create(table: str, *parts: Any) -> None:
    op.create_table(
        table,
        *_required(id=_ID, site_id=sa.Integer()),
        *parts,
        _refers(table, "site", "CASCADE"),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
        sqlite_autoincrement=True,
    )


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def _refers(table: str, other: str, on_delete: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [f"{other}_id"], [f"{other}s.id"], name=f"fk_{table}_{other}_id", ondelete=on_delete
    )
