import gzip
import io
import json

import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from roomprint.cli.app import app
from roomprint.operations.access import recovery
from roomprint.storage import backup
from roomprint.storage.models import Base
from roomprint_shared.errors import BadInputError, ConflictError, NotFoundError
from tests.harness import STRANGER, TAG, Harness

pytestmark = pytest.mark.slow


def roomprint(command, file, data, url=None, **options):
    environment = {"ROOMPRINT_DATABASE_URL": url}
    arguments = [command, str(file), "--data", str(data)]
    return CliRunner().invoke(app, arguments, env=environment, catch_exceptions=False, **options)


def contents(harness):
    tables = [
        table for table in Base.metadata.sorted_tables if table.name != "clock"
    ]  # each start changes it
    with harness.runtime.store.database.reading() as db:
        return {t.name: db.execute(select(t).order_by(*t.primary_key)).all() for t in tables}


@pytest.fixture
def database_url(harness):
    return (url := harness.settings.database_url) and url.get_secret_value()


@pytest.fixture
def saved(flat, tmp_path, database_url):
    flat.call("PUT", "/webhooks/all", {"url": "http://127.0.0.1/"})
    flat.call("PUT", "/devices/Zoë's phone", {"irk": "2a" * 16})
    flat.hear({TAG: "kitchen", STRANGER: "study"})
    flat.call("POST", "/self-survey", {"radio": "ble"})
    flat.reader = flat.token("read")
    roomprint("backup", file := tmp_path / "backup.gz", flat.settings.data, database_url)
    return file


@pytest.fixture
def target(request, tmp_path, database_url):
    return tmp_path / "new", database_url and request.getfixturevalue("postgres").new_database()


def test_a_round_trip_while_serving_keeps_every_row_and_the_site_works(flat, saved, target):
    assert saved.stat().st_mode & 0o777 == 0o600
    roomprint("restore", saved, *target)
    with Harness(*target) as restored:
        assert contents(restored) == contents(flat)
        restored.now = flat.now
        restored.hear({TAG: "study"}, 30, step=2)
        assert restored.call("GET", "/devices/tag/estimate", token=flat.reader)["zone"] == "study"
        assert restored.events()[:2] == [("enter", "kitchen"), ("leave", "kitchen")]
        assert "running" not in repr(restored.get("/self-survey"))  # a NULL stayed a NULL


def test_no_key_and_no_reading_is_in_a_backup(flat, saved):
    (stranger,) = flat.get("/estimates", kind="stable")["estimates"]
    key = flat.runtime.keys.key(int(flat.now // 86_400))
    text = gzip.decompress(saved.read_bytes())
    assert stranger["device"].encode() in flat.everything_stored()
    assert not any(s in text for s in (stranger["device"].encode(), STRANGER.encode(), b"journal"))
    assert not any(s in text for s in (key.hex().encode(), backup.b64encode(key)))


def test_the_ids_of_deleted_rows_do_not_come_back(flat, target, database_url):
    flat.hear({TAG: "kitchen"})
    flat.call("PUT", "/webhooks/all", {"url": "http://127.0.0.1/"})
    flat.call("DELETE", "/devices/tag")
    piped = roomprint("backup", "-", flat.settings.data, database_url).stdout_bytes
    roomprint("restore", "-", *target, input=piped)
    with Harness(*target) as restored:
        restored.call("PUT", "/devices/keys", {"address": STRANGER})
        restored.hear({STRANGER: "study"})
        assert restored.get("/webhooks/all")["waiting"] == 1


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(flat, target):
    def meanwhile(_, done):
        if done < 0.2:
            flat.call("PUT", f"/zones/{done}", {})

    before, out = contents(flat), io.BytesIO()
    backup.write(flat.runtime.store.database, out, flat.now, meanwhile)
    roomprint("restore", "-", *target, input=out.getvalue())
    with Harness(*target) as restored:
        assert contents(restored) == before != contents(flat)


def test_nothing_is_overwritten(flat, saved, tmp_path, database_url):
    flat.restart()  # a server writes its last minute of history as it stops
    before, data = (contents(flat), saved.read_bytes()), flat.settings.data
    with pytest.raises(ConflictError, match="exists"):
        roomprint("backup", saved, data, database_url)
    with pytest.raises(ConflictError, match="is using"):
        roomprint("restore", saved, data, database_url)
    with pytest.raises(NotFoundError):
        roomprint("backup", tmp_path / "other.gz", tmp_path / "mistyped")
    flat.__exit__()
    with pytest.raises(ConflictError, match="already data here"):
        roomprint("restore", saved, data, database_url)
    flat.__enter__()
    assert (contents(flat), saved.read_bytes()) == before
    assert {path.name for path in tmp_path.iterdir()} == {"data", "backup.gz"}


def test_a_server_that_has_only_started_is_filled_and_keeps_its_token(saved, target):
    with Harness(*target) as started:
        token = recovery.first_admin_token(started.runtime.store)
    roomprint("restore", saved, *target)
    with Harness(*target) as restored:
        assert restored.call("GET", token=token)["maps"] == {"ble": 1}


def test_a_damaged_backup_restores_nothing(flat, saved, target):
    whole = saved.read_bytes()
    first, *lines = gzip.decompress(whole).splitlines(keepends=True)
    newer = json.dumps(json.loads(first) | {"revision": "9999"}).encode() + b"\n"
    for data, error, cause in [
        (b"", BadInputError, "not a file that"),
        (b"zone,m1\n", BadInputError, "not a file that"),
        (gzip.compress(b"zone,m1\n"), BadInputError, "not a file that"),
        (whole[:-4], BadInputError, "damaged"),
        (whole[:-8] + bytes(8), BadInputError, "damaged"),
        (gzip.compress(first + b"".join(lines[:2])), BadInputError, "damaged"),
        (gzip.compress(first + b"".join(lines[:2] + lines[1:])), BadInputError, "damaged"),
        (gzip.compress(first + b"".join([*lines, b"3\n"])), BadInputError, "damaged"),
        (gzip.compress(newer + b"".join(lines)), ConflictError, "newer"),
    ]:
        with pytest.raises(error, match=cause):
            roomprint("restore", "-", *target, input=data)
    roomprint("restore", saved, *target)
