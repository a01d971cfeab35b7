"""Opening the database, bringing its schema up to date, and transactions."""

import logging
import pkgutil
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Final, Literal

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, inspect, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from sqlalchemy.orm import Session

from roomprint.storage.migrations import versions
from roomprint_shared.errors import BadInputError, ConflictError, UnavailableError

log = logging.getLogger(__name__)

DATABASE_FILE: Final = "roomprint.db"
# Longer than the slowest normal write, which is storing a campus's map on an SD card.
LOCK_TIMEOUT_S: Final = 30
# A database that does not answer in this time is down, and the caller should hear so.
CONNECT_TIMEOUT_S: Final = 5
# A megabyte of SQLite's pages. So much is given back in a step, and less is kept for the next rows.
SHRINK_PAGES: Final = 256
# Each migration's file name begins with its number.
NEWEST_REVISION: Final = max(found.name.split("_")[0] for found in pkgutil.iter_modules(versions.__path__))
_MIGRATION_LOCK: Final = int.from_bytes(b"roomprnt")
_SEAT_LOCK: Final = _MIGRATION_LOCK + 1
# A server that was just killed gets a moment to let go, and one whose machine has vanished, half a minute.
_SEAT_SETTINGS: Final = {
    "lock_timeout": "3s",
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
}


class Database:
    """One SQLite file or one PostgreSQL database."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        # SQLite's writers would poll for the file; a lock lets them queue for it instead.
        self._turn: AbstractContextManager[Any] = threading.RLock() if self.is_sqlite else nullcontext()
        self._seat: Connection | None = None
        self._writer = engine.execution_options(writes=True)
        self._unsynced_writer = engine.execution_options(writes=True, unsynced=True)

    @classmethod
    def in_file(cls, path: Path, *, survives: Literal["power loss", "a killed process"]) -> "Database":
        """Open or create a SQLite file. `survives` says what a commit must outlast."""
        path.touch(mode=0o600)
        usual_sync = "FULL" if survives == "power loss" else "NORMAL"
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": LOCK_TIMEOUT_S, "isolation_level": None},
            hide_parameters=True,
            max_overflow=-1,
        )

        @event.listens_for(engine, "connect")
        def configure(connection: sqlite3.Connection, _: object) -> None:
            connection.executescript(f"""
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = {usual_sync};
                PRAGMA foreign_keys = ON;
                PRAGMA secure_delete = ON;
            """)

        @event.listens_for(engine, "begin")
        def begin(connection: Connection) -> None:
            # Our own BEGIN makes schema changes transactional, and spares a writer a failed lock upgrade.
            options = connection.get_execution_options()
            sync = "NORMAL" if options.get("unsynced") else usual_sync
            if connection.info.get("sync", usual_sync) != sync:
                connection.exec_driver_sql(f"PRAGMA synchronous = {sync}")
                connection.info["sync"] = sync
            connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writes") else "BEGIN")

        return cls(engine)

    @classmethod
    def at_url(cls, url: str) -> "Database":
        """Use the PostgreSQL database at this URL. It connects on first use."""
        try:
            parsed = make_url(url)
        except (ArgumentError, ValueError):
            parsed = None
        if parsed is None or parsed.get_backend_name() not in ("postgresql", "postgres"):
            raise BadInputError("the database URL must look like postgresql://user:password@host/database")
        engine = create_engine(
            parsed.set(drivername="postgresql+psycopg"),
            connect_args={"connect_timeout": CONNECT_TIMEOUT_S},
            hide_parameters=True,
            pool_pre_ping=True,
            max_overflow=20,
        )
        return cls(engine)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A session that takes no write lock and commits nothing."""
        with _outages_named(), Session(self.engine) as session:
            yield session

    @contextmanager
    def writing(self, *, synced: bool = True) -> Iterator[Session]:
        """A transaction that commits if the block ends well.

        One that is not `synced` spares SQLite's disk, and a loss of power may undo it.
        """
        with (
            _outages_named(),
            self._turn,
            Session(self._writer if synced else self._unsynced_writer, expire_on_commit=False) as session,
            session.begin(),
        ):
            yield session

    def look_up(self, query: str, values: Sequence[object]) -> list[Any]:
        """The first column of a SQLite query, at a fraction of a session's cost."""
        with _outages_named(), closing(self.engine.raw_connection()) as connection:
            cursor = connection.cursor()
            cursor.execute(query, values)
            return [row[0] for row in cursor.fetchall()]

    def insert(self, table: Any) -> sqlite.Insert | postgresql.Insert:
        """An insert that can say what to do on a conflict."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def time(self) -> float:
        """PostgreSQL's wall clock in Unix seconds, which all of a cluster's processes follow."""
        with self.reading() as session:
            return float(session.execute(select(func.extract("epoch", func.clock_timestamp()))).scalar_one())

    def lock_schema(self, session: Session) -> None:
        """Keep other processes from changing tables until this transaction ends."""
        if not self.is_sqlite:
            session.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))

    def drop_table(self, name: str) -> None:
        """Delete a table, if it exists. The name is not quoted."""
        statement = f"DROP TABLE IF EXISTS {name}"
        if self.is_sqlite:
            # Outside a transaction, or SQLite would first copy the whole table to a temporary file.
            with _outages_named(), self._turn, self.engine.connect() as connection:
                connection.connection.cursor().execute(statement)
        else:
            with self.writing() as session:
                self.lock_schema(session)
                session.connection().exec_driver_sql(statement)

    def occupy(self, *, alone: bool) -> None:
        """Refuse to share a PostgreSQL database with a server that would track the same devices again."""
        if self.is_sqlite:  # its folder has a lock
            return
        lock = func.pg_advisory_lock if alone else func.pg_advisory_lock_shared
        with _outages_named():
            self._seat = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            for name, value in _SEAT_SETTINGS.items():
                self._seat.execute(select(func.set_config(name, value, False)))
        try:
            self._seat.execute(select(lock(_SEAT_LOCK)))
        except OperationalError as error:
            self.close()
            raise ConflictError(
                "another roomprint server is using this database; to share one, all need ROOMPRINT_NATS_URL"
            ) from error

    def migrate(self) -> None:
        """Bring the schema up to date in one transaction, so that a failure changes nothing."""
        with self.writing() as session:
            if revision_of(session.connection()) != NEWEST_REVISION:
                self.upgrade(session)

    def upgrade(self, session: Session, revision: str = "head") -> None:
        """Migrate within the caller's transaction."""
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        self.lock_schema(session)
        config = Config(attributes={"connection": session.connection()})
        config.set_main_option("script_location", "roomprint.storage:migrations")
        try:
            command.upgrade(config, revision)
        except CommandError as error:
            raise ConflictError(f"a newer roomprint wrote this data; upgrade to it ({error})") from error

    def scrub(self) -> None:
        """Empty SQLite's log, which still holds the pages of deleted rows."""
        if self.is_sqlite:
            with _outages_named(), self._turn, self.engine.connect() as connection:
                raw = connection.connection.cursor()
                # A long reader, such as a backup, must not hold up writers: the next scrub will do it.
                raw.execute("PRAGMA busy_timeout = 200")
                raw.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                raw.execute(f"PRAGMA busy_timeout = {LOCK_TIMEOUT_S * 1000}")

    def allow_shrinking(self) -> None:
        """Rewrite a SQLite file, once, in the layout that `shrink` needs."""
        if self.is_sqlite:
            with self._turn, self.engine.connect() as connection:
                raw = connection.connection.cursor()
                if not raw.execute("PRAGMA auto_vacuum").fetchone()[0]:
                    try:
                        raw.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
                    except sqlite3.OperationalError as error:  # it needs room for a copy
                        log.warning("the database file cannot shrink until the next start: %s", error)

    def shrink(self) -> bool:
        """Give a little of SQLite's free space back to the disk. False if there was too little to give."""
        if not self.is_sqlite:  # PostgreSQL's autovacuum sees to its own
            return False
        with _outages_named(), self._turn, self.engine.connect() as connection:
            raw = connection.connection.cursor()
            if (free := raw.execute("PRAGMA freelist_count").fetchone()[0]) < SHRINK_PAGES:
                return False
            raw.executescript(f"PRAGMA incremental_vacuum({SHRINK_PAGES})")
            return bool(raw.execute("PRAGMA freelist_count").fetchone()[0] < free)

    def close(self) -> None:
        """Close every connection, and give up the lock that `occupy` took."""
        if self._seat is not None and not self._seat.closed:
            self._seat.invalidate()
            self._seat.close()
        self.engine.dispose()


def revision_of(connection: Connection) -> str:
    """The number of the last migration that a database has had, or "" for an empty one."""
    if not inspect(connection).has_table("alembic_version"):
        return ""
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar() or ""


@contextmanager
def _outages_named() -> Iterator[None]:
    """A full disk or a database that is away is no fault of the request, which may be sent again."""
    try:
        yield
    except (OperationalError, InterfaceError, PoolTimeoutError, sqlite3.OperationalError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        raise UnavailableError(f"the database cannot be used: {str(cause).splitlines()[0]}") from error
