"""Turns each batch, from our agent or a peer's node, into a journal entry that holds no address."""

import asyncio
import hashlib
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace

from roomprint.operations.ingest.beacon_addresses import BeaconAddresses
from roomprint.operations.ingest.config_cache import ConfigCache
from roomprint.operations.ingest.deafness import DeafnessCheck
from roomprint.operations.ingest.enrolment import Candidates
from roomprint.operations.ingest.identities import Identities, Identity, Sender
from roomprint.operations.site import monitors
from roomprint.operations.site.batteries import HeardBatteries
from roomprint.operations.site.config import Enrolled, MonitorSetting, SiteConfig
from roomprint.operations.site.contacts import Contact, Contacts, next_contact
from roomprint.storage.journal import ENROLLED_PREFIX, LATE_S, SEGMENT_S, Entry
from roomprint.storage.keys import KeyStore
from roomprint.storage.store import Store
from roomprint_shared.batteries import battery_in
from roomprint_shared.errors import OverloadedError, UnavailableError
from roomprint_shared.wire import Batch, Radio, Reading, Receipt, is_possible

# Stores an entry for good and hands it to its tracker. False: its id had been seen before.
Submit = Callable[[Entry], Awaitable[bool]]


class Ingest:
    """Identifies and stores batches, and notes monitors' contacts. Used from the event loop only."""

    def __init__(self, store: Store, config_cache: ConfigCache, keys: KeyStore, submit: Submit) -> None:
        self._store, self._config_cache, self._keys, self._submit = store, config_cache, keys, submit
        self._identities: dict[tuple[int, Radio], Identities] = {}
        self._beacons: defaultdict[tuple[int, Radio], BeaconAddresses] = defaultdict(BeaconAddresses)
        self._deafness: dict[tuple[int, Radio], DeafnessCheck] = {}  # by monitor id
        self._site_heard: dict[tuple[int, Radio], float] = {}  # the steady time of the last reading
        self.contacts: Contacts = {}
        self.first_heard: set[tuple[str, Enrolled]] = set()  # by site, until that is written down
        self.batteries = HeardBatteries()
        self.candidates = Candidates()
        # Since the start, by site and outcome: accepted, repeated, impossible or refused.
        self.readings: Counter[tuple[str, str]] = Counter()

    async def admit(
        self, site: str, batch: Batch, *, cadence_s: float | None = None, censored: bool = False
    ) -> Receipt:
        """Returns once the batch would survive the server being killed.

        `cadence_s` is the time between a monitor's reports, where it is known. A `censored` monitor withholds
        some of what it hears, so its silence is no evidence.
        """
        now = self._store.clock()
        config = await self._config_cache.config(site)
        monitor = config.monitors.get(batch.monitor)
        if monitor is None:
            config = await asyncio.to_thread(self._register_monitor, site, batch)
            monitor = config.monitors[batch.monitor]
        key = (monitor.id, batch.radio)
        contact = next_contact(self.contacts.get(key), now, cadence_s, batch.health)
        channels = contact.health.channels if contact.health else None
        censored |= bool(contact.health and contact.health.chosen_only and not config.has_one_ble_source)
        entry = Entry(
            site=config.id,
            monitor=batch.monitor,
            radio=batch.radio,
            time=now,
            digest=hashlib.blake2b(f"{key} {batch.batch}".encode(), digest_size=16).digest()
            if batch.readings
            else b"",
            censored=censored or bool(channels and config.channels_in_use.difference(channels)),
            cadence_s=cadence_s,
        )
        possible = [reading for reading in batch.readings if is_possible(reading["rssi"])]
        strangers = self._identify(entry, possible, config)
        self.contacts[key] = contact = self._judged(contact, entry, monitor)
        entry.listening = contact.listening
        if monitor.enrolling_until and now < monitor.enrolling_until:
            self.candidates.hear((monitor.id, monitor.enrolling_until), batch.radio, strangers)

        try:
            fresh = await self._submit(entry)
        except (OverloadedError, UnavailableError):
            self.readings[site, "refused"] += len(batch.readings)
            raise
        impossible = len(batch.readings) - len(possible)
        self.readings[site, "accepted" if fresh else "repeated"] += len(possible)
        self.readings[site, "impossible"] += impossible
        now = self._store.clock()
        orders = config.orders(batch.monitor, batch.radio, now)
        return Receipt(
            accepted=len(possible) if fresh else 0,
            impossible=impossible,
            time=now,
            upgrade=config.upgrading.get(monitor.id),
            **vars(orders),
        )

    def forget_addresses(self) -> None:
        """Drop expired addresses from memory. Called on a timer, since batches may stop coming."""
        now, configs = self._store.clock(), self._config_cache.configs.values()
        by_id = {config.id: config for config in configs}
        for key, identities in list(self._identities.items()):
            if key[0] not in by_id or not identities.is_for(by_id[key[0]], now):
                self._identities.pop(key, None)
        for key, beacons in list(self._beacons.items()):
            beacons.expire(by_id[key[0]].listed_addresses if key[0] in by_id else (), now)
        windows = ((m.id, m.enrolling_until or 0) for config in configs for m in config.monitors.values())
        self.candidates.keep_only({window for window in windows if now < window[1]})

    def _judged(self, contact: Contact, entry: Entry, monitor: MonitorSetting) -> Contact:
        """The contact, with its health overruled if the monitor has gone deaf."""
        now, radio = self._store.clock.steady(), entry.radio
        if (check := self._deafness.get((monitor.id, radio))) is None:
            went_deaf = radio in monitor.radios and monitor.radios[radio].went_deaf
            check = self._deafness[monitor.id, radio] = DeafnessCheck(is_deaf=went_deaf)
        if entry.readings or entry.links:
            self._site_heard[entry.site, radio] = now
        site_heard = self._site_heard.get((entry.site, radio), 0.0)
        health = check.judge(entry, contact.health, now, contact.cadence_s, site_heard)
        return contact if health is contact.health else replace(contact, health=health)

    def _identify(self, entry: Entry, readings: list[Reading], config: SiteConfig) -> list[Reading]:
        """Fill the entry. Returns the readings that are strangers'."""
        identities = self._identities.get((config.id, entry.radio))
        if identities is None or not identities.is_for(config, entry.time):
            identities = Identities(
                config, entry.radio, self._keys, entry.time, self._beacons[config.id, entry.radio]
            )
            self._identities[config.id, entry.radio] = identities
        # A reading nearly as old as the retention would go into a segment that is being dropped.
        strangers_kept_s = 60 * config.settings.retention.strangers_minutes - SEGMENT_S["strangers"] - LATE_S
        is_wifi = entry.radio == "wifi"
        strangers = []
        senders = [(reading["address"], reading.get("beacon"), reading.get("random")) for reading in readings]
        found = self._identities_of(senders, identities, entry, config)
        for (device, monitor), reading in zip(found, readings, strict=True):
            age = reading.get("age", 0.0)
            if device is None:
                if monitor and monitor != entry.monitor:
                    entry.links.append((monitor, reading["rssi"]))
                continue
            if device[0] != ENROLLED_PREFIX:
                if age > strangers_kept_s:
                    continue
                strangers.append(reading)
            elif ("battery_percent" in reading or "battery_volts" in reading) and (
                battery := battery_in(reading)
            ):
                self.batteries.hear(
                    config.name, config.enrolled[device], battery, self._store.clock.steady() - age
                )
            channel = (is_wifi and reading.get("channel")) or 0
            entry.readings.append((device, reading["rssi"], age, channel))
        return strangers

    def _identities_of(
        self, senders: list[Sender], identities: Identities, entry: Entry, config: SiteConfig
    ) -> list[Identity]:
        known = identities.known
        if len(found := list(filter(None, map(known.get, senders)))) == len(senders):
            return found
        # Beacons first, since they say whose the other adverts from their addresses are.
        for sender in senders:
            if sender[1] and sender not in known:
                self._resolve(identities, sender, entry, config)
        return [known.get(sender) or self._resolve(identities, sender, entry, config) for sender in senders]

    def _resolve(self, identities: Identities, sender: Sender, entry: Entry, config: SiteConfig) -> Identity:
        identity, retired = identities.resolve(sender)
        entry.retired += retired
        if (device := config.enrolled.get(identity.device or "")) and not device.heard:
            self.first_heard.add((config.name, device))
        return identity

    def _register_monitor(self, name: str, batch: Batch) -> SiteConfig:
        with self._store.edit(name) as site:
            monitors.ensure(site, batch.monitor)
        return self._config_cache.current(name)
