"""Who an address is: an enrolled device, a monitor, someone who opted out, or a stranger.

A stranger becomes a keyed pseudonym here, before anything is stored, logged or queued. Each address gets its
own, so nothing links the addresses that one device goes through.
"""

import hashlib
from collections.abc import Iterable
from typing import Final, Literal, NamedTuple

from roomprint.operations.site.config import SiteConfig
from roomprint.operations.site.irk import Resolver
from roomprint.storage.journal import ENROLLED_PREFIX
from roomprint.storage.keys import KeyStore
from roomprint_shared.addresses import address_kind, canonical, mac_bytes
from roomprint_shared.wire import Radio

Kind = Literal["enrolled", "stable", "randomised"]
# A device key's first letter says which it is.
KIND_OF_PREFIX: Final[dict[str, Kind]] = {ENROLLED_PREFIX: "enrolled", "s": "stable", "r": "randomised"}

DAY_S: Final = 86_400
# Yesterday's key is kept until every stranger known by it has been heard again or has stopped counting.
KEY_OVERLAP_S: Final = 15 * 60
# Answers are remembered, by address and in memory only, for this long and for this many.
REMEMBER_S: Final = 60.0
MAX_REMEMBERED: Final = 100_000


class Identity(NamedTuple):
    """The device key to store a reading under, or the monitor that sent the frame."""

    device: str | None = None  # None: its readings are dropped
    monitor: str | None = None


def oldest_key_day(now: float) -> int:
    """The first day, counted from 1970, whose pseudonym key is still needed."""
    return int((now - KEY_OVERLAP_S) // DAY_S)


def pseudonym(key: bytes, config: SiteConfig, address: str, kind: Kind) -> str:
    """A stranger's device key: a letter for its kind, then a keyed hash of its address."""
    digest = hashlib.blake2b(address.encode(), key=key, salt=config.uuid.bytes, digest_size=8)
    return kind[0] + digest.hexdigest()


def pseudonyms_of(addresses: Iterable[str], config: SiteConfig, keys: KeyStore, now: float) -> list[str]:
    """All that these addresses may be tracked under."""
    in_use = [keys.key(day) for day in range(oldest_key_day(now), int(now // DAY_S) + 1)]
    kinds: tuple[Kind, ...] = ("stable", "randomised")
    return [
        pseudonym(key, config, address, kind) for address in addresses for key in in_use for kind in kinds
    ]


class Identities:
    """For one site config, one radio and about a minute; after that, make another."""

    def __init__(self, config: SiteConfig, radio: Radio, keys: KeyStore, now: float) -> None:
        self._config, self._radio, self._made = config, radio, now
        self._day = int(now // DAY_S)
        self._key = keys.key(self._day)
        self._earlier_keys = [keys.key(day) for day in range(oldest_key_day(now), self._day)]
        self._resolver = Resolver({device.irk: key for key, device in config.enrolled.items() if device.irk})
        self.known: dict[str | tuple[str, str], Identity] = {}

    def is_for(self, config: SiteConfig, now: float) -> bool:
        """Whether the remembered answers still hold, for this config and at this time."""
        recent = 0 <= now - self._made < REMEMBER_S and now // DAY_S == self._day
        return recent and config is self._config and len(self.known) < MAX_REMEMBERED

    def resolve(self, address: str, beacon: str | None, random: bool | None) -> tuple[Identity, list[str]]:
        """The identity, and the pseudonyms that must stop counting now that it has this one."""
        config, text = self._config, canonical(address)
        forms = (canonical(beacon), text) if beacon else (text,)
        kind = address_kind(text, self._radio, random)
        today, *earlier = (pseudonym(key, config, text, kind) for key in (self._key, *self._earlier_keys))
        enrolled = next(filter(None, map(config.key_of_address.get, forms)), None)
        monitor = next(filter(None, map(config.monitor_of_address.get, forms)), None)
        if not config.opted_out.isdisjoint(forms):
            identity = Identity()
        elif monitor and not enrolled:  # or one monitor could hide any device, by calling it its own
            identity = Identity(monitor=monitor)
        else:
            identity = Identity(enrolled or self._owner(text, random) or today)
        self.known[(address, beacon) if beacon else address] = identity
        return identity, earlier if identity.device == today else [today, *earlier]

    def _owner(self, address: str, random: bool | None) -> str | None:
        if self._radio != "ble":
            return None
        if address.startswith("irk:"):
            return self._resolver.owner_of_key(address)
        mac = mac_bytes(address)
        return self._resolver.owner_of_address(mac) if mac and random is not False else None
