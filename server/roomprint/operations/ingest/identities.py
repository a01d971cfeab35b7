"""Who an address is: an enrolled device, a monitor, someone who opted out, or a stranger.

A stranger becomes a keyed pseudonym here, before anything is stored, logged or queued. Each address gets its
own, so nothing links the addresses that one device goes through.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from typing import Final, Literal, NamedTuple

from roomprint.operations.ingest.beacon_addresses import BeaconAddresses
from roomprint.operations.site.config import OPTED_OUT, SiteConfig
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
# Every ESPresense node advertises an iBeacon with this UUID.
NODE_BEACONS: Final = "ibeacon:e5ca1ade-f007-ba11-0000-000000000000:"

# A reading's address, beacon and `random` flag, as its monitor wrote them.
Sender = tuple[str, str | None, bool | None]


class Identity(NamedTuple):
    """The device key to store a reading under, or the monitor that sent the frame."""

    device: str | None = None  # None: its readings are dropped
    monitor: str | None = None


def oldest_key_day(now: float) -> int:
    """The first day, counted from 1970, whose pseudonym key is still needed."""
    return int((now - KEY_OVERLAP_S) // DAY_S)


def key_days(now: float) -> range:
    """The days whose keys may be held: today, and near midnight the day before or after."""
    return range(oldest_key_day(now), int((now + KEY_OVERLAP_S) // DAY_S) + 1)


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
    """For one site's enrolled addresses, one radio and about a minute; after that, make another."""

    def __init__(
        self, config: SiteConfig, radio: Radio, keys: KeyStore, now: float, beacons: BeaconAddresses
    ) -> None:
        self._config, self._radio, self._made, self._beacons = config, radio, now, beacons
        self._day = int(now // DAY_S)
        self._key = keys.key(self._day)
        self._earlier_keys = [keys.key(day) for day in range(oldest_key_day(now), self._day)]
        self._resolver = Resolver(config.owner_of_irk)
        self.known: dict[Sender, Identity] = {}
        self._senders: defaultdict[str, list[Sender]] = defaultdict(list)  # by canonical address
        self._random: dict[str, bool] = {}  # for the monitors that do not report this flag

    def is_for(self, config: SiteConfig, now: float) -> bool:
        """Whether the remembered answers still hold, for this config and at this time."""
        if config is not self._config and config.identifies_as(self._config):
            self._config = config  # so that the two are compared only once
        recent = 0 <= now - self._made < REMEMBER_S and now // DAY_S == self._day
        return recent and config is self._config and len(self.known) < MAX_REMEMBERED

    def resolve(self, sender: Sender) -> tuple[Identity, list[str]]:
        """The identity, and the pseudonyms that must stop counting now that it has this one."""
        config, address = self._config, canonical(sender[0])
        beacon = canonical(sender[1]) if sender[1] else None
        self._learn(address, beacon, sender[2])
        random = self._random.get(address)
        owner = self._owner_by_irk(address, random or sender[2])
        forms = [beacon, address] if beacon else [address]
        # One monitor's word that a beacon came from here must not take over a device that is enrolled itself.
        if owner is None and address not in config.key_of_address:
            forms += self._beacons.beacons_at(address, self._made)
        enrolled = next(filter(None, map(config.key_of_address.get, forms)), owner)
        monitors = config.monitor_of_address[self._radio]
        monitor = next(filter(None, map(monitors.get, forms)), None)
        kind = address_kind(address, self._radio, random)
        today, *retired = self._pseudonyms(address, kind)
        if owner == OPTED_OUT or not config.opted_out.isdisjoint(forms):
            identity = Identity()
        elif enrolled:  # before monitors, or one of them could hide any device by calling it its own
            identity = Identity(enrolled)
        elif monitor or any(form.startswith(NODE_BEACONS) for form in forms if form):
            identity = Identity(monitor=monitor)
        else:
            identity = Identity(today)
        # A monitor's beacon is public, so hearing it from an address says nothing of who else uses that.
        if identity.device != today and (identity.monitor is None or address in monitors):
            retired.append(today)
        if random is not None and (guessed := address_kind(address, self._radio)) != kind:
            retired += self._pseudonyms(address, guessed)
        self.known[sender] = identity
        self._senders[address].append(sender)
        return identity, retired

    def _learn(self, address: str, beacon: str | None, random: bool | None) -> None:
        """Apply what one advert says of its address to all the other adverts from that address."""
        is_news = False
        if beacon and beacon in self._config.listed_addresses:
            is_news = self._beacons.add(beacon, address, self._made)
        if random is not None and address not in self._random:
            self._random[address], is_news = random, True
        for sender in self._senders.pop(address, ()) if is_news else ():
            del self.known[sender]

    def _pseudonyms(self, address: str, kind: Kind) -> list[str]:
        """Today's, then those under the earlier keys."""
        return [pseudonym(key, self._config, address, kind) for key in (self._key, *self._earlier_keys)]

    def _owner_by_irk(self, address: str, random: bool | None) -> str | None:
        mac = mac_bytes(address)
        if mac is None:
            return self._resolver.owner_of_key(address)
        return self._resolver.owner_of_address(mac) if self._radio == "ble" and random is not False else None
