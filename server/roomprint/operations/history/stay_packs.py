"""Reading a span's stays as arrays. A year has too many rows for that, so older ones are also kept packed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, bindparam, func, insert, select, update

from roomprint.operations.ingest.identities import DAY_S
from roomprint.science.data.fingerprints import Ints
from roomprint.storage.models import StayPack, StoredStay
from roomprint.storage.store import OpenSite

# A pack holds the stays that one device began in so long. The newest and the oldest are read as rows.
PACK_S: Final = 3 * DAY_S
# A stored format: a change to it needs a migration, which can simply delete the packs.
PACKED: Final = np.dtype([("zone_id", "<u4"), ("destination_id", "<u4"), ("start", "<f8"), ("end", "<f8")])


def read(site: OpenSite, since: float, until: float, device_id: int | None) -> tuple[NDArray[np.void], Ints]:
    """The stays that overlap a span, as `PACKED`, and their devices' ids. One that lasts ends now."""
    packs = select(StayPack.device_id, StayPack.stays).where(StayPack.end >= since, StayPack.start < until)
    loose = _loose(site, func.coalesce(StoredStay.end, site.now)).where(StoredStay.start < until)
    if device_id is not None:
        packs, loose = (
            packs.where(StayPack.device_id == device_id),
            loose.where(StoredStay.device_id + 0 == device_id),
        )
    else:
        packs = packs.where(StayPack.site_id == site.row.id)
    # On PostgreSQL each query sees another moment, and a stay that was packed in between must count once.
    newest = site.db.scalar(select(func.max(StayPack.id))) or 0
    connection = site.db.connection()
    rows = [
        row
        for unread in (StoredStay.pack_id.is_(None), StoredStay.pack_id > newest)
        for row in connection.execute(loose.where(unread))
    ]
    rows = list({row[0]: row for row in rows}.values())
    packed = connection.execute(packs.where(StayPack.id + 0 <= newest)).all()
    stays = np.frombuffer(b"".join([*(blob for _, blob in packed), _packed(rows)]), PACKED)
    sizes = [len(blob) // PACKED.itemsize for _, blob in packed] + [1] * len(rows)
    devices = np.repeat(np.array([pack[0] for pack in packed] + [row[1] for row in rows], np.int64), sizes)
    overlap = (stays["start"] < until) & ((stays["end"] > since) | (stays["start"] >= since))
    return (stays, devices) if overlap.all() else (stays[overlap], devices[overlap])


def pack_some(site: OpenSite, oldest: float, limit: int) -> bool:
    """Pack up to so many ended stays, of days that are over and have not begun to expire. False if none."""
    first, last = (oldest // PACK_S + 1) * PACK_S, site.now // PACK_S * PACK_S
    due = _loose(site, StoredStay.end).where(StoredStay.pack_id.is_(None), StoredStay.end.is_not(None))
    due = due.where(StoredStay.start >= first, StoredStay.start < last).order_by(StoredStay.id).limit(limit)
    db = site.db.connection()
    packs: dict[tuple[int, float], list[Any]] = defaultdict(list)
    for row in db.execute(due).all():
        packs[row[1], row[-2] // PACK_S].append(row)
    if not packs:
        return False
    values = [
        {
            "site_id": site.row.id,
            "device_id": device_id,
            "start": min(row[-2] for row in rows),
            "end": max(row[-1] for row in rows),
            "stays": _packed(rows),
        }
        for (device_id, _), rows in packs.items()
    ]
    ids = db.scalars(insert(StayPack).returning(StayPack.id, sort_by_parameter_order=True), values)
    marking = (
        update(StoredStay).where(StoredStay.id.in_(bindparam("stays"))).values(pack_id=bindparam("pack"))
    )
    for number, rows in zip(ids.all(), packs.values(), strict=True):
        db.execute(marking, {"pack": number, "stays": [row[0] for row in rows]})
    return True


def _loose(site: OpenSite, end: Any) -> Select[*tuple[Any, ...]]:
    destination = func.coalesce(StoredStay.destination_id, 0)
    columns = select(
        StoredStay.id, StoredStay.device_id, StoredStay.zone_id, destination, StoredStay.start, end
    )
    return columns.where(StoredStay.site_id + 0 == site.row.id)  # "+ 0" keeps the planner on the packs' index


def _packed(rows: Sequence[Sequence[Any]]) -> bytes:
    return np.array([tuple(row[2:]) for row in rows], PACKED).tobytes()
