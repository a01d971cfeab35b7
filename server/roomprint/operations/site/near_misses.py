"""Text that is offered as a device's address, and that no monitor will ever report.

An address may be any opaque text, so a typo would otherwise be accepted and then never match. No message
here repeats the text, which may be a secret.
"""

import re
from typing import Final

from roomprint_shared.addresses import SHARED_ID_PREFIXES, canonical, mac_bytes, parse_ibeacon, unformatted
from roomprint_shared.errors import BadInputError
from roomprint_shared.irks import secret_in

# Put before an address, it says that monitors really report this text, whatever it looks like.
EXACT: Final = "exact:"

_MAC_FORM: Final = "a MAC address is six pairs of hex digits, such as c0:ff:ee:00:00:01"
_IBEACON_FORM: Final = "an iBeacon is ibeacon:UUID:MAJOR:MINOR, with a major and a minor from 0 to 65535"
_EDDYSTONE_FORM: Final = "an Eddystone beacon is eddystone:NAMESPACE:INSTANCE, of 20 and 12 hex digits"
_LOOKALIKES: Final = {"o": "0", "i": "1", "l": "1"}
# The second is what Android and iOS tell an app in place of the phone's address.
_PLACEHOLDERS: Final = ("00:00:00:00:00:00", "02:00:00:00:00:00", "ff:ff:ff:ff:ff:ff")
_UUID_LIKE: Final = re.compile(
    r"([0-9a-z]{7,9}(?:-[0-9a-z]{3,5}){3}-[0-9a-z]{11,13}|[0-9a-z]{31,33}(?=[\W_]))"
    r"(?:[\W_]+(?:0x)?[0-9a-f]{1,8}){0,3}"
)
_PSEUDONYM: Final = re.compile("[sr][0-9a-f]{16}")


def checked(text: str) -> str:
    """The canonical address that someone means by this text. Raises if it is a near miss."""
    is_exact = text.startswith(EXACT)
    address = canonical(text.removeprefix(EXACT))
    if "irk:" in address.lower():
        raise BadInputError(
            "this is a secret key and not an address; give it as the IRK, which is never shown"
        )
    if not address:
        raise BadInputError(f"give the address after {EXACT}")
    if not is_exact and (cause := why_unmatchable(address)):
        raise BadInputError(f"{cause}. If a monitor really reports this text, put {EXACT} before it")
    return address


def as_input(address: str) -> str:
    """An address that a monitor has reported, written so that `checked` accepts it."""
    return EXACT + address if why_unmatchable(address) or address.startswith(EXACT) else address


def why_unmatchable(address: str) -> str | None:
    """Why a canonical address will match no device; None for a sound one, and for other opaque text."""
    text = unformatted(address).lower()
    if address in _PLACEHOLDERS:
        return "this is a placeholder that many devices show, and that none transmits from"
    if mac_bytes(address):
        return None
    if text.startswith(SHARED_ID_PREFIXES):
        return (
            f"many devices share each ESPresense id that starts with {text.partition(':')[0]}:, so those ids "
            "are disregarded; give the device's MAC address or IRK"
        )
    if text.startswith("node:"):
        return "this is an ESPresense node, which is a monitor and is never counted"
    if _PSEUDONYM.fullmatch(text):
        return "this is a stranger's pseudonym, which changes daily; hold the device near a monitor instead"
    return _beacon_fault(text) or _key_fault(address) or _mac_fault(text)


def _beacon_fault(text: str) -> str | None:
    if parts := parse_ibeacon(text):
        return f"its major or minor is too large; {_IBEACON_FORM}" if max(parts[1:]) > 0xFFFF else None
    if text.startswith(("eddy:", "eddystone:")):
        return None if re.fullmatch("eddystone:[0-9a-f]{20}:[0-9a-f]{12}", text) else _EDDYSTONE_FORM
    like_uuid = _UUID_LIKE.fullmatch(text.removeprefix("ibeacon:"))
    if like_uuid and len(_not_hex(digits := like_uuid[1].replace("-", ""))) <= 2:
        fault = _digit_fault(digits, 32) or "a UUID needs a major and a minor, since many beacons share it"
        return f"{fault}; {_IBEACON_FORM}"
    return _IBEACON_FORM if text.startswith("ibeacon:") else None


def _key_fault(address: str) -> str | None:
    digits = re.sub(r"\b0x|[\s,:-]", "", unformatted(address).lower().rpartition("hex:")[2])
    mistyped_hex = 30 <= len(digits) <= 34 and len(_not_hex(digits)) <= 2
    if secret_in(address) or mistyped_hex or re.fullmatch("[A-Za-z0-9+/]{20,24}==", address):
        return (
            "this looks like a secret key and not an address; give it as the IRK, which is never shown "
            "(or, if it is an iBeacon's UUID, add its major and minor)"
        )
    return None


def _mac_fault(text: str) -> str | None:
    parts = re.findall(r"[^\W_]+", text)
    digits = "".join(parts)
    wrong = _not_hex(digits)
    # Four pairs with dots or dashes are more likely an IP address or a serial number.
    in_pairs = sum(len(part) == 2 for part in parts) >= 4 and (len(parts) > 4 or ":" in text)
    if in_pairs:
        is_near = len(digits) <= 15 and len([c for c in wrong if c not in _LOOKALIKES]) <= 2
    elif len(parts) == 1 or (len(parts) == 3 and all(3 <= len(part) <= 5 for part in parts)):
        # With no pairs to go by, it takes more to tell a typo from a word or a number.
        mixed = bool(re.search("[a-f]", digits) and re.search("[0-9]", digits))
        is_near = mixed and (len(digits) == 12 and set(wrong) <= {"o"} if wrong else len(digits) in (11, 13))
    else:
        is_near = False
    return f"{_digit_fault(digits, 12) or 'its digits are not in pairs'}; {_MAC_FORM}" if is_near else None


def _digit_fault(digits: str, expected: int) -> str | None:
    if wrong := _not_hex(digits):
        meant = _LOOKALIKES.get(wrong[0])
        return f"it has the letter {wrong[0].upper()}, " + (
            f"perhaps for the digit {meant}" if meant else "which is not a hex digit"
        )
    return f"it has {len(digits)} hex digits instead of {expected}" if len(digits) != expected else None


def _not_hex(text: str) -> list[str]:
    return re.findall("[^0-9a-f]", text)
