import pytest

from roomprint.operations.history import people
from tests.harness import NOON

pytestmark = pytest.mark.slow

FIGURES = ("people", "people_low", "people_high")


def phones(count, room="kitchen"):
    return {f"d4:11:22:33:44:{number:02x}": room for number in range(count)}


def live(flat, zone="kitchen"):
    (found,) = (each for each in flat.get("/occupancy")["zones"] if each["zone"] == zone)
    return [found[name] for name in FIGURES]


def count(flat, people, zone="kitchen", **fields):
    return flat.call("POST", "/head-counts", {"zone": zone, "people": people, **fields})


@pytest.fixture
def kitchen(flat):
    flat.hear(phones(12))
    return flat


def test_people_are_shown_only_where_and_while_a_head_count_calibrates_them(kitchen):
    assert live(kitchen) == [None] * 3
    entered = count(kitchen, 4)
    assert entered["devices"] == 12
    estimate, low, high = live(kitchen)
    assert low < estimate == 4 < high
    assert live(kitchen, "hall") == [None] * 3

    kitchen.restart()
    kitchen.hear(phones(24))
    assert 5 < live(kitchen)[0] <= 8
    kitchen.call("PUT", "/zones/kitchen", {"name": "galley"})
    kitchen.hear(phones(24), 2)
    assert live(kitchen, "galley")[0] > 5
    kitchen.call("DELETE", f"/head-counts/{entered['id']}")
    assert live(kitchen, "galley") == [None] * 3


def test_an_outage_has_no_people_and_takes_no_head_count(kitchen):
    count(kitchen, 4)
    kitchen.wait(40)
    assert live(kitchen) == [None] * 3
    for when in ({}, {"time": NOON - 3_600}):
        assert "not listened to" in kitchen.refused(
            409, "POST", "/head-counts", {"zone": "kitchen", "people": 1, **when}
        )


def test_a_second_head_count_in_the_same_minute_mends_the_first(kitchen):
    count(kitchen, 40)
    count(kitchen, 4)
    assert [each["people"] for each in kitchen.get("/head-counts")["head_counts"]] == [4]
    assert kitchen.request("GET", "/head-counts?format=csv").text.splitlines()[1].endswith("+00:00,4,12.0")


def test_a_head_count_that_cannot_be_is_refused(kitchen):
    assert "future" in kitchen.refused(
        422, "POST", "/head-counts", {"zone": "hall", "people": 1, "time": NOON + 3_600}
    )
    assert "attic" in kitchen.refused(404, "POST", "/head-counts", {"zone": "attic", "people": 1})
    kitchen.refused(422, "POST", "/head-counts", {"zone": "hall", "people": -1})


def test_a_past_head_count_takes_the_devices_of_its_time_and_history_shows_people(flat):
    flat.hear(phones(12), 360, step=10)
    flat.hear({}, 400, step=10)
    assert count(flat, 4, time=NOON + 200)["devices"] == 12
    assert live(flat)[:2] == [0, 0]

    def figures(**query):
        found = flat.get("/occupancy/periods", since=NOON + 60, until=NOON + 720, **query)["periods"]
        return [each["people"] for each in found]

    minutes = figures(zone="kitchen", period="minute")
    assert (minutes[0], minutes[-1]) == (4, 0)
    assert figures(zone="kitchen", period="span") == pytest.approx([sum(minutes) / len(minutes)], abs=0.06)
    assert figures(zone="hall", period="span") == figures(total=True, period="span") == [None]


def test_retention_leaves_the_head_counts_that_calibrate(kitchen, monkeypatch):
    monkeypatch.setattr(people, "NEWEST_USED", 1)
    count(kitchen, 3)
    kitchen.hear(phones(12), 80, step=10)
    count(kitchen, 4)
    kitchen.call("PUT", "", {"retention": {"history_days": 1}})
    kitchen.wait(3 * 86_400)
    assert [each["people"] for each in kitchen.get("/head-counts")["head_counts"]] == [4]
