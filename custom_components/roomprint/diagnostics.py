"""Diagnostics that can be posted in public."""

from typing import Any

from homeassistant.components.diagnostics import async_redact_data
from homeassistant.core import HomeAssistant

from .coordinator import RoomprintEntry


async def async_get_config_entry_diagnostics(_: HomeAssistant, entry: RoomprintEntry) -> dict[str, Any]:
    """Counts and flags. They are chosen one by one, so that no name, address or whereabouts can slip in."""
    coordinator, forwarding = entry.runtime_data
    devices = [
        {
            "has_address": device["address"] is not None,
            "has_irk": device["irk_digest"] is not None,
            "carried": device["carried"],
            "available": device["available"],
        }
        for device in coordinator.data.devices.values()
    ]
    zones = [
        {"has_area": zone["area"] is not None, "available": zone["occupied"] is not None}
        for zone in coordinator.data.zones.values()
    ]
    return {
        "data": async_redact_data(entry.data, entry.data.keys()),
        "options": dict(entry.options),
        "connected": coordinator.last_update_success,
        "devices": devices,
        "zones": zones,
        **forwarding(),
    }
