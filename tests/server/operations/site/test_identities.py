"""What can be enrolled or opted out, and what is refused."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr
from sqlalchemy import event, text

from roomprint.operations.site import irk, near_misses
from roomprint.storage.database import Database
from roomprint_shared.addresses import canonical
from roomprint_shared.errors import BadInputError
from tests.harness import TAG, Harness

MAC = "d0:0a:bb:0c:dd:ee"
UUID = "e2c56db5-dffb-48d2-b060-d0f5a71096e0"
HEX = UUID.replace("-", "")
IBEACON = f"ibeacon:{UUID}:100:1"
EDDYSTONE = "eddystone:00112233445566778899:aabbccddeeff"
# The sample of the Core Specification, vol. 3, part H, appendix D.7.
IRK = bytes.fromhex("ec0234a357c8ad05341010a60a397d9b")
PRIVATE_ADDRESS = "70:81:94:0d:fb:aa"
BASE64 = base64.b64encode(IRK).decode()
IRK_SPELLINGS = [
    IRK.hex(),
    f"0x{IRK.hex().upper()}",
    IRK.hex(" "),
    IRK.hex("-"),
    f'"IRK"=hex:{IRK.hex(",")}',
    f"hex:{IRK[:9].hex(',')},\\\r\n  {IRK[9:].hex(',')}",
    f"IRK    REG_BINARY    {IRK.hex().upper()}",
    f"Key={IRK.hex().upper()}",
    "{" + ", ".join(f"0x{byte:02X}" for byte in IRK) + "}",
    BASE64,
    BASE64.rstrip("="),
    f"<key>Remote IRK</key>\n\t<data>\n\t{BASE64}\n\t</data>\n",
]
SPELLINGS = {
    MAC: [
        "D0 0A BB 0C DD EE",
        "d0.0a.bb.0c.dd.ee",
        "D0: 0A: BB: 0C: DD: EE",
        "d00a-bb0c-ddee",
        "d00abb-0cddee",
        "d0:a:bb:c:dd:ee",
        "dev_D0_0A_BB_0C_DD_EE",
        "known:d00abb0cddee",
        "miTherm:d00abb0cddee",
        "ble-d00abb0cddee",
        "D0:0A:BB:0C:DD:EE (random)",
        '"d0:0a:bb:0c:dd:ee",',
        "\u200e" + MAC.replace(":", "\u2013"),
        MAC.replace(":", "\uff1a"),
    ],
    IBEACON: [
        f"{UUID}_100_1",
        f"{UUID}_100_1_D0:0A:BB:0C:DD:EE",
        f"{HEX}-100-1",
        f"iBeacon:{UUID}-100-1",
        f"{UUID.upper()} 100 1",
        f'"uuid":"{HEX}","major":100,"minor":1',
        f"UUID: {UUID} Major: 100 Minor: 1",
    ],
    EDDYSTONE: [
        "eddy:0011223344445566778899-aabbccddeeff",
        "00112233445566778899-AABBCCDDEEFF",
        "0x00112233445566778899 0xaabbccddeeff",
    ],
}
NEAR_MISSES = {
    "D0:AA:BB:CC:DD": "10 hex digits",
    "D0:AA:BB:CC:DD:E": "11 hex digits",
    "D0:AA:BB:CC:DD:EE:FF": "14 hex digits",
    "D0 AA BB CC DD": "10 hex digits",
    "D0AABBCCDDE": "11 hex digits",
    "d0aa.bbcc.dde": "11 hex digits",
    "D0:AAB:B:CC:DD:EE": "not in pairs",
    "DO:AA:BB:CC:DD:EE": "letter O",
    "DOAABBCCDD11": "letter O",
    "D0:AA:BB:CC:DD:GG": "letter G",
    "02:00:00:00:00:00": "placeholder",
    UUID: "major and a minor",
    f"{UUID}_100": "major and a minor",
    f"{HEX}-100": "major and a minor",
    f"{UUID[:-1]}_100_1": "31 hex digits",
    f"{UUID}_100_65536": "too large",
    "ibeacon:keys": "UUID:MAJOR:MINOR",
    EDDYSTONE[:-1]: "NAMESPACE:INSTANCE",
    IRK.hex()[:-1]: "secret",
    "apple:1005:9-26": "disregarded",
    "name:mi-band": "disregarded",
    "node:kitchen": "monitor",
    "r0123456789abcdef": "pseudonym",
}


@pytest.mark.parametrize("address", SPELLINGS)
def test_every_spelling_that_people_copy_is_read(address):
    assert {text: near_misses.checked(text) for text in SPELLINGS[address]} == dict.fromkeys(
        SPELLINGS[address], address
    )


@pytest.mark.parametrize(("typed", "cause"), NEAR_MISSES.items())
def test_a_near_miss_is_refused_with_its_cause(typed, cause):
    with pytest.raises(BadInputError, match=cause):
        near_misses.checked(typed)


@given(st.binary(min_size=6, max_size=6), st.sampled_from(":- "), st.integers(0, 5), st.sampled_from("OlxG"))
def test_no_slip_in_a_mac_address_passes_as_opaque_text(mac, separator, at, letter):
    pairs = [f"{byte:02X}" for byte in mac]
    for slip in ([], [pairs[at]] * 2, [pairs[at][0] + letter], [pairs[at] + "1"]):
        with pytest.raises(BadInputError):
            near_misses.checked(separator.join([*pairs[:at], *slip, *pairs[at + 1 :]]))


@given(st.text(max_size=50))
def test_whatever_a_monitor_reports_can_be_enrolled(reported):
    address = canonical(reported)
    if address and "irk:" not in address.lower():
        assert near_misses.checked(near_misses.as_input(address)) == address


def test_other_text_is_an_address():
    opaque = ["Wrist-7", "badge 0042", "12345678901", "10.20.30.40", "2024-01-15", "bed-00000012", "a" * 40]
    opaque += ["00:11:22:33:44:55:66:77", "livingroomsensortagbig", f"altBeacon:{UUID}-1-2", "phone:anna"]
    assert list(map(near_misses.checked, opaque)) == opaque


@pytest.mark.parametrize("spelling", IRK_SPELLINGS)
def test_an_irk_is_read_as_a_key_and_refused_as_an_address(spelling):
    assert irk.checked(SecretStr(spelling)) == IRK
    with pytest.raises(BadInputError, match="secret"):
        near_misses.checked(spelling)


@pytest.mark.parametrize(("typed", "cause"), [(MAC, "address"), (UUID, "UUID"), ("00" * 16, "zeros")])
def test_what_is_no_irk_is_refused(typed, cause):
    with pytest.raises(BadInputError, match=cause):
        irk.checked(SecretStr(typed))


def test_enrolment_and_opt_outs_refuse_alike_and_repeat_no_secret(harness, caplog):
    caplog.set_level("DEBUG", "roomprint")
    harness.call("PUT", "", {})
    for method, path in (("PUT", "/devices/phone"), ("POST", "/opt-outs")):
        assert "letter O" in harness.refused(422, method, path, {"address": "DO:AA:BB:CC:DD:EE"})
        for secret in (IRK.hex(), BASE64, f"exact:irk:{IRK.hex()}"):
            assert secret not in harness.refused(422, method, path, {"address": secret}) + caplog.text
    assert harness.get("/devices")["devices"] == harness.get("/opt-outs")["opt_outs"] == []


def test_exact_text_is_flagged_until_it_is_heard(harness):
    """On macOS, a scanner reports a UUID in place of each address."""
    harness.call("PUT", "", {})
    harness.post("m1")
    harness.call("POST", "/monitors/m1/enrolment")
    harness.hear({UUID: "hall"}, 1)
    (candidate,) = harness.get("/monitors/m1/enrolment")["candidates"]
    device = harness.call("PUT", "/devices/keys", {"address": candidate["address"]})
    assert (device["address"], "exactly" in device["warning"]) == (UUID, True)
    harness.hear({UUID: "hall"}, 1)
    assert harness.call("PUT", "/devices/keys", {"address": UUID, "fixture": True})["warning"] is None


def test_a_device_says_that_it_was_never_heard_until_it_is(harness):
    def never_heard():
        return harness.get("/devices/tag")["never_heard"], harness.estimate()["never_heard"]

    def count_write(connection, cursor, statement, *_):
        writes.extend([statement] * statement.startswith("UPDATE devices SET heard"))

    writes = []
    harness.call("PUT", "", {})
    harness.call("PUT", "/devices/tag", {"address": TAG})
    assert never_heard() == (True, True)
    event.listen(harness.runtime.store.database.engine, "before_cursor_execute", count_write)
    harness.hear({TAG: "hall"}, 120, step=30)
    assert len(writes) == 1
    harness.now += 3_600
    harness.restart()
    harness.call("PUT", "/devices/tag", {"address": TAG.upper(), "fixture": True})
    assert never_heard() == (False, False)
    harness.call("PUT", "/devices/tag", {"address": MAC})
    assert never_heard() == (True, True)


def test_a_phone_opts_out_by_its_irk(flat):
    flat.hear({PRIVATE_ADDRESS: "study"}, 3, random=True)
    assert flat.counts() == {"study": 1}
    listed = flat.call("POST", "/opt-outs", {"irk": BASE64, "note": "a visitor"})
    assert listed == {"id": 1, "address": None, "has_irk": True, "note": "a visitor", "warning": None}
    assert flat.call("POST", "/opt-outs", {"irk": IRK[::-1].hex()}) == listed
    flat.hear({PRIVATE_ADDRESS: "study", f"irk:{IRK.hex()}": "hall"}, 2, random=True)
    assert flat.counts() == {}
    assert "opted out" in flat.refused(409, "PUT", "/devices/phone", {"irk": IRK.hex()})
    flat.call("DELETE", "/opt-outs/1")
    flat.call("PUT", "/devices/phone", {"irk": IRK.hex()})
    assert "'phone'" in flat.refused(409, "POST", "/opt-outs", {"irk": BASE64})
    flat.refused(422, "POST", "/opt-outs", {})


def test_identities_that_the_first_format_stored_wrongly_are_mended_or_flagged(tmp_path, database_url):
    other_key = bytes(range(16)).hex()
    stored = {
        "companion": f"{UUID}_100_1",
        "phone": IRK.hex(),
        "phone again": BASE64,
        "typo": "DO:AA:BB:CC:DD:EE",
        "first try": "D0 0A BB 0C DD EE",
        "second try": MAC,
        "hashed": HEX,
    }
    server = Harness(tmp_path / "data", database_url)
    server.settings.data.mkdir()
    database = (
        Database.at_url(database_url)
        if database_url
        else Database.in_file(server.settings.data / "roomprint.db", survives="power loss")
    )
    with database.writing() as db:
        database.upgrade(db, "0001")
        db.execute(text(f"INSERT INTO sites VALUES (1, 'home', '{'1' * 32}', '{{}}', 0)"))
        for name, address in stored.items():
            columns = "site_id, name, address, fixture, moved, moves"
            values = {"name": name, "address": address, "moves": int(name == "hashed")}
            db.execute(
                text(f"INSERT INTO devices ({columns}) VALUES (1, :name, :address, false, 0, :moves)"), values
            )
        for address in ("E0 11 22 33 44 55", other_key, "D0:AA:BB:CC:DD"):
            db.execute(
                text("INSERT INTO opt_outs (site_id, address, note) VALUES (1, :a, '')"), {"a": address}
            )
    database.close()

    with server:
        devices = {device["name"]: device for device in server.get("/devices")["devices"]}
        spaced, key, short = server.get("/opt-outs")["opt_outs"]
    assert devices["companion"]["address"] == IBEACON
    assert (devices["phone"]["address"], devices["phone"]["has_irk"]) == (None, True)
    assert (devices["phone again"]["address"], devices["hashed"]["address"]) == (None, HEX)
    assert {name for name, device in devices.items() if device["warning"]} == {
        "phone again",
        "typo",
        "first try",
    }
    assert {name for name, device in devices.items() if not device["never_heard"]} == {"hashed"}
    assert (spaced["address"], key["address"], key["has_irk"]) == ("e0:11:22:33:44:55", None, True)
    assert "10 hex digits" in short["warning"]
