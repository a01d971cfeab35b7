"""Reading the messages of OpenMQTTGateway and Theengs Gateway."""

from typing import Annotated, Final
from uuid import UUID

from pydantic import Field

from roomprint.integrations.mqtt.reports import Dbm, Report, SiteNames, status
from roomprint_shared.addresses import ibeacon, mac_bytes
from roomprint_shared.batteries import battery_of, with_battery
from roomprint_shared.wire import Message, Name, Reading

TOPICS: Final = ("+/BTtoMQTT/+", "+/LWT", "+/SYStoMQTT")
# Two of OpenMQTTGateway's system reports, which come every 120 s, and some slack.
QUIET_AFTER_S: Final = 300.0
# From a second to over a minute, as each gateway is set up.
CADENCE_S: Final = None
NAMED_AFTER_ROOMS: Final = False

_Part = Annotated[int, Field(ge=0, lt=2**16)]


class _GatewayAdvert(Message):
    id: Name | None = None
    rssi: Dbm | None = None
    mac: Name | None = None
    mac_type: int | None = None  # odd for a random address
    uuid: str | None = None
    major: _Part | None = None
    minor: _Part | None = None
    # Of any type, so that a strange battery level does not cost the reading.
    batt: object = None
    volt: object = None


def parse(levels: list[str], payload: bytes, known: SiteNames) -> Report | None:
    """Read one OpenMQTTGateway message, given its topic's levels below the prefix."""
    match levels:
        case [gateway, "LWT"]:
            return status(known.monitor(gateway), payload)
        case [gateway, "SYStoMQTT"] if payload:
            return Report(known.monitor(gateway), scans=False)
        case [gateway, "BTtoMQTT", last] if payload and last != "undecoded":
            reading = _reading(_GatewayAdvert.model_validate_json(payload))
            return Report(known.monitor(gateway), reading) if reading else None
    return None


def _reading(heard: _GatewayAdvert) -> Reading | None:
    """A sensor's values and a tracker's time-out come on the same topics, with no level."""
    # `id` may be an iBeacon's UUID, which a whole box of beacons shares.
    address = next((text for text in (heard.id, heard.mac) if text and mac_bytes(text)), None)
    beacon = None
    if heard.uuid and heard.major is not None and heard.minor is not None:
        beacon = ibeacon(UUID(heard.uuid), heard.major, heard.minor)
    # macOS hides addresses, and Theengs there gives each device a UUID of the machine's own.
    address = address or beacon or heard.id
    if address is None or heard.rssi is None:
        return None
    random = None if heard.mac_type is None else heard.mac_type % 2 == 1
    reading: Reading = {"address": address, "rssi": heard.rssi, "beacon": beacon, "random": random}
    return with_battery(reading, battery_of(heard.batt, heard.volt))
