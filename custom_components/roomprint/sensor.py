"""Each device's room and, if strangers are forwarded, each zone's count."""

from homeassistant.components.sensor import SensorEntity, SensorStateClass
from homeassistant.const import STATE_NOT_HOME, Platform
from homeassistant.core import HomeAssistant
from homeassistant.helpers import entity_registry as er
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .coordinator import RoomprintEntry
from .entity import DeviceEntity, ZoneEntity, add_as_they_appear


async def async_setup_entry(
    hass: HomeAssistant, entry: RoomprintEntry, add: AddConfigEntryEntitiesCallback
) -> None:
    """Add the sensors, and remove the counts if they have been switched off."""
    coordinator, registry = entry.runtime_data.coordinator, er.async_get(hass)
    add_as_they_appear(
        coordinator, add, per_device=RoomSensor, per_zone=CountSensor if coordinator.strangers else None
    )
    for entity in er.async_entries_for_config_entry(registry, entry.entry_id):
        if entity.translation_key == CountSensor.key and not coordinator.strangers:
            registry.async_remove(entity.entity_id)


class RoomSensor(DeviceEntity, SensorEntity):
    """The zone that a device is in. It has no confidence or position, which would change every second."""

    key = _attr_translation_key = "room"

    @property
    def native_value(self) -> str | None:
        """The zone's name or `not_home`. None if the device is heard, but is in no zone."""
        return self.device["zone"] if self.device["home"] else STATE_NOT_HOME

    @property
    def extra_state_attributes(self) -> dict[str, str | None]:
        """The zone's area, for automations that should outlast a rename."""
        zones, name = self.coordinator.data.zones.values(), self.device["zone"]
        return {"area_id": next((zone["area"] for zone in zones if zone["name"] == name), None)}


class CountSensor(ZoneEntity, SensorEntity):
    """The number of devices in a zone, strangers included. It is not a number of people."""

    domain = Platform.SENSOR
    key = _attr_translation_key = "devices"
    _attr_state_class = SensorStateClass.MEASUREMENT

    @property
    def native_value(self) -> int | None:
        """None while the zone is not listened to."""
        return self.zone["devices"] if self.zone else None

    @property
    def available(self) -> bool:
        """An unknown count is unavailable, and never zero."""
        return super().available and self.native_value is not None
