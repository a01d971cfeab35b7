"""Reading a span's stays as arrays. A year has too many rows for that, so older ones are also kept packed.

A pack changes in the same transaction as its stays, and is deleted with its device.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    Executable,
    bindparam,
    case,
    delete,
    false,
    func,
    insert,
    null,
    select,
    union_all,
    update,
)

from roomprint.operations.ingest.identities import DAY_S
from roomprint.science.data.fingerprints import Floats, Ints
from roomprint.storage import bulk_reads
from roomprint.storage.models import StayPack, StoredStay
from roomprint.storage.store import OpenSite

# A pack holds the stays that one device began in so long. Longer packs make a year fewer rows, but leave
# more stays to be added up singly at the two ends of a span.
PACK_S: Final = 28 * DAY_S
# A pack is rewritten each day, so a device that has so many stays in it gets another.
FULL_PACK: Final = 2_000
# The stays of so many packs fit in a processor's cache.
_ROWS_AT_ONCE: Final = 100

# Stored formats: a change to one needs a migration, which can simply delete the packs.
_ZONES: Final = [("zone_id", "<u4"), ("destination_id", "<u4")]
STAY: Final = np.dtype([*_ZONES, ("start", "<f8"), ("end", "<f8")])
SUM: Final = np.dtype([*_ZONES, ("stays", "<u4"), ("seconds", "<f8"), ("last", "<f8")])
_LENGTH: Final = np.dtype("<u4")  # in tenths of a second
_STAY_ID: Final = np.dtype("<i8")
# 13 years. Only a wrong clock makes a longer stay, and that one stays a row.
_LONGEST_S: Final = np.iinfo(_LENGTH).max // 10

_DESTINATION: Final = func.coalesce(StoredStay.destination_id, 0)


class Summed(NamedTuple):
    """Stays that are wholly within a span, added up by pack, zone and destination."""

    sums: NDArray[np.void]  # of `SUM`
    device_ids: Ints
    tenths: NDArray[np.uint32]  # the length of each stay, in the order of the sums


class Single(NamedTuple):
    """Stays that overlap a span. One that lasts ends now."""

    stays: NDArray[np.void]  # of `STAY`
    device_ids: Ints


def in_tenths(seconds: Floats) -> NDArray[Any]:
    """Lengths as medians are taken of them, in the type of the stored ones if they fit."""
    return np.rint(10 * seconds).astype(_LENGTH if seconds.max(initial=0) < _LONGEST_S else np.uint64)


def read(
    site: OpenSite, since: float, until: float, device_id: int | None, openings: Floats | None
) -> tuple[Summed, Single]:
    """Every stay that overlaps a span, in one of the two forms.

    With `openings`, shape (n, 2) and in order, it gives only the stays that touch one, and all as single.
    """
    is_whole = (
        (StayPack.start >= since) & (StayPack.end < min(until, site.now)) if openings is None else false()
    )
    whole, singles = list[Any](), [Single(np.empty(0, STAY), np.empty(0, np.int64))]
    for rows in bulk_reads.execute(site.db, _overlapping(site, since, until, device_id, is_whole)).partitions(
        _ROWS_AT_ONCE
    ):
        partial, loose = list[Any](), list[Any]()
        for row in rows:
            (loose if row[1] is None else partial if row[2] is None else whole).append(row)
        if partial or loose:
            stays, device_ids = _joined(partial, STAY, loose)
            start, end = stays["start"], stays["end"]
            chosen = (start < until) & ((end > since) | (start >= since))
            if openings is not None:
                chosen &= _next_opening(openings, start) <= end
            singles.append(Single(stays.compress(chosen), device_ids.compress(chosen)))
    return (
        Summed(*_joined(whole, SUM), np.frombuffer(b"".join(row[2] for row in whole), _LENGTH)),
        Single(
            np.frombuffer(b"".join(each.stays.data for each in singles), STAY),
            np.concatenate([each.device_ids for each in singles]),
        ),
    )


def _next_opening(openings: Floats, times: Floats) -> Floats:
    """The start of the opening that each time is in, or else of the next; infinity if there is none."""
    return np.append(openings[:, 0], np.inf).take(np.searchsorted(openings[:, 1], times, "right"))


def pack_some(site: OpenSite, limit: int) -> bool:
    """Pack up to so many of the stays that ended before today. False if there are none."""
    columns = StoredStay.zone_id, _DESTINATION, StoredStay.start, StoredStay.end
    due = select(StoredStay.id, StoredStay.device_id, *columns).where(
        *_is_loose(site),
        StoredStay.end < site.now // DAY_S * DAY_S,
        StoredStay.end - StoredStay.start < _LONGEST_S,
    )
    db, groups = site.db.connection(), defaultdict(list)
    for number, device_id, zone_id, destination_id, start, end in db.execute(
        due.order_by(StoredStay.id).limit(limit)
    ).all():
        groups[device_id, start // PACK_S * PACK_S].append((number, (zone_id, destination_id, start, end)))
    with_room = select(StayPack.id, StayPack.stay_ids, StayPack.stays).where(
        StayPack.device_id == bindparam("device"),
        StayPack.start >= bindparam("since"),
        StayPack.start < bindparam("until"),
        func.length(StayPack.stay_ids) < FULL_PACK * _STAY_ID.itemsize,
    )
    marking = (
        update(StoredStay).where(StoredStay.id.in_(bindparam("stays"))).values(pack_id=bindparam("pack"))
    )
    for (device_id, since), own in groups.items():
        found = db.execute(with_room, {"device": device_id, "since": since, "until": since + PACK_S}).first()
        pack_id, old_ids, old_stays = found or (None, b"", b"")
        ids = [number for number, _ in own]
        values = _pack(
            np.append(np.frombuffer(old_ids, _STAY_ID), ids),
            np.append(np.frombuffer(old_stays, STAY), np.array([stay for _, stay in own], STAY)),
        )
        if found:
            db.execute(update(StayPack).where(StayPack.id == pack_id), values)
        else:
            values |= {"site_id": site.row.id, "device_id": device_id}
            pack_id = db.scalar(insert(StayPack).returning(StayPack.id), values)
        db.execute(marking, {"pack": pack_id, "stays": ids})
    return bool(groups)


def delete_stays(site: OpenSite, stay_ids: Iterable[int]) -> None:
    """Delete stays, and take them out of their packs."""
    db, deleted = site.db.connection(), defaultdict(list)
    deletion = delete(StoredStay).where(StoredStay.id.in_(stay_ids))
    for number, pack_id in db.execute(deletion.returning(StoredStay.id, StoredStay.pack_id)):
        deleted[pack_id].append(number)
    packs = select(StayPack.id, StayPack.stay_ids, StayPack.stays).where(
        StayPack.id.in_(filter(None, deleted))
    )
    for pack_id, packed_ids, packed in bulk_reads.execute(site.db, packs).all():
        ids, stays = np.frombuffer(packed_ids, _STAY_ID), np.frombuffer(packed, STAY)
        if (kept := ~np.isin(ids, deleted[pack_id])).any():
            db.execute(update(StayPack).where(StayPack.id == pack_id), _pack(ids[kept], stays[kept]))
        else:
            db.execute(delete(StayPack).where(StayPack.id == pack_id))


def _overlapping(
    site: OpenSite, since: float, until: float, device_id: int | None, is_whole: Any
) -> Executable:
    """Rows that begin with a device's id: then a whole pack's sums and lengths, another's stays, or one stay.

    It is one query, since on PostgreSQL each sees another moment, and a stay being packed must count once.
    """
    packs = select(
        StayPack.device_id,
        case((is_whole, StayPack.sums), else_=StayPack.stays),
        case((is_whole, StayPack.lengths)),
        *(null() for _ in STAY.descr),
    ).where(StayPack.end >= since, StayPack.start < until)
    end = func.coalesce(StoredStay.end, site.now)
    loose = select(
        StoredStay.device_id, null(), null(), StoredStay.zone_id, _DESTINATION, StoredStay.start, end
    )
    loose = loose.where(
        *_is_loose(site), StoredStay.start < until, (end > since) | (StoredStay.start >= since)
    )
    if device_id is None:
        return union_all(packs.where(StayPack.site_id == site.row.id), loose)
    return union_all(
        packs.where(StayPack.device_id == device_id), loose.where(StoredStay.device_id + 0 == device_id)
    )


def _is_loose(site: OpenSite) -> list[Any]:
    # "+ 0" keeps the planner on the packs' index.
    return [StoredStay.pack_id.is_(None), StoredStay.site_id + 0 == site.row.id]


def _pack(ids: Ints, stays: NDArray[np.void]) -> dict[str, Any]:
    """A pack's columns, from its stays and their ids."""
    pairs = stays["zone_id"].astype(np.uint64) << 32 | stays["destination_id"]
    order = np.argsort(pairs, kind="stable")
    _, firsts, counts = np.unique(pairs[order], return_index=True, return_counts=True)
    by_pair, sums = stays.take(order), np.empty(len(firsts), SUM)
    seconds = by_pair["end"] - by_pair["start"]
    for name, _ in _ZONES:
        sums[name] = by_pair[name][firsts]
    sums["stays"], sums["seconds"] = counts, np.add.reduceat(seconds, firsts)
    sums["last"] = np.maximum.reduceat(by_pair["end"], firsts)
    return {
        "start": float(stays["start"].min()),
        "end": float(stays["end"].max()),
        "sums": sums.tobytes(),
        "lengths": in_tenths(seconds).tobytes(),
        "stays": stays.tobytes(),
        "stay_ids": ids.astype(_STAY_ID).tobytes(),
    }


def _joined(
    packs: Sequence[Any], form: np.dtype[np.void], rows: Sequence[Any] = ()
) -> tuple[NDArray[np.void], Ints]:
    """The records of the packs and then of the rows that `read` found, and each record's device."""
    loose = np.array([row[3:] for row in rows], form)
    sizes = [len(pack[1]) // form.itemsize for pack in packs] + [1] * len(rows)
    device_ids = np.array([row[0] for row in (*packs, *rows)], np.int64).repeat(sizes)
    return np.frombuffer(b"".join([*(pack[1] for pack in packs), loose.tobytes()]), form), device_ids
