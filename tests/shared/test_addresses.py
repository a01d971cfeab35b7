from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint_shared.addresses import address_kind, canonical, eddystone, ibeacon, parse_ibeacon
from roomprint_shared.channels import band_of, channel_at, frequency_mhz


@given(st.binary(min_size=6, max_size=6))
def test_every_spelling_of_a_mac_address_is_one_address(mac):
    spellings = [mac.hex(), mac.hex("-").upper(), mac.hex(".", 2), f" {mac.hex(':')} "]
    assert set(map(canonical, spellings)) == {mac.hex(":")}


@given(st.uuids(), st.integers(0, 65_535), st.integers(0, 65_535))
def test_every_spelling_of_an_ibeacon_is_one_identity(uuid, major, minor):
    identity = ibeacon(uuid, major, minor)
    assert (
        canonical(f"iBeacon:{uuid}-{major}-{minor}")
        == canonical(f"IBEACON:{uuid.hex}_{major}_{minor}")
        == identity
    )
    assert parse_ibeacon(identity) == (UUID(str(uuid)), major, minor)


def test_eddystone_as_espresense_spells_it():
    assert canonical(f"eddy:{'AB' * 10}-{'01' * 6}") == eddystone(b"\xab" * 10, b"\x01" * 6)


@given(st.text())
def test_canonical_twice_is_canonical_once(text):
    assert canonical(canonical(text)) == canonical(text)


def test_other_text_keeps_its_case():
    assert canonical("Wrist-7") == "Wrist-7"


@pytest.mark.parametrize(
    ("address", "radio", "random", "kind"),
    [
        ("da:00:00:00:00:01", "wifi", None, "randomised"),
        ("d8:00:00:00:00:01", "wifi", None, "stable"),
        ("5a:00:00:00:00:01", "ble", None, "randomised"),
        ("5a:00:00:00:00:01", "ble", False, "stable"),
        ("1a:00:00:00:00:01", "ble", True, "randomised"),
        ("da:00:00:00:00:01", "ble", True, "stable"),
        ("wrist-7", "ble", True, "stable"),
    ],
)
def test_which_addresses_change(address, radio, random, kind):
    assert address_kind(address, radio, random) == kind


@pytest.mark.parametrize(
    ("mhz", "channel", "band"), [(2412, 1, "2.4"), (2484, 14, "2.4"), (5180, 36, "5"), (5955, 601, "6")]
)
def test_channels_and_frequencies(mhz, channel, band):
    assert (channel_at(mhz), frequency_mhz(channel), band_of(channel)) == (channel, mhz, band)
