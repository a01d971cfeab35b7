"""Identity resolving keys, by which an owner's phone is recognised behind its changing BLE addresses."""

import base64
import re
from collections.abc import Mapping
from typing import Final

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

IRK_BYTES: Final = 16


def parse(text: str) -> bytes:
    """A key in hex or base64. The error never repeats the text, which is a secret."""
    bare = re.sub(r"^(irk:|0x)", "", text.strip(), flags=re.IGNORECASE)
    if re.fullmatch("[0-9a-fA-F]{32}", digits := re.sub(r"[\s:-]", "", bare)):
        return bytes.fromhex(digits)
    if re.fullmatch("[A-Za-z0-9+/]{22}(==)?", bare):
        return base64.b64decode(bare.rstrip("=") + "==")
    raise ValueError(f"an IRK is {IRK_BYTES} bytes: 32 hex digits, or 24 characters of base64")


class Resolver:
    """Finds whose key made an address (Core Specification, vol. 3, part H, 2.2.2). Not thread-safe."""

    def __init__(self, owners: Mapping[bytes, str]) -> None:
        # Tools disagree on a key's byte order, and only the right one will ever match.
        self._owners = {ordered: owner for key, owner in owners.items() for ordered in (key, key[::-1])}
        self._ciphers = [
            (Cipher(algorithms.AES(key), modes.ECB()).encryptor(), owner)
            for key, owner in self._owners.items()
        ]

    def owner_of_address(self, mac: bytes) -> str | None:
        """The owner of the key that made this resolvable private address, if any."""
        if mac[0] >> 6 != 0b01:
            return None
        block = bytes(13) + mac[:3]
        return next((owner for cipher, owner in self._ciphers if cipher.update(block)[13:] == mac[3:]), None)

    def owner_of_key(self, text: str) -> str | None:
        """For monitors that resolve addresses themselves, and name a device `irk:<key>`."""
        try:
            return self._owners.get(parse(text))
        except ValueError:
            return None
