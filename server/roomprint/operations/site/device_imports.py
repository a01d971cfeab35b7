"""Enrolling and changing devices from a table: all of its rows, or none."""

from collections.abc import Sequence
from typing import Final

from pydantic import Field, ValidationError

from roomprint.operations.schema import Output
from roomprint.operations.site import devices
from roomprint.operations.site.devices import DeviceChange
from roomprint.storage import etags
from roomprint.storage.models import Device
from roomprint.storage.store import OpenSite
from roomprint.tables.devices import DeviceRow
from roomprint_shared.errors import BadInputError, ConflictError
from roomprint_shared.tables.names import counted, first_few
from roomprint_shared.validation import explain

_ROWS_IN_A_MESSAGE: Final = 5


class BadRow(Output):
    """A row that cannot be imported."""

    place: str = Field(examples=["row 3 (line 4)"])
    name: str | None
    problem: str


class DeviceImport(Output):
    """What importing a table did, or would do. Devices that it does not name are left alone."""

    added: list[str]
    changed: list[str]
    unchanged: int
    bad_rows: list[BadRow]
    warnings: list[str]


def run(
    site: OpenSite, rows: Sequence[DeviceRow], warnings: list[str], *, dry_run: bool
) -> tuple[DeviceImport, list[str]]:
    """Returns the outcome, and the addresses that are newly enrolled. Only a dry run tolerates bad rows.

    A dry run makes the same changes and takes them back, so that it finds all that an import would.
    """
    outcome = DeviceImport(added=[], changed=[], unchanged=0, bad_rows=[], warnings=warnings)
    before = site.all(Device)
    etag_of, addresses = {row.name: etags.of(row) for row in before}, {row.address for row in before}
    first_place: dict[str, str] = {}
    with site.db.begin_nested() as changes:
        for row in rows:
            name = str(row.fields.get("name") or "")
            try:
                change = _change(row, name, first_place.setdefault(name, row.place))
                with site.db.begin_nested():
                    etag = devices.put(site, name, change).etag
            except (BadInputError, ConflictError) as error:
                outcome.bad_rows.append(BadRow(place=row.place, name=name or None, problem=str(error)))
                continue
            if etag == etag_of.get(name):
                outcome.unchanged += 1
            else:
                (outcome.changed if name in etag_of else outcome.added).append(name)
        if dry_run:
            changes.rollback()
            return outcome, []
    if bad := [f"{row.place}: {row.problem}" for row in outcome.bad_rows]:
        count, first = counted(len(bad), "bad row"), first_few(bad, _ROWS_IN_A_MESSAGE, ". ")
        raise BadInputError(f"nothing was imported, because of {count}: {first}")
    return outcome, [row.address for row in site.all(Device) if row.address and row.address not in addresses]


def _change(row: DeviceRow, name: str, first_place: str) -> DeviceChange:
    if row.faults:
        raise BadInputError("; ".join(row.faults))
    if not name:
        raise BadInputError("it has no name")
    if first_place != row.place:
        raise BadInputError(f"{first_place} has the same name")
    # An export has no IRKs, so an empty cell must not remove one.
    fields = {column: value for column, value in row.fields.items() if value or column != "irk"}
    try:
        return DeviceChange.model_validate(fields)
    except ValidationError as error:
        raise BadInputError("; ".join(map(explain, error.errors()))) from None
