from collections.abc import Sequence

from roomprint.api.access import Admin, Caller, PathName, PlanReader, api_router
from roomprint.operations.schema import Output
from roomprint.operations.site import installations, modes, monitors, new_monitors
from roomprint.operations.site.modes import ModeChange
from roomprint.operations.site.monitors import MonitorChange, MonitorInfo
from roomprint.operations.surveying import self_surveys
from roomprint.storage.models import Monitor

router = api_router("monitors")


class Monitors(Output):
    """A site's monitors."""

    monitors: list[MonitorInfo]


class Switched(Output):
    """The names of the monitors that a change of mode applies to."""

    monitors: list[str]


def _described(caller: Caller, name: str | None = None) -> Sequence[MonitorInfo]:
    config = caller.config()
    with caller.read() as site:
        findings, contacts = self_surveys.standing_findings(site), caller.runtime.ingest.contacts
        rows = site.all(Monitor) if name is None else [site.named(Monitor, name)]
        credentials, learning = installations.credentials(site), new_monitors.being_learned(site)
        return [
            monitors.describe(row, config, contacts, findings, site.now, credentials[row.id], learning)
            for row in rows
        ]


@router.get("/monitors")
def list_monitors(caller: PlanReader) -> Monitors:
    """Every monitor, with its position and the status of each of its radios."""
    return Monitors(monitors=list(_described(caller)))


@router.get("/monitors/{name}")
def get_monitor(caller: PlanReader, name: PathName) -> MonitorInfo:
    """One monitor, with its position and the status of each of its radios."""
    return _described(caller, name)[0]


@router.put("/monitors/{name}")
def put_monitor(caller: Admin, name: PathName, change: MonitorChange) -> MonitorInfo:
    """Create a monitor, or change the fields given."""
    with caller.edit() as site:
        monitors.put(site, name, change)
    return _described(caller, name)[0]


@router.delete("/monitors/{name}", status_code=204)
def delete_monitor(caller: Admin, name: PathName) -> None:
    """Delete a monitor and its token. Surveys keep its column, and maps are rebuilt without it."""
    with caller.edit() as site:
        monitors.delete(site, name)


@router.put("/mode")
def put_mode(caller: Admin, change: ModeChange) -> Switched:
    """Switch the site, a floor or one monitor between capture, beacon and idle."""
    with caller.edit() as site:
        return Switched(monitors=modes.switch(site, change))
