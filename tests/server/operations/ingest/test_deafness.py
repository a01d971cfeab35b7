"""Monitors that stay in touch and deliver nothing."""

import pytest

from tests.harness import TAG

pytestmark = pytest.mark.slow

DEVICES = [TAG, *(f"d4:00:00:00:00:0{number}" for number in range(4))]


def deliver(flat, seconds, devices=(), rssi=-45, others=("d4:00:00:00:01:00",)):
    for _ in range(0, seconds, 10):
        flat.post("m1", [{"address": address, "rssi": rssi} for address in devices])
        for monitor in ("m2", "m3"):
            flat.post(monitor, [{"address": address, "rssi": -50} for address in others])
        flat.wait(10)


def radio(flat):
    return flat.get("/monitors/m1")["radios"][0]


def test_one_that_loses_all_its_devices_at_once_is_deaf_until_it_delivers_again(flat):
    deliver(flat, 30, DEVICES)
    deliver(flat, 220)
    assert (radio(flat)["listening"], flat.estimate()["state"]) == (False, "unavailable")
    assert "stopped hearing" in radio(flat)["problem"]
    flat.restart()
    deliver(flat, 20)
    assert not radio(flat)["listening"]
    deliver(flat, 20, DEVICES[1:2])
    assert (radio(flat)["listening"], radio(flat)["problem"]) == (True, None)
    assert [event for event in flat.events() if event[1] == "m1"] == [
        ("monitor_down", "m1"),
        ("monitor_up", "m1"),
    ]


@pytest.mark.parametrize("how", ["fading", "few", "one by one", "everywhere", "out of touch"])
def test_one_whose_devices_may_have_left_goes_on_listening(flat, how):
    deliver(flat, 30, DEVICES[:3] if how == "few" else DEVICES)
    if how == "fading":
        deliver(flat, 10, DEVICES, rssi=-70)
    elif how == "one by one":
        deliver(flat, 30, DEVICES[:3])
    elif how == "out of touch":
        flat.wait(120)
    deliver(flat, 70, **({"others": ()} if how == "everywhere" else {}))
    assert radio(flat)["listening"]
