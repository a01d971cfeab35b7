"""The opt-out list: devices whose readings are dropped at ingest, known by an address or an IRK."""

from typing import Final, Self

from pydantic import Field, SecretStr, model_validator

from roomprint.operations.schema import Input, Output
from roomprint.operations.site import irk, near_misses
from roomprint.operations.site.devices import ADDRESS_HELP, IRK_HELP, stored_address_warning
from roomprint.storage.models import Device, OptOut
from roomprint.storage.store import OpenSite
from roomprint_shared.addresses import address_kind
from roomprint_shared.errors import ConflictError
from roomprint_shared.wire import RADIOS, Name, Text

MAX_OPT_OUTS: Final = 50_000


class OptOutRequest(Input):
    """A device to drop at ingest, by its address or by its IRK."""

    address: Name | None = Field(None, description=ADDRESS_HELP)
    irk: SecretStr | None = Field(None, description=IRK_HELP)
    note: Text = ""

    @model_validator(mode="after")
    def _one_identity(self) -> Self:
        if (self.address is None) == (self.irk is None):
            raise ValueError("give either an address or an IRK; a device with both needs two opt-outs")
        return self


class OptOutInfo(Output):
    """An entry of the opt-out list, without its IRK."""

    id: int
    address: str | None
    has_irk: bool
    note: str
    warning: str | None = Field(description="Why the device may still be counted.")


def describe(row: OptOut) -> OptOutInfo:
    """An opt-out as the API shows it."""
    warning = _warning(row.address) if row.address else None
    return OptOutInfo(id=row.id, address=row.address, has_irk=bool(row.irk), note=row.note, warning=warning)


def add(site: OpenSite, request: OptOutRequest) -> OptOutInfo:
    """Put a device on the list. Adding it again changes nothing."""
    address = near_misses.checked(request.address) if request.address else None
    key = irk.checked(request.irk) if request.irk is not None else None
    if key:
        owner = site.last(Device, Device.irk.in_(irk.both_orders(key)))
        listed = site.last(OptOut, OptOut.irk.in_(irk.both_orders(key)))
    else:
        owner, listed = (
            site.last(Device, Device.address == address),
            site.last(OptOut, OptOut.address == address),
        )
    if owner:
        what = "IRK" if key else "address"
        raise ConflictError(
            f"this {what} is enrolled as {owner.name!r}; delete that, with its history, first"
        )
    return describe(
        listed or site.add(OptOut(address=address, irk=key, note=request.note), limit=MAX_OPT_OUTS)
    )


def _warning(address: str) -> str | None:
    if any(address_kind(address, radio) == "randomised" for radio in RADIOS):
        return (
            "This address may be one that changes, and its opt-out ends when it does. "
            "For a phone or watch, opt its IRK out too."
        )
    return stored_address_warning(address)
