"""A day of batch ids in SQLite, laid out so that remembering one does not rewrite a page.

Ids are random, so in one sorted table each would land on a page of its own. Instead, new ids are appended to
an unsorted table, and looked up in memory. Now and then they all move to a table that is sorted by period and
then by id, where only the current period's pages change.
"""

import math
from collections.abc import Collection, Mapping
from typing import Final

from sqlalchemy import Column, Double, Integer, LargeBinary, MetaData, Table, bindparam, delete, func, select
from sqlalchemy.orm import Session

from roomprint.storage.database import Database
from roomprint.storage.journal import BATCH_IDS, CHUNK

# Each period costs one look-up for every batch, and ids are deleted a period at a time.
PERIOD_S: Final = 4 * 3600
# About an hour of a home's batches, and 2 MB of memory.
MAX_UNSORTED: Final = 20_000

_UNSORTED: Final = Table(
    "journal1_unsorted_ids",
    MetaData(),
    Column("period", Integer, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("time", Double, nullable=False),
)
_SORTED: Final = Table(
    "journal1_sorted_ids",
    MetaData(),
    Column("period", Integer, primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("time", Double, nullable=False),
    sqlite_with_rowid=False,
)
# A server that has just been upgraded still has a day of ids in `BATCH_IDS`.
_LOOK_UP: Final = (
    select(_SORTED.c.digest)
    .where(_SORTED.c.period.in_(bindparam("periods")), _SORTED.c.digest.in_(bindparam("digests")))
    .where(_SORTED.c.time >= bindparam("since"))
    .union_all(select(BATCH_IDS.c.digest).where(BATCH_IDS.c.digest.in_(bindparam("digests"))))
)


class BatchIds:
    """The stored digests of batches' ids. It is for one process, whose threads must take turns."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._since = 0.0  # older ids are forgotten, even if their period is not yet deleted
        with database.writing() as db:
            for table in (_UNSORTED, _SORTED):
                table.create(db.connection(), checkfirst=True)
            self._unsorted: dict[bytes, float] = {
                row.digest: row.time for row in db.execute(_UNSORTED.select())
            }
            self._periods: set[int] = set()
            query = first = select(func.min(_SORTED.c.period))
            while (period := db.scalar(query)) is not None:  # DISTINCT would read every id
                self._periods.add(period)
                query = first.where(_SORTED.c.period > period)

    def unseen(self, digests: Collection[bytes]) -> set[bytes]:
        """Those of these digests that are not stored."""
        asked = [digest for digest in digests if self._unsorted.get(digest, -math.inf) < self._since]
        with self._database.reading() as db:
            values = {"periods": list(self._periods), "digests": asked, "since": self._since}
            return set(asked).difference(db.connection().scalars(_LOOK_UP, values))

    def insert(self, db: Session, times: Mapping[bytes, float]) -> None:
        """Add digests, with their Unix times, to a transaction. Call `committed` once it has ended well."""
        if times:
            rows = [
                {"period": _period(time), "digest": digest, "time": time} for digest, time in times.items()
            ]
            db.connection().execute(_UNSORTED.insert(), rows)

    def committed(self, times: Mapping[bytes, float]) -> None:
        """Count as stored what was given to `insert`."""
        self._unsorted.update(times)

    def sort_if_many(self) -> None:
        """Move the unsorted ids to the sorted table, if they take too much memory."""
        if len(self._unsorted) >= MAX_UNSORTED:
            self._sort()

    def forget_some(self, before: float) -> bool:
        """Forget the ids from before a Unix time, and delete a chunk of them. False if none can go yet."""
        self._since, kept = before, _period(before)
        if _period(min(self._unsorted.values(), default=before)) < kept:
            self._sort()
        if (oldest := min(self._periods, default=kept)) >= kept:
            return False
        own = _SORTED.c.period == oldest
        chunk = select(_SORTED.c.digest).where(own).limit(CHUNK)
        with self._database.writing() as db:
            gone = db.connection().execute(delete(_SORTED).where(own, _SORTED.c.digest.in_(chunk)))
        if gone.rowcount < CHUNK:
            self._periods.remove(oldest)
        return True

    def _sort(self) -> None:
        with self._database.writing() as db:
            in_order = _UNSORTED.select().order_by(*_UNSORTED.c)
            db.execute(_SORTED.insert().prefix_with("OR REPLACE").from_select(_SORTED.c.keys(), in_order))
            db.execute(delete(_UNSORTED))
        self._periods.update(map(_period, self._unsorted.values()))
        self._unsorted = {}


def _period(time: float) -> int:
    return int(time // PERIOD_S)
