"""The journal's segments as files that are only appended to, so that a reading is written once.

A row is a line: a newline, its other columns as JSON, a tab, and its readings. A commit can add to several
files, so it first notes their sizes in a log, with its batch ids, and ends that line once all is written.
A line of the log that was never ended is rolled back. Each segment is encrypted, so that it can be erased.
"""

import os
import re
import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BufferedReader, BytesIO
from math import inf
from pathlib import Path
from typing import BinaryIO, Final, cast

from pydantic_core import from_json, to_json

from roomprint.storage.encrypted_file import (
    EncryptedFile,
    erasing,
    private_file,
    size_of,
    truncate,
    write_all,
)
from roomprint.storage.journal import Row, Rows, Segment, Whose
from roomprint_shared.errors import UnavailableError

LOG_FILE: Final = "commits"
# Read at a time. Taking a device out of so much takes some milliseconds.
BLOCK_BYTES: Final = 2**18
# A read of the last minutes passes over at most so much that is older, in some milliseconds.
INDEX_BYTES: Final = 2**21
# Well within the usual limit of 1,024 open files, which connections need too.
MAX_OPEN_FILES: Final = 64

_COPY_FILE: Final = "erasing"
_SEGMENT_FILE = re.compile(r"(\d+)_(strangers|enrolled|heartbeats)_(\d+)\.rows")


class _TimeIndex:
    """Offsets in a file, each with the latest time of the rows before it. A clock may have gone back."""

    def __init__(self) -> None:
        self._latest, self._offsets = [-inf, -inf], [0, 0]  # the last is the file's end

    def add(self, time: float, size: int) -> None:
        """Rows up to this time have brought the file to this size."""
        kept = len(self._offsets) - (self._offsets[-1] - self._offsets[-2] < INDEX_BYTES)
        self._latest[kept:], self._offsets[kept:] = [max(self._latest[-1], time)], [size]

    def offset_before(self, time: float) -> int:
        """An offset before which all rows are older than a time."""
        return self._offsets[max(bisect_left(self._latest, time) - 1, 0)]


class SegmentFiles:
    """A folder of segments and their log. It is for one process, whose threads may share it."""

    def __init__(self, folder: Path) -> None:
        """Rolls back what a killed process left unfinished."""
        self._folder, self._lock = folder, threading.RLock()
        self._open: dict[Segment, EncryptedFile] = {}
        self._sizes: defaultdict[int, dict[Segment, int]] = defaultdict(dict)  # what is committed, by site
        self._indices: dict[Segment, _TimeIndex] = {}  # of the files that this process began
        with _disk_errors_named():
            folder.mkdir(mode=0o700, exist_ok=True)
            _erase(folder / _COPY_FILE)
            self._log = private_file(folder / LOG_FILE, "a")
            ended, newline, unended = (folder / LOG_FILE).read_bytes().rpartition(b"\n")
            self._log_size = len(ended + newline)
            # The earlier sizes of the files of a commit that has not ended.
            self._unended: dict[Segment, int] | None = _commit_in(unended)[1]
            self._roll_back()
            for path in folder.iterdir():
                if match := _SEGMENT_FILE.fullmatch(path.name):
                    segment = Segment(int(match[1]), cast(Whose, match[2]), int(match[3]))
                    self._sizes[segment.site][segment] = size_of(path)

    def segments(self, site: int | None = None) -> list[Segment]:
        """Those of a site, or of all, in no order."""
        with self._lock:
            sites = self._sizes.values() if site is None else [self._sizes[site]]
            return [segment for own in sites for segment in own]

    def commit(self, ids: Mapping[bytes, float], rows: Rows) -> None:
        """Store digests with their times, and rows, all or nothing."""
        with self._lock, _disk_errors_named():
            self._roll_back()
            self._unended = sizes = {segment: self._size(segment) for segment in rows}
            digests = {digest.hex(): time for digest, time in ids.items()}
            line = to_json((digests, [(*segment, size) for segment, size in sizes.items()]))
            added = {segment: b"".join(map(_line, own)) for segment, own in rows.items()}
            try:
                write_all(self._log, line)
                for segment, lines in added.items():
                    write_all(self._file(segment), lines)
                write_all(self._log, b"\n")
            except OSError:
                with suppress(OSError):  # the next commit or start tries again
                    self._roll_back()
                raise
            self._log_size, self._unended = self._log_size + len(line) + 1, None
            for segment, lines in added.items():
                self._sizes[segment.site][segment] = size = sizes[segment] + len(lines)
                if not sizes[segment]:
                    self._indices[segment] = _TimeIndex()
                if index := self._indices.get(segment):
                    index.add(max(row.time for row in rows[segment]), size)

    def logged_ids(self) -> dict[bytes, float]:
        """The digests, with their times, that have been committed since the log was last emptied."""
        with self._lock, _disk_errors_named():
            lines = (self._folder / LOG_FILE).read_bytes()[: self._log_size].split(b"\n")
        return {digest: time for line in lines for digest, time in _commit_in(line)[0].items()}

    def empty_log(self) -> None:
        """For when its ids are stored elsewhere."""
        with self._lock, _disk_errors_named():
            self._roll_back()
            self._log.truncate(0)
            self._log_size = 0

    def forwards(self, segment: Segment, since: float, until: float) -> Iterator[Row]:
        """A segment's rows within a span of time, in the order in which they were stored."""
        with self._reading(segment, since) as (file, size):
            while block := _block(file, size):
                yield from _rows(block.split(b"\n"), since, until)

    def backwards(self, segment: Segment, until: float) -> Iterator[Row]:
        """A segment's rows up to a time, from the last that was stored."""
        with self._reading(segment) as (file, end):
            cut_line = b""
            while end:
                start = file.seek(max(end - BLOCK_BYTES, 0))
                cut_line, *lines = (file.read(end - start) + cut_line).split(b"\n")
                yield from _rows(reversed(lines), -inf, until)
                end = start

    def rewrite(self, segment: Segment, text: bytes, edit: Callable[[Row], Row | None]) -> Generator[None]:
        """Replace or remove the rows that hold some text, pausing after each block. One may run at a time.

        They are changed in a copy, which then takes the file's place, so a kill loses nothing.
        """
        offset = 0
        while text not in (block := self._block_at(segment, offset)):
            if not block:
                return
            offset += len(block)
            yield
        path, offset = self._folder / _COPY_FILE, 0
        try:
            with _disk_errors_named(), EncryptedFile(path, "a") as copy:
                while len(block := self._block_at(segment, offset)) >= BLOCK_BYTES:
                    write_all(copy, _edited(block, text, edit))
                    offset += len(block)
                    yield
                os.fsync(copy.fileno())  # or a loss of power could take the whole segment
                with erasing(self._path(segment)), self._lock:
                    self._roll_back()
                    while block := self._block_at(segment, offset):
                        write_all(copy, _edited(block, text, edit))
                        offset += len(block)
                    self._close_files()
                    path.replace(self._path(segment))
                    self._sizes[segment.site][segment] = copy.tell()
                    self._indices.pop(segment, None)
        finally:
            with _disk_errors_named():
                _erase(path)

    def delete(self, segment: Segment) -> None:
        """Erase a segment's file, if it has one. That needs no room on the disk."""
        with _disk_errors_named(), erasing(self._path(segment)), self._lock:
            self._close_files()
            self._path(segment).unlink(missing_ok=True)
            self._sizes[segment.site].pop(segment, None)
            self._indices.pop(segment, None)

    def close(self) -> None:
        """Close every file. Nothing waits to be written."""
        with self._lock:
            self._close_files()
            self._log.close()

    def _roll_back(self) -> None:
        if self._unended is None:
            return
        self._close_files()
        for segment, size in self._unended.items():
            if size:
                truncate(self._path(segment), size)
            else:
                _erase(self._path(segment))
        self._log.truncate(self._log_size)
        self._unended = None

    @contextmanager
    def _reading(self, segment: Segment, since: float = -inf) -> Iterator[tuple[BinaryIO, int]]:
        """A segment's file, before its first row `since` a time, and its committed size.

        Once it is open, it outlasts being deleted or replaced.
        """
        with _disk_errors_named():
            with self._lock:
                size = self._size(segment)
                file = BufferedReader(EncryptedFile(self._path(segment), "r")) if size else BytesIO()
                if index := self._indices.get(segment):
                    file.seek(index.offset_before(since))
            with file:
                yield file, size

    def _block_at(self, segment: Segment, offset: int) -> bytes:
        with self._reading(segment) as (file, size):
            file.seek(offset)
            return _block(file, size)

    def _size(self, segment: Segment) -> int:
        return self._sizes[segment.site].get(segment, 0)

    def _path(self, segment: Segment) -> Path:
        return self._folder / f"{segment.site}_{segment.whose}_{segment.start}.rows"

    def _file(self, segment: Segment) -> EncryptedFile:
        if segment not in self._open:
            if len(self._open) >= MAX_OPEN_FILES:
                self._close_files()
            self._open[segment] = EncryptedFile(self._path(segment), "a")
        return self._open[segment]

    def _close_files(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


def _erase(path: Path) -> None:
    with erasing(path):
        path.unlink(missing_ok=True)


def _block(file: BinaryIO, size: int) -> bytes:
    """The next whole lines within a file's first `size` bytes."""
    left = size - file.tell()
    return (file.read(BLOCK_BYTES) + file.readline())[:left] if left > 0 else b""


def _line(row: Row) -> bytes:
    """The newline comes first, so that a row stays whole after one that a loss of power has cut short."""
    return b"\n%b\t%b" % (to_json(row[:-1]), row.readings)


def _rows(lines: Iterable[bytes], since: float, until: float) -> Iterator[Row]:
    """A loss of power can leave lines that are cut short or hold noise, and they are passed over."""
    for line in lines:
        try:
            if since <= float(line[1 : line.index(b",")]) <= until:
                columns, readings = line.split(b"\t")
                if readings.endswith((b"]]", b"[]")) and readings.isascii():
                    yield Row._make((*from_json(columns), readings))
        except ValueError:
            continue


def _edited(block: bytes, text: bytes, edit: Callable[[Row], Row | None]) -> bytes:
    def edited(line: bytes) -> bytes:
        rows = filter(None, map(edit, _rows([line], -inf, inf)))
        return b"".join(map(_line, rows)).removeprefix(b"\n")

    return b"\n".join(edited(line) if text in line else line for line in block.split(b"\n"))


def _commit_in(line: bytes) -> tuple[dict[bytes, float], dict[Segment, int]]:
    """The ids and the files' earlier sizes in a line of the log; none if it is cut short or damaged."""
    try:
        digests, sizes = from_json(line)
    except ValueError:
        return {}, {}
    ids = {bytes.fromhex(digest): time for digest, time in digests.items()}
    return ids, {Segment(*segment): size for *segment, size in sizes}


@contextmanager
def _disk_errors_named() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnavailableError(
            f"the disk that holds the readings cannot be used: {error.strerror}"
        ) from error
