"""`roomprint status` and `roomprint watch`: looking at a running site."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from roomprint.cli.commands.upgrade_agents import failures
from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, plain, say, table
from roomprint.cli.versions import why_it_waits
from roomprint_shared.errors import OverloadedError, UnavailableError

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient

app = typer.Typer()

# By zone: how many devices, and the enrolled ones. "" is no zone.
Rooms = dict[str, tuple[int, list[str]]]


@app.command()
def status(server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None) -> None:
    """Show a site's maps and monitors, and what needs attention."""
    with closing(connect(server, site, token, ca)) as client:
        about, monitors = client.call("GET"), client.call("GET", "/monitors")["monitors"]
        zones, rollout = client.call("GET", "/zones")["zones"], client.call("GET", "/rollout")
    typer.echo(plain(f"Site {about['name']}: " + ", ".join(f"{k} {n}" for k, n in about["counts"].items())))
    maps = ", ".join(f"{radio} version {version}" for radio, version in about["maps"].items())
    typer.echo(f"Maps: {maps or 'none'}\n")
    if monitors:
        rows = (row for monitor in monitors for row in _monitor_rows(monitor))
        Console().print(table(("Monitor", "Radio", "Status", "Mode", "Listening"), rows), "")
    for sentence in (*_needs(about, monitors, zones), *_agent_needs(monitors, rollout)):
        typer.echo(plain(f"! {sentence}"))


@app.command()
def watch(
    seconds: Annotated[int | None, typer.Option(min=1, help="End after about so long.")] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Watch rooms live. Into a file or a pipe, it prints time,zone,devices,enrolled at each change."""
    console = Console()
    with suppress(KeyboardInterrupt), closing(connect(server, site, token, ca)) as client:
        moments = _moments(client, seconds)
        if console.is_interactive:
            with Live(console=console, auto_refresh=False) as live:
                for moment in moments:
                    live.update(_picture(moment), refresh=True)
        else:
            _print_changes(moments)


def _monitor_rows(monitor: dict[str, Any]) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for radio in (radio for radio in monitor["radios"] if radio["last_contact"]):
        actual = radio["health"]["mode"] if radio["health"] else radio["mode"]
        mode = actual if actual == radio["mode"] else f"{actual} (asked: {radio['mode']})"
        rows.append(
            (monitor["name"], radio["radio"], radio["status"], mode, "yes" if radio["listening"] else "no")
        )
    return rows or [(monitor["name"], None, "never seen", None, "no")]


def _modelled_zones(monitors: list[dict[str, Any]], zones: list[dict[str, Any]]) -> set[str]:
    """The zones that a map has without a survey. An outline is enough once a monitor is on the plan."""
    is_any_placed = any(monitor["x"] is not None for monitor in monitors)
    drawn = {zone["name"] for zone in zones if zone["polygon"] and is_any_placed}
    return drawn | {monitor["zone"] for monitor in monitors}


def _needs(
    about: dict[str, Any], monitors: list[dict[str, Any]], zones: list[dict[str, Any]]
) -> Iterator[str]:
    modelled = _modelled_zones(monitors, zones)
    if not about["needs"]:
        yield "Nothing can be placed yet: say which room each monitor is in, with `roomprint monitor zone`."
    learning = {(m["name"], radio["radio"]): radio["learning"] for m in monitors for radio in m["radios"]}
    for radio, needs in about["needs"].items():
        if needs["building"]:
            yield f"A {radio} map is being built."
        if needs["error"]:
            yield f"The last {radio} map could not be built: {needs['error']}"
        yield from why_it_waits(radio, needs["waiting"])
        if unknown := [zone for zone in needs["unsurveyed_zones"] if zone not in modelled]:
            yield f"Not in the {radio} map, for lack of a survey or a monitor: {', '.join(unknown)}"
        for again in needs["walk_again"]:
            yield _new_monitor(again, learning.get((again["monitor"], radio)))
    for monitor in monitors:
        if (installation := monitor["installation"])["problem"]:
            yield f"{monitor['name']}: {installation['problem']}; {installation['fix']}"
            continue
        for radio in (radio for radio in monitor["radios"] if radio["problem"]):
            advice = "; ".join(filter(None, (radio["problem"], radio["fix"])))
            yield f"{monitor['name']} ({radio['radio']}): {advice}"


def _agent_needs(monitors: list[dict[str, Any]], rollout: dict[str, Any]) -> Iterator[str]:
    """Out-of-date agents, grouped by what to do about them."""
    action = "is under way" if rollout["state"] == "running" else "upgrades them"
    by_advice = defaultdict(list)
    for monitor in monitors:
        if (agent := monitor["agent"]) and agent["out_of_date"]:
            by_hand = agent["problem"] and f"For each, {agent['problem']}; {agent['fix']}"
            by_advice[by_hand or f"`roomprint upgrade-agents` {action}"].append(monitor["name"])
    for advice, names in by_advice.items():
        yield f"Out-of-date agents: {', '.join(names)}. {advice}."
    yield from failures(rollout)


def _new_monitor(again: dict[str, Any], learning: dict[str, list[str]] | None) -> str:
    name, zones = f"{again['monitor']} ({again['radio']})", ", ".join(again["zones"])
    if learning is None:
        return f"For {name}, walk again: {zones or 'its floor'}"
    done, left = len(learning["learned"]), len(learning["remaining"])
    return f"{name} is being learned from use, {done} of {done + left} zones so far. Still to visit: {zones}"


def _moments(client: "SiteClient", seconds: int | None) -> Iterator[Rooms | str]:
    """Each second the rooms, or why they are not known. A server that has answered once is waited for."""
    client.http.timeout = 10
    for moment in itertools.islice(itertools.count(), seconds):
        if moment:
            time.sleep(1)
        try:
            yield _rooms(client)
        except (UnavailableError, OverloadedError) as error:
            if not moment:
                raise
            yield f"{error}; trying again"


def _rooms(client: "SiteClient") -> Rooms:
    occupancy, named = client.call("GET", "/occupancy"), defaultdict(list)
    for estimate in client.call("GET", "/estimates", kind="enrolled", limit=50_000)["estimates"]:
        state = "" if estimate["state"] == "present" else f" ({estimate['state']})"
        zone = estimate["zone"] if estimate["state"] != "outside" else None
        named[zone or ""].append(estimate["device"] + state)
    counts = {zone["zone"]: zone["devices"] for zone in occupancy["zones"]} | {"": occupancy["unplaced"]}
    return {zone: (counts.get(zone, 0), sorted(named.get(zone, []))) for zone in {**counts, **named}}


def _picture(moment: Rooms | str) -> RenderableType:
    if isinstance(moment, str):
        return Text(plain(moment), "yellow")
    # A campus has more zones than a terminal has lines, so empty ones go last.
    zones = sorted((zone for zone in moment if zone or any(moment[zone])), key=lambda z: not any(moment[z]))
    rows = ((zone or "(no zone)", moment[zone][0] or None, ", ".join(moment[zone][1])) for zone in zones)
    return Group(table(("Zone", "Devices", "Enrolled"), rows), Text(time.strftime("%H:%M:%S"), "dim"))


def _print_changes(moments: Iterator[Rooms | str]) -> None:
    from roomprint.tables import csv_text

    printed: Rooms = {}
    header, outage = ("time", "zone", "devices", "enrolled"), None
    for index, moment in enumerate(moments):
        if isinstance(moment, str):
            if moment != outage:
                say(outage := moment)
            continue
        rooms = {zone: (0, list[str]()) for zone in printed} | moment
        rows = [
            (int(time.time()), plain(zone), count, plain("; ".join(names)))
            for zone, (count, names) in rooms.items()
            if printed.get(zone) != (count, names)
        ]
        text = csv_text(header, rows, for_spreadsheet=True)
        typer.echo(text.partition("\n")[2] if index else text, nl=False)
        printed, outage = rooms, None
