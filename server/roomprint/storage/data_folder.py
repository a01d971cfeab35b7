"""Finding and opening a server's data."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from roomprint.settings import ServerSettings
from roomprint.storage.database import DATABASE_FILE, Database
from roomprint.storage.file_journal import FileJournal
from roomprint.storage.journal import JOURNAL_FILE, Journal
from roomprint_shared.errors import ConflictError, NotFoundError


def open_database(settings: ServerSettings) -> Database:
    """The database, with its schema up to date."""
    if settings.database_url:
        database = Database.at_url(settings.database_url.get_secret_value())
    else:
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = Database.in_file(settings.data / DATABASE_FILE, survives="power loss")
    database.migrate()
    return database


def open_existing_database(settings: ServerSettings) -> Database:
    """For commands that must not take a mistyped folder for a new server."""
    if not (settings.database_url or (settings.data / DATABASE_FILE).exists()):
        raise NotFoundError(f"{settings.data} holds no server's data; give the --data that `serve` has")
    return open_database(settings)


def open_journal(settings: ServerSettings, database: Database) -> Journal:
    """With SQLite it has files of its own, so that storing a survey or a map never holds up a batch."""
    if database.is_sqlite:
        own = Database.in_file(settings.data / JOURNAL_FILE, survives="a killed process")
        return FileJournal(own, settings.data)
    return Journal(database)


def lock_folder(folder: Path) -> BaseFileLock:
    """Take the folder for this process, until the lock is released or the process ends."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(folder / "lock", thread_local=False)  # another thread releases it
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise ConflictError(f"another roomprint server is using {folder}") from None
    return lock
