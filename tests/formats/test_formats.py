"""The data of every released format opens whole. Never edit or remove a folder here."""

import json
import sqlite3
from contextlib import closing

import pytest
from alembic.script import ScriptDirectory

from roomprint.storage import migrations
from tests.formats.record import BATCH, HERE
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
    assert ScriptDirectory(migrations.__path__[0]).get_current_head() in [folder.name for folder in FOLDERS]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_opens_whole(folder, tmp_path):
    record = json.loads((folder / "answers.json").read_text())
    for dump in folder.glob("*.sql"):
        with closing(sqlite3.connect(tmp_path / dump.stem)) as connection:
            connection.executescript(dump.read_text("utf-8"))
    harness = Harness(tmp_path)
    harness.now = record["now"]
    with harness:
        harness.runtime.jobs.drain(for_maps=True)  # the built map may be in an older format
        for path, answer in record["answers"].items():
            assert cut_to(harness.get(path), answer) == answer, path
        assert harness.call("GET", "/whoami", token=record["token"])["role"] == "read"
        assert harness.request("GET", "/surveys/1/table").text == record["table"]
        assert harness.request("GET", "/floors/ground/plan").content.startswith(b"\x89PNG")
        assert harness.call("POST", "/readings", BATCH)["accepted"] == 0
        assert (
            sum(len(entry.readings) for entry in harness.runtime.journal.read(1, "enrolled", 0, harness.now))
            == 28
        )
        assert harness.call("POST", "/walks/1/finish")["fingerprints"] > 0
        for version in harness.get("/maps")["maps"]:
            harness.call("POST", f"/maps/ble/{version['version']}/activate")
            harness.hear({TAG: "study"}, 3)
            assert harness.estimate()["zone"] == "Büro"
