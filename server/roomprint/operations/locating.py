"""Asking where something is: one fingerprint on any map, or one enrolled device now."""

import numpy as np
from pydantic import Field

from roomprint.operations import maps
from roomprint.operations.live import boards
from roomprint.operations.live.boards import Estimate
from roomprint.operations.live.identities import pseudonyms_of
from roomprint.operations.runtime import Runtime
from roomprint.operations.schema import Id, Input, Output
from roomprint.science.bands import to_reference
from roomprint.science.fingerprints import NOT_HEARD, NOT_LISTENING, Fingerprints, heard
from roomprint.storage.journal import Entry
from roomprint_shared.errors import BadInputError, NotFoundError, UnavailableError
from roomprint_shared.wire import RADIOS, Channel, Name, Radio, is_possible


class Fingerprint(Input):
    radio: Radio
    rssi: dict[Name, float | None] = Field(
        max_length=5_000, description="dBm by monitor. null: not heard. Left out: not listening."
    )
    channel: Channel | None = None
    version: Id | None = Field(None, description="Of the map. Unset: the active one, with monitors' gains.")


class RunnerUp(Output):
    zone: str
    confidence: float


class Located(Output):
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


def locate(runtime: Runtime, site_name: str, request: Fingerprint) -> Located:
    roster = runtime.directory.current(site_name)
    with runtime.store.read(site_name) as site:
        number = maps.version(site, request.radio, request.version).version
    active = runtime.shelf.active(roster, request.radio) if request.version is None else None
    radio_map = active[1] if active else maps.load(runtime.store, site_name, request.radio, number)
    if radio_map is None:
        raise UnavailableError(f"version {number} is being built again; ask again soon")
    levels = {}
    for name, dbm in request.rssi.items():
        if dbm is not None and not is_possible(dbm):
            raise BadInputError(
                f"{dbm:g} dBm at {name!r} is no level that a receiver measures; null is not heard"
            )
        setting = (
            roster.monitors[name].radios.get(request.radio) if active and name in roster.monitors else None
        )
        levels[name] = NOT_HEARD if dbm is None else dbm - (setting.gain_db if setting else 0)
    if active:
        levels |= dict.fromkeys(roster.moved_since(active[0]), NOT_LISTENING)
    rssi = Fingerprints(tuple(levels), np.array([list(levels.values())], np.float32)).levels_at(
        radio_map.monitors
    )
    if not heard(rssi).any():
        raise BadInputError(
            f"no monitor of the map heard it; the map has {', '.join(radio_map.monitors[:8])}"
        )
    found = radio_map.locate(to_reference(rssi, (request.radio == "wifi" and request.channel) or 0))
    place = {key: values[0] for key, values in boards.place_columns(found).items()}
    return Located(**place, outside=bool(found.outside[0]), runners_up=_runners_up(found.runners_up(0)))


async def estimate(runtime: Runtime, site: str, name: str) -> ExplainedEstimate:
    roster = await runtime.directory.roster(site)
    key = roster.key_of_name.get(name)
    if key is None:
        raise NotFoundError(f"site {site!r} has no device {name!r}")
    shown = runtime.boards(roster.id)
    if found := boards.find(shown, key):
        board, row = found
        basics, runners_up = board.described([row], roster)[0], board.estimates.runners_up(row)
        why = await runtime.explain(roster.id, board.radio, key)
    else:
        basics, runners_up, why = boards.unheard(shown, name, runtime.store.clock()), [], None
    return {
        **basics,
        "runners_up": _runners_up(runners_up),
        "heard": why.heard if why else {},
        "not_heard": why.not_heard if why else [],
        "not_listening": why.not_listening if why else [],
    }


async def stop_counting_as_stranger(runtime: Runtime, site: str, address: str) -> None:
    """For an address that has just been enrolled or has opted out, and may not be heard again soon."""
    roster, now = await runtime.directory.roster(site), runtime.store.clock()
    retired = pseudonyms_of([address], roster, runtime.keys, now)
    await runtime.submit(Entry(roster.id, "", RADIOS[0], now, retired=retired))


def _runners_up(pairs: list[tuple[str, float]]) -> list[RunnerUp]:
    return [RunnerUp(zone=zone, confidence=round(chance, 3)) for zone, chance in pairs]
