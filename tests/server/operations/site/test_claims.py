"""One monitor's health changes little for the rest of the site."""

from roomprint.operations.site.claims import Claims, channels_in_use, elected_channels
from roomprint_shared.wire import Health
from tests.harness import STRANGER


def wifi(**health):
    return Claims.of(Health(mode="capture", **health), "wifi")


def test_a_monitor_has_one_vote_however_it_repeats_itself(harness):
    harness.call("PUT", "", {})
    for number in range(6):
        harness.post(f"m{number}", radio="wifi", health={"mode": "capture", "nearby_channels": [11, 36]})
    for radio in ("wifi", "ble"):
        harness.post("a", radio=radio, health={"mode": "capture", "nearby_channels": [2, 3, 4, 5] * 16})
    harness.work()
    assert harness.post("m1", radio="wifi")["channels"] == [11, 36]
    assert [radio["channel_votes"] for radio in harness.get("/monitors/a")["radios"]] == [[], [2, 3, 4]]


def test_a_tie_goes_to_the_busier_channel_and_none_goes_to_a_channel_that_does_not_exist():
    assert elected_channels([wifi(nearby_channels=[999, 11, 1]), wifi(nearby_channels=[11, 6, 1])]) == [
        11,
        1,
        6,
    ]


def test_one_monitor_on_its_own_channel_does_not_void_the_silence_of_the_others():
    claims = [*[wifi(channels=[1, 6])] * 3, wifi(channels=[1, 6, 13, 36])]
    assert channels_in_use(claims, ordered=[1, 6, 36]) == {1, 6, 36}


def test_all_monitors_dwell_as_long_as_the_slowest_adapter_needs_while_it_is_there(harness):
    harness.call("PUT", "", {})

    def dwell_s(tune_s):
        harness.post("quick", radio="wifi", health={"mode": "capture", "tune_s": 0.02})
        harness.post("slow", radio="wifi", health={"mode": "capture", "tune_s": tune_s})
        harness.work()
        return harness.post("first release", radio="wifi", health={"mode": "capture"})["dwell_s"]

    assert [dwell_s(tune_s) for tune_s in (None, 0.06, 0.45, 0.8, 60, None)] == [0.25, 0.25, 1.5, 2, 2, 0.25]


def test_monitors_are_told_the_widest_real_use_of_each_of_the_site_s_channels(harness):
    harness.call("PUT", "", {"wifi_channels": [6, 11, 44]})
    seen = {
        "m1": [(44, 40, 5230), (6, 40, 2447), (149, 80, 5775)],
        "m2": [(44, 80, 5210), (6, 40, 2427)],
        "m3": [(44, 160, 5570), (6, 40, 2427), (11, 60, 2462)],  # only the second exists
    }
    for monitor, widths in seen.items():
        nearby = [dict(zip(("channel", "width_mhz", "centre_mhz"), each, strict=True)) for each in widths]
        harness.post(monitor, radio="wifi", health={"mode": "capture", "nearby_widths": nearby})
    harness.work()
    ordered = harness.post("m1", radio="wifi")["widths"]
    assert [tuple(each.values()) for each in ordered] == [(6, 40, 2427), (44, 80, 5210)]
    assert harness.post("m1")["widths"] == []


def test_a_monitors_own_addresses_are_few_shown_and_of_one_radio(flat):
    own = ["e0:00:00:00:00:01", "e0:00:00:00:00:02"]
    flat.post("m1", health={"mode": "capture", "addresses": ["wrist-7", *own, own[0].upper(), STRANGER]})
    flat.post("m2", radio="wifi", health={"mode": "capture", "addresses": [STRANGER]})
    flat.work()
    flat.hear(dict.fromkeys([*own, STRANGER, "wrist-7"], "hall"), 3)
    assert flat.counts() == {"hall": 2}
    (radio,) = flat.get("/monitors/m1")["radios"]
    assert radio["own_addresses"] == own
    assert f"still counted: wrist-7, {STRANGER}" in radio["problem"]


def test_a_monitor_cannot_take_over_the_address_of_another(harness):
    harness.call("PUT", "", {})
    for monitor in ("hall", "attic", "study"):
        harness.post(monitor, health={"mode": "capture", "addresses": [STRANGER]})
    harness.work()
    assert harness.runtime.config_cache.current("home").own_addresses["ble"] == {STRANGER: "hall"}
