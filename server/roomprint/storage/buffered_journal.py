"""The journal in SQLite, behind a write buffer that spares an SD card.

A commit rewrites several 4 kB pages, however small the batch. So batches are acknowledged once they have been
appended to a plain file, which outlasts a killed process, and move to the database thousands at a time.
"""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final

from pydantic_core import from_json, to_json
from typing_extensions import override

from roomprint.storage.batch_ids import BatchIds
from roomprint.storage.database import Database
from roomprint.storage.journal import BATCH_IDS_KEPT_S, ROW_COLUMNS, Entry, Journal, Rows, Segment, Whose
from roomprint_shared.errors import UnavailableError

BUFFER_FILE: Final = "journal.buffer"
# A few minutes of a home's batches. Ingest waits for some tens of milliseconds while they are moved.
MAX_BUFFER_BYTES: Final = 2**20


class BufferedJournal(Journal):
    """Only the process that holds the data folder's lock may open it.

    Each line of the buffer is one commit, as JSON: its batches' digests with their times, and its rows.
    """

    def __init__(self, database: Database, buffer: Path) -> None:
        """Takes in what a killed process left in the buffer."""
        super().__init__(database)
        self._lock = threading.RLock()
        self._stored_ids = BatchIds(database)
        self._ids: dict[bytes, float] = {}
        self._rows: Rows = defaultdict(list)
        buffer.touch(mode=0o600)
        self._file, self._size = buffer.open("r+b", buffering=0), 0
        content = self._file.readall()
        # If it was killed during a flush, the database may have them already.
        for ids, rows in _commits(content):
            if self._stored_ids.unseen(ids):
                self._hold(ids, rows)
        self._size = len(content)
        self._flush()

    @override
    def read(self, site: int, whose: Whose, since: float, until: float) -> Iterator[Entry]:
        self._flush()
        return super().read(site, whose, since, until)

    @override
    def newest(self, site: int, whose: Whose, since: float, until: float, most_bytes: int) -> Iterator[Entry]:
        self._flush()
        return super().newest(site, whose, since, until, most_bytes)

    @override
    def erase(self, segment: Segment, device: str, after: int) -> int | None:
        self._flush()
        return super().erase(segment, device, after)

    @override
    def drop(self, segment: Segment) -> None:
        with self._lock:
            super().drop(segment)  # first, since on a full disk it makes the room for a flush
            if self._rows.pop(segment, None):
                self._flush()

    @override
    def forget_batch_ids(self, now: float) -> None:
        super().forget_batch_ids(now)
        before, more = now - BATCH_IDS_KEPT_S, True
        while more:
            with self._lock:
                if min(self._ids.values(), default=now) < before:
                    self._flush()
                more = self._stored_ids.forget_some(before)

    @override
    def close(self) -> None:
        with self._lock:
            with suppress(UnavailableError):  # the next start takes them in
                self._flush()
            self._file.close()
        super().close()

    @override
    def _commit(
        self, ids: Mapping[bytes, float], rows_of: Callable[[set[bytes]], Rows], before: Callable[[], None]
    ) -> None:
        with self._lock:
            if self._size >= MAX_BUFFER_BYTES:
                self._flush()
            unseen = self._stored_ids.unseen([digest for digest in ids if digest not in self._ids])
            new_ids, rows = {digest: ids[digest] for digest in unseen}, rows_of(unseen)
            before()
            self._write(_line(new_ids, rows))
            self._hold(new_ids, rows)

    def _write(self, line: bytes) -> None:
        """What a failed write leaves has no newline, so it is never read, and the next one overwrites it."""
        written = 0
        with _disk_errors_named():
            while written < len(line):
                self._file.seek(self._size + written)
                written += self._file.write(line[written:])
        self._size += written

    def _hold(self, ids: Mapping[bytes, float], rows: Rows) -> None:
        self._ids.update(ids)
        for segment, own in rows.items():
            self._rows[segment] += own

    def _flush(self) -> None:
        """Move the buffer to the database in one transaction, and empty it."""
        with self._lock:
            if not self._size:
                return
            with self.database.writing() as db:
                self._stored_ids.insert(db, self._ids)
                self._insert(db.connection(), self._rows, create=True)
            self._stored_ids.committed(self._ids)
            self._ids, self._rows = {}, defaultdict(list)
            with _disk_errors_named():
                os.ftruncate(self._file.fileno(), 0)
            self._size = 0
            self._stored_ids.sort_if_many()


def _line(ids: Mapping[bytes, float], rows: Rows) -> bytes:
    digests = [(digest.hex(), time) for digest, time in ids.items()]
    values = [
        (segment, [[row[name] for name in ROW_COLUMNS] for row in own]) for segment, own in rows.items()
    ]
    return to_json((digests, values)) + b"\n"


def _commits(content: bytes) -> Iterator[tuple[dict[bytes, float], Rows]]:
    """The buffer's whole lines. A loss of power can leave some that are damaged, and they are passed over."""
    for line in content.split(b"\n")[:-1]:
        try:
            digests, values = from_json(line)
        except ValueError:
            continue
        rows = {
            Segment(*segment): [
                dict(zip(ROW_COLUMNS, (*row[:-1], row[-1].encode()), strict=True)) for row in own
            ]
            for segment, own in values
        }
        yield {bytes.fromhex(digest): time for digest, time in digests}, rows


@contextmanager
def _disk_errors_named() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(f"readings cannot be written to the disk: {error.strerror}") from error
