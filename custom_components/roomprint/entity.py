"""What the entities share: one Home Assistant device for each tracked device, and one for each zone."""

from collections.abc import Callable, Iterable

from homeassistant.const import Platform
from homeassistant.core import callback
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers.entity_platform import AddConfigEntryEntitiesCallback
from homeassistant.helpers.update_coordinator import CoordinatorEntity
from homeassistant.util import slugify

from .const import DOMAIN
from .coordinator import Coordinator
from .state import DeviceState, ZoneState


class RoomprintEntity(CoordinatorEntity[Coordinator]):
    """An entity that writes its state only when that has changed, so that the recorder stores no repeats."""

    _attr_has_entity_name = True
    key: str  # tells it from its device's other entities

    def __init__(self, coordinator: Coordinator, kind: str, number: int) -> None:
        super().__init__(coordinator)
        self.number = number
        identifier = _identifier(coordinator, kind, number)
        self._attr_unique_id = f"{identifier}-{self.key}"
        self._attr_device_info = dr.DeviceInfo(identifiers={(DOMAIN, identifier)})
        self._written: object = None

    async def async_added_to_hass(self) -> None:
        """Note the state that Home Assistant is about to write."""
        await super().async_added_to_hass()
        self._written = self._shown()

    @callback
    def _handle_coordinator_update(self) -> None:
        if (shown := self._shown()) != self._written:
            self._written = shown
            self.async_write_ha_state()

    def _shown(self) -> object:
        return self.available and (self.state, self.extra_state_attributes, self.capability_attributes)


class DeviceEntity(RoomprintEntity):
    """An entity of a tracked device. An outage makes it unavailable, and never away."""

    def __init__(self, coordinator: Coordinator, device: DeviceState) -> None:
        super().__init__(coordinator, "device", device["id"])
        self._last = device

    @property
    def device(self) -> DeviceState:
        """Its device's state. That of a deleted device stays readable until the entity is removed."""
        self._last = self.coordinator.data.devices.get(self.number, self._last)
        return self._last

    @property
    def available(self) -> bool:
        """Whether the server is connected, and the monitors around the device are listening."""
        return super().available and self.device["available"]


class ZoneEntity(RoomprintEntity):
    """An entity of a zone."""

    domain: Platform

    def __init__(self, coordinator: Coordinator, zone: ZoneState) -> None:
        super().__init__(coordinator, "zone", zone["id"])
        # Only a suggestion. Home Assistant's own would have the area and then the zone, which are alike.
        self.entity_id = f"{self.domain}.{slugify(zone['name'])}_{self.key}"

    @property
    def zone(self) -> ZoneState | None:
        """Its zone's state, or None if that has just been deleted."""
        return self.coordinator.data.zones.get(self.number)


@callback
def add_as_they_appear(
    coordinator: Coordinator,
    add: AddConfigEntryEntitiesCallback,
    *,
    per_device: Callable[[Coordinator, DeviceState], DeviceEntity] | None = None,
    per_zone: Callable[[Coordinator, ZoneState], ZoneEntity] | None = None,
) -> None:
    """Add an entity for each device or zone, now and whenever there is a new one."""
    devices: Iterable[int] = ()
    zones: Iterable[int] = ()

    @callback
    def add_new() -> None:
        nonlocal devices, zones
        state = coordinator.data
        if per_device and (new := state.devices.keys() - devices):
            add([per_device(coordinator, state.devices[number]) for number in sorted(new)])
        if per_zone and (new := state.zones.keys() - zones):
            add([per_zone(coordinator, state.zones[number]) for number in sorted(new)])
        devices, zones = state.devices.keys(), state.zones.keys()

    add_new()
    coordinator.config_entry.async_on_unload(coordinator.async_add_listener(add_new))


@callback
def follow_devices(coordinator: Coordinator) -> None:
    """Create, rename and remove Home Assistant's devices as the server's devices and zones change."""
    entry, followed = coordinator.config_entry, None

    @callback
    def follow() -> None:
        nonlocal followed
        state = coordinator.data
        wanted: dict[str, tuple[str, str, str | None]] = {
            _identifier(coordinator, "device", number): (device["name"], "Tracked device", None)
            for number, device in state.devices.items()
        } | {
            _identifier(coordinator, "zone", number): (zone["name"], "Zone", zone["area"])
            for number, zone in state.zones.items()
        }
        if wanted != followed:
            followed = wanted
            _register(coordinator, wanted)

    follow()
    entry.async_on_unload(coordinator.async_add_listener(follow))


def _register(coordinator: Coordinator, wanted: dict[str, tuple[str, str, str | None]]) -> None:
    """`wanted` has each device's name, model and area id. Removing a device removes its entities."""
    registry, entry_id = dr.async_get(coordinator.hass), coordinator.config_entry.entry_id
    for device in dr.async_entries_for_config_entry(registry, entry_id):
        if not any(identifier in wanted for _, identifier in device.identifiers):
            registry.async_remove_device(device.id)
    for identifier, (name, model, area_id) in wanted.items():
        device = registry.async_get_or_create(
            config_entry_id=entry_id,
            identifiers={(DOMAIN, identifier)},
            name=name,
            manufacturer="roomprint",
            model=model,
            configuration_url=coordinator.client.url,
        )
        if not device.area_id and area_id in ar.async_get(coordinator.hass).areas:
            registry.async_update_device(device.id, area_id=area_id)


def _identifier(coordinator: Coordinator, kind: str, number: int) -> str:
    """The entry's unique id has the site's UUID, so another server's device never takes over an entity."""
    return f"{coordinator.config_entry.unique_id}-{kind}-{number}"
