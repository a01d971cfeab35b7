"""The data of every released format opens whole. With --postgres, it does so in PostgreSQL.

Never edit or remove a folder here.
"""

import gzip
import json
import logging
import math
import shutil
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text

from roomprint.science.progress import silent
from roomprint.storage import backup, journal
from roomprint.storage.database import DATABASE_FILE, NEWEST_REVISION, Database
from roomprint.storage.file_journal import JOURNAL_FOLDER, FileJournal
from tests.formats.record import ACCOUNT, BACKUP, BATCH, HERE
from tests.harness import TAG, Harness

FOLDERS = sorted(path.parent for path in HERE.glob("*/answers.json"))


def cut_to(new, old):
    """A later version may add fields to an answer."""
    if isinstance(old, dict):
        return {key: cut_to(new[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [cut_to(*pair) for pair in zip(new, old, strict=True)]
    return new


def test_todays_format_is_among_them():
    assert NEWEST_REVISION in [folder.name for folder in FOLDERS]


def write_files(folder, data):
    if (folder / JOURNAL_FOLDER).exists():
        shutil.copytree(folder / JOURNAL_FOLDER, data / JOURNAL_FOLDER)
    for dump in folder.glob("*.sql"):
        with closing(sqlite3.connect(data / dump.stem)) as connection:
            connection.executescript(dump.read_text("utf-8"))


def copy_to_postgres(folder, data, url):
    """The database as that release left it: in its own schema, and with its readings."""
    source = FileJournal(Database.in_file(data / journal.JOURNAL_FILE, survives="a killed process"), data)
    with closing(Database.at_url(url)) as database, database.writing() as db, closing(source):
        with gzip.open(folder / BACKUP) as file:
            manifest = backup._manifest(file)
            database.upgrade(db, manifest.revision)
            backup._fill(db.connection(), file, manifest, silent)
        for segment in source.segments():
            (table := journal._table(segment)).create(db.connection())
            db.execute(table.insert(), [row._asdict() for row in source._forwards(segment, 0, math.inf)])
        ids = [{"digest": digest, "time": time} for digest, time in source._files.logged_ids().items()]
        with source.database.reading() as stored:
            for name in (journal.BATCH_IDS.name, "journal1_sorted_ids"):
                ids += stored.execute(text(f"SELECT digest, time FROM {name}")).mappings()
        journal.BATCH_IDS.create(db.connection())
        db.execute(journal.BATCH_IDS.insert(), ids)


def opened(folder, data, database_url):
    harness = Harness(data, database_url)
    harness.now = json.loads((folder / "answers.json").read_text())["now"]
    return harness


def assert_whole(harness, folder, caplog):
    record = json.loads((folder / "answers.json").read_text())
    harness.runtime.jobs.drain(for_maps=True)  # the built map may be in an older format
    for path, answer in record["answers"].items():
        assert cut_to(harness.get(path), answer) == answer, path
    assert harness.call("GET", "/whoami", token=record["token"])["role"] == "read"
    if "/accounts" in record["answers"]:
        assert harness.call("POST", "/api/v1/session", ACCOUNT, token=None)["token"]
    assert harness.request("GET", "/surveys/1/table").text == record["table"]
    assert harness.request("GET", "/floors/ground/plan").content.startswith(b"\x89PNG")
    assert harness.call("POST", "/walks/1/finish")["fingerprints"] > 0
    for version in harness.get("/maps")["maps"]:
        harness.call("POST", f"/maps/ble/{version['version']}/activate")
        harness.hear({TAG: "study"}, 4)
        # The second survey brought the name "study" back, for the same room as the renamed one.
        assert harness.estimate()["zone"] in {"Büro", "study" if version["version"] > 1 else "Büro"}
    assert [line.message for line in caplog.records if line.levelno >= logging.WARNING] == []


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_its_data_opens_whole(folder, tmp_path, database_url, caplog):
    write_files(folder, tmp_path)
    if database_url:
        copy_to_postgres(folder, tmp_path, database_url)
    with opened(folder, tmp_path, database_url) as harness:
        entries = harness.runtime.journal.read(1, "enrolled", 0, harness.now)
        assert sum(len(entry.readings) for entry in entries) == 28
        assert_whole(harness, folder, caplog)
        assert harness.call("POST", "/readings", BATCH)["accepted"] == 0


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_its_backup_restores_whole(folder, tmp_path, database_url, caplog):
    file = tmp_path / DATABASE_FILE
    database = (
        Database.at_url(database_url) if database_url else Database.in_file(file, survives="power loss")
    )
    with closing(database), (folder / BACKUP).open("rb") as source:
        backup.restore(database, source)
    with opened(folder, tmp_path, database_url) as harness:
        assert_whole(harness, folder, caplog)
