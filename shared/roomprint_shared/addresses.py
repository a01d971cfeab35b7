"""The forms that a device's address takes, each with one canonical spelling."""

import re
from typing import Final, Literal
from uuid import UUID

AddressKind = Literal["stable", "randomised"]
# Beaconing monitors' BSSIDs begin so: locally administered, then "rp".
BEACON_BSSID_PREFIX: Final = "02:72:70"

_MAC = re.compile(
    r"[0-9a-f]{2}([:-])(?:[0-9a-f]{2}\1){4}[0-9a-f]{2}|[0-9a-f]{12}|(?:[0-9a-f]{4}\.){2}[0-9a-f]{4}"
)
_IBEACON = re.compile(r"ibeacon:([0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})[:_-](\d{1,5})[:_-](\d{1,5})")
_EDDYSTONE = re.compile(r"eddy(?:stone)?:([0-9a-f]{20})[:_-]?([0-9a-f]{12})")


def ibeacon(uuid: UUID, major: int, minor: int) -> str:
    """The canonical spelling of an iBeacon identity."""
    return f"ibeacon:{uuid}:{major}:{minor}"


def eddystone(namespace: bytes, instance: bytes) -> str:
    """The canonical spelling of an Eddystone-UID identity: 10 bytes of namespace and 6 of instance."""
    return f"eddystone:{namespace.hex()}:{instance.hex()}"


def parse_ibeacon(address: str) -> tuple[UUID, int, int] | None:
    """The UUID, major and minor of an iBeacon identity; None for any other address."""
    match = _IBEACON.fullmatch(address.lower())
    return (UUID(match[1]), int(match[2]), int(match[3])) if match else None


def mac_bytes(address: str) -> bytes | None:
    """The six bytes of a MAC address in any usual spelling; None for any other address."""
    text = address.lower()
    return bytes.fromhex(re.sub("[:.-]", "", text)) if _MAC.fullmatch(text) else None


def canonical(address: str) -> str:
    """One spelling for each MAC address and beacon identity. Other text is opaque, and only trimmed."""
    text = address.strip()
    if mac := mac_bytes(text):
        return mac.hex(":")
    if parts := parse_ibeacon(text):
        return ibeacon(*parts)
    if match := _EDDYSTONE.fullmatch(text.lower()):
        return eddystone(bytes.fromhex(match[1]), bytes.fromhex(match[2]))
    return text


def address_kind(address: str, radio: str, random: bool | None = None) -> AddressKind:
    """Whether an address is one that its device replaces from time to time.

    Wi-Fi marks these as locally administered. BLE says `random` beside the address, and then its top two
    bits are 11 for a static address and 01 or 00 for a private one (Core Specification, vol. 6, B, 1.3.2).
    Without that flag only 01 is taken as private, since 00 begins a great many vendors' prefixes.
    """
    mac = mac_bytes(address)
    if mac is None:
        return "stable"
    if radio == "wifi":
        return "randomised" if mac[0] & 0b10 else "stable"
    top_bits = mac[0] >> 6
    private = top_bits == 0b01 if random is None else random and top_bits != 0b11
    return "randomised" if private else "stable"
