"""The audit log: who changed what, and who looked at where devices are or were.

An entry holds a device's id and never its name or address, so deleting the device leaves nothing to erase.
"""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Final, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Select, delete, select, update
from sqlalchemy.orm import Session

from roomprint.operations.schema import Cursor, Input, Output, next_cursor
from roomprint.storage.models import AuditEntry, Device
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.wire import Name, Text

Kind = Literal["change", "read", "sign-in", "refused"]
COMMAND_LINE: Final = "the server's command line"
# The same request by the same caller is one entry for this long, so a page left open makes 24 a day.
FOLD_S: Final = 3_600.0
# How often the counts of repeats are written. Each write wears an SD card; a power cut loses only counts.
RECOUNT_S: Final = 600.0


@dataclass(frozen=True)
class Activity:
    """Something that somebody did. Equal activities within `FOLD_S` may share an entry."""

    who: str
    kind: Kind
    action: str
    request: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    site_id: int | None = None
    site: str | None = None
    device_id: int | None = None


class AuditQuery(Input):
    """Filters and paging for the audit log, which is read from the newest entry backwards."""

    who: Text | None = Field(None, description="Exactly as entries have it, such as `account alice`.")
    kind: Kind | None = None
    until: float | None = Field(None, description="Start at the last entry made before this time.")
    after: Cursor | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=10_000)


class SiteAuditQuery(AuditQuery):
    """Within a site, the log can also be narrowed to one device."""

    device: Name | None = Field(None, description="Only requests that named this device.")


class AuditInfo(Output):
    """One entry of the audit log."""

    id: int
    time: float
    last: float = Field(description="When it was last repeated.")
    count: int = Field(description="Requests from `time` to `last`.")
    who: str
    kind: Kind
    action: str = Field(description="In words, such as `put zone`.")
    request: str = Field(description="The method and the path, in which a device is `{device}`.")
    details: dict[str, Any] = Field(description="The fields sent. A value that may be private is `…`.")
    site: str | None
    device: str | None = Field(description="Its name today, or `deleted-ID`.")


class AuditPage(Output):
    """One page of the audit log, the newest first. `next` is null on the last."""

    entries: list[AuditInfo]
    next: int | None


def add(db: Session, now: float, activity: Activity) -> AuditEntry:
    """Add an entry to the caller's transaction, so that it commits with what it describes."""
    entry = AuditEntry(**vars(activity), time=now, last=now, count=1)
    db.add(entry)
    return entry


def of_server(db: Session, query: AuditQuery) -> AuditPage:
    """Entries of every site, deleted ones included, and of the server itself."""
    return _page(db, query, _filtered(query))


def of_site(site: OpenSite, query: SiteAuditQuery) -> AuditPage:
    """Entries of one site."""
    # "+ 0" keeps the planner off the site's index, when that of another filter is the narrower.
    site_id = AuditEntry.site_id + 0 if query.device or query.who or query.kind else AuditEntry.site_id
    conditions = [site_id == site.row.id]
    if query.device:
        conditions.append(AuditEntry.device_id == site.named(Device, query.device).id)
    return _page(site.db, query, _filtered(query).where(*conditions))


def expire(db: Session, oldest: float) -> None:
    """Delete the entries made before a time."""
    db.execute(delete(AuditEntry).where(AuditEntry.time < oldest))


def _filtered(query: AuditQuery) -> Select[AuditEntry]:
    conditions: list[ColumnElement[bool]] = []
    if query.who:
        conditions.append(AuditEntry.who == query.who)
    if query.kind:
        conditions.append(AuditEntry.kind == query.kind)
    if query.after is not None:
        conditions.append(AuditEntry.id < query.after)
    elif query.until is not None:
        earlier = select(AuditEntry.id).where(AuditEntry.time < query.until).correlate(None)
        start = earlier.order_by(AuditEntry.time.desc(), AuditEntry.id.desc()).limit(1)
        conditions.append(AuditEntry.id <= start.scalar_subquery())
    return select(AuditEntry).where(*conditions)


def _page(db: Session, query: AuditQuery, selected: Select[AuditEntry]) -> AuditPage:
    rows = db.scalars(selected.order_by(AuditEntry.id.desc()).limit(query.limit)).all()
    ids = {row.device_id for row in rows if row.device_id}
    names: dict[int | None, str] = {number: f"deleted-{number}" for number in ids}
    names |= {
        row.id: row.name for row in db.execute(select(Device.id, Device.name).where(Device.id.in_(ids)))
    }
    entries = [AuditInfo.model_validate({**vars(row), "device": names.get(row.device_id)}) for row in rows]
    return AuditPage(entries=entries, next=next_cursor(rows, query.limit))


@dataclass
class _Repeats:
    """An entry that repeats are being folded into. Its times are those of `Clock.steady`."""

    activity: Activity
    time: float
    last: float
    count: int = 1
    entry_id: int | None = None
    written: tuple[float, int] | None = None  # `last` and `count`, as the database has them


class AuditBuffer:
    """Entries that have no transaction to join, such as reads. They wait in memory until `write`.

    Reads therefore never wait for the database, and those made during an outage are written after it.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._open: dict[str, _Repeats] = {}
        self._closed: list[_Repeats] = []
        self._recounted = store.clock.steady()
        self._noting, self._writing = threading.Lock(), threading.Lock()

    def note(self, activity: Activity, *, requests: int = 1) -> None:
        """Count an activity. With `requests=0`, a request that was noted before is still going on."""
        now, key = self._store.clock.steady(), repr(activity)
        with self._noting:
            repeats = self._open.get(key)
            if repeats and _folds(repeats, now):
                repeats.last, repeats.count = now, repeats.count + requests
                return
            if repeats:
                self._closed.append(repeats)
            self._open[key] = _Repeats(activity, now, now)

    def write(self, *, counts: bool = False) -> None:
        """Store the new entries. Counts of repeats are stored every `RECOUNT_S`, or now if asked."""
        with self._writing:
            now = self._store.clock.steady()
            counts = counts or now - self._recounted >= RECOUNT_S
            with self._noting:
                held = [*self._closed, *self._open.values()]
                due = [
                    (repeats, repeats.last, repeats.count)
                    for repeats in sorted(held, key=lambda repeats: repeats.time)
                    if repeats.written is None or (counts and not _is_written(repeats))
                ]
            if due:
                with self._store.database.writing() as db:
                    ids = [_store(db, *each, self._store.clock.stepped_s) for each in due]
                for (repeats, last, count), entry_id in zip(due, ids, strict=True):
                    repeats.entry_id, repeats.written = entry_id, (last, count)
            if counts:
                self._recounted = now
                self._forget_written(now)

    def _forget_written(self, now: float) -> None:
        with self._noting:
            self._closed = [repeats for repeats in self._closed if not _is_written(repeats)]
            self._open = {
                key: repeats
                for key, repeats in self._open.items()
                if _folds(repeats, now) or not _is_written(repeats)
            }


def _folds(repeats: _Repeats, now: float) -> bool:
    return now - repeats.time < FOLD_S


def _is_written(repeats: _Repeats) -> bool:
    return repeats.written == (repeats.last, repeats.count)


def _store(db: Session, repeats: _Repeats, last: float, count: int, stepped_s: float) -> int:
    last += stepped_s
    if repeats.entry_id is not None:
        db.execute(update(AuditEntry).filter_by(id=repeats.entry_id).values(last=last, count=count))
        return repeats.entry_id
    entry = add(db, repeats.time + stepped_s, repeats.activity)
    entry.last, entry.count = last, count
    db.flush()
    return entry.id
