"""`roomprint enrol` and `forget`."""

import time
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated, Any, Final

import typer
from rich.console import Console

from roomprint.cli import filters
from roomprint.cli.editing import delete
from roomprint.cli.remote import (
    LOCAL,
    Authority,
    Server,
    Site,
    Token,
    Yes,
    ask_for_secret,
    connect,
    say,
    setting_up,
    table,
)
from roomprint_shared.errors import BadInputError, NotFoundError, RoomprintError

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient

app = typer.Typer()

# Most devices advertise within this time, so the first to be heard is not taken for the loudest.
LISTEN_S: Final = 6


@app.command()
def enrol(
    name: Annotated[str, typer.Argument(help="What to call the device.")],
    address: Annotated[str | None, typer.Argument(help="A MAC address or a beacon identity.")] = None,
    near: Annotated[
        str | None, typer.Option(metavar="MONITOR", help="Hold it against this monitor, and pick it.")
    ] = None,
    irk: Annotated[bool, typer.Option("--irk", help="Ask for its IRK, or read that from a pipe.")] = False,
    type: Annotated[str | None, typer.Option(help='What it is, such as "Infusion pump".')] = None,
    tag: Annotated[
        list[str] | None, typer.Option(help='Repeat it for each of its tags; "" for none.')
    ] = None,
    notes: str | None = None,
    carried: Annotated[
        bool | None, typer.Option(help="A person carries it, so the zone that it is in is occupied.")
    ] = None,
    fixture: Annotated[bool | None, typer.Option(help="Located, but left out of counts.")] = None,
    away_after: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="It is away after this silence; 0 for as the site's others."),
    ] = None,
    seconds: Annotated[int, typer.Option(min=1, max=55, help="Listen at least so long.")] = LISTEN_S,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Name a device, which gives it a history and events; or change one."""
    from roomprint_shared.client import segment

    if address and near:
        raise BadInputError("give an address or --near, not both")
    if not (
        address
        or near
        or irk
        or any(given is not None for given in (type, tag, notes, carried, fixture, away_after))
    ):
        raise BadInputError("say which device: give its address, --irk, or --near MONITOR")
    with setting_up(server, site, token, ca) as client:
        if near:
            address = _pick(_loudest(client, f"/monitors/{segment(near)}/enrolment", seconds))
        key = ask_for_secret("IRK") if irk else None
        change = {"address": address, "irk": key, "carried": carried, "fixture": fixture, "notes": notes}
        given: dict[str, object] = {field: value for field, value in change.items() if value is not None}
        given |= filters.given(tags=tag)
        if type is not None:
            given["type"] = type or None
        if away_after is not None:
            given["away_after_s"] = away_after or None
        device = client.call("PUT", f"/devices/{segment(name)}", given)
    say(f"Enrolled {device['name']}.")
    if device["never_heard"] and not near:
        say("No monitor has heard it yet; `roomprint devices` shows when one has.")
    if device["warning"]:
        say(device["warning"])


@app.command()
def forget(
    name: Annotated[str, typer.Argument(help="An enrolled device.")],
    yes: Yes = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Delete an enrolled device and its history."""
    with closing(connect(server, site, token, ca)) as client:
        delete(client, "devices", name, f"Delete {name} and all its history?", yes=yes)


def _loudest(client: "SiteClient", path: str, seconds: int) -> list[dict[str, Any]]:
    window = client.call("POST", path)
    say("Hold the device against the monitor. Listening...")
    try:
        time.sleep(seconds)
        while not (window := client.call("GET", path))["candidates"] and window["seconds_left"]:
            time.sleep(1)
    finally:
        with suppress(RoomprintError):  # it closes by itself within a minute
            client.call("DELETE", path)
    if not window["candidates"]:
        raise NotFoundError("the monitor heard no device that is not enrolled; see `roomprint status`")
    return list(window["candidates"])


def _pick(candidates: list[dict[str, Any]]) -> str:
    """Always by a person, since enrolling a bystander's phone would start a history of them."""
    rows = (
        (n, c["address"], c["radio"], f"{c['rssi']:.0f}", c["warning"]) for n, c in enumerate(candidates, 1)
    )
    Console(stderr=True).print(table(("", "Address", "Radio", "dBm", "Warning"), rows))
    while (
        not 0 <= (number := typer.prompt("Which is it (0 for none)", type=int, err=True)) <= len(candidates)
    ):
        say(f"Give a number from 0 to {len(candidates)}.")
    if not number:
        raise typer.Abort
    return str(candidates[number - 1]["address"])
