"""One tag that sends several kinds of advert is one device."""

from roomprint.operations.ingest.beacon_addresses import ADDRESSES_PER_BEACON, SILENT_S, BeaconAddresses
from tests.harness import STRANGER, TAG

IBEACON = "ibeacon:e2c56db5-dffb-48d2-b060-d0f5a71096e0:100:1"
EDDYSTONE = "eddystone:00112233445566778899:aabbccddeeff"


def alternate(flat, room="hall"):
    """Telemetry comes first, so that the tag starts out as a stranger. Returns the counts as it goes on."""
    flat.hear({STRANGER: room}, 2)
    counts = []
    for beacon in (IBEACON, None, EDDYSTONE, None):
        flat.hear({STRANGER: room}, 1, beacon=beacon)
        counts.append(sum(flat.counts().values()))
    return counts


def test_an_enrolled_tag_is_placed_by_all_its_adverts(flat):
    flat.call("PUT", "/devices/keys", {"address": IBEACON})
    assert alternate(flat) == [1] * 4
    flat.hear({STRANGER: "study"}, 90, step=10)
    assert (flat.estimate("keys")["zone"], flat.counts()) == ("study", {"study": 1})
    assert STRANGER.encode() not in flat.everything_stored()
    flat.restart()
    assert alternate(flat, "study") == [1] * 4


def test_a_tag_that_opted_out_is_dropped_whole_until_it_is_taken_off_the_list(flat):
    flat.call("POST", "/opt-outs", {"address": IBEACON})
    flat.post(
        "m1", [{"address": STRANGER, "rssi": -50}, {"address": STRANGER, "rssi": -50, "beacon": IBEACON}]
    )
    assert alternate(flat) == [0] * 4
    assert not any(entry.readings for entry in flat.runtime.journal.read(1, "strangers", 0, flat.now))
    flat.call("DELETE", "/opt-outs/1")
    assert alternate(flat) == [1] * 4


def test_one_monitors_word_does_not_hide_an_enrolled_device(flat):
    flat.call("POST", "/opt-outs", {"address": IBEACON})
    flat.post("m1", [{"address": TAG, "rssi": -50, "beacon": IBEACON}])
    flat.hear({TAG: "hall"}, 2)
    assert flat.estimate()["zone"] == "hall"


def test_a_strangers_tag_is_one_candidate_and_its_addresses_are_not_linked(flat):
    flat.call("POST", "/monitors/m1/enrolment")
    assert alternate(flat) == [1] * 4
    assert [c["address"] for c in flat.get("/monitors/m1/enrolment")["candidates"]] == [IBEACON]
    flat.hear({"4a:00:00:00:00:01": "hall", "4a:00:00:00:00:02": "hall"}, 2, beacon=IBEACON, random=True)
    assert flat.counts() == {"hall": 3}


def test_monitors_that_do_and_do_not_report_the_address_type_hear_one_stranger(flat):
    for random in (None, True, None):
        flat.hear({"1a:00:00:00:00:01": "hall"}, 2, random=random)
        assert flat.counts() == {"hall": 1}


def test_a_beacon_has_few_addresses_and_silent_ones_are_forgotten():
    beacons, addresses = BeaconAddresses(), [f"address {number}" for number in range(10)]
    for time, address in enumerate(addresses):
        beacons.add(IBEACON, address, time)
    assert [a for a in addresses if beacons.beacons_at(a, 10)] == addresses[-ADDRESSES_PER_BEACON:]
    beacons.beacons_at(addresses[-1], SILENT_S)
    beacons.expire({IBEACON}, SILENT_S + 11)
    assert [a for a in addresses if beacons.beacons_at(a, SILENT_S)] == addresses[-1:]
