"""The devices that a hub tracks. It sees and corrects these, and no others."""

from typing import Final

from pydantic import Field, SecretStr

from roomprint.operations.schema import Input
from roomprint.operations.site import devices, irk, near_misses
from roomprint.operations.site.devices import ADDRESS_HELP, IRK_HELP, DeviceChange
from roomprint.storage.models import Device, HubDevice
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import ConflictError, NotFoundError, TooLargeError
from roomprint_shared.wire import Name

# Each change sends the hub all of its devices again.
MAX_TRACKED: Final = 250


class TrackRequest(Input):
    """A device to track. With neither an address nor an IRK, it is one that the hub already tracks."""

    address: Name | None = Field(None, description=ADDRESS_HELP)
    irk: SecretStr | None = Field(None, description=IRK_HELP)
    carried: bool = Field(description="A person carries it.")


def track(site: OpenSite, hub: str, name: str, request: TrackRequest) -> Device:
    """Enrol a device for a hub. One that is enrolled under this identity is shared, and keeps its name."""
    row: Device | None
    if request.address is None and request.irk is None:
        row = own(site, hub, name).device
    elif (row := _enrolled(site, request)) is not None:
        if not site.count(HubDevice, HubDevice.hub == hub, HubDevice.device_id == row.id):
            _link(site, hub, row, made=False)
    elif site.find(Device, name):
        raise ConflictError(f"another device is already called {name!r}; choose another name")
    else:
        devices.put(site, name, DeviceChange(address=request.address, irk=request.irk))
        row = site.named(Device, name)
        _link(site, hub, row, made=True)
    devices.put(site, row.name, DeviceChange(carried=request.carried))
    return row


def release(site: OpenSite, hub: str, name: str) -> None:
    """Stop tracking a device. If this hub enrolled it and no other tracks it, it goes with its history."""
    link = own(site, hub, name)
    site.db.delete(link)
    site.db.flush()
    if link.made and not site.count(HubDevice, HubDevice.device_id == link.device_id):
        devices.delete(site, name)


def own(site: OpenSite, hub: str, name: str) -> HubDevice:
    """The hub's link to a device. The error does not say whether the site has another of this name."""
    link = site.last(HubDevice, HubDevice.hub == hub, HubDevice.device.has(name=name))
    if link is None:
        raise NotFoundError(f"{hub} tracks no device {name!r}")
    return link


def _enrolled(site: OpenSite, request: TrackRequest) -> Device | None:
    if request.irk:
        return site.last(Device, Device.irk.in_(irk.both_orders(irk.checked(request.irk))))
    return site.last(Device, Device.address == near_misses.checked(request.address or ""))


def _link(site: OpenSite, hub: str, device: Device, *, made: bool) -> None:
    if site.count(HubDevice, HubDevice.hub == hub) >= MAX_TRACKED:
        raise TooLargeError(f"a hub tracks at most {MAX_TRACKED} devices")
    site.add(HubDevice(hub=hub, device=device, made=made))
