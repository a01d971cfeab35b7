"""Reading a BLE identity resolving key (IRK), however the tool that it was copied from wrote it."""

import base64
import re
from typing import Final

from roomprint_shared.addresses import unformatted

IRK_BYTES: Final = 16

# What gets copied along with a key: ESPresense's `irk:`, a Windows .reg file's `"IRK"=hex:`, `reg query`'s
# `IRK REG_BINARY`, the macOS keychain's `<key>Remote IRK</key><data>`, and BlueZ's `Key=`.
_LABEL: Final = re.compile(
    r'^(<key>)?((remote )?irk|key)("?\s*[:=]|</key>|\s)\s*(hex:|reg_binary)?|^hex:|</?data>', re.IGNORECASE
)
_HEX_PUNCTUATION: Final = re.compile(r"\b0x|[\s,:\\-]", re.IGNORECASE)


def parse_irk(text: str) -> bytes | None:
    """The 16 bytes of a key in hex or base64, in the order written; None for any other text.

    >>> parse_irk('"IRK"=hex:' + ",".join(["2a"] * 16)) == parse_irk("KioqKioqKioqKioqKioqKg==")
    True
    """
    bare = _LABEL.sub("", unformatted(text)).strip().strip("\"'")
    if re.fullmatch("[0-9a-fA-F]{32}", digits := _HEX_PUNCTUATION.sub("", bare)):
        return bytes.fromhex(digits)
    # Without its padding, base64 is known by its last character, which has only two bits to hold.
    if re.fullmatch("[A-Za-z0-9+/]{21}([A-Za-z0-9+/]==?|[AQgw])", bare):
        return base64.b64decode(bare.rstrip("=") + "==")
    return None


def secret_in(address: str) -> bytes | None:
    """The key, if one was given where an address belongs. A UUID or a word of the right length is none."""
    is_word = re.fullmatch("[A-Za-z]{22}|[a-z0-9]{22}|[A-Z0-9]{22}", address)
    return None if is_word or is_uuid(address) else parse_irk(address)


def is_uuid(text: str) -> bool:
    """Whether the text is a UUID with its dashes, which no tool puts in a key."""
    return bool(re.fullmatch("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", unformatted(text).lower()))
