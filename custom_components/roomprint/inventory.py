"""Home Assistant's scanners, areas and floors, as the server is told of them."""

import re
from typing import Any, Final

from homeassistant.components import bluetooth
from homeassistant.components.bluetooth.const import CONF_SOURCE_DEVICE_ID
from homeassistant.config_entries import ConfigEntry
from homeassistant.core import HomeAssistant, callback
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import floor_registry as fr

_MAX_NAME: Final = 128  # characters; the server's limit


def as_name(text: str) -> str:
    """Text as the server takes a name: on one line, and not too long."""
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()[:_MAX_NAME].strip() or "?"


@callback
def read_inventory(hass: HomeAssistant) -> dict[str, Any]:
    """Every scanner by its source, and every area and floor by its id.

    A proxy that is switched off has no scanner, but still has its entry in the Bluetooth integration.
    """
    floors = {floor.floor_id: as_name(floor.name) for floor in fr.async_get(hass).async_list_floors()}
    areas = {
        area.id: {"name": as_name(area.name), "floor": area.floor_id if area.floor_id in floors else None}
        for area in ar.async_get(hass).async_list_areas()
    }
    scanners: dict[str, dict[str, str | None]] = {
        scanner.source: {"name": as_name(scanner.name), "area": None}
        for scanner in bluetooth.async_current_scanners(hass)
    }
    entries = hass.config_entries.async_entries(
        bluetooth.DOMAIN, include_ignore=False, include_disabled=False
    )
    for entry in entries:
        if entry.unique_id:
            devices = _devices_of(hass, entry)
            names = (device.name_by_user or device.name for device in devices)
            area_ids = (dr.async_get_effective_area_id(hass, device) for device in devices)
            scanners[entry.unique_id] = {
                "name": as_name(next(filter(None, names), entry.title)),
                "area": next((area_id for area_id in area_ids if area_id in areas), None),
            }
    return {"scanners": scanners, "areas": areas, "floors": floors}


def _devices_of(hass: HomeAssistant, entry: ConfigEntry) -> list[dr.AnyDeviceEntry]:
    """The proxy's own device, such as ESPHome's, and then the Bluetooth integration's device for it.

    The second copies the first's area once, and does not follow when the proxy is moved.
    """
    registry = dr.async_get(hass)
    adapters = dr.async_entries_for_config_entry(registry, entry.entry_id)
    proxy = registry.async_get(entry.data.get(CONF_SOURCE_DEVICE_ID) or "")
    return [proxy, *adapters] if proxy else [*adapters]
