"""The forms that a device's address takes, each with one canonical spelling."""

import re
import unicodedata
from typing import Final, Literal
from uuid import UUID

AddressKind = Literal["stable", "randomised"]
# Beaconing monitors' BSSIDs begin so: locally administered, then "rp".
BEACON_BSSID_PREFIX: Final = "02:72:70"

# ESPresense's ids that describe an advert's shape or a product's name, and are the same for many devices.
SHARED_ID_PREFIXES: Final = ("ad:", "apple:", "exp:", "md:", "msft:", "name:", "sd:", "smarttag:")

_PAIR: Final = "[0-9a-f]{2}"
_CANONICAL_MAC: Final = re.compile(f"(?:{_PAIR}:){{5}}{_PAIR}")
_MAC_PREFIX: Final = (
    "(?:known|tile|sonos|itag|itrack|trackr|tractive|vanmoof|meater|nut|flora|dexa|mitherm|mifit|garmin"
    "|samsung):"  # ESPresense
    "|(?:ble|bluetooth|wifi)-"  # room-assistant and FIND3
    "|dev_|0x|(?:mac|address|mac address): ?"  # BlueZ, and labels
)
_MAC: Final = re.compile(
    f"(?:{_MAC_PREFIX})?"
    f"((?:{_PAIR}(?: ?[:._,-] ?| )){{5}}{_PAIR}"
    "|[0-9a-f]{6}[:-]?[0-9a-f]{6}|(?:[0-9a-f]{4}[.: -]){2}[0-9a-f]{4})"
    r"(?: \((?:public|random)\))?"
)
# `arp` on macOS leaves out leading zeros.
_UNPADDED_MAC: Final = re.compile("(?:[1-9a-f]?[0-9a-f]:){5}[1-9a-f]?[0-9a-f]")
# Home Assistant writes UUID_MAJOR_MINOR and may add the address; room-assistant and ESPresense use dashes;
# OpenMQTTGateway and scanner apps label each part.
_IBEACON: Final = re.compile(
    r"(?:ibeacon[: ] ?|ble-)?(?:uuid\W+)?([0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12})"
    r'(?: ?[:_,;/-] ?| |\W+major[":= ]+)([0-9]{1,5})'
    r'(?: ?[:_,;/-] ?| |\W+minor[":= ]+)([0-9]{1,5})'
    f"(?:_{_CANONICAL_MAC.pattern})?"
)
# Without its prefix or a separator, an Eddystone identity cannot be told from a key.
_EDDYSTONE: Final = re.compile(
    "(eddy(?:stone)?: ?)?(?:0x)?([0-9a-f]{20})(?(1)[:_/ -]?|[:_/ -])(?:0x)?([0-9a-f]{12})"
)
# ESPresense prints the fifth byte of an Eddystone namespace twice.
_DOUBLED_BYTE: Final = re.compile(f"^(eddy:[0-9a-f]{{8}})({_PAIR})\\2(?=[0-9a-f]{{10}}-)")


def ibeacon(uuid: UUID, major: int, minor: int) -> str:
    """The canonical spelling of an iBeacon identity."""
    return f"ibeacon:{uuid}:{major}:{minor}"


def eddystone(namespace: bytes, instance: bytes) -> str:
    """The canonical spelling of an Eddystone-UID identity: 10 bytes of namespace and 6 of instance."""
    return f"eddystone:{namespace.hex()}:{instance.hex()}"


def unformatted(text: str) -> str:
    """Text without what copying adds: quotes, brackets, invisible characters, and typographic dashes."""
    if not text.isascii():
        text = "".join(
            "-" if unicodedata.category(character) == "Pd" else character
            for character in unicodedata.normalize("NFKC", text)
            if unicodedata.category(character) not in ("Cf", "Pi", "Pf")
        )
    return " ".join(text.split()).strip(" \"'`[]{},;.")


def parse_ibeacon(address: str) -> tuple[UUID, int, int] | None:
    """The UUID, major and minor of an iBeacon identity in any usual spelling; None for any other address."""
    match = _IBEACON.fullmatch(unformatted(address).lower())
    return (UUID(match[1]), int(match[2]), int(match[3])) if match else None


def mac_bytes(address: str) -> bytes | None:
    """The six bytes of a MAC address in any usual spelling; None for any other address."""
    if _CANONICAL_MAC.fullmatch(address):
        return bytes.fromhex(address.replace(":", ""))
    text = unformatted(address).lower()
    if match := _MAC.fullmatch(text):
        return bytes.fromhex(re.sub("[^0-9a-f]", "", match[1]))
    # One missing digit is as likely a slip, unless it is the 0 that starts many vendors' prefixes.
    if _UNPADDED_MAC.fullmatch(text) and (len(text) < 16 or text.startswith("0:")):
        return bytes(int(part, 16) for part in text.split(":"))
    return None


def canonical(address: str) -> str:
    """One spelling for each MAC address and beacon identity. Other text is opaque, and only trimmed."""
    if _CANONICAL_MAC.fullmatch(address):  # as our agents write every one
        return address
    if mac := mac_bytes(address):
        return mac.hex(":")
    if parts := parse_ibeacon(address):
        return ibeacon(*parts)
    if match := _EDDYSTONE.fullmatch(_DOUBLED_BYTE.sub(r"\1\2", unformatted(address).lower())):
        return eddystone(bytes.fromhex(match[2]), bytes.fromhex(match[3]))
    return address.strip()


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
