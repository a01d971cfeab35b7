"""Batches that the server has not yet acknowledged. Every batch passes through, so a crash loses none."""

import logging
import sqlite3
import threading
import zlib
from collections import Counter
from pathlib import Path
from typing import Final, NamedTuple
from uuid import uuid4

from pydantic_core import from_json, to_json

from roomprint_shared.errors import ConflictError
from roomprint_shared.wire import MAX_SPOOL_AGE_S, RADIOS, Radio, Reading

log = logging.getLogger(__name__)

# Compressed: hours of a busy room, in a small part of a Pi Zero's 512 MB.
DEFAULT_LIMIT_BYTES: Final = 32_000_000
# What SQLite needs for a row beside its readings.
_ROW_BYTES: Final = 150

_SCHEMA: Final = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA auto_vacuum = FULL;
PRAGMA journal_size_limit = 0;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -256;
CREATE TABLE IF NOT EXISTS batches (id, monitor, radio, boot, made, count, readings);
CREATE INDEX IF NOT EXISTS by_time ON batches (boot, made);
CREATE TABLE IF NOT EXISTS boots (boot PRIMARY KEY, server_offset);
BEGIN EXCLUSIVE;
COMMIT;
"""


class Spooled(NamedTuple):
    """One stored batch. `made` is in seconds of uptime, and its readings' ages count back from then."""

    row: int
    id: str
    monitor: str
    radio: Radio
    made: float
    readings: list[Reading]


class Spool:
    """A bounded store that drops its oldest batches first. Threads may share it.

    Times are uptimes. Batches from an earlier boot wait until the server's clock relates the two.
    """

    def __init__(self, path: Path | None, boot: str, limit_bytes: int = DEFAULT_LIMIT_BYTES) -> None:
        """With no `path`, the spool is in memory."""
        self.dropped: Counter[Radio] = Counter(dict.fromkeys(RADIOS, 0))
        self.depth: Counter[Radio] = self.dropped.copy()
        self._boot, self._limit_bytes = boot, limit_bytes
        self._bytes = 0
        self._server_offset_s: float | None = None
        self._lock = threading.Lock()
        try:
            self._open(path)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise ConflictError(f"another agent is running, and holds {path}") from error
            if path is None or isinstance(error, sqlite3.OperationalError):
                raise OSError(f"cannot open the spool {path}: {error}") from error
            log.warning("the spool was damaged (%s); its readings are lost", error)
            self._db.close()
            path.unlink()
            self._open(path)

    def _open(self, path: Path | None) -> None:
        if path and not path.exists():
            path.touch(mode=0o600)
        self._db = sqlite3.connect(
            path or ":memory:", timeout=0, isolation_level=None, check_same_thread=False
        )
        self._db.executescript(_SCHEMA)
        totals = "SELECT radio, count(*), sum(length(readings)) FROM batches GROUP BY radio"
        for radio, batches, size in self._db.execute(totals).fetchall():
            self.depth[radio] = batches
            self._bytes += size + batches * _ROW_BYTES

    def put(self, monitor: str, radio: Radio, made: float, readings: list[Reading]) -> None:
        """Store readings whose ages count back from `made`."""
        packed = zlib.compress(to_json(readings), 1)
        row = (uuid4().hex, monitor, radio, self._boot, made, len(readings), packed)
        with self._lock:
            while self._bytes + len(packed) + _ROW_BYTES > self._limit_bytes and self._drop_oldest():
                pass
            try:
                self._db.execute("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            except sqlite3.OperationalError:  # the file system is full: make room for the next one
                self.dropped[radio] += len(readings)
                self._limit_bytes = max(self._bytes // 2, len(packed) + _ROW_BYTES)
                return
            self.depth[radio] += 1
            self._bytes += len(packed) + _ROW_BYTES

    def newest(self) -> Spooled | None:
        """The latest batch of this boot, of any monitor and radio. It stays until it is removed."""
        return self._newest("", ())

    def newest_of(self, monitor: str, radio: Radio, since: float) -> Spooled | None:
        """One radio's latest batch, if it was made at or after the uptime `since`."""
        return self._newest("AND made >= ? AND monitor = ? AND radio = ?", (since, monitor, radio))

    def _newest(self, condition: str, values: tuple[object, ...]) -> Spooled | None:
        query = f"""SELECT rowid, id, monitor, radio, made, readings FROM batches
            WHERE boot = ? {condition} ORDER BY made DESC LIMIT 1"""
        with self._lock:
            found = self._db.execute(query, (self._boot, *values)).fetchone()
            if found is None:
                return None
            try:
                return Spooled._make((*found[:-1], from_json(zlib.decompress(found[-1]))))
            except zlib.error:
                self._delete("rowid = ?", (found[0],), lost=True)
                return None

    def remove(self, batch: Spooled, *, lost: bool = False) -> None:
        """Delete a batch. With `lost`, its readings are counted as dropped."""
        with self._lock:
            self._delete("rowid = ? AND id = ?", (batch.row, batch.id), lost=lost)

    def expire(self, now: float) -> None:
        """Drop batches that are too old for the server to recognise as repeats."""
        with self._lock:
            self._delete("boot = ? AND made < ?", (self._boot, now - MAX_SPOOL_AGE_S), lost=True)
            if now > MAX_SPOOL_AGE_S and self._server_offset_s is None:
                self._delete("boot < ?1 OR boot > ?1", (self._boot,), lost=True)

    def relate(self, server_offset_s: float) -> None:
        """Note the server's time minus this boot's uptime, and by it adopt earlier boots' batches."""
        if self._server_offset_s is not None and abs(server_offset_s - self._server_offset_s) < 1:
            return
        self._server_offset_s = server_offset_s
        with self._lock:
            earlier = self._db.execute("SELECT * FROM boots WHERE boot != ?", (self._boot,)).fetchall()
            for boot, its_offset_s in earlier:
                # After a power cut the server's clock may be behind. Every batch is from before this boot.
                (last,) = self._db.execute("SELECT max(made) FROM batches WHERE boot = ?", (boot,)).fetchone()
                self._db.execute(
                    "UPDATE batches SET boot = ?, made = made + ? WHERE boot = ?",
                    (self._boot, min(its_offset_s - server_offset_s, -(last or 0)), boot),
                )
            # A boot that never reached the server cannot be placed in time.
            self._delete("boot != ?", (self._boot,), lost=True)
            self._db.execute("DELETE FROM boots")
            self._db.execute("INSERT INTO boots VALUES (?, ?)", (self._boot, server_offset_s))

    def close(self) -> None:
        """Close the database, which lets another agent open it."""
        with self._lock:
            self._db.close()

    def _drop_oldest(self) -> int:
        return self._delete("rowid = (SELECT min(rowid) FROM batches)", (), lost=True)

    def _delete(self, condition: str, values: tuple[object, ...], *, lost: bool) -> int:
        query = f"SELECT radio, count, length(readings) FROM batches WHERE {condition}"
        rows = self._db.execute(query, values).fetchall()
        if rows:
            self._db.execute(f"DELETE FROM batches WHERE {condition}", values)
        for radio, count, size in rows:
            self.depth[radio] -= 1
            self._bytes -= size + _ROW_BYTES
            self.dropped[radio] += count if lost else 0
        return len(rows)
