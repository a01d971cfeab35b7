"""One server process: its storage, its door, its trackers and its background work, wired together."""

import asyncio
import fcntl
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import IO, Final

from roomprint.operations import child_process, upkeep
from roomprint.operations.job_runner import JobRunner, Runner
from roomprint.operations.live.boards import Board
from roomprint.operations.live.directory import Directory
from roomprint.operations.live.door import Door
from roomprint.operations.live.enrolment import Candidate
from roomprint.operations.live.identities import DAY_S, oldest_key_day
from roomprint.operations.live.intake import Intake
from roomprint.operations.live.recorder import Recorder
from roomprint.operations.live.trackers import CATCH_UP_S, MapShelf, Trackers
from roomprint.operations.loops import Loop
from roomprint.operations.settings import Settings
from roomprint.operations.store import Clock, Store
from roomprint.science.tracking import Explanation
from roomprint.storage.database import DATABASE_FILE, Database
from roomprint.storage.journal import JOURNAL_FILE, Entry, Journal
from roomprint.storage.keys import KeyFolder, KeyStore
from roomprint_shared.errors import ConflictError, NotFoundError
from roomprint_shared.wire import Radio

TICK_S: Final = 1.0


def open_database(settings: Settings) -> Database:
    """The database, with its schema up to date."""
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    if settings.database_url:
        database = Database.at_url(settings.database_url.get_secret_value())
    else:
        database = Database.in_file(settings.data / DATABASE_FILE, survives="power loss")
    database.migrate()
    return database


def open_existing_database(settings: Settings) -> Database:
    """For commands that must not take a mistyped folder for a new server."""
    if not (settings.database_url or (settings.data / DATABASE_FILE).exists()):
        raise NotFoundError(f"{settings.data} holds no server's data; give the --data that `serve` has")
    return open_database(settings)


def open_journal(settings: Settings, database: Database) -> Journal:
    """With SQLite it has a file of its own, so that storing a survey or a map never holds up a batch."""
    if database.is_sqlite:
        return Journal(Database.in_file(settings.data / JOURNAL_FILE, survives="a killed process"))
    return Journal(database)


def lock_folder(folder: Path) -> IO[str]:
    """Held until the file is closed or the process ends."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    file = (folder / "lock").open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise ConflictError(f"another roomprint server is using {folder}") from None
    return file


class Runtime:
    """On one machine. `roomprint.cluster` replaces the methods that reach the trackers."""

    def __init__(
        self, settings: Settings, clock: Clock = time.time, runner: Runner = child_process.run
    ) -> None:
        self.settings = settings
        self._folder_lock = lock_folder(settings.data)
        self.store = Store(open_database(settings), clock)
        self.journal = open_journal(settings, self.store.database)
        self.keys = self.open_keys()
        self.directory = Directory(self.store, settings.admin_token)
        self.door = Door(self.store, self.directory, self.keys, self.submit)
        self.shelf = MapShelf(self.store)
        self.trackers = Trackers(self.store, self.shelf)
        self.recorder = Recorder(self.store)
        self.jobs = JobRunner(self.store, self.journal, runner)
        self.upkeep = upkeep.Upkeep(self.store, self.journal, self.directory, self.boards)
        self._intake = Intake(self.journal, self.trackers.deliver, self.trackers.backlog)
        self.loops = {
            name: Loop(name, period_s, work)
            for name, period_s, work in (
                ("map building", 2.0, partial(self.jobs.drain, for_maps=True)),
                ("analysis", 2.0, partial(self.jobs.drain, for_maps=False)),
                ("refreshing", 1.0, self._refresh),
                ("tracking", TICK_S, self._track),
                ("recording", TICK_S, self._record),
                ("upkeep", upkeep.PERIOD_S, self.upkeep.run),
            )
        }
        self.store.on_change = self._wake_jobs
        self.directory.refresh()

    def open_keys(self) -> KeyStore:
        return KeyFolder(self.settings.data / "keys")

    async def submit(self, entry: Entry) -> bool:
        return await self._intake.submit(entry)

    def boards(self, site: int) -> Sequence[Board]:
        return self.trackers.boards.get(site, [])

    async def explain(self, site: int, radio: Radio, device: str) -> Explanation | None:
        return self.trackers.explain(site, radio, device)

    async def candidates(self, window: tuple[int, float]) -> list[Candidate]:
        return self.door.candidates.of(window)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await asyncio.to_thread(self.catch_up)
        for loop in self.loops.values():
            loop.start()
        try:
            yield
        finally:
            self.jobs.stopping.set()
            for loop in self.loops.values():
                await asyncio.to_thread(loop.stop)
            self.close()

    def catch_up(self) -> None:
        now, rosters = self.store.clock(), list(self.directory.rosters.values())
        since = now - CATCH_UP_S
        entries: list[Entry] = []
        for roster in rosters:
            entries += self.journal.read(roster.id, "enrolled", since, now)
            # Nothing stored links a stranger's pseudonyms of two days, so yesterday's would count twice.
            entries += self.journal.read(roster.id, "strangers", max(since, now // DAY_S * DAY_S), now)
        self.recorder.unwritten += self.trackers.catch_up(rosters, entries, now)

    def close(self) -> None:
        self.journal.database.close()
        self.store.database.close()
        self._folder_lock.close()

    def _refresh(self) -> None:
        self.door.forget_addresses()
        self.keys.destroy_before(oldest_key_day(self.store.clock()))
        self.directory.refresh()

    def _track(self) -> None:
        if news := self.trackers.step(self.directory.rosters.values(), self.store.clock()):
            self.recorder.unwritten += news
            self.loops["recording"].wake()

    def _record(self) -> None:
        self.recorder.write_news()
        self.recorder.write_contacts(self.directory.rosters.values(), self.door.contacts)

    def _wake_jobs(self) -> None:
        for name in ("map building", "analysis", "refreshing"):
            self.loops[name].wake()
