"""The journal beside SQLite, which keeps readings in files to spare an SD card.

SQLite would write each reading twice to store it, and twice more to delete it. So its database has only the
older batch ids, and the segments that an earlier version stored there, until they expire.
"""

import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Final

from pydantic_core import to_json
from typing_extensions import override

from roomprint.storage.batch_ids import BatchIds
from roomprint.storage.database import Database
from roomprint.storage.journal import BATCH_IDS_KEPT_S, Journal, Row, Rows, Segment, Whose, without_device
from roomprint.storage.segment_files import SegmentFiles

JOURNAL_FOLDER: Final = "journal"


class FileJournal(Journal):
    """Only the process that holds the data folder's lock may open it."""

    def __init__(self, database: Database, data_folder: Path) -> None:
        super().__init__(database)
        self._committing, self._erasing = threading.Lock(), threading.Lock()
        self._files = SegmentFiles(data_folder / JOURNAL_FOLDER)
        self._ids = BatchIds(database, self._files.logged_ids(), self._files.empty_log)
        self._erasure: tuple[Segment, str, Generator[None]] | None = None  # the one that is under way
        self._in_tables = frozenset(super().segments())
        if not self._in_tables:
            database.allow_shrinking()  # which also gives back the room that the tables took

    @override
    def segments(self) -> list[Segment]:
        return sorted(self._in_tables.union(self._files.segments()))

    @override
    def erase(self, segment: Segment, device: str, after: int) -> int | None:
        """`after` is a place in the segment's table. Its file is begun again after a restart."""
        if segment in self._in_tables and (place := super().erase(segment, device, after)) is not None:
            return place
        with self._erasing:
            if self._erasure is None:
                text, edit = b"[%b," % to_json(device), partial(_without, device)
                self._erasure = segment, device, self._files.rewrite(segment, text, edit)
            # If it fails, it starts again. If it is another thread's, this one helps to finish it.
            erasure, self._erasure = self._erasure, None
            for _ in erasure[2]:
                self._erasure = erasure
                return after
            return None if erasure[:2] == (segment, device) else after

    @override
    def drop(self, segment: Segment) -> None:
        with self._erasing:
            if self._erasure and self._erasure[0] == segment:
                self._erasure[2].close()
                self._erasure = None
            self._files.delete(segment)
        if segment in self._in_tables:
            super().drop(segment)
            self._in_tables -= {segment}

    @override
    def forget_batch_ids(self, now: float) -> None:
        super().forget_batch_ids(now)
        more = True
        while more:
            with self._committing:
                more = self._ids.forget_some(now - BATCH_IDS_KEPT_S)

    @override
    def close(self) -> None:
        with self._erasing:
            if self._erasure:
                self._erasure[2].close()
                self._erasure = None
        self._files.close()
        super().close()

    @override
    def _segments_of(self, site: int, whose: Whose) -> list[Segment]:
        found = {*self._files.segments(site), *(own for own in self._in_tables if own.site == site)}
        return sorted(segment for segment in found if segment.whose == whose)

    @override
    def _forwards(self, segment: Segment, since: float, until: float) -> Iterator[Row]:
        older = super()._forwards(segment, since, until) if segment in self._in_tables else ()
        return chain(older, self._files.forwards(segment, since, until))

    @override
    def _backwards(self, segment: Segment, until: float) -> Iterator[Row]:
        yield from self._files.backwards(segment, until)
        if segment in self._in_tables:
            yield from super()._backwards(segment, until)

    @override
    def _prepare(self, segments: set[Segment]) -> None:
        """A file is made by the first commit that adds to it."""

    @override
    def _commit(
        self, ids: Mapping[bytes, float], rows_of: Callable[[set[bytes]], Rows], before: Callable[[], None]
    ) -> None:
        with self._committing:
            self._ids.sort_if_many()
            unseen = self._ids.unseen(ids)
            new_ids, rows = {digest: ids[digest] for digest in unseen}, rows_of(unseen)
            before()
            if new_ids or rows:
                self._files.commit(new_ids, rows)
                self._ids.add(new_ids)


def _without(device: str, row: Row) -> Row | None:
    readings = without_device(row.readings, device)
    return row._replace(readings=readings) if readings else None
