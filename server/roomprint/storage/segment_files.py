"""The journal's segments as plain files that are only appended to, so that a reading is written once.

A row is a line: a newline, its other columns as JSON, a tab, and its readings. A commit can add to several
files, so it first notes their sizes in a log, with its batch ids, and ends that line once all is written.
A line of the log that was never ended is rolled back.
"""

import os
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import BinaryIO, Final, cast

from pydantic_core import from_json, to_json

from roomprint.storage.journal import Row, Rows, Segment, Whose
from roomprint_shared.errors import UnavailableError

LOG_FILE: Final = "commits"
# Read at a time. Taking a device out of so much takes some milliseconds.
BLOCK_BYTES: Final = 2**18
# Well within the usual limit of 1,024 open files, which connections need too.
MAX_OPEN_FILES: Final = 64

_COPY_FILE: Final = "erasing"
_SEGMENT_FILE = re.compile(r"(\d+)_(strangers|enrolled|heartbeats)_(\d+)\.rows")


class SegmentFiles:
    """A folder of segments and their log. It is for one process, whose threads may share it."""

    def __init__(self, folder: Path) -> None:
        """Rolls back what a killed process left unfinished."""
        self._folder, self._lock = folder, threading.RLock()
        self._open: dict[Segment, FileIO] = {}
        self._sizes: defaultdict[int, dict[Segment, int]] = defaultdict(dict)  # what is committed, by site
        with _disk_errors_named():
            folder.mkdir(mode=0o700, exist_ok=True)
            (folder / _COPY_FILE).unlink(missing_ok=True)
            self._log = _appending(folder / LOG_FILE)
            ended, newline, unended = (folder / LOG_FILE).read_bytes().rpartition(b"\n")
            self._log_size = len(ended + newline)
            # The earlier sizes of the files of a commit that has not ended.
            self._unended: dict[Segment, int] | None = _commit_in(unended)[1]
            self._roll_back()
            for path in folder.iterdir():
                if match := _SEGMENT_FILE.fullmatch(path.name):
                    segment = Segment(int(match[1]), cast(Whose, match[2]), int(match[3]))
                    self._sizes[segment.site][segment] = path.stat().st_size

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
                _write(self._log, line)
                for segment, lines in added.items():
                    _write(self._file(segment), lines)
                _write(self._log, b"\n")
            except OSError:
                with suppress(OSError):  # the next commit or start tries again
                    self._roll_back()
                raise
            self._log_size, self._unended = self._log_size + len(line) + 1, None
            for segment, lines in added.items():
                self._sizes[segment.site][segment] = sizes[segment] + len(lines)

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
        with self._reading(segment) as (file, size):
            while block := _block(file, size):
                yield from _rows(block.split(b"\n"), since, until)

    def backwards(self, segment: Segment, until: float) -> Iterator[Row]:
        """A segment's rows up to a time, from the last that was stored."""
        with self._reading(segment) as (file, end):
            cut_line = b""
            while end:
                start = file.seek(max(end - BLOCK_BYTES, 0))
                cut_line, *lines = (file.read(end - start) + cut_line).split(b"\n")
                yield from _rows(reversed(lines), float("-inf"), until)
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
            with _disk_errors_named(), _appending(path) as copy:
                while len(block := self._block_at(segment, offset)) >= BLOCK_BYTES:
                    _write(copy, _edited(block, text, edit))
                    offset += len(block)
                    yield
                os.fsync(copy.fileno())  # or a loss of power could take the whole segment
                with self._lock:
                    self._roll_back()
                    while block := self._block_at(segment, offset):
                        _write(copy, _edited(block, text, edit))
                        offset += len(block)
                    self._close_files()
                    path.replace(self._path(segment))
                    self._sizes[segment.site][segment] = copy.tell()
        finally:
            path.unlink(missing_ok=True)

    def delete(self, segment: Segment) -> None:
        """Delete a segment's file, if it has one. That needs no room on the disk."""
        with self._lock, _disk_errors_named():
            self._close_files()
            self._path(segment).unlink(missing_ok=True)
            self._sizes[segment.site].pop(segment, None)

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
            if not size:
                self._path(segment).unlink(missing_ok=True)
            elif (path := self._path(segment)).exists() and path.stat().st_size > size:
                os.truncate(path, size)
        self._log.truncate(self._log_size)
        self._unended = None

    @contextmanager
    def _reading(self, segment: Segment) -> Iterator[tuple[BinaryIO, int]]:
        """A segment's file and its committed size. Once it is open, it outlasts being deleted or replaced."""
        with _disk_errors_named():
            with self._lock:
                size = self._size(segment)
                file = (self._path(segment) if size else Path(os.devnull)).open("rb")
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

    def _file(self, segment: Segment) -> FileIO:
        if segment not in self._open:
            if len(self._open) >= MAX_OPEN_FILES:
                self._close_files()
            self._open[segment] = _appending(self._path(segment))
        return self._open[segment]

    def _close_files(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


def _appending(path: Path) -> FileIO:
    return FileIO(path, "a", opener=lambda name, flags: os.open(name, flags, 0o600))


def _write(file: FileIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) :]


def _block(file: BinaryIO, size: int) -> bytes:
    """The next whole lines within a file's first `size` bytes."""
    left = size - file.tell()
    return (file.read(BLOCK_BYTES) + file.readline())[:left] if left > 0 else b""


def _line(row: Row) -> bytes:
    """The newline comes first, so that a row stays whole after one that a loss of power has cut short."""
    return b"\n%b\t%b" % (to_json(row[:-1]), row.readings)


def _rows(lines: Iterable[bytes], since: float, until: float) -> Iterator[Row]:
    """A loss of power can leave lines that are cut short or hold zeros, and they are passed over."""
    for line in lines:
        try:
            if since <= float(line[1 : line.index(b",")]) <= until:
                columns, readings = line.split(b"\t")
                if readings.endswith((b"]]", b"[]")) and b"\0" not in readings:
                    yield Row._make((*from_json(columns), readings))
        except ValueError:
            continue


def _edited(block: bytes, text: bytes, edit: Callable[[Row], Row | None]) -> bytes:
    def edited(line: bytes) -> bytes:
        rows = filter(None, map(edit, _rows([line], float("-inf"), float("inf"))))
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
