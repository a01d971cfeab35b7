"""Monitors that post to real servers and, like our agent, keep a batch until it is acknowledged."""

import itertools
import shutil
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from roomprint.storage.database import Database
from roomprint.storage.file_journal import JOURNAL_FOLDER, FileJournal
from roomprint.storage.journal import JOURNAL_FILE, Journal
from roomprint.storage.segment_files import LOG_FILE
from roomprint_shared.errors import OverloadedError, UnavailableError
from tests.daemons import eventually
from tests.harness import MONITORS, ROOMS, survey_table


def furnish(site, devices):
    """The flat of three rooms, with these {name: address} enrolled."""
    site.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
    site.request("POST", "/surveys?radio=ble", content=survey_table())
    for name, address in devices.items():
        site.call("PUT", f"/devices/{name}", {"address": address})
    eventually(lambda: site.call("GET")["maps"], what="the map")


def answer(site, path, **params):
    """None while the server cannot answer."""
    try:
        return site.call("GET", path, **params)
    except UnavailableError:
        return None


def journal_entries(data, whose, since, until, database_url=None):
    """Of site 1. A running server's files are read from a copy, since only it may open them."""
    with ExitStack() as stack:
        if database_url:
            journal = Journal(Database.at_url(database_url))
        else:
            copy = Path(stack.enter_context(TemporaryDirectory()))
            (copy / JOURNAL_FOLDER).mkdir()
            # The log first, so that all it has ended is in the copy.
            for pattern in (LOG_FILE, "*.rows"):
                for path in (data / JOURNAL_FOLDER).glob(pattern):
                    shutil.copy(path, copy / JOURNAL_FOLDER)
            journal = FileJournal(Database.in_file(copy / JOURNAL_FILE, survives="a killed process"), copy)
        with closing(journal):
            return list(journal.read(1, whose, since, until))


def stored_batches(data, database_url=None):
    """How often each batch of a `Traffic` is in the journal, by its number."""
    entries = journal_entries(data, "strangers", 0, time.time() + 60, database_url)
    return Counter(
        round((-rssi - 100) * 1e4) for e in entries for _, rssi, _, _ in e.readings if rssi <= -100
    )


class Traffic:
    """`places` is {address: room or levels}, and may change while it runs. Batches go to `sites` in turn."""

    def __init__(self, sites, places, period_s=0.5, name="batch"):
        self._name = name
        self.places, self.acknowledged, self.refusals = places, set(), []
        self._sites, self._period_s = itertools.cycle(sites), period_s
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def flows(self):
        """Wait until more batches are acknowledged."""
        before = len(self.acknowledged)
        eventually(lambda: len(self.acknowledged) > before + len(MONITORS), what="acknowledgements")

    def _run(self):
        for number in itertools.count():
            column, made = number % len(MONITORS), time.monotonic()
            levels = {address: ROOMS.get(room, room)[column] for address, room in dict(self.places).items()}
            while not self._sent(number, MONITORS[column], levels, time.monotonic() - made):
                if self._stop.wait(0.1):
                    return
            self.acknowledged.add(number)
            if self._stop.wait(self._period_s / len(MONITORS)):
                return

    def _sent(self, number, monitor, levels, age):
        readings = [{"address": address, "rssi": rssi, "age": age} for address, rssi in levels.items()]
        # Late, so that it places nothing; its level spells the batch's number.
        readings.append({"address": "receipt", "rssi": -100 - number / 1e4, "age": 900})
        batch = {"monitor": monitor, "radio": "ble", "batch": f"{self._name}-{number}", "readings": readings}
        try:
            next(self._sites).call("POST", "/readings", batch)
        except (UnavailableError, OverloadedError) as error:
            self.refusals.append(str(error))
            return False
        return True
