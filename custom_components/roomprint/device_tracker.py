"""Whether each device is at home."""

from homeassistant.components.device_tracker.const import SourceType
from homeassistant.components.device_tracker.entity import BaseScannerEntity
from homeassistant.core import HomeAssistant
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .coordinator import RoomprintEntry
from .entity import DeviceEntity, add_as_they_appear


async def async_setup_entry(
    _: HomeAssistant, entry: RoomprintEntry, add: AddConfigEntryEntitiesCallback
) -> None:
    """Add a tracker for each device."""
    add_as_they_appear(entry.runtime_data.coordinator, add, per_device=HomeTracker)


class HomeTracker(DeviceEntity, BaseScannerEntity):
    """`home` or `not_home`, to attach to a person. The room is a sensor, as Home Assistant asks."""

    key = "tracker"
    _attr_name = None
    _attr_source_type = SourceType.BLUETOOTH_LE

    @property
    def is_connected(self) -> bool:
        """Whether the device is in the building."""
        return self.device["home"]
