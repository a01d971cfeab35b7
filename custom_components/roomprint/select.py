"""The control for "no, I am in the kitchen"."""

from homeassistant.components.select import SelectEntity
from homeassistant.core import HomeAssistant, callback
from homeassistant.exceptions import ServiceValidationError
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback

from .const import DOMAIN
from .coordinator import RoomprintEntry
from .entity import DeviceEntity, add_as_they_appear
from .inventory import as_name


async def async_setup_entry(
    hass: HomeAssistant, entry: RoomprintEntry, add: AddConfigEntryEntitiesCallback
) -> None:
    """Add a control for each device. Their options follow the areas."""
    coordinator = entry.runtime_data.coordinator
    add_as_they_appear(coordinator, add, per_device=CorrectionSelect)
    update = callback(lambda _: coordinator.async_update_listeners())
    entry.async_on_unload(hass.bus.async_listen(ar.EVENT_AREA_REGISTRY_UPDATED, update))


class CorrectionSelect(DeviceEntity, SelectEntity):
    """Shows a device's zone. Picking another is a correction, from which the server learns."""

    key = _attr_translation_key = "correction"

    @property
    def options(self) -> list[str]:
        """The zones, and the areas that are no zone yet. Correcting to one of those makes it one."""
        zones = [zone["name"] for zone in self.coordinator.data.zones.values()]
        return sorted({*zones, *self._zone_of_area().values()}, key=str.casefold)

    @property
    def current_option(self) -> str | None:
        """The zone that the device is in."""
        return self.device["zone"]

    async def async_select_option(self, option: str) -> None:
        """Say that the device is in this zone now."""
        await self.coordinator.client.correct(self.device["name"], option)

    async def async_correct(self, area: str | None = None, zone: str | None = None) -> None:
        """The action `roomprint.correct`. A misspelt name is refused, since it would make a new zone."""
        if area is not None:
            option = self._zone_of_area().get(area)
        else:
            option = next((name for name in self.options if name.casefold() == str(zone).casefold()), None)
        if option is None:
            raise ServiceValidationError(
                translation_domain=DOMAIN,
                translation_key="unknown_room",
                translation_placeholders={"room": str(area or zone), "rooms": ", ".join(self.options)},
            )
        await self.async_select_option(option)

    def _zone_of_area(self) -> dict[str, str]:
        linked = {zone["area"]: zone["name"] for zone in self.coordinator.data.zones.values()}
        areas = ar.async_get(self.hass).async_list_areas()
        return {area.id: linked.get(area.id) or as_name(area.name) for area in areas}
