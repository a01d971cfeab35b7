"""`roomprint history`: how zones were used and where devices have been, as tables and as a report."""

import csv
import io
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Final, Literal

import typer
from rich.console import Console

from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, say, table
from roomprint.cli.times import ago
from roomprint_shared.durations import roughly
from roomprint_shared.tables.writing import unguarded

app = typer.Typer()
history = typer.Typer(
    no_args_is_help=True,
    help="See how zones were used and where devices have been. Into a file or a pipe, tables are CSV.",
)
app.add_typer(history, name="history")

_WHEN: Final = "Such as 2027-03-15 or 2027-03-15T10:00 by the site's clock, or a time ago such as 7d."
Since = Annotated[str | None, typer.Option(help=_WHEN)]
Until = Annotated[str | None, typer.Option(help="Up to, and without, this time. By default, now.")]
Zone = Annotated[str | None, typer.Option(help="Only this zone.")]
Group = Annotated[str | None, typer.Option(help="Only the zones of this group or floor.")]
Device = Annotated[str | None, typer.Option(help="Only this enrolled device.")]
OpenOnly = Annotated[bool, typer.Option("--open-only", help="Only within the site's opening hours.")]
Total = Annotated[bool, typer.Option("--total", help="The zones together.")]

_USE: Final = "zone mean peak in_use utilisation listened_s"
# The columns of each list that fit a terminal.
_SHOWN: Final = {
    "/occupancy/periods": f"start {_USE}",
    "/utilisation": f"weekday hour {_USE}",
    "/stays": "device zone start end seconds ended_by",
    "/dwell": "zone device stays seconds median_s longest_s",
    "/flows": "origin destination moves devices",
    "/events": "time kind device zone monitor reason",
    "/gaps": "zone start end seconds",
}
_TIMES: Final = ("start", "end", "time")
_SHARES: Final = ("in_use", "utilisation")


@history.command("counts")
def show_counts(
    since: Since = "7d",
    until: Until = None,
    period: Literal["minute", "5min", "15min", "hour", "day", "week", "month", "span"] = "day",
    zone: Zone = None,
    group: Group = None,
    open_only: OpenOnly = False,
    total: Total = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Show each zone's mean and peak number of devices in each period."""
    _show("/occupancy/periods", **locals())


@history.command("utilisation")
def show_utilisation(
    since: Since = "28d",
    until: Until = None,
    by: Literal["hour", "weekday", "both"] = "both",
    zone: Zone = None,
    group: Group = None,
    open_only: OpenOnly = False,
    total: Total = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Show each zone's mean and peak by hour of the day and by weekday, where 1 is Monday."""
    _show("/utilisation", **locals())


@history.command("stays")
def show_stays(
    since: Since = "1d",
    until: Until = None,
    device: Device = None,
    zone: Zone = None,
    group: Group = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Show where enrolled devices have been."""
    _show("/stays", **locals())


@history.command("dwell")
def show_dwell(
    since: Since = "7d",
    until: Until = None,
    by: Literal["zone", "device", "both"] = "both",
    device: Device = None,
    zone: Zone = None,
    group: Group = None,
    open_only: OpenOnly = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Show how long enrolled devices stay in each zone."""
    _show("/dwell", **locals())


@history.command("flows")
def show_flows(
    since: Since = "7d",
    until: Until = None,
    device: Device = None,
    zone: Zone = None,
    group: Group = None,
    open_only: OpenOnly = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Show how often enrolled devices move from one zone to another."""
    _show("/flows", **locals())


@history.command("events")
def show_events(
    since: Since = "1d",
    until: Until = None,
    device: Device = None,
    zone: Zone = None,
    group: Group = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Show devices entering and leaving zones, and monitors going down and coming back."""
    _show("/events", **locals())


@history.command("gaps")
def show_gaps(
    since: Since = "7d",
    until: Until = None,
    zone: Zone = None,
    group: Group = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Show when zones were not listened to."""
    _show("/gaps", **locals())


@history.command("report")
def write_usage_report(
    out: Annotated[Path, typer.Option(dir_okay=False, help="The HTML file to write.")],
    since: Since = "7d",
    until: Until = None,
    zone: Zone = None,
    group: Group = None,
    open_only: OpenOnly = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Write how the site, a group or a zone was used, as one page that can be mailed or printed."""
    query = {"since": since, "until": until, "zone": zone, "group": group, "open_only": open_only}
    out.write_bytes(_fetch("/report", server, site, token, ca, **query))
    say(f"Wrote {out}.")


def _fetch(
    path: str, server: str, site: str | None, token: str | None, ca: Path | None, **query: Any
) -> bytes:
    query = {name: value for name, value in query.items() if value is not None}
    for edge in query.keys() & {"since", "until"}:
        if (time := ago(query[edge])) is not None:
            query[edge] = max(time, 0)
    with closing(connect(server, site, token, ca)) as client:
        return client.request("GET", path, params=query).content


def _show(path: str, **options: Any) -> None:
    """Print a list. `options` are a command's own, which have the names of the route's parameters."""
    content = _fetch(path, format="csv", **options)
    if not Console().is_terminal:
        typer.echo(content, nl=False)
    elif rows := list(csv.DictReader(io.StringIO(content.decode()))):
        columns = [column for column in _SHOWN[path].split() if any(row[column] for row in rows)]
        header = (
            column.removesuffix("_s").replace("seconds", "length").replace("_", " ") for column in columns
        )
        cells = ([_cell(column, row[column]) for column in columns] for row in rows)
        Console().print(table(map(str.capitalize, header), cells))
    else:
        say("There is nothing in this span.")


def _cell(column: str, text: str) -> str:
    if text and (column == "seconds" or column.endswith("_s")):
        return roughly(float(text))
    if text and column in _SHARES:
        return f"{float(text):.0%}"
    return text[:19].replace("T", " ") if column in _TIMES else unguarded(text)
