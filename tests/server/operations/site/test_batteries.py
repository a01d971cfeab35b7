"""Battery levels, from a batch to the register."""

from tests.harness import NOON, STRANGER, TAG


def say(site, address=TAG, **fields):
    site.post("m1", [{"address": address, "rssi": -60, **fields}])
    site.wait(1)


def level(site):
    return site.get("/devices/tag")["battery"]


def enrolled(harness):
    harness.call("PUT", "", {})
    harness.call("PUT", "/devices/tag", {"address": TAG})
    return harness


def test_the_newest_level_is_kept_with_its_time(harness):
    site = enrolled(harness)
    say(site)
    assert level(site) is None
    say(site, battery_percent=80, age=0.5)
    assert level(site) == {"percent": 80, "volts": None, "time": NOON + 0.5}
    say(site, battery_percent=79)
    say(site, battery_percent=99, age=600)  # from another monitor's spool
    say(site, battery_volts=2.9)  # says less
    say(site, battery_percent=255)
    site.wait(60)
    site.restart()
    assert level(site) == {"percent": 79, "volts": None, "time": NOON + 2}
    site.wait(3_600)
    say(site, battery_volts=2.8)
    assert level(site) == {"percent": None, "volts": 2.8, "time": site.now - 1}


def test_another_beacon_does_not_inherit_the_level(harness):
    site = enrolled(harness)
    say(site, battery_percent=4)
    say(site, battery_percent=3)  # not yet stored
    site.call("PUT", "/devices/tag", {"address": STRANGER})
    site.wait(60)
    assert level(site) is None


def test_telemetry_reaches_a_device_that_is_enrolled_by_its_beacon(harness):
    beacon = f"eddystone:{'ab' * 10}:{'cd' * 6}"
    harness.call("PUT", "/devices/tag?create_site=true", {"address": beacon})
    say(harness, beacon=beacon)
    say(harness, battery_volts=3.0)
    assert level(harness)["volts"] == 3


def test_nothing_is_kept_of_a_strangers_level(harness):
    site = enrolled(harness)
    say(site, STRANGER, battery_percent=77.125)
    site.call("PUT", "/devices/tag", {"address": STRANGER})
    site.wait(60)
    assert level(site) is None
    assert b"77.125" not in site.everything_stored()
