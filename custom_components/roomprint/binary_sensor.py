"""Whether each zone is occupied."""

from homeassistant.components.binary_sensor import BinarySensorDeviceClass, BinarySensorEntity
from homeassistant.const import Platform
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .coordinator import RoomprintEntry
from .entity import ZoneEntity, add_as_they_appear


async def async_setup_entry(
    _: HomeAssistant, entry: RoomprintEntry, add: AddConfigEntryEntitiesCallback
) -> None:
    """Add a sensor for each zone."""
    add_as_they_appear(entry.runtime_data.coordinator, add, per_zone=OccupiedSensor)


class OccupiedSensor(ZoneEntity, BinarySensorEntity):
    """On while a device that a person carries is in the zone."""

    domain = Platform.BINARY_SENSOR
    key = "occupancy"
    _attr_device_class = BinarySensorDeviceClass.OCCUPANCY

    @property
    def is_on(self) -> bool | None:
        """None while the server cannot tell."""
        return self.zone["occupied"] if self.zone else None

    @property
    def available(self) -> bool:
        """A zone that is not listened to is unavailable, and never empty."""
        return super().available and self.is_on is not None
