import json
import logging
from urllib.parse import quote

from roomprint.tables import survey_csv
from roomprint.tables.find3 import read_find3
from tests.daemons import ADMIN_TOKEN
from tests.harness import MONITORS, ROOMS, STRANGER, TAG, survey_table


def scan(harness, scanner="m1", sensors=None, *, family="home", token=ADMIN_TOKEN):
    """As the stock scanner posts it, from a Pi that does not know the date."""
    sensors = {"wifi": {TAG: -50}} if sensors is None else sensors
    record = {"t": 86_400_000, "f": family, "d": scanner, "s": sensors, "gps": {}}
    response = harness.http.post(f"/find3/{quote(token, safe='')}/passive", json=record)
    return response.status_code, response.json()


def radios(harness):
    monitors = harness.get("/monitors")["monitors"]
    return {(m["name"], r["radio"]): r["status"] for m in monitors for r in m["radios"] if r["last_contact"]}


def test_the_admin_token_is_all_the_set_up(harness):
    sensors = {"wifi": {TAG: -50, STRANGER: -71.5}, "bluetooth": {STRANGER: -60}, "temperature": {"t": 21}}
    reply = scan(harness, " Pi-1 ", sensors, family=" Home")
    assert reply == (200, {"success": True, "message": "inserted 3 fingerprints for home"})
    assert radios(harness) == {("pi-1", "wifi"): "up", ("pi-1", "ble"): "up"}
    assert STRANGER.encode() not in harness.everything_stored()


def test_sites_and_monitors_are_found_in_any_case(harness):
    site = "/api/v1/sites/Clinic"
    harness.call("PUT", site, {})
    token = harness.call("POST", f"{site}/tokens", {"role": "monitor", "monitor": "Hall Pi"})["token"]
    for who in (token, ADMIN_TOKEN):
        assert scan(harness, "hall pi", family="CLINIC", token=who)[1]["success"]
    assert harness.get("/api/v1/sites")["sites"] == ["Clinic"]
    assert [monitor["name"] for monitor in harness.get(f"{site}/monitors")["monitors"]] == ["Hall Pi"]


def test_a_token_reaches_its_own_monitor_and_site_alone_and_no_log(harness, caplog):
    caplog.set_level(logging.DEBUG, "roomprint")
    harness.call("PUT", "", {})
    monitor, site_admin = harness.token("monitor", monitor="m1"), harness.token("admin")
    attempts = [
        (401, scan(harness, token="rp_wrong")),
        (403, scan(harness, token=harness.token("read"))),
        (403, scan(harness, token=harness.call("POST", "/monitors/m1/join-code")["code"])),
        (403, scan(harness, "m2", token=monitor)),
        (403, scan(harness, family="other", token=monitor)),
        (403, scan(harness, family="other", token=site_admin)),
    ]
    assert all((status, reply["success"]) == (wanted, False) for wanted, (status, reply) in attempts)
    assert (harness.get("/api/v1/sites")["sites"], radios(harness)) == (["home"], {})
    assert scan(harness, "m2", token=site_admin)[1]["success"]
    assert monitor not in caplog.text + repr(attempts)


def test_failures_have_find3s_shape(harness):
    for body, status, cause in [
        (b'{"f": "home", ', 400, "valid JSON"),
        (b"\xff\xfe", 400, "valid JSON"),
        (b"[]", 200, "named values"),
        (b'{"f": "", "d": "m1", "s": {}}', 200, "family (f)"),
        (b'{"f": "home", "s": {}}', 200, "(d)"),
        (b'{"f": "home", "d": "m1", "s": {"wifi": 3}}', 200, "sensors (s)"),
        (b'{"f": "home", "d": "m1", "s": {"wifi": {}, "bluetooth": null}}', 200, "cannot be empty"),
        ('{"f": "home", "d": "%s", "s": {"wifi": {"a": -1}}}' % ("İ" * 128), 200, "(d)"),
    ]:
        response = harness.http.post(f"/find3/{ADMIN_TOKEN}/passive", content=body)
        assert (response.status_code, response.json()["success"]) == (status, False)
        assert cause in response.json()["message"]


def test_a_bad_level_costs_no_good_one_and_a_long_scan_is_whole(harness):
    levels = {f"02:00:00:00:{n // 256:02x}:{n % 256:02x}": -70 for n in range(5_001)}
    bad = {"a": "loud", "b": None, "c": True, "d": 10**400, "": -50, "x" * 200: -50}
    assert (
        scan(harness, sensors={"wifi": levels | bad})[1]["message"] == "inserted 5001 fingerprints for home"
    )
    assert harness.runtime.ingest.readings["home", "accepted"] == 5_001


def test_an_empty_scan_shows_that_the_scanner_is_up(harness):
    scan(harness, sensors={"bluetooth": {}})
    assert radios(harness) == {("m1", "ble"): "up"}


def test_an_idle_scanner_is_not_listened_to(flat):
    flat.call("PUT", "/mode", {"mode": "idle"})
    assert scan(flat, sensors={"bluetooth": {TAG: -50}})[1]["success"]
    assert flat.runtime.ingest.readings["home", "accepted"] == 0


def test_scanners_out_of_step_place_a_device_steadily(flat):
    cadence_s, offsets = 40, {0: "m1", 12: "m2", 28: "m3"}
    for room in ("study", "kitchen"):
        seen = []
        for second in range(0, 4 * cadence_s, 4):
            if scanner := offsets.get(second % cadence_s):
                scan(flat, scanner, {"bluetooth": {TAG: ROOMS[room][MONITORS.index(scanner)]}})
            flat.wait(4)
            seen.append(flat.estimate())
        settled = seen[len(seen) // 2 :]
        assert {(e["zone"], e["state"], len(e["heard"])) for e in settled} == {(room, "present", 3)}
    assert flat.events()[-1] == ("enter", "kitchen")
    assert flat.events(kind="monitor_down") == []


def test_a_converted_dump_has_the_monitors_that_the_scanners_become(harness):
    records = []
    for line in survey_table().splitlines()[1:]:
        zone, _, _, _, time, *levels = line.split(",")
        wifi = {f"pi {n}-wifi": int(level) for n, level in enumerate(levels)}
        records.append(
            {"t": int(time) * 1000, "f": "home", "d": f"wifi-{TAG}", "l": zone, "s": {"wifi": wifi}}
        )
    harness.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
    harness.upload(survey_csv(read_find3("\n".join(map(json.dumps, records)).encode())), radio="wifi")
    for number, level in enumerate(ROOMS["hall"]):
        scan(harness, f"Pi {number}", {"wifi": {STRANGER: level}})
    harness.wait(1)
    assert (harness.counts(), harness.get()["counts"]["monitors"]) == ({"hall": 1}, 3)
