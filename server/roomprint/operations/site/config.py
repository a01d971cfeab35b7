"""All that ingest and the trackers need to know of a site, read at once and never changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final, NamedTuple
from uuid import UUID

from sqlalchemy import select

from roomprint.operations.site import claims
from roomprint.operations.site.claims import Claims
from roomprint.operations.site.contacts import WENT_DEAF
from roomprint.operations.site.settings import SiteSettings, settings_of
from roomprint.science.maps.radio_map import FORMAT
from roomprint.science.tracking.spots import Signature, Spot
from roomprint.storage.journal import ENROLLED_PREFIX
from roomprint.storage.models import (
    AgentUpgrade,
    Correction,
    Device,
    HubMonitor,
    Json,
    Map,
    Monitor,
    MonitorRadio,
    OptOut,
    SelfSurvey,
    StoredWalk,
    StoredZone,
    UseFit,
)
from roomprint.storage.store import OpenSite
from roomprint_shared.addresses import BEACON_BSSID_PREFIX, ibeacon
from roomprint_shared.channels import band_of
from roomprint_shared.wire import RADIOS, Health, Mode, Orders, Radio, WideChannel

# The three that do not overlap at 2.4 GHz, until a monitor has seen what is in use nearby.
DEFAULT_CHANNELS: Final = (6, 1, 11)
# A Wi-Fi adapter takes a second or two to change mode each way; the rest gives some 50 beacons.
TURN_S: Final = 8.0
# Stands where a device key would, for a device that has opted out.
OPTED_OUT: Final = "opted out"


def device_key(device_id: int) -> str:
    """What an enrolled device is called past ingest. Unlike its name and address, it never changes."""
    return f"{ENROLLED_PREFIX}{device_id}"


class Enrolled(NamedTuple):
    """An enrolled device, as ingest and the trackers need it."""

    id: int
    name: str
    address: str | None
    irk: bytes | None
    fixture: bool
    carried: bool
    heard: bool
    away_after_s: float | None


class RadioSetting(NamedTuple):
    """The mode that one radio was told to be in, until when, and its gain."""

    mode: Mode
    mode_until: float | None
    gain_db: float
    went_deaf: bool  # when the site was read


class MonitorSetting(NamedTuple):
    """A monitor's settings. `changed` is when it was last moved or replaced."""

    id: int
    changed: float | None
    enrolling_until: float | None
    radios: dict[Radio, RadioSetting]
    adjustment_db: float | None


class ActiveMap(NamedTuple):
    """Identifies the map in use; when any field changes, the map is loaded again."""

    version: int
    created: float
    built_at: float | None
    renamed: Json  # included so that renaming a zone reloads the map


class StoredFit(NamedTuple):
    """What was learned from use of a map, without the model itself. The fields are those of `UseFit`."""

    id: int
    inputs: Json
    devices: list[str]
    last_sample: int
    rows: int
    zones: dict[str, list[str]]
    gains_db: dict[str, float]


class Corrected(NamedTuple):
    """A device's latest correction that said where it is now."""

    radio: Radio
    created: float
    spot: Spot


class BeaconSchedule(NamedTuple):
    """A self-survey under way."""

    id: int
    started: float
    ends: float
    monitors: list[str]

    def beaconing(self, now: float) -> str | None:
        """The monitor whose turn it is to beacon, if any."""
        turn = int((now - self.started) // TURN_S)
        return self.monitors[turn] if 0 <= turn < len(self.monitors) else None


@dataclass(frozen=True)
class SiteConfig:
    """One revision of a site's setup. It is replaced whole when the site changes."""

    id: int
    name: str
    revision: int
    uuid: UUID
    settings: SiteSettings
    zones: dict[str, str | None]  # with their floors
    monitors: dict[str, MonitorSetting]
    hub_of_monitor: dict[str, str]  # for those that are a hub's scanners
    monitor_labels: dict[str, str]  # what their hubs call them
    own_addresses: dict[Radio, dict[str, str]]  # that monitors have reported, with whose they are
    enrolled: dict[str, Enrolled]  # by device key
    opted_out: frozenset[str]  # addresses
    opted_out_irks: frozenset[bytes]
    maps: dict[Radio, ActiveMap]
    fits: dict[Radio, StoredFit]
    walking: dict[tuple[Radio, str], int]  # the walk that each surveying device is on
    spots: dict[Radio, list[Spot]]  # of the corrections that are in force
    corrected: dict[str, Corrected]  # by device key
    newest_correction: int  # its id, or 0
    self_surveys: dict[Radio, BeaconSchedule]
    upgrading: dict[int, str]  # by monitor id, the attempt of each whose turn it is
    channels: list[int]  # Wi-Fi, as ordered
    channels_in_use: frozenset[int]  # as reported
    widths: list[WideChannel]
    dwell_s: float

    @classmethod
    def of(cls, site: OpenSite) -> "SiteConfig":
        """Read a site's current config from the database."""
        settings, monitors, opt_outs = settings_of(site.row), site.all(Monitor), site.all(OptOut)
        # One for each monitor. Radios are in order of name, so its Wi-Fi radio is the one that is kept.
        voting = {m.id: row for m in monitors for row in m.radios if row.health and row.up is not False}
        voters = [_claims(row) for row in voting.values()]
        channels = _beacon_channel_first(settings.wifi_channels or claims.elected_channels(voters))
        columns = select(
            Device.id,
            Device.name,
            Device.address,
            Device.irk,
            Device.fixture,
            Device.carried,
            Device.heard,
            Device.away_after_s,
        )
        devices = site.db.execute(columns.where(Device.site_id == site.row.id))
        zones = {zone.name: zone.floor for zone in site.all(StoredZone)}
        corrections = site.all(Correction)
        spots, corrected = _corrections(corrections, monitors, zones)
        scanners = site.all(HubMonitor)
        return cls(
            id=site.row.id,
            name=site.row.name,
            revision=site.row.revision,
            uuid=UUID(site.row.uuid),
            settings=settings,
            zones=zones,
            monitors={monitor.name: _setting(monitor) for monitor in monitors},
            hub_of_monitor={link.monitor.name: link.hub for link in scanners},
            monitor_labels={link.monitor.name: link.label for link in scanners},
            own_addresses={radio: _own_addresses(monitors, radio) for radio in RADIOS},
            enrolled={device_key(row.id): Enrolled(*row) for row in devices},
            opted_out=frozenset(row.address for row in opt_outs if row.address),
            opted_out_irks=frozenset(row.irk for row in opt_outs if row.irk),
            maps={
                m.radio: ActiveMap(m.version, m.created, m.built_at, m.renamed)
                for m in site.all(Map, Map.active)
            },
            fits={
                row.radio: StoredFit(*(getattr(row, name) for name in StoredFit._fields))
                for row in site.all(UseFit)
            },
            walking={
                (w.radio, device_key(w.device_id)): w.id
                for w in site.all(StoredWalk, StoredWalk.open)
                if w.device_id
            },
            spots=spots,
            corrected=corrected,
            newest_correction=corrections[-1].id if corrections else 0,
            self_surveys={
                row.radio: BeaconSchedule(row.id, row.started, row.ends, row.turns)
                for row in site.all(SelfSurvey, SelfSurvey.result.is_(None))
            },
            upgrading={
                row.monitor_id: row.attempt
                for row in site.all(AgentUpgrade, AgentUpgrade.state == "upgrading")
            },
            channels=channels,
            channels_in_use=claims.channels_in_use(voters, channels),
            widths=claims.elected_widths(voters, channels),
            dwell_s=claims.common_dwell_s(voters),
        )

    @cached_property
    def key_of_name(self) -> dict[str, str]:
        """Enrolled devices' keys, by name."""
        return {device.name: key for key, device in self.enrolled.items()}

    @cached_property
    def key_of_address(self) -> dict[str, str]:
        """Enrolled devices' keys, by canonical address."""
        return {device.address: key for key, device in self.enrolled.items() if device.address}

    @cached_property
    def listed_addresses(self) -> frozenset[str]:
        """The addresses that are enrolled or have opted out."""
        return self.opted_out.union(self.key_of_address)

    @cached_property
    def owner_of_irk(self) -> dict[bytes, str]:
        """For each IRK, its enrolled device's key or `OPTED_OUT`."""
        enrolled = {device.irk: key for key, device in self.enrolled.items() if device.irk}
        return enrolled | dict.fromkeys(self.opted_out_irks, OPTED_OUT)

    @cached_property
    def monitor_of_address(self) -> dict[Radio, dict[str, str]]:
        """Every address that is a monitor and not a device. ESPresense's nodes call each other `node:`."""
        nodes = {f"node:{name}": name for name in self.monitors}
        beacons = {self.beacon_of(name, radio): name for name in self.monitors for radio in RADIOS}
        return {radio: own | beacons | nodes for radio, own in self.own_addresses.items()}

    def identifies_as(self, other: "SiteConfig") -> bool:
        """Whether every address is the same device, monitor or stranger under both."""
        names = ("uuid", "key_of_address", "owner_of_irk", "monitor_of_address", "opted_out")
        return all(getattr(self, name) == getattr(other, name) for name in names)

    @cached_property
    def has_one_ble_source(self) -> bool:
        """Whether all BLE monitors are one hub's. A device that it withholds is then heard by none."""
        may_hear = (name for name, monitor in self.monitors.items() if set(monitor.radios) != {"wifi"})
        return len(set(map(self.hub_of_monitor.get, may_hear))) < 2

    def moved_since(self, version: ActiveMap) -> list[str]:
        """The monitors that were moved or replaced after this map's inputs were read."""
        return [name for name, monitor in self.monitors.items() if (monitor.changed or 0) > version.created]

    def gains_db(self, radio: Radio) -> dict[str, float]:
        """How much louder than in the survey each monitor with this radio reads."""
        return {name: m.radios[radio].gain_db for name, m in self.monitors.items() if radio in m.radios}

    def fit_inputs(self, radio: Radio) -> Json:
        """All but the sample that decides what is learned from use of a radio's active map."""
        active, gains_db = self.maps[radio], self.gains_db(radio)
        return {
            "format": FORMAT,
            "map": [active.version, active.built_at, active.renamed],
            "monitors": {name: [m.changed, gains_db.get(name, 0)] for name, m in self.monitors.items()},
            "spots": [[*spot.id, spot.zone, spot.shared] for spot in self.spots[radio]],
        }

    @cached_property
    def usable_fits(self) -> dict[Radio, StoredFit]:
        """The stored fits, but for any with a deleted device in its sample or a monitor that has changed."""
        return {
            radio: fit
            for radio, fit in self.fits.items()
            if radio in self.maps and fit.inputs["format"] == FORMAT
            if self.fit_inputs(radio)["monitors"].items() >= fit.inputs["monitors"].items()
            if self.enrolled.keys() >= set(fit.devices)
        }

    def fit_is_current(self, radio: Radio) -> bool:
        """Whether only a larger sample would change the stored fit."""
        fit = self.usable_fits.get(radio)
        return fit is not None and fit.inputs == self.fit_inputs(radio)

    def beacon_of(self, monitor: str, radio: Radio) -> str:
        """The iBeacon identity or BSSID that a monitor uses when it beacons."""
        number = self.monitors[monitor].id
        if radio == "ble":
            return ibeacon(self.uuid, *divmod(number % 2**32, 2**16))
        # Offset by the site's UUID, so that a neighbour's monitors have other addresses than ours.
        return f"{BEACON_BSSID_PREFIX}:{((self.uuid.int + number) % 2**24).to_bytes(3).hex(':')}"

    def mode_of(self, monitor: str, radio: Radio, now: float) -> Mode:
        """The mode that a radio should be in now. A self-survey overrides its setting."""
        turns = self.self_surveys.get(radio)
        if turns and turns.beaconing(now) == monitor:
            return "beacon"
        setting = self.monitors[monitor].radios.get(radio) if monitor in self.monitors else None
        if setting is None or (setting.mode_until is not None and now >= setting.mode_until):
            return "capture"
        return setting.mode

    def orders(self, monitor: str, radio: Radio, now: float) -> Orders:
        """The mode, beacon identity and channels to send to a monitor's radio."""
        mode = self.mode_of(monitor, radio, now)
        # While monitors take turns, the listeners must stay on the beacon's channel.
        channels = self.channels[:1] if radio in self.self_surveys else self.channels
        return Orders(
            mode=mode,
            beacon=self.beacon_of(monitor, radio) if mode == "beacon" else None,
            channels=channels if radio == "wifi" else [],
            widths=self.widths if radio == "wifi" else [],
            dwell_s=self.dwell_s,
        )


def spots_of(row: Correction, monitors: Sequence[Monitor], floor: str | None = None) -> list[Spot]:
    """A correction's spots, without the monitors that have since been moved, replaced or deleted."""
    unchanged = {monitor.name for monitor in monitors if (monitor.changed or 0) <= row.created}
    return [
        Spot(
            id=(row.id, number),
            device=device_key(row.device_id),
            zone=row.zone,
            signature=Signature(
                {name: dbm for name, dbm in spot["levels"].items() if name in unchanged},
                spot["spread_db"],
                spot["silence_s"],
            ),
            shared=spot.get("shared", False),
            floor=floor or "",
        )
        for number, spot in enumerate(row.spots)
    ]


def _corrections(
    rows: Sequence[Correction], monitors: Sequence[Monitor], zones: Mapping[str, str | None]
) -> tuple[dict[Radio, list[Spot]], dict[str, Corrected]]:
    """The spots of a zone that has been deleted are in no zone, until that name is used again."""
    spots: dict[Radio, list[Spot]] = {radio: [] for radio in RADIOS}
    corrected = {}
    for row in rows:
        for spot, stored in zip(spots_of(row, monitors, zones.get(row.zone)), row.spots, strict=True):
            if spot.signature.levels and not stored["replaced"]:
                spots[row.radio].append(spot if row.zone in zones else replace(spot, zone=""))
                if row.zone in zones and row.live and stored is row.spots[0]:
                    corrected[spot.device] = Corrected(row.radio, row.created, spot)
    return spots, corrected


def _setting(monitor: Monitor) -> MonitorSetting:
    radios = {
        row.radio: RadioSetting(
            row.mode, row.mode_until, row.gain_db, (row.health or {}).get("problem") == WENT_DEAF
        )
        for row in monitor.radios
    }
    return MonitorSetting(monitor.id, monitor.changed, monitor.enrolling_until, radios, monitor.adjustment_db)


def _claims(row: MonitorRadio) -> Claims:
    return Claims.of(Health.model_validate(row.health) if row.health else None, row.radio)


def _own_addresses(monitors: Sequence[Monitor], radio: Radio) -> dict[str, str]:
    """An address that two monitors claim goes to the older one, unless that is down."""
    rows = [(row, monitor.name) for monitor in monitors for row in monitor.radios if row.radio == radio]
    rows.sort(key=lambda pair: (pair[0].up is not False, -pair[0].monitor_id))
    return {address: name for row, name in rows for address in _claims(row).addresses}


def _beacon_channel_first(channels: list[int]) -> list[int]:
    """2.4 GHz leads, since most 5 GHz channels may not be beaconed on until a country is set."""
    return sorted(channels or DEFAULT_CHANNELS, key=lambda channel: band_of(channel) != "2.4")
