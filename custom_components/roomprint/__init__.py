"""roomprint: Home Assistant's Bluetooth scanners as monitors, and the rooms of its devices as entities."""

from typing import Final

import probatio
from homeassistant.const import CONF_TOKEN, CONF_URL, Platform
from homeassistant.core import HomeAssistant
from homeassistant.helpers import config_validation as cv
from homeassistant.helpers import service
from homeassistant.helpers.typing import ConfigType

from .client import Connection, HubClient
from .const import CONF_CERTIFICATE, CONF_SITE, DOMAIN
from .coordinator import Coordinator, RoomprintEntry, RuntimeData
from .entity import follow_devices
from .forwarder import Forwarder

CONFIG_SCHEMA: Final = cv.config_entry_only_config_schema(DOMAIN)
PLATFORMS: Final = [Platform.BINARY_SENSOR, Platform.DEVICE_TRACKER, Platform.SELECT, Platform.SENSOR]


async def async_setup(hass: HomeAssistant, _: ConfigType) -> bool:
    """Register the action `roomprint.correct`."""
    fields = cv.make_entity_service_schema(
        {probatio.Exclusive("area", "place"): cv.string, probatio.Exclusive("zone", "place"): cv.string}
    )
    service.async_register_platform_entity_service(
        hass,
        DOMAIN,
        "correct",
        entity_domain=Platform.SELECT,
        func="async_correct",
        schema=probatio.All(fields, cv.has_at_least_one_key("area", "zone")),
    )
    return True


async def async_setup_entry(hass: HomeAssistant, entry: RoomprintEntry) -> bool:
    """Connect to the server, create the entities, and start forwarding adverts."""
    connection = await Connection.open(hass, entry.data[CONF_URL], entry.data.get(CONF_CERTIFICATE))
    client = HubClient(connection, entry.data[CONF_SITE], entry.data[CONF_TOKEN])
    coordinator = Coordinator(hass, entry, client)
    await coordinator.async_config_entry_first_refresh()
    forwarder = Forwarder(hass, coordinator)
    entry.runtime_data = RuntimeData(coordinator, forwarder.diagnostics)
    follow_devices(coordinator)
    await hass.config_entries.async_forward_entry_setups(entry, PLATFORMS)
    entry.async_create_background_task(hass, coordinator.listen(), "roomprint state")
    entry.async_create_background_task(hass, forwarder.run(), "roomprint batches")
    return True


async def async_unload_entry(hass: HomeAssistant, entry: RoomprintEntry) -> bool:
    """Remove the entities. Home Assistant cancels the entry's background tasks."""
    return await hass.config_entries.async_unload_platforms(entry, PLATFORMS)
