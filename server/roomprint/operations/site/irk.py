"""Identity resolving keys, by which an owner's phone is recognised behind its changing BLE addresses."""

from collections.abc import Callable, Mapping

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from pydantic import SecretStr

from roomprint_shared.addresses import mac_bytes, parse_ibeacon
from roomprint_shared.errors import BadInputError
from roomprint_shared.irks import IRK_BYTES, is_uuid, parse_irk


def checked(secret: SecretStr) -> bytes:
    """The key that someone has given. An error names the cause, and never repeats the text."""
    text = secret.get_secret_value()
    if mac_bytes(text) or parse_ibeacon(text):
        raise BadInputError("this is an address and not an IRK; give it as the address")
    if is_uuid(text):
        raise BadInputError(
            "this is a UUID and not an IRK; in the macOS keychain, copy the Remote IRK's data"
        )
    key = parse_irk(text)
    if key is None:
        raise BadInputError(f"an IRK is {IRK_BYTES} bytes: 32 hex digits, or 24 characters of base64")
    if not any(key):
        raise BadInputError("an IRK of zeros means that the device has none; give its address instead")
    return key


def both_orders(key: bytes) -> tuple[bytes, bytes]:
    """Tools disagree on a key's byte order, and only the right one will ever match an address."""
    return key, key[::-1]


def _aes(key: bytes) -> Callable[[bytes], bytes]:
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update


class Resolver:
    """Finds whose key made an address (Core Specification, vol. 3, part H, 2.2.2). Not thread-safe."""

    def __init__(self, owners: Mapping[bytes, str]) -> None:
        self._owners = {ordered: owner for key, owner in owners.items() for ordered in both_orders(key)}
        self._ciphers = [(_aes(key), owner) for key, owner in self._owners.items()]

    def owner_of_address(self, mac: bytes) -> str | None:
        """The owner of the key that made this resolvable private address, if any."""
        if mac[0] >> 6 != 0b01:
            return None
        block = bytes(13) + mac[:3]
        return next((owner for encrypt, owner in self._ciphers if encrypt(block)[13:] == mac[3:]), None)

    def owner_of_key(self, text: str) -> str | None:
        """For monitors that resolve addresses themselves, and name a device `irk:<key>`."""
        key = parse_irk(text) if self._owners else None
        return self._owners.get(key) if key else None
