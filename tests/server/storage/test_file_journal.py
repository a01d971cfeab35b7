"""The journal in files. To open one without closing the one before is to have killed that one."""

import errno
import gc
import itertools
import random
import secrets
from contextlib import closing
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher
from cryptography.hazmat.primitives.ciphers.algorithms import ChaCha20
from sqlalchemy import MetaData, quoted_name

from roomprint.storage import batch_ids, segment_files
from roomprint.storage.database import Database
from roomprint.storage.file_journal import JOURNAL_FOLDER, FileJournal
from roomprint.storage.journal import BATCH_IDS_KEPT_S, JOURNAL_FILE, Entry, Journal, Segment
from roomprint_shared.errors import UnavailableError
from tests.harness import NOON, stored_bytes

ENROLLED = Segment(1, "enrolled", int(NOON))


@pytest.fixture
def database(tmp_path):
    with closing(Database.in_file(tmp_path / JOURNAL_FILE, survives="a killed process")) as database:
        yield database


@pytest.fixture
def opened(database, tmp_path, monkeypatch):
    monkeypatch.setattr(segment_files, "BLOCK_BYTES", 150)  # two rows and a part
    monkeypatch.setattr(segment_files, "INDEX_BYTES", 100)
    monkeypatch.setattr(secrets, "token_bytes", random.Random(0).randbytes)
    journals = []
    yield lambda: journals.append(FileJournal(database, tmp_path)) or journals[-1]
    for journal in journals:
        journal._files.close()


def batch(number, time=NOON, others=()):
    readings = [("e1", -float(number), 0.25, 6), *others, ("s00ff", -70.0, 0.0, 0)]
    return Entry(1, 'Küche\t["e2",\n', "ble", time, b"id %d" % number, readings, cadence_s=1.5)


def numbers(journal):
    found = [-entry.readings[0][1] for entry in journal.read(1, "enrolled", 0, NOON + 10**6)]
    newest = journal.newest(1, "enrolled", 0, NOON + 10**6, 10**6)
    assert [-entry.readings[0][1] for entry in newest] == found[::-1]
    return found


def erase(journal, device):
    while journal.erase(ENROLLED, device, 0) is not None:
        pass


def test_batches_outlast_a_kill_unchanged_and_are_still_repeats(opened):
    assert opened().append([batch(1), batch(2), batch(1)]) == [True, True, False]
    journal = opened()
    assert journal.append([batch(2), batch(3)]) == [False, True]
    assert numbers(journal) == [1, 2, 3]
    stranger = Entry(1, batch(1).monitor, "ble", NOON, b"", batch(1).readings[1:], cadence_s=1.5)
    assert next(journal.read(1, "strangers", 0, NOON)) == stranger


def test_reads_keep_to_their_span_and_size(opened):
    journal = opened()
    journal.append([batch(number, NOON + number) for number in range(9)])
    for entries, expected in (
        (journal.read(1, "enrolled", NOON + 2, NOON + 5), [2, 3, 4, 5]),
        (journal.newest(1, "enrolled", NOON + 2, NOON + 5, 1_000), [5, 4, 3, 2]),
        (journal.newest(1, "enrolled", NOON + 2, NOON + 5, 45), [5, 4]),
    ):
        assert [entry.time - NOON for entry in entries] == expected


@pytest.mark.parametrize(
    "error", [SystemExit(), OSError(errno.ENOSPC, "No space")], ids=["kill", "full disk"]
)
def test_a_commit_that_ends_within_any_write_stores_nothing(opened, monkeypatch, error):
    journal, write = opened(), segment_files.write_all
    journal.append([batch(0)])
    # The log's line, two segments and the line's end; each cut short, and each but the last whole.
    for number, (step, end) in enumerate([*itertools.product(range(3), (-5, None)), (3, 0)], 1):

        def failing(file, data, steps=itertools.count(-step), end=end):  # noqa: B008
            write(file, data[:end] if (is_last := next(steps) == 0) else data)
            if is_last:
                raise error

        with monkeypatch.context() as patch, pytest.raises((SystemExit, UnavailableError)):  # noqa: PT012
            patch.setattr(segment_files, "write_all", failing)
            journal.append([batch(number)])
        journal = opened() if isinstance(error, SystemExit) else journal
        assert numbers(journal) == list(range(number))
        assert journal.append([batch(number)]) == [True]
    assert len(list(opened().read(1, "strangers", 0, NOON))) == len(numbers(opened())) == 8


@pytest.mark.parametrize("damage", [lambda rows: rows[:-1], lambda rows: rows[:-9] + b"\0" * 5 + rows[-4:]])
def test_a_row_that_a_loss_of_power_has_damaged_loses_only_itself(opened, tmp_path, damage):
    opened().append([batch(1), batch(2)])
    (path,) = (tmp_path / JOURNAL_FOLDER).glob("*enrolled*")
    path.write_bytes(damage(path.read_bytes()))
    opened().append([batch(3)])
    assert numbers(opened()) == [1, 3]


def test_erasing_a_device_keeps_the_others_through_a_kill_and_new_batches(opened, tmp_path):
    journal, other = opened(), [("e2", -55.5, 0.0, 0)]
    journal.append([*(batch(n, others=other) for n in range(9)), replace(batch(99), readings=other)])
    for _ in range(2):
        assert journal.erase(ENROLLED, "e2", 0) is not None
    journal = opened()
    for number in (9, 10):
        assert journal.erase(ENROLLED, "e2", 0) is not None
        journal.append([batch(number, others=other)])
    erase(journal, "e3")  # as another thread might ask meanwhile
    journal.append([batch(11)])
    assert numbers(journal) == numbers(opened()) == list(range(12))
    assert b"-55.5" not in stored_bytes(tmp_path)


def test_a_segment_that_is_dropped_while_it_is_erased_leaves_nothing(opened, tmp_path):
    journal = opened()
    journal.append([batch(number, others=[("e2", -55.5, 0.0, 0)]) for number in range(9)])
    journal.erase(ENROLLED, "e1", 0)
    journal.drop(ENROLLED)
    erase(journal, "e1")
    assert b"-55.5" not in stored_bytes(tmp_path)
    assert [segment.whose for segment in opened().segments()] == ["strangers"]


@pytest.mark.parametrize(
    "remove", [lambda journal: journal.drop(ENROLLED), lambda journal: erase(journal, "e2")]
)
def test_what_is_deleted_cannot_be_read_from_the_disks_free_space(opened, tmp_path, remove):
    journal, left = opened(), tmp_path / "left"
    left.mkdir()
    journal.append([batch(number, others=[("e2", -55.5, 0.0, 0)]) for number in range(9)])
    (path,) = (tmp_path / JOURNAL_FOLDER).glob("*enrolled*")
    (left / path.name).hardlink_to(path)  # the same blocks
    reader = journal.read(1, "enrolled", 0, NOON)
    assert (next(reader).readings[1][0], b"-55.5" in stored_bytes(left)) == ("e2", True)
    remove(journal)
    assert b"-55.5" not in stored_bytes(left) + (left / path.name).read_bytes()
    assert len(list(reader)) == 8


def test_a_span_is_read_whole_though_the_clock_went_back(opened):
    journal, rng = opened(), random.Random(1)
    times = [NOON + number - 20 * (number > 30) + rng.random() for number in range(60)]
    for number, time in enumerate(times):
        journal.append([batch(number, time)])
    for since in (NOON + second for second in range(-1, 42)):
        found = [entry.time for entry in journal.read(1, "enrolled", since, since + 5)]
        assert found == [time for time in times if since <= time <= since + 5]


def test_earlier_versions_tables_are_read_erased_and_dropped(opened, database, tmp_path):
    Journal(database).append([batch(1, others=[("e2", -55.5, 0.0, 0)])])
    journal = opened()
    assert journal.append([batch(1), batch(2), batch(3)]) == [False, True, True]
    erase(journal, "e2")
    database.scrub()
    assert (numbers(opened()), b"-55.5" in stored_bytes(tmp_path)) == ([1, 2, 3], False)
    for segment in journal.segments():
        journal.drop(segment)
    database.scrub()
    assert (opened().segments(), b'"e1"' in stored_bytes(tmp_path)) == ([], False)


def test_ids_are_remembered_for_a_day_wherever_they_are_kept(opened, database, monkeypatch):
    monkeypatch.setattr(batch_ids, "MAX_UNSORTED", 5)
    monkeypatch.setattr(batch_ids, "CHUNK", 2)
    Journal(database).append([batch(0)])  # as release 0.1.0 stored it
    journal, hours = opened(), range(20)
    for hour in hours[1:]:
        assert journal.append([batch(hour, NOON + 3_600 * hour)]) == [True]
    journal.forget_batch_ids(NOON + BATCH_IDS_KEPT_S)
    assert not any(journal.append([batch(hour) for hour in hours]))
    journal = opened()
    assert not any(journal.append([batch(hour) for hour in hours]))
    journal.forget_batch_ids(NOON + BATCH_IDS_KEPT_S + 10 * 3_600)
    assert journal.append([batch(hour) for hour in hours]) == [hour < 10 for hour in hours]
    journal.forget_batch_ids(NOON + 3 * BATCH_IDS_KEPT_S)
    assert all(journal.append([batch(hour) for hour in hours]))


def test_ids_that_an_earlier_version_stored_last_their_day(opened, database):
    with database.writing() as db:
        for number, name in enumerate(("journal1_sorted_ids", "journal1_unsorted_ids")):
            batch_ids._SORTED.to_metadata(MetaData(), name=name).create(db.connection())
            row = (NOON // (4 * 3_600), batch(number).digest, NOON)
            db.connection().exec_driver_sql(f"INSERT INTO {name} VALUES (?, ?, ?)", row)
    journal = opened()
    journal.forget_batch_ids(NOON + BATCH_IDS_KEPT_S)
    assert journal.append([batch(0), batch(1), batch(2)]) == [False, False, True]


def test_a_dropped_table_leaves_nothing_in_memory(database):
    """A site drops a hundred thousand in a year."""

    def remembered():
        gc.collect()
        names = (name for name in gc.get_objects() if type(name) is quoted_name)
        return {name for name in names if name.startswith("journal1_4321_")}

    journal = Journal(database)
    journal.append([replace(batch(1), site=4321)])
    assert len(list(journal.read(4321, "strangers", 0, NOON))) == 1
    assert len(remembered()) == 2
    for segment in journal.segments():
        journal.drop(segment)
    assert remembered() == set()


def test_the_first_format_of_the_files_opens_whole(opened, tmp_path):
    """Never edit these bytes. The second commit was not ended."""
    row = b'\n[1800014400.5,"m1","ble",true,false,null]\t[["e1",-45,0.2,0],["e2",-60.5,0,6]]'
    log = b'[{"69642031":1800014400.5},[[1,"enrolled",1800014400,0]]]\n'
    log += b'[{"69642032":1800014400.5},[[1,"enrolled",1800014400,%d]]]' % len(row)
    (tmp_path / "journal").mkdir()
    (tmp_path / "journal/commits").write_bytes(log)
    key = bytes(range(32))
    rows = Cipher(ChaCha20(key, bytes(16)), None).encryptor().update(row + row)
    (tmp_path / "journal/1_enrolled_1800014400.rows").write_bytes(key + rows)
    journal, readings = opened(), [("e1", -45, 0.2, 0), ("e2", -60.5, 0, 6)]
    assert list(journal.read(1, "enrolled", 0, NOON + 1)) == [
        Entry(1, "m1", "ble", NOON + 0.5, b"", readings)
    ]
    assert journal.append([batch(1), batch(2)]) == [False, True]
