"""SQLite's write buffer. To open a journal without closing the one before is to have killed that one."""

import gc
from dataclasses import replace

import pytest
from sqlalchemy import quoted_name

from roomprint.storage import batch_ids, buffered_journal
from roomprint.storage.buffered_journal import BUFFER_FILE, BufferedJournal
from roomprint.storage.database import Database
from roomprint.storage.journal import BATCH_IDS_KEPT_S, JOURNAL_FILE, Entry, Journal
from tests.harness import NOON


@pytest.fixture
def database(tmp_path):
    return Database.in_file(tmp_path / JOURNAL_FILE, survives="a killed process")


@pytest.fixture
def buffer(tmp_path):
    return tmp_path / BUFFER_FILE


@pytest.fixture
def opened(database, buffer):
    journals = []
    yield lambda: journals.append(BufferedJournal(database, buffer)) or journals[-1]
    for journal in journals:
        journal._file.close()
    database.close()


def batch(number, time=NOON):
    readings = [("e1", -float(number), 0.25, 6), ("s00ff", -70.0, 0.0, 0)]
    return Entry(1, 'Küche "1"\n', "ble", time, b"id %d" % number, readings, cadence_s=1.5)


def numbers(journal):
    return [-entry.readings[0][1] for entry in journal.read(1, "enrolled", 0, NOON + 10**6)]


def test_batches_outlast_a_kill_unchanged_and_are_still_repeats(opened, database):
    assert opened().append([batch(1), batch(2), batch(1)]) == [True, True, False]
    assert numbers(Journal(database)) == []
    journal = opened()
    assert journal.append([batch(2), batch(3)]) == [False, True]
    assert numbers(journal) == [1, 2, 3]
    stranger = Entry(1, batch(1).monitor, "ble", NOON, b"", batch(1).readings[1:], cadence_s=1.5)
    assert next(journal.read(1, "strangers", 0, NOON)) == stranger


def test_a_kill_between_a_flush_and_emptying_the_buffer_stores_nothing_twice(opened, buffer):
    journal = opened()
    journal.append([batch(1)])
    before = buffer.read_bytes()
    assert (numbers(journal), buffer.read_bytes()) == ([1], b"")
    buffer.write_bytes(before)
    assert numbers(opened()) == [1]


@pytest.mark.parametrize(
    "damage", [lambda line: line[:-1], lambda line: line[:40], lambda line: b"\0" * 99 + line]
)
def test_a_damaged_line_loses_only_itself(opened, buffer, damage):
    journal = opened()
    for number in (1, 2):
        journal.append([batch(number)])
    first, second = buffer.read_bytes().splitlines(keepends=True)
    buffer.write_bytes(first + damage(second))
    assert opened().append([batch(1), batch(2)]) == [False, True]
    assert numbers(opened()) == [1, 2]


def test_a_dropped_segment_leaves_the_buffer(opened, buffer):
    journal = opened()
    journal.append([batch(1)])
    journal.drop(next(segment for segment in journal.segments() if segment.whose == "strangers"))
    assert b"s00ff" not in buffer.read_bytes()
    assert (numbers(journal), list(journal.read(1, "strangers", 0, NOON))) == ([1], [])


def test_ids_are_remembered_for_a_day_wherever_they_are_kept(opened, database, monkeypatch):
    monkeypatch.setattr(buffered_journal, "MAX_BUFFER_BYTES", 500)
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


def test_a_dropped_segment_leaves_nothing_in_memory(opened):
    """A site drops a hundred thousand in a year."""

    def remembered():
        gc.collect()
        names = (name for name in gc.get_objects() if type(name) is quoted_name)
        return {name for name in names if name.startswith("journal1_4321_")}

    journal = opened()
    journal.append([replace(batch(1), site=4321)])
    assert len(list(journal.read(4321, "strangers", 0, NOON))) == 1
    assert len(remembered()) == 2
    for segment in journal.segments():
        journal.drop(segment)
    assert remembered() == set()
