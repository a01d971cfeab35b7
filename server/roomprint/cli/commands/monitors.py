"""`roomprint monitor`: where the monitors stand, and which have been moved or removed."""

import time
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from roomprint.cli.editing import change, delete, put_all
from roomprint.cli.remote import (
    LOCAL,
    Authority,
    Server,
    Site,
    Token,
    Yes,
    connect,
    plain,
    say,
    setting_up,
    table,
)
from roomprint_shared.errors import ConflictError, NotFoundError, RoomprintError
from roomprint_shared.wire import Radio

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient

app = typer.Typer()
monitor = typer.Typer(
    no_args_is_help=True, help="Say where monitors are, measure their gains, and delete them."
)
app.add_typer(monitor, name="monitor")

Moved = Annotated[
    bool | None,
    typer.Option(
        "--moved/--redrawn",
        help="It really moved, so its surveyed levels stop counting; or it was only drawn wrongly. "
        "By default, a surveyed monitor has moved if it goes over 1 m, or out of a surveyed zone.",
    ),
]


@monitor.command("list")
def list_monitors(
    server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None
) -> None:
    """Show where each monitor is. `roomprint status` shows how they are doing."""
    with closing(connect(server, site, token, ca)) as client:
        found = client.call("GET", "/monitors")["monitors"]
    rows = ((each["name"], each["zone"], each["floor"], each["x"], each["y"]) for each in found)
    Console().print(table(("Monitor", "Zone", "Floor", "x", "y"), rows))


@monitor.command("zone")
def set_zone(
    name: str,
    zone: Annotated[str, typer.Argument(help='The room, which is created if need be; "" for none.')],
    moved: Moved = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Say which room a monitor is in. That is enough to place devices, with no plan or survey."""
    with setting_up(server, site, token, ca) as client:
        _place(client, {name: {"zone": zone or None, "changed": moved}})


# Unknown options are let through as arguments, or a negative coordinate would be taken for one.
@monitor.command("place", context_settings={"ignore_unknown_options": True})
def place_monitor(
    name: str,
    x: Annotated[float, typer.Argument(help="In metres.")],
    y: Annotated[float, typer.Argument(help="In metres.")],
    floor: Annotated[str | None, typer.Option(help="By default, it stays on its floor.")] = None,
    moved: Moved = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Put a monitor on the plan. It need not be installed yet."""
    with setting_up(server, site, token, ca) as client:
        _place(client, {name: _position(floor, x, y, moved)})


@monitor.command("import")
def import_monitors(
    places: Annotated[
        Path,
        typer.Argument(metavar="TABLE", dir_okay=False, help="monitor, and any of zone, floor, x, y."),
    ],
    moved: Moved = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Place monitors from a table, all or none. Monitors that it does not name stay as they are."""
    from roomprint.tables.monitors import read_monitors

    layout = read_monitors(places)
    positions = {at.monitor: _position(at.floor, at.x, at.y, moved) for at in layout.monitors}
    for at in layout.monitor_zones:
        floor = {"floor": at.floor} if at.floor else {}
        positions.setdefault(at.monitor, {"changed": moved} | floor)["zone"] = at.zone
    with setting_up(server, site, token, ca) as client:
        _place(client, positions)


@monitor.command("moved")
def mark_moved(
    name: str,
    undo: Annotated[bool, typer.Option("--undo", help="It never moved: use its surveyed levels.")] = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Say that a monitor has been moved or replaced, so that its surveyed levels stop counting."""
    with closing(connect(server, site, token, ca)) as client:
        change(client, "monitors", name, {"changed_at": None} if undo else {"changed": True})
    say(f"The levels that {name} had in earlier surveys {'count again' if undo else 'no longer count'}.")


@monitor.command("gains")
def measure_gains(
    zones: Annotated[list[str], typer.Argument(metavar="ZONE...", help="Two or three surveyed zones.")],
    device: Annotated[str, typer.Option(help="The enrolled device that you carry.")],
    radio: Radio = "ble",
    seconds: Annotated[int, typer.Option(min=1, max=600, help="How long to stroll in each zone.")] = 20,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Measure how much louder each monitor reads than in the surveys, such as after replacing one."""
    with closing(connect(server, site, token, ca)) as client:
        if unknown := set(zones) - {each["name"] for each in client.call("GET", "/zones")["zones"]}:
            raise NotFoundError(f"the site has no zone {min(unknown)!r}; see `roomprint zone list`")
        walk = f"/walks/{client.call('POST', '/walks', {'radio': radio, 'device': device})['id']}"
        try:
            for number, zone in enumerate(zones):
                typer.prompt(plain(f"Go to {zone}, and press Enter"), "", show_default=False, err=True)
                client.call("POST", f"{walk}/marks", {"id": str(number), "zone": zone, "seconds": seconds})
                say(f"Stroll around for {seconds} s...")
                time.sleep(seconds)
            job = client.call("POST", f"{walk}/gains")
            while (job := client.call("GET", f"/jobs/{job['id']}"))["state"] not in ("done", "failed"):
                time.sleep(0.5)
        finally:
            with suppress(RoomprintError):  # it is gone already if all went well
                client.call("DELETE", walk)
    if job["error"]:
        raise ConflictError(f"the gains could not be measured: {job['error']}")
    Console().print(table(("Monitor", "Gain, dB"), job["result"]["gains_db"].items()))


@monitor.command("delete")
def delete_monitor(
    name: str,
    yes: Yes = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Delete a monitor and its token. Maps are built again without it."""
    with closing(connect(server, site, token, ca)) as client:
        delete(client, "monitors", name, f"Delete the monitor {name} and its token?", yes=yes)


def _position(floor: str | None, x: float, y: float, moved: bool | None) -> dict[str, Any]:
    return {"x": x, "y": y, "changed": moved} | ({"floor": floor} if floor else {})


def _place(client: "SiteClient", positions: dict[str, dict[str, Any]]) -> None:
    """Save the zones or positions, and name the monitors that the server took to have really moved."""
    before = {}
    with suppress(NotFoundError):  # the site is about to be created
        before = {each["name"]: each["changed"] for each in client.call("GET", "/monitors")["monitors"]}
    put_all(client, "monitors", positions)
    say(f"Placed {', '.join(positions)}.")
    for each in client.call("GET", "/monitors")["monitors"]:
        if each["changed"] != before.get(each["name"], each["changed"]):
            say(
                f"{each['name']} counts as moved, so its levels in earlier surveys no longer count. "
                "If it has not moved, `roomprint monitor moved --undo` takes that back."
            )
