"""Stays, periods and spans of listening, made from the events and counts that were stored before."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

log = logging.getLogger("roomprint.upgrade")

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
KINDS = ("enrolled", "stable", "randomised")
SUMS = ("listened_s", "in_use_s", *KINDS)
TALLY = np.dtype(
    [("zone_id", "<u4"), *((name, "<f4") for name in SUMS), ("peak", "<u4"), ("peak_after_s", "<u2")]
)
DAY_S = 86_400
MINUTES_KEPT_S = 35 * DAY_S

ZONES = """
INSERT INTO recorded_zones (site_id, name)
SELECT site_id, zone FROM events WHERE zone IS NOT NULL UNION SELECT site_id, zone FROM counts
"""
# A leave that no enter follows at once came 180 s after the device was last heard.
STAYS = """
INSERT INTO stays (site_id, device_id, zone_id, start, "end", ended_by, destination_id)
SELECT e.site_id, e.device_id, here.id, e.time,
    CASE WHEN e.left_at IS NULL THEN NULL
        WHEN e.left_at = e.next_at AND e.left_at > e.time THEN e.left_at
        WHEN e.left_at - 180 > e.time THEN e.left_at - 180
        ELSE e.time END,
    CASE WHEN e.left_at = e.next_at THEN 'moved' WHEN e.left_at IS NOT NULL THEN 'silence' END,
    there.id
FROM (
    SELECT id, site_id, device_id, kind, zone, time, LEAD(time) OVER own AS left_at,
        LEAD(time, 2) OVER own AS next_at, LEAD(zone, 2) OVER own AS next_zone
    FROM events WHERE device_id IS NOT NULL WINDOW own AS (PARTITION BY device_id ORDER BY id)
) AS e
JOIN recorded_zones AS here ON here.site_id = e.site_id AND here.name = e.zone
LEFT JOIN recorded_zones AS there
    ON there.site_id = e.site_id AND there.name = e.next_zone AND e.left_at = e.next_at
WHERE e.kind = 'enter' ORDER BY e.id
"""
LAST_CONTACT = """
SELECT MAX(r.last_contact) FROM monitor_radios AS r JOIN monitors AS m ON m.id = r.monitor_id
WHERE m.site_id = {site}
"""
# A device that had not left was there for as long as the monitors reported.
LAST_SEEN = f"""
UPDATE devices SET (last_zone, last_seen) = (
    SELECT z.name,
        COALESCE(s."end", ({LAST_CONTACT.format(site="s.site_id")} AND r.last_contact > s.start), s.start)
    FROM stays AS s JOIN recorded_zones AS z ON z.id = s.zone_id
    WHERE s.device_id = devices.id ORDER BY s.id DESC LIMIT 1
)
"""


def upgrade() -> None:
    """Events and counts stay as they are. Nothing says when they were not listened for, so no gap is made."""
    if op.get_bind().scalar(sa.text("SELECT MAX(id) > 100000 FROM counts")):
        log.warning(
            "upgrading the history, which takes some minutes for a large site's year; this happens once"
        )
    op.add_column("devices", sa.Column("last_seen", sa.Double()))
    op.add_column("devices", sa.Column("last_zone", sa.String()))
    op.add_column("events", sa.Column("reason", sa.String()))
    op.add_column("events", sa.Column("destination_id", sa.BigInteger()))
    op.add_column("events", sa.Column("last_heard", sa.Double()))
    op.add_column("counts", sa.Column("listened", sa.Boolean(), nullable=False, server_default=sa.true()))
    zones = _table(
        "recorded_zones",
        sa.Column("name", sa.String()),
        sa.Column("members", sa.String()),
        sa.UniqueConstraint("site_id", "name", name="uq_recorded_zones_site_id_name"),
    )
    listening = _table(
        "listening", *_required(zone_id=sa.BigInteger(), start=sa.Double()), sa.Column("end", sa.Double())
    )
    periods = _table(
        "periods",
        *_required(length_s=sa.Integer(), start=sa.BigInteger(), until=sa.Double(), tallies=sa.LargeBinary()),
    )
    _table(
        "stay_packs",
        *_required(device_id=ID, start=sa.Double(), end=sa.Double(), stays=sa.LargeBinary()),
        _foreign_key("stay_packs", "device_id", "devices", "CASCADE"),
    )
    _table(
        "stays",
        *_required(device_id=ID, zone_id=sa.BigInteger(), start=sa.Double()),
        sa.Column("end", sa.Double()),
        sa.Column("ended_by", sa.String()),
        sa.Column("destination_id", sa.BigInteger()),
        sa.Column("pack_id", ID),
        _foreign_key("stays", "device_id", "devices", "CASCADE"),
        _foreign_key("stays", "pack_id", "stay_packs", "SET NULL"),
    )
    op.execute(ZONES)
    op.execute(STAYS)
    for site in op.get_bind().scalars(sa.text("SELECT DISTINCT site_id FROM recorded_zones")).all():
        _convert_counts(site, zones, listening, periods)
    _index()
    op.execute(LAST_SEEN)


def _table(name: str, *items: Any) -> sa.Table:
    return op.create_table(
        name,
        *_required(id=ID, site_id=sa.Integer()),
        *items,
        sa.PrimaryKeyConstraint("id", name=f"pk_{name}"),
        _foreign_key(name, "site_id", "sites", "CASCADE"),
        sqlite_autoincrement=True,
    )


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _foreign_key(table: str, column: str, target: str, on_delete: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column], [f"{target}.id"], name=f"fk_{table}_{column}", ondelete=on_delete
    )


def _index() -> None:
    op.drop_index("ix_events_site_id_time", "events")
    op.drop_index("ix_counts_site_id_time", "counts")
    for table, indexes in {
        "events": ("site_id zone id", "site_id kind id"),
        "counts": ("site_id id",),
        "listening": ("site_id end",),
        "periods": ("site_id length_s start", "site_id id"),
        "stay_packs": ("site_id start", "site_id end", "device_id"),
        "stays": ("site_id id", "device_id id", "zone_id id", "pack_id id"),
    }.items():
        for columns in map(str.split, indexes):
            op.create_index("_".join(["ix", table, *columns]), table, columns)
    for table, time in (("events", "time"), ("counts", "time"), ("stays", "start")):
        op.create_index(
            f"ix_{table}_block", table, ["site_id", sa.text(f"CAST({time} / 14400 AS BIGINT)"), "id"]
        )


def _convert_counts(site: int, zones: sa.Table, listening: sa.Table, periods: sa.Table) -> None:
    """Each count holds from its minute until the next one, and the last until the last monitor's report."""
    db, own = op.get_bind(), {"site": site}
    first, last = db.execute(
        sa.text("SELECT MIN(time), MAX(time) FROM counts WHERE site_id = :site"), own
    ).one()
    if first is None:
        return
    contact = db.scalar(sa.text(LAST_CONTACT.format(site=":site")), own) or last
    until = max(contact, last)
    named = db.execute(sa.select(zones.c.name, zones.c.id).where(zones.c.site_id == site)).all()
    whole = db.scalar(zones.insert().values(site_id=site, members="").returning(zones.c.id))
    db.execute(
        listening.insert(), [{"site_id": site, "zone_id": n, "start": first, "end": until} for _, n in named]
    )
    for day, numbers in _days(site, [name for name, _ in named], first, until):
        starts = day + 60 * np.arange(len(numbers))
        seconds = np.clip(np.minimum(starts + 60, until) - np.maximum(starts, first), 0, 60)
        numbers = np.concatenate([numbers, numbers.sum(axis=1, keepdims=True)], axis=1)
        rows = [
            {
                "site_id": site,
                "length_s": length_s,
                "start": start,
                "until": min(start + length_s, until),
                "tallies": tallies.tobytes(),
            }
            for length_s in (3_600, 900, 60)
            if length_s > 60 or day + DAY_S > until - MINUTES_KEPT_S
            for start, tallies in zip(
                range(day, day + DAY_S, length_s),
                _tallies(numbers, seconds, length_s, [*(n for _, n in named), whole]),
                strict=True,
            )
            if tallies["listened_s"][0]
        ]
        if rows:
            db.execute(periods.insert(), sorted(rows, key=lambda row: row["until"]))


def _days(site: int, zones: list[str], first: float, until: float) -> Iterator[tuple[int, Any]]:
    """Each day's start and its numbers, shape (minutes, zones, kinds)."""
    column_of, held = (
        {name: column for column, name in enumerate(zones)},
        np.zeros((len(zones), len(KINDS)), int),
    )
    of_day = sa.text(
        "SELECT time, zone, enrolled, stable, randomised FROM counts "
        "WHERE site_id = :site AND time >= :since AND time < :until ORDER BY time"
    )
    for day in range(int(first // DAY_S) * DAY_S, int(until) + 1, DAY_S):
        numbers = np.repeat(held[None], DAY_S // 60, axis=0)
        source = np.zeros(numbers.shape[:2], int)  # the minute whose count holds
        rows = op.get_bind().execute(of_day, {"site": site, "since": day, "until": day + DAY_S}).all()
        if rows:
            times, names, *counts = zip(*rows, strict=True)
            minutes, columns = (np.array(times) - day).astype(int) // 60, [column_of[name] for name in names]
            numbers[minutes, columns], source[minutes, columns] = np.transpose(counts), minutes
            numbers = numbers[np.maximum.accumulate(source), np.arange(len(zones))]
        yield day, numbers
        held = numbers[-1]


def _tallies(numbers: Any, seconds: Any, length_s: int, zone_ids: list[int]) -> Any:
    numbers = numbers.reshape(-1, length_s // 60, *numbers.shape[1:])
    seconds = seconds.reshape(len(numbers), -1, 1)
    devices = numbers.sum(axis=3) * (seconds > 0)
    tallies = np.zeros((len(numbers), len(zone_ids)), TALLY)
    tallies["zone_id"], tallies["listened_s"] = zone_ids, seconds.sum(axis=1)
    tallies["in_use_s"] = ((devices > 0) * seconds).sum(axis=1)
    for index, kind in enumerate(KINDS):
        tallies[kind] = (numbers[..., index] * seconds).sum(axis=1)
    tallies["peak"], tallies["peak_after_s"] = devices.max(axis=1), 60 * devices.argmax(axis=1)
    return tallies
