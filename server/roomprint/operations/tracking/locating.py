"""Asking where something is: one fingerprint on any map, or one enrolled device now."""

from typing import Any, Final

import numpy as np
from pydantic import Field

from roomprint.operations.maps import versions
from roomprint.operations.schema import Id, Input, Output
from roomprint.operations.site.config import Corrected, SiteConfig
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.map_cache import MapCache
from roomprint.operations.tracking.snapshots import Estimate
from roomprint.science.data.bands import to_reference
from roomprint.science.data.fingerprints import NOT_HEARD, NOT_LISTENING, Fingerprints, heard
from roomprint.science.tracking import Explanation
from roomprint.science.tracking.spot_filter import CONFIDENCE
from roomprint.storage.store import Store
from roomprint_shared.errors import BadInputError, UnavailableError
from roomprint_shared.wire import Channel, Name, Radio, is_possible

# A worker reads the site config twice a second, and then ticks within a second.
CORRECTION_REACHES_TRACKER_S: Final = 2.0


class Fingerprint(Input):
    """One set of levels to place, with no tracking."""

    radio: Radio
    rssi: dict[Name, float | None] = Field(
        max_length=5_000, description="dBm by monitor. null: not heard. Left out: not listening."
    )
    channel: Channel | None = None
    version: Id | None = Field(None, description="Of the map. Unset: the active one, with monitors' gains.")


class RunnerUp(Output):
    """A less likely zone, with its probability."""

    zone: str
    confidence: float


class Located(Output):
    """Where a fingerprint is. Positions and the radius are in metres."""

    zone: str | None
    floor: str | None
    x: float | None
    y: float | None
    confidence: float
    radius_m: float | None
    outside: bool = Field(description="It is like nothing in the survey.")
    runners_up: list[RunnerUp]


class ExplainedEstimate(Estimate):
    """With the evidence: dBm by monitor, and the monitors that were silent or deaf."""

    runners_up: list[RunnerUp]
    heard: dict[str, float]
    not_heard: list[str]
    not_listening: list[str]
    never_heard: bool  # by any monitor, since its address or IRK was set


def locate(store: Store, map_cache: MapCache, config: SiteConfig, request: Fingerprint) -> Located:
    """Place one fingerprint on the active map, or on the version that the request names."""
    with store.read(config.name) as site:
        number = versions.version(site, request.radio, request.version).version
    active = map_cache.active(config, request.radio) if request.version is None else None
    radio_map = active[1] if active else versions.load(store, config.name, request.radio, number)
    if radio_map is None:
        raise UnavailableError(f"version {number} is being built again; ask again soon")
    levels = {}
    for name, dbm in request.rssi.items():
        if dbm is not None and not is_possible(dbm):
            raise BadInputError(
                f"{dbm:g} dBm at {name!r} is no level that a receiver measures; null is not heard"
            )
        setting = (
            config.monitors[name].radios.get(request.radio) if active and name in config.monitors else None
        )
        levels[name] = NOT_HEARD if dbm is None else dbm - (setting.gain_db if setting else 0)
    if active:
        levels |= dict.fromkeys(config.moved_since(active[0]), NOT_LISTENING)
    rssi = Fingerprints(tuple(levels), np.array([list(levels.values())], np.float32)).levels_at(
        radio_map.monitors
    )
    if not heard(rssi).any():
        raise BadInputError(
            f"no monitor of the map heard it; the map has {', '.join(radio_map.monitors[:8])}"
        )
    found = radio_map.locate_levels(to_reference(rssi, (request.radio == "wifi" and request.channel) or 0))
    place = {key: values[0] for key, values in snapshots.place_columns(found).items()}
    return Located(**place, outside=bool(found.outside[0]), runners_up=_runners_up(found.runners_up(0)))


def explained(
    basics: Estimate,
    runners_up: list[tuple[str, float]],
    why: Explanation | None,
    *,
    never_heard: bool = False,
) -> ExplainedEstimate:
    """An estimate, with the next likeliest zones and what each monitor heard."""
    return {
        **basics,
        "runners_up": _runners_up(runners_up),
        "heard": why.heard if why else {},
        "not_heard": why.not_heard if why else [],
        "not_listening": why.not_listening if why else [],
        "never_heard": never_heard,
    }


def as_corrected(
    basics: Estimate, runners_up: list[tuple[str, float]], latest: Corrected | None
) -> tuple[Estimate, list[tuple[str, float]]]:
    """An estimate and its runners-up, as they will be once the tracker has a new correction."""
    if (
        latest is None
        or abs(basics["time"] - latest.created) > CORRECTION_REACHES_TRACKER_S
        or basics["zone"] == latest.spot.zone
    ):
        return basics, runners_up
    place: Any = dict.fromkeys(("x", "y", "radius_m")) | {
        "zone": latest.spot.zone,
        "floor": latest.spot.floor or None,
    }
    return basics | place | {"state": "present", "confidence": CONFIDENCE}, []


def _runners_up(pairs: list[tuple[str, float]]) -> list[RunnerUp]:
    return [RunnerUp(zone=zone, confidence=round(chance, 3)) for zone, chance in pairs]
