"""A day of batch ids in SQLite, laid out so that remembering one does not rewrite a page.

Ids are random, so in one sorted table each would land on a page of its own. Instead, new ids stay in the
journal's log, and are looked up in memory. Now and then they all move to a table that is sorted by period and
then by id, where only the current period's pages change.
"""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Final

from sqlalchemy import (
    Column,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    cast,
    delete,
    func,
    inspect,
    select,
)

from roomprint.storage.database import Database
from roomprint.storage.journal import BATCH_IDS, CHUNK

# Each period costs one look-up for every batch, and each sort rewrites the current one.
PERIOD_S: Final = 2 * 3600
# About an hour of a home's batches, and 2 MB of memory.
MAX_UNSORTED: Final = 20_000

_SORTED: Final = Table(
    "journal1_sorted_ids",
    MetaData(),
    Column("period", Integer, primary_key=True),
    Column("digest", LargeBinary, primary_key=True),
    Column("time", Double, nullable=False),
    sqlite_with_rowid=False,
)
# Where an earlier version kept the newest ids. Its periods were twice as long.
_OLD_UNSORTED: Final = "journal1_unsorted_ids"


class BatchIds:
    """The stored digests of batches' ids. It is for one process, whose threads must take turns."""

    def __init__(self, database: Database, logged: dict[bytes, float], empty_log: Callable[[], None]) -> None:
        """`logged` are the digests in the journal's log, with their Unix times."""
        self._database, self._unsorted, self._empty_log = database, logged, empty_log
        self._since = 0.0  # older ids are forgotten, even if their period is not yet deleted
        with database.writing() as db:
            _SORTED.create(connection := db.connection(), checkfirst=True)
            if inspect(connection).has_table(_OLD_UNSORTED):
                connection.exec_driver_sql(f"REPLACE INTO {_SORTED.name} SELECT * FROM {_OLD_UNSORTED}")
                period_now = cast(_SORTED.c.time / PERIOD_S, Integer)
                connection.execute(_SORTED.update().prefix_with("OR REPLACE").values(period=period_now))
                connection.exec_driver_sql(f"DROP TABLE {_OLD_UNSORTED}")
            self._periods: set[int] = set()
            query = first = select(func.min(_SORTED.c.period))
            while (period := db.scalar(query)) is not None:  # DISTINCT would read every id
                self._periods.add(period)
                query = first.where(_SORTED.c.period > period)

    def unseen(self, digests: Collection[bytes]) -> set[bytes]:
        """Those of these digests that are not stored."""
        asked = [digest for digest in digests if self._unsorted.get(digest, -math.inf) < self._since]
        places, periods = ",".join("?" * len(asked)), ",".join(map(str, self._periods))
        # A server that has just been upgraded still has a day of ids in `BATCH_IDS`.
        query = (
            f"SELECT digest FROM {_SORTED.name} WHERE period IN ({periods}) AND digest IN ({places})"
            f" AND time >= ? UNION ALL SELECT digest FROM {BATCH_IDS.name} WHERE digest IN ({places})"
        )
        return set(asked).difference(self._database.look_up(query, (*asked, self._since, *asked)))

    def add(self, times: Mapping[bytes, float]) -> None:
        """Count as stored the digests that have just been logged."""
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
            # SQLite stores whole seconds in half the room.
            rows = sorted((_period(at), digest, math.ceil(at)) for digest, at in self._unsorted.items())
            # A kill before the log is emptied has them sorted twice.
            db.connection().exec_driver_sql(f"REPLACE INTO {_SORTED.name} VALUES (?, ?, ?)", rows)
        self._periods.update(map(_period, self._unsorted.values()))
        self._empty_log()
        self._unsorted = {}


def _period(time: float) -> int:
    return int(time // PERIOD_S)
