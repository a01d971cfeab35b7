"""What the server pushes: this Home Assistant's devices, and the site's zones."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypedDict


class DeviceState(TypedDict):
    """A tracked device. It has an address, an IRK or both."""

    id: int
    name: str
    address: str | None
    irk_digest: str | None
    carried: bool
    available: bool
    home: bool
    zone: str | None


class ZoneState(TypedDict):
    """A zone, and the id of the area that it stands for. None is unknown."""

    id: int
    name: str
    area: str | None
    occupied: bool | None
    devices: int | None


class SiteState(NamedTuple):
    """Devices and zones by id, which outlasts a rename."""

    devices: dict[int, DeviceState]
    zones: dict[int, ZoneState]

    @classmethod
    def of(cls, pushed: Mapping[str, Any]) -> Self:
        """Index one pushed event."""
        return cls(
            {device["id"]: device for device in pushed["devices"]},
            {zone["id"]: zone for zone in pushed["zones"]},
        )
