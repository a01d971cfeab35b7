"""FIND3's passive scanner as a monitor."""

import asyncio
from typing import Annotated, Final

from pydantic import BeforeValidator, Field

from roomprint.integrations import peers
from roomprint.integrations.metrics import PEER_MESSAGES
from roomprint.operations.access.tokens import Grant
from roomprint.operations.site import sites
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.site.spellings import Spellings
from roomprint.runtime.base import Runtime
from roomprint_shared.errors import BadInputError
from roomprint_shared.wire import Message, Name, Radio, Reading

RADIO_OF_SENSOR: Final[dict[str, Radio]] = {"wifi": "wifi", "bluetooth": "ble"}
# It scans for 40 s, and sleeps for 8 s more as it switches monitor mode on and off.
STOCK_CADENCE_S: Final = 48.0
# Nobody scans for less, and a longer gap than this was an outage.
CADENCE_RANGE_S: Final = (5.0, 120.0)

_LowerName = Annotated[Name, BeforeValidator(lambda text: text.lower() if isinstance(text, str) else text)]


class Find3Scan(Message):
    """FIND3's record. Its `t` is the scanner's clock at the scan's start, and is not trusted."""

    family: _LowerName = Field(alias="f")
    scanner: _LowerName = Field(alias="d")
    sensors: dict[str, dict[str, object] | None] = Field(alias="s")


async def take(runtime: Runtime, grant: Grant, scan: Find3Scan) -> str:
    """Admit a scan, and return FIND3's words for that."""
    config = await _site(runtime, grant, scan.family)
    known = [grant.monitor] if grant.monitor else config.monitors
    monitor = Spellings(known).find(scan.scanner) or scan.scanner
    grant.require_monitor(monitor)
    taken = skipped = 0
    for sensor in RADIO_OF_SENSOR.keys() & scan.sensors.keys():
        radio, levels = RADIO_OF_SENSOR[sensor], scan.sensors[sensor] or {}
        readings = [reading for item in levels.items() if (reading := _reading(*item))]
        taken, skipped = taken + len(readings), skipped + len(levels) - len(readings)
        # It stays on one channel, which need not be the one where our agents hear a device.
        censored = radio == "wifi" and bool(config.channels_in_use)
        cadence_s = _cadence_s(runtime, config, monitor, radio)
        await peers.admit(runtime, config, monitor, radio, readings, cadence_s=cadence_s, censored=censored)
    PEER_MESSAGES.labels(config.name, "find3", "malformed" if skipped else "taken").inc()
    if not taken:  # as FIND3 answers, though an empty scan has still shown that the scanner is up
        raise BadInputError("sensor data cannot be empty: there is no wifi or bluetooth level")
    return f"inserted {taken} fingerprints for {scan.family}"


async def _site(runtime: Runtime, grant: Grant, family: str) -> SiteConfig:
    if grant.site is None and family not in runtime.config_cache.configs:
        await asyncio.to_thread(runtime.config_cache.refresh)
    known = Spellings([grant.site] if grant.site else runtime.config_cache.configs).find(family)
    grant.require(known or family, "monitor")
    if known is None:
        await asyncio.to_thread(sites.ensure, runtime.store, family)
    return await runtime.config_cache.config(known or family)


def _reading(address: str, dbm: object) -> Reading | None:
    if isinstance(dbm, bool) or not isinstance(dbm, int | float):
        return None
    try:
        return {"address": peers.NAME.validate_python(address), "rssi": float(dbm)}
    except (ValueError, OverflowError):
        return None


def _cadence_s(runtime: Runtime, config: SiteConfig, monitor: str, radio: Radio) -> float:
    """It rises at once and falls slowly, since too short a window loses devices between scans."""
    setting = config.monitors.get(monitor)
    last = runtime.ingest.contacts.get((setting.id, radio)) if setting else None
    if last is None or last.cadence_s is None:
        return STOCK_CADENCE_S
    gap_s, (shortest_s, longest_s) = runtime.store.clock() - last.time, CADENCE_RANGE_S
    return last.cadence_s if gap_s > longest_s else max(gap_s, 0.8 * last.cadence_s, shortest_s)
