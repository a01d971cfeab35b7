"""Reading ESPresense's messages."""

from dataclasses import replace
from typing import Final

from pydantic import Field

from roomprint.integrations.mqtt.reports import Dbm, Report, SiteNames, status
from roomprint.integrations.peers import NAME
from roomprint.operations.site.spellings import espresense_slug
from roomprint_shared.addresses import SHARED_ID_PREFIXES, canonical, mac_bytes
from roomprint_shared.batteries import battery_of, with_battery
from roomprint_shared.wire import Count, Message, Name, Reading

# Its other topics hold the nodes' IRKs, so they are not subscribed to.
TOPICS: Final = ("devices/+/+", "rooms/+/name", "rooms/+/status", "rooms/+/telemetry")
# Three of its telemetry messages, which come every 15 s.
QUIET_AFTER_S: Final = 50.0
CADENCE_S: Final = 5.0
NAMED_AFTER_ROOMS: Final = True


class _NodeReading(Message):
    id: Name
    rssi: Dbm
    mac: Name | None = None
    adjustment_db: Dbm | None = Field(None, alias="rxAdj", ge=-200, le=200)
    # Of any type, so that a strange battery level does not cost the reading.
    batt: object = None
    millivolts: object = Field(None, alias="mV")


class _Telemetry(Message):
    adverts: Count | None = None


def parse(levels: list[str], payload: bytes, known: SiteNames) -> Report | None:
    """Read one ESPresense message, given its topic's levels below the prefix."""
    match levels:
        case ["rooms", room, "status"]:
            return status(known.monitor(room), payload)
        case ["rooms", room, "telemetry"] if payload:
            return Report(known.monitor(room), frames=_Telemetry.model_validate_json(payload).adverts)
        case ["rooms", room, "name"] if payload:
            name = NAME.validate_python(payload.decode())
            return Report(known.monitor(room), room=name) if espresense_slug(name) == room else None
        case ["devices", _, room] if payload:
            heard = _NodeReading.model_validate_json(payload)
            return replace(_report(known.monitor(room), heard, known), adjustment_db=heard.adjustment_db)
    return None


def _report(node: str, heard: _NodeReading, known: SiteNames) -> Report:
    mac = canonical(heard.mac) if heard.mac and mac_bytes(heard.mac) else None
    if not heard.id.startswith("node:"):
        volts = heard.millivolts / 1000 if isinstance(heard.millivolts, int | float) else None
        reading = _reading(heard, mac, known)
        return Report(node, reading and with_battery(reading, battery_of(heard.batt, volts)))
    other = known.monitors.find(heard.id.removeprefix("node:"))
    if other is None:  # it is no monitor yet, and must not be counted as a device meanwhile
        return Report(node)
    link: Reading = {"address": f"node:{other}", "rssi": heard.rssi}
    return Report(node, link, neighbour=(other, mac) if mac else None)


def _reading(heard: _NodeReading, mac: str | None, known: SiteNames) -> Reading | None:
    """By its address where there is one, so that it is the device that our own agents hear."""
    identity = heard.id
    if "irk:" in identity.lower():
        # A stranger's key is let go here, since it would link the addresses that its owner goes through.
        address = identity.lower() if mac is None or known.irks.owner_of_key(identity) else mac
        return {"address": address, "rssi": heard.rssi}
    if identity.lower().startswith(SHARED_ID_PREFIXES):
        return {"address": mac, "rssi": heard.rssi} if mac else None
    names_address = canonical(identity.rpartition(":")[2]) == mac or canonical(identity) == mac
    if mac is None or (names_address and identity not in known.config.listed_addresses):
        return {"address": mac or identity, "rssi": heard.rssi}
    return {"address": mac, "beacon": identity, "rssi": heard.rssi}
