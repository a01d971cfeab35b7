"""Entity tags: a digest of what a person can set on a row, without the status that changes by itself.

A tag depends on the values alone, so undoing an edit brings the earlier tag back.
"""

import hashlib
import json

from roomprint.storage.models import (
    Device,
    Floor,
    Map,
    Monitor,
    Notifier,
    Rule,
    Site,
    StoredSurvey,
    StoredZone,
    Webhook,
)

Editable = Site | Floor | StoredZone | Monitor | Device | StoredSurvey | Map | Webhook | Rule | Notifier


def of(row: Editable) -> str:
    """A row's tag, with its double quotes, as HTTP headers take it."""
    text = json.dumps(_editable_values(row), sort_keys=True, default=bytes.hex)
    return f'"{hashlib.sha256(text.encode()).hexdigest()[:20]}"'


def _editable_values(row: Editable) -> object:
    values: tuple[object, ...]
    match row:
        case Site():
            values = row.uuid, row.settings
        case Floor():
            values = row.name, row.plan_info, row.scale
        case StoredZone():
            values = row.name, row.floor, row.polygon, *filter(None, (row.capacity, row.groups))
        case Monitor():
            # SQLite stores -0.0 as 0.0, and adding 0.0 does the same.
            position = [metres + 0.0 for metres in (row.x, row.y) if metres is not None]
            # A radio's row appears with its first report, so a gain of 0 must read the same as no row.
            gains_db = {radio.radio: radio.gain_db for radio in row.radios if radio.gain_db}
            values = row.name, row.zone or None, row.floor, position, row.changed, gains_db
        case Device():
            values = row.name, row.address, row.irk, row.fixture, row.away_after_s
            values += _if_set(row.carried, row.type, row.tags, row.notes)
        case StoredSurvey():
            values = row.id, row.name, row.enabled, row.excluded_rows, *row.renamed.get("rows", [])
        case Map():
            values = row.radio, row.version, row.active, row.pinned
        case Webhook():
            values = row.name, row.url, row.secret, row.kinds
            values += _if_set(row.device_ids, row.tags, row.zones, row.groups)
        case Rule():
            values = row.name, row.kind, row.enabled, row.device_ids, row.tags, row.zones, row.groups
            values += row.monitors, float(row.for_s), row.limit, row.hours, row.notifier_ids
        case Notifier():
            values = row.name, row.url
    return values


def _if_set(*values: object) -> tuple[object, ...]:
    """For fields that were added later, so that an upgrade changes no tag."""
    return values if any(values) else ()
