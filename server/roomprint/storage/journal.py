"""The journal: acknowledged readings, as whole batches in time segments that are cheap to drop.

A segment is named for its site, whose readings it holds and when it starts. Strangers and enrolled
devices are kept for different times, so each batch is split between two segments. Only pseudonyms and
device ids arrive here, never addresses. A third kind of segment holds a sample of the monitors' heartbeats,
so that one which heard nothing can later be told from one that was not listening.

Here each segment is a table, as in PostgreSQL. With SQLite, `FileJournal` makes it a file.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import compress
from typing import Any, Final, Literal, NamedTuple, cast

from pydantic_core import from_json, to_json
from sqlalchemy import (
    Boolean,
    Column,
    Double,
    LargeBinary,
    MetaData,
    String,
    Table,
    delete,
    inspect,
    select,
    update,
)

from roomprint.storage.database import Database
from roomprint.storage.models import BigId
from roomprint.storage.use_samples import SAMPLES
from roomprint_shared.wire import Radio

JOURNAL_FILE: Final = "journal.db"
BATCH_IDS_KEPT_S: Final = 24 * 3600
# Small against the default retention (an hour, a week), yet few enough tables to list quickly.
Whose = Literal["strangers", "enrolled", "heartbeats"]
SEGMENT_S: Final[dict[Whose, int]] = {"strangers": 300, "enrolled": 6 * 3600, "heartbeats": 6 * 3600}
# A monitor that hears no enrolled device leaves a heartbeat this often: half a megabyte a day.
HEARTBEAT_S: Final = 10.0
# Rows per transaction in long chores: ingest waits for each, for some tens of milliseconds.
CHUNK: Final = 2_000
# A stranger's reading that is older goes into the segment of its own time, and so expires with that.
LATE_S: Final = 60
ENROLLED_PREFIX: Final = "e"

_SEGMENT_NAME = re.compile(r"journal1_(\d+)_(strangers|enrolled|heartbeats)_(\d+)")
BATCH_IDS: Final = Table(
    "journal1_batch_ids",
    MetaData(),
    Column("digest", LargeBinary, primary_key=True),
    Column("time", Double, nullable=False, index=True),
    sqlite_with_rowid=False,
)


@dataclass(slots=True)
class Entry:
    """A batch after ingest: stamped once, and with no address left in it."""

    site: int
    monitor: str  # "" in an entry that only retires pseudonyms
    radio: Radio
    time: float
    digest: bytes = b""  # of the batch's id; a heartbeat has none
    # A reading is (device, dBm, seconds before `time`, channel or 0).
    readings: list[tuple[str, float, float, int]] = field(default_factory=list)
    listening: bool = True
    censored: bool = False
    cadence_s: float | None = None
    # The rest is for the tracker alone, and is not stored.
    retired: list[str] = field(default_factory=list)  # pseudonyms that now go by another name
    links: list[tuple[str, float]] = field(default_factory=list)  # other monitors heard, with their dBm


class Segment(NamedTuple):
    """One part of the journal: a site's readings of one kind, from the Unix time `start`."""

    site: int
    whose: Whose
    start: int

    @property
    def end(self) -> int:
        """The Unix time at which the next segment starts."""
        return self.start + SEGMENT_S[self.whose]


class Row(NamedTuple):
    """What one segment stores of an entry."""

    time: float
    monitor: str
    radio: Radio
    listening: bool
    censored: bool
    cadence_s: float | None
    readings: bytes  # as JSON


Rows = dict[Segment, list[Row]]


@lru_cache(maxsize=256)
def _table(segment: Segment) -> Table:
    return Table(
        f"journal1_{segment.site}_{segment.whose}_{segment.start}",
        MetaData(),
        Column("id", BigId, primary_key=True),
        Column("time", Double, nullable=False),
        Column("monitor", String, nullable=False),
        Column("radio", String, nullable=False),
        Column("listening", Boolean, nullable=False),
        Column("censored", Boolean, nullable=False),
        Column("cadence_s", Double),
        Column("readings", LargeBinary, nullable=False),
        quote=False,  # or SQLAlchemy remembers for ever whether each name needs quotes
    )


class _Heartbeats:
    """The heartbeats that wait to be stored. They matter only beside enrolled devices' readings."""

    def __init__(self) -> None:
        self.latest: dict[tuple[int, str, Radio], Entry] = {}
        self.waiting: dict[tuple[int, str, Radio], list[Entry]] = {}
        self._sampled: dict[tuple[int, str, Radio], Entry] = {}

    def note(self, entry: Entry, *, stored: bool) -> None:
        """Keep a batch as a heartbeat if one is due, unless it is `stored` with readings anyway."""
        key = entry.site, entry.monitor, entry.radio
        self.latest[key] = beat = replace(entry, readings=[], retired=[], links=[])
        last = self._sampled.get(key)
        same = last and (last.listening, last.censored) == (beat.listening, beat.censored)
        if stored or not (last and same and 0 <= beat.time - last.time < HEARTBEAT_S):
            self._sampled[key] = beat
            if not stored:
                # The first follows the last enrolled reading, and the others precede the next.
                waiting = self.waiting.get(key, [])
                self.waiting[key] = [*waiting[:1], *waiting[1:][-2:], beat]

    def take(self, sites: set[int]) -> defaultdict[Segment, list[Row]]:
        """The waiting heartbeats of these sites, as rows by segment."""
        rows = defaultdict(list)
        for key in [key for key in self.waiting if key[0] in sites]:
            for beat in self.waiting.pop(key):
                rows[_segment(beat.site, "heartbeats", beat.time)].append(_row(beat, []))
        return rows


class Journal:
    """Stores each batch once, and reads, erases and drops what is stored."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._made: set[Segment] = set()
        self._heartbeats = _Heartbeats()
        self._claim = database.insert(BATCH_IDS).on_conflict_do_nothing().returning(BATCH_IDS.c.digest)
        self._make(BATCH_IDS)
        self._make(SAMPLES)

    def append(
        self, entries: Sequence[Entry], before_commit: Callable[[], None] = lambda: None
    ) -> list[bool]:
        """Store many batches in one transaction, and say of each whether it is new.

        A repeat is emptied, and is then a mere heartbeat. If `before_commit` raises, nothing is stored.
        """
        parts = [_parts(entry) for entry in entries]
        fresh = [True] * len(entries)
        with_enrolled = [any(segment.whose == "enrolled" for segment in part) for part in parts]
        for entry, stored in zip(entries, with_enrolled, strict=True):
            if entry.monitor:
                self._heartbeats.note(entry, stored=stored)
        if not any(entry.digest for entry in entries):  # heartbeats need no write, and are harmless twice
            before_commit()
            return fresh
        rows = self._heartbeats.take({entry.site for entry in compress(entries, with_enrolled)})
        self._prepare(set(rows).union(*parts))

        def rows_of(unseen: set[bytes]) -> Rows:
            for index, (entry, part) in enumerate(zip(entries, parts, strict=True)):
                if entry.digest and entry.digest not in unseen:
                    entry.readings, entry.links, fresh[index] = [], [], False
                elif entry.digest:
                    unseen.remove(entry.digest)
                    for segment, row in part.items():
                        rows[segment].append(row)
            return rows

        self._commit({entry.digest: entry.time for entry in entries if entry.digest}, rows_of, before_commit)
        return fresh

    def read(self, site: int, whose: Whose, since: float, until: float) -> Iterator[Entry]:
        """The entries that arrived in a span of time, oldest first."""
        for segment in self._segments_of(site, whose):
            if segment.end > since and segment.start <= until:
                yield from (_entry(site, row) for row in self._forwards(segment, since, until))

    def newest(self, site: int, whose: Whose, since: float, until: float, most_bytes: int) -> Iterator[Entry]:
        """The entries of a span of time from the last one backwards, up to a total size."""
        for segment in reversed(self._segments_of(site, whose)):
            if segment.end > since and segment.start <= until:
                for row in self._backwards(segment, until):
                    if row.time < since or (most_bytes := most_bytes - len(row.readings)) < 0:
                        return
                    yield _entry(site, row)

    def unwritten_heartbeats(self, site: int) -> list[Entry]:
        """Those that this process has taken since the last enrolled reading, and each monitor's latest."""
        waiting = [beat for beats in self._heartbeats.waiting.copy().values() for beat in beats]
        return [beat for beat in (*waiting, *self._heartbeats.latest.copy().values()) if beat.site == site]

    def segments(self) -> list[Segment]:
        """All segments, ordered by site, kind and start."""
        return self._tables_named("")

    def drop(self, segment: Segment) -> None:
        """Delete a segment with all its readings."""
        self._made.discard(segment)
        self.database.drop_table(_table(segment).name)
        # These would otherwise fill up with dropped tables, and hold some tens of megabytes.
        _table.cache_clear()
        self.database.engine.clear_compiled_cache()

    def check_segments_again(self) -> None:
        """For when the clock has stepped into a time whose segments another process may have dropped."""
        self._made = set()

    def forget_batch_ids(self, now: float) -> None:
        """Delete the batch ids that are too old for an agent to send again."""
        old = select(BATCH_IDS.c.digest).where(BATCH_IDS.c.time < now - BATCH_IDS_KEPT_S).limit(CHUNK)
        while True:
            with self.database.writing() as session:
                gone = session.connection().execute(delete(BATCH_IDS).where(BATCH_IDS.c.digest.in_(old)))
            if gone.rowcount < CHUNK:
                return

    def erase(self, segment: Segment, device: str, after: int) -> int | None:
        """Take a device out of the next entries of a segment. Returns where to go on from, if anywhere."""
        table = _table(segment)
        rows = self._chunk(table, after)
        with self.database.writing() as session:
            ids = [row.id for row in rows if to_json(device) in row.readings]
            for row in session.execute(select(table).where(table.c.id.in_(ids)).with_for_update()).all():
                readings = without_device(row.readings, device)
                change = update(table).values(readings=readings) if readings else delete(table)
                session.execute(change.where(table.c.id == row.id))
        return rows[-1].id if len(rows) == CHUNK else None

    def close(self) -> None:
        """Close its database."""
        self.database.close()

    def _segments_of(self, site: int, whose: Whose) -> list[Segment]:
        return self._tables_named(f"journal1_{site}_{whose}_")

    def _tables_named(self, prefix: str) -> list[Segment]:
        with self.database.reading() as session:
            names = inspect(session.connection()).get_table_names()
        matches = filter(None, (_SEGMENT_NAME.fullmatch(name) for name in names if name.startswith(prefix)))
        return sorted(Segment(int(match[1]), cast(Whose, match[2]), int(match[3])) for match in matches)

    def _forwards(self, segment: Segment, since: float, until: float) -> Iterator[Row]:
        table, after = _table(segment), 0
        while rows := self._chunk(table, after, table.c.time.between(since, until)):
            after = rows[-1].id
            yield from (Row._make(row[1:]) for row in rows)

    def _backwards(self, segment: Segment, until: float) -> Iterator[Row]:
        table = _table(segment)
        in_span = select(table).where(table.c.time <= until)
        backwards = in_span.order_by(table.c.id.desc()).execution_options(yield_per=CHUNK)
        with self.database.reading() as session, session.execute(backwards) as rows:
            yield from (Row._make(row[1:]) for row in rows)

    def _prepare(self, segments: set[Segment]) -> None:
        for segment in segments - self._made:
            self._make(_table(segment))
            self._made.add(segment)

    def _commit(
        self, ids: Mapping[bytes, float], rows_of: Callable[[set[bytes]], Rows], before: Callable[[], None]
    ) -> None:
        """Store the digests that are new, with their times, and the rows that `rows_of` gives for those."""
        # In order, so that two processes with the same ids cannot deadlock.
        claims = [{"digest": digest, "time": time} for digest, time in sorted(ids.items())]
        with self.database.writing() as session:
            connection = session.connection()
            for segment, rows in rows_of(set(connection.scalars(self._claim, claims))).items():
                connection.execute(_table(segment).insert(), [row._asdict() for row in rows])
            before()

    def _chunk(self, table: Table, after: int, *conditions: Any) -> Sequence[Any]:
        query = select(table).where(table.c.id > after, *conditions).order_by(table.c.id).limit(CHUNK)
        with self.database.reading() as session:
            return session.execute(query).all()

    def _make(self, table: Table) -> None:
        with self.database.writing() as session:
            self.database.lock_schema(session)
            table.create(session.connection(), checkfirst=True)


def without_device(readings: bytes, device: str) -> bytes | None:
    """A row's readings of other devices, or None if it has none."""
    kept = [reading for reading in from_json(readings) if reading[0] != device]
    return to_json(kept) if kept else None


def _entry(site: int, row: Row) -> Entry:
    readings = list(map(tuple, from_json(row.readings)))
    return Entry(
        site, row.monitor, row.radio, row.time, b"", readings, row.listening, row.censored, row.cadence_s
    )


def _segment(site: int, whose: Whose, time: float) -> Segment:
    return Segment(site, whose, int(time) // SEGMENT_S[whose] * SEGMENT_S[whose])


def _row(entry: Entry, readings: list[Any]) -> Row:
    stored = to_json(readings).replace(b".0,", b",")  # most levels are whole numbers
    return Row(
        entry.time, entry.monitor, entry.radio, entry.listening, entry.censored, entry.cadence_s, stored
    )


def _parts(entry: Entry) -> dict[Segment, Row]:
    """The rows that a batch becomes."""
    split: dict[Segment, list[Any]] = defaultdict(list)
    enrolled = split[_segment(entry.site, "enrolled", entry.time)]
    strangers = split[_segment(entry.site, "strangers", entry.time)]
    for reading in entry.readings:
        if reading[0][0] == ENROLLED_PREFIX:
            enrolled.append(reading)
        elif reading[2] <= LATE_S:
            strangers.append(reading)
        else:
            split[_segment(entry.site, "strangers", entry.time - reading[2])].append(reading)
    return {segment: _row(entry, readings) for segment, readings in split.items() if readings}
