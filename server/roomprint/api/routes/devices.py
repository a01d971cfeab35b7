from typing import Annotated

from anyio import from_thread
from fastapi import Query, Response

from roomprint.api.access import Admin, PathId, PathName, Reader, api_router
from roomprint.api.files import Upload, takes
from roomprint.api.lists import ALSO_CSV, csv_download
from roomprint.operations.history import expiry, register
from roomprint.operations.history.register import RegisteredDevice, RegisterQuery, RegisterRow
from roomprint.operations.ingest import enrolment
from roomprint.operations.ingest.enrolment import Window
from roomprint.operations.schema import Output
from roomprint.operations.site import device_imports, devices, opt_outs
from roomprint.operations.site.device_imports import DeviceImport
from roomprint.operations.site.devices import DeviceChange, DeviceInfo
from roomprint.operations.site.opt_outs import OptOutInfo, OptOutRequest
from roomprint.operations.site.times import time_zone_of
from roomprint.storage.models import Device, OptOut
from roomprint.tables.devices import read_devices
from roomprint_shared.errors import NotFoundError

router = api_router("devices")


class Devices(Output):
    """A site's enrolled devices."""

    devices: list[RegisteredDevice]


class OptOuts(Output):
    """A site's opt-out list."""

    opt_outs: list[OptOutInfo]


@router.get("/devices", response_model=Devices, responses=ALSO_CSV)
def list_devices(caller: Reader, query: Annotated[RegisterQuery, Query()]) -> Devices | Response:
    """The enrolled devices, with where each was last seen. Strangers are not listed."""
    with caller.read() as site:
        found = register.listed(site, query, caller.runtime.snapshots_if_any(site.row.id))
        if query.format == "csv":
            return csv_download("devices", RegisterRow, map(RegisterRow.of, found), time_zone_of(site))
        return Devices(devices=found)


@router.post("/devices", openapi_extra=takes("text/csv", "application/octet-stream"))
def import_devices(caller: Admin, table: Upload, dry_run: bool = False) -> DeviceImport:
    """Enrol or change a device for each row of a table: all of them, or none if any row is bad.

    A dry run changes nothing, and lists what would be done and every bad row.
    """
    rows, warnings = read_devices(table)
    with caller.edit() as site:
        outcome, addresses = device_imports.run(site, rows, warnings, dry_run=dry_run)
        caller.audit.details |= {
            "dry_run": dry_run,
            "added": len(outcome.added),
            "changed": len(outcome.changed),
        }
    if addresses:
        from_thread.run(caller.runtime.stop_counting_as_stranger, caller.site, *addresses)
    return outcome


@router.get("/devices/{name}")
def get_device(caller: Reader, name: PathName) -> RegisteredDevice:
    """One enrolled device, with where it was last seen. Its IRK is never returned."""
    with caller.read() as site:
        return register.describe(site, site.named(Device, name), caller.runtime.snapshots_if_any(site.row.id))


@router.put("/devices/{name}")
def put_device(caller: Admin, name: PathName, change: DeviceChange) -> DeviceInfo:
    """Enrol a device, or change the fields given."""
    with caller.edit() as site:
        device = devices.put(site, name, change)
    if change.address and device.address:
        from_thread.run(caller.runtime.stop_counting_as_stranger, caller.site, device.address)
    return device


@router.delete("/devices/{name}", status_code=204)
def delete_device(caller: Admin, name: PathName) -> None:
    """Delete a device and its history. Surveys made with it stay, under a neutral label."""
    with caller.edit() as site:
        devices.delete(site, name)
    expiry.erase(caller.runtime.store, caller.runtime.journal, seconds=1)


@router.get("/opt-outs")
def list_opt_outs(caller: Admin) -> OptOuts:
    """The devices whose readings are dropped at ingest."""
    with caller.read() as site:
        return OptOuts(opt_outs=[opt_outs.describe(row) for row in site.all(OptOut)])


@router.post("/opt-outs", status_code=201)
def opt_out(caller: Admin, request: OptOutRequest) -> OptOutInfo:
    """Drop a device at ingest, by its address or its IRK, from now on."""
    with caller.edit() as site:
        listed = opt_outs.add(site, request)
    if listed.address:
        from_thread.run(caller.runtime.stop_counting_as_stranger, caller.site, listed.address)
    return listed


@router.delete("/opt-outs/{number}", status_code=204)
def delete_opt_out(caller: Admin, number: PathId) -> None:
    """End an opt-out, so that the device is counted as a stranger again."""
    with caller.edit() as site:
        site.db.delete(site.numbered(OptOut, number))


@router.post("/monitors/{name}/enrolment", status_code=201)
def open_enrolment(caller: Admin, name: PathName) -> Window:
    """For 60 s, hold in memory the loudest strangers that this monitor hears."""
    with caller.edit() as site:
        enrolment.open_window(site, name)
    return Window(seconds_left=enrolment.WINDOW_S, candidates=[])


@router.get("/monitors/{name}/enrolment")
async def get_enrolment(caller: Admin, name: PathName) -> Window:
    """The loudest strangers heard since the enrolment window opened, and the time left."""
    monitor = (await caller.runtime.config_cache.config(caller.site)).monitors.get(name)
    if monitor is None:
        raise NotFoundError(f"site {caller.site!r} has no monitor {name!r}")
    ends = monitor.enrolling_until or 0
    left_s = max(0, ends - caller.runtime.store.clock())
    candidates = await caller.runtime.candidates((monitor.id, ends)) if left_s else []
    return Window(seconds_left=left_s, candidates=candidates)


@router.delete("/monitors/{name}/enrolment", status_code=204)
def close_enrolment(caller: Admin, name: PathName) -> None:
    """Close the enrolment window early, and forget the addresses that it held."""
    with caller.edit() as site:
        enrolment.close_window(site, name)
