"""Enrolled devices, and the addresses that have opted out."""

from typing import Annotated, Final

from pydantic import AfterValidator, Field, SecretStr, computed_field

from roomprint.operations.schema import Input, Output
from roomprint.operations.site import irk, renaming
from roomprint.operations.site.config import device_key
from roomprint.storage.models import Device, Erasure, OptOut, StoredSurvey
from roomprint.storage.store import OpenSite
from roomprint_shared.addresses import address_kind, canonical
from roomprint_shared.errors import BadInputError, ConflictError
from roomprint_shared.wire import RADIOS, Name, Radio, Text

MAX_ENROLLED: Final = 50_000
MAX_OPT_OUTS: Final = 50_000


def _no_secret(address: str) -> str:
    if address.lower().startswith("irk:"):
        raise ValueError("this is a secret key and not an address; enrol it as `irk`, which is never shown")
    return canonical(address)


Address = Annotated[Name, AfterValidator(_no_secret)]


class DeviceChange(Input):
    """The fields to set on a device. It must be left with an address, an IRK or both."""

    name: Name | None = Field(None, description="A new name.")
    address: Address | None = Field(None, description="A MAC address, a beacon identity or other text.")
    irk: SecretStr | None = Field(None, description="Hex or base64, in either byte order. Never shown again.")
    fixture: bool = Field(False, description="Such as a television: located, but left out of counts.")


class DeviceInfo(Output):
    """An enrolled device, without its IRK."""

    name: str
    address: str | None
    has_irk: bool
    fixture: bool
    warning: str | None


class OptOutRequest(Input):
    """A device to drop at ingest."""

    address: Address
    note: Text = ""


class OptOutInfo(Output):
    """An entry of the opt-out list."""

    id: int
    address: str
    note: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warning(self) -> str | None:
        """Says so if the address looks like one that its device replaces."""
        changes = any(address_kind(self.address, radio) == "randomised" for radio in RADIOS)
        return "This address may be one that changes, and its opt-out ends when it does." if changes else None


def describe(row: Device) -> DeviceInfo:
    """A device as the API shows it."""
    warnings = (rotation_warning(row.address, radio) for radio in RADIOS if row.address and not row.irk)
    return DeviceInfo(
        name=row.name,
        address=row.address,
        has_irk=row.irk is not None,
        fixture=row.fixture,
        warning=" ".join(filter(None, warnings)) or None,
    )


def rotation_warning(address: str, radio: Radio, random: bool | None = None) -> str | None:
    """A warning if, on this radio, the address is one that its device replaces."""
    if address_kind(address, radio, random) == "stable":
        return None
    if radio == "wifi":
        return "As a Wi-Fi address this is a private one, which the device may change."
    return "As a BLE address this looks like one that changes every few minutes; enrol its IRK instead."


def put(site: OpenSite, name: str, change: DeviceChange) -> DeviceInfo:
    """Enrol a device, or change the fields given. No two devices share an address or an IRK."""
    row = site.ensure(Device, name, limit=MAX_ENROLLED)
    given = change.model_fields_set
    if change.address and change.address != row.address:
        if owner := site.last(Device, Device.address == change.address):
            raise ConflictError(f"this address is already enrolled, as {owner.name!r}")
        if site.last(OptOut, OptOut.address == change.address):
            raise ConflictError("this address has opted out; take it off that list first")
    if "address" in given:
        row.address = change.address
    if "irk" in given:
        row.irk = _unclaimed_irk(site, row, change.irk) if change.irk else None
    if "fixture" in given:
        row.fixture = change.fixture
    if row.address is None and row.irk is None:
        raise BadInputError("a device needs an address or an IRK")
    if change.name and change.name != name:
        site.rename(row, change.name)
        renaming.follow(site, StoredSurvey, "device", name, change.name)
    return describe(row)


def delete(site: OpenSite, name: str) -> None:
    """Its events go now and its readings soon after. Its surveys stay, under a neutral label."""
    row = site.named(Device, name)
    renaming.neutralise_device(site, {name, row.address or name}, f"deleted-{row.id}")
    site.add(Erasure(device=device_key(row.id), asked=site.now))
    site.db.delete(row)


def opt_out(site: OpenSite, request: OptOutRequest) -> OptOutInfo:
    """Add a device to the opt-out list. Adding it again changes nothing."""
    if owner := site.last(Device, Device.address == request.address):
        raise ConflictError(
            f"this address is enrolled as {owner.name!r}; delete that, with its history, first"
        )
    row = site.last(OptOut, OptOut.address == request.address)
    return OptOutInfo.model_validate(row or site.add(OptOut(**request.model_dump()), limit=MAX_OPT_OUTS))


def _unclaimed_irk(site: OpenSite, row: Device, secret: SecretStr) -> bytes:
    try:
        key = irk.parse(secret.get_secret_value())
    except ValueError as error:
        raise BadInputError(str(error)) from None
    if owner := site.last(Device, Device.irk.in_((key, key[::-1])), Device.id != row.id):
        raise ConflictError(f"this IRK is already enrolled, as {owner.name!r}")
    return key
