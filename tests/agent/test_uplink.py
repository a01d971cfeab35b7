import itertools

import httpx2
import pytest

from roomprint_agent.clocks import ServerClock
from roomprint_shared.wire import MAX_BATCH_READINGS, Health, Orders
from tests.agent.link import Link

DOWN = httpx2.ConnectError("refused")


class Radio:
    monitor, radio, orders = "m1", "ble", None

    def health(self, now):
        return Health(mode="capture")

    def obey(self, orders, now):
        self.orders = orders


@pytest.fixture
def link():
    link = Link()
    link.radio = Radio()
    link.uplink.enlist(link.radio)
    return link


def hear(link, seconds):
    """One reading a second, whose address is the time when it was heard."""
    for _ in range(seconds):
        link.uplink.submit(link.radio, link.now, [{"address": str(link.now - 0.5), "rssi": -60, "age": 0.5}])
        link.send_for(1)


def test_heartbeats_go_on_without_readings_and_bring_orders(link):
    link.orders = Orders(mode="idle")
    link.send_for(7)
    assert [batch.readings for _, batch in link.batches] == [[]] * 4
    assert len({batch.batch for _, batch in link.batches}) == 4
    assert link.radio.orders.mode == "idle"


def test_after_an_hour_s_outage_fresh_readings_go_first_and_every_one_keeps_its_time(link):
    link.trouble = DOWN
    hear(link, 3_600)
    link.trouble = None
    hear(link, 240)
    live = [(at, batch) for at, batch in link.batches if batch.health]
    assert link.batches[0] == live[0]
    assert live[0][1].health.spooled >= 3_599
    assert all(batch.readings[0]["age"] < 2 for _, batch in live)
    assert max(b[0] - a[0] for a, b in itertools.pairwise(live)) < 1.1
    times = [
        (at - reading["age"], float(reading["address"])) for at, b in link.batches for reading in b.readings
    ]
    assert len({heard for _, heard in times}) == len(times) == 3_840
    assert all(abs(stamped - heard) < 0.002 for stamped, heard in times)
    assert (live[-1][1].health.spooled, live[-1][1].health.dropped) == (0, 0)


def test_tries_back_off_with_jitter_up_to_a_limit(link, caplog):
    link.trouble = DOWN
    link.send_for(300)
    gaps = [b[0] - a[0] for a, b in itertools.pairwise(link.tries)]
    assert gaps[0] <= 2.01
    assert all(7.5 <= gap <= 15.01 for gap in gaps[4:])
    assert len({round(gap, 2) for gap in gaps[4:]}) > 10
    assert caplog.text.count("cannot reach") == 1


@pytest.mark.parametrize(
    "trouble",
    [
        httpx2.ReadTimeout("the answer was lost"),
        httpx2.Response(401),
        httpx2.Response(404),
        httpx2.Response(502, text="<html>"),
        httpx2.Response(503, headers={"Retry-After": "Fri, 31 Dec 1999 23:59:59 GMT"}),
        httpx2.Response(200, text="<html>Sign in to this network"),
    ],
    ids=repr,
)
def test_a_batch_that_was_not_acknowledged_is_sent_again_under_its_id(link, trouble):
    link.trouble = trouble
    hear(link, 1)
    link.trouble = None
    link.send_for(20)
    assert [batch.batch for _, batch in link.batches if batch.readings] == [link.tries[0][1].batch]


def test_retry_after_is_obeyed(link):
    link.trouble = httpx2.Response(429, headers={"Retry-After": "40"})
    hear(link, 45)
    assert 40 <= link.tries[1][0] - link.tries[0][0] <= 41


def test_a_batch_that_can_never_be_accepted_is_dropped_and_reported(link, caplog):
    link.trouble = httpx2.Response(422, json={"error": {"code": "bad_input", "message": "no such radio"}})
    link.uplink.submit(link.radio, link.now, [{"address": "a", "rssi": -60, "age": 0}] * 2)
    link.uplink.step()
    link.trouble = None
    link.send_for(5)
    assert not any(batch.readings for _, batch in link.batches)
    assert link.batches[-1][1].health.dropped == 2
    assert "no such radio" in caplog.text
    assert "dropped 2 reading(s)" in caplog.text


def test_more_readings_than_a_batch_holds_are_split(link):
    link.uplink.submit(
        link.radio, link.now, [{"address": "a", "rssi": -60, "age": 0}] * (MAX_BATCH_READINGS + 1)
    )
    link.send_for(1)
    assert sorted(len(batch.readings) for _, batch in link.batches) == [1, MAX_BATCH_READINGS]


def test_the_server_s_clock_follows_the_quickest_exchange_and_a_jump():
    clock = ServerClock()
    clock.learn(10.0, 510.01, 10.02)
    clock.learn(11.0, 511.9, 12.0)  # slow, and all on the way there
    assert clock.at(20) == pytest.approx(520)
    clock.learn(13.0, 113.1, 13.2)
    assert clock.at(20) == pytest.approx(120)
