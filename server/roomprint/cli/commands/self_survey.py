"""`roomprint self-survey`."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import count
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from roomprint.cli.progress import progress_bar
from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, plain, say, table
from roomprint_shared.errors import BadInputError, ConflictError, NotFoundError
from roomprint_shared.wire import Radio

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient

app = typer.Typer()


@app.command()
def self_survey(
    radio: Annotated[Radio | None, typer.Option(help="By default, each that two monitors are up on.")] = None,
    wait: Annotated[bool, typer.Option(help="Until it ends, and show what it found.")] = True,
    last: Annotated[bool, typer.Option("--last", help="Only show what the last one found.")] = False,
    every: Annotated[
        float | None, typer.Option(metavar="HOURS", min=0, help="Only set how often it repeats; 0 for never.")
    ] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Have the monitors hear each other, to improve the map and to find one that is moved or deaf."""
    if every is not None and (last or radio):
        raise BadInputError("--every sets the schedule of both radios; give it by itself")
    with closing(connect(server, site, token, ca)) as client:
        if every is not None:
            client.call("PUT", json={"self_survey_hours": every or None})
            say(f"Self-surveys now repeat every {every:g} h." if every else "Self-surveys no longer repeat.")
        elif last:
            for done in _latest(client, radio):
                _show(done)
        else:
            radios = [radio] if radio else _radios_up(client)
            for started in [client.call("POST", "/self-survey", {"radio": each}) for each in radios]:
                seconds = started["ends"] - started["started"]
                say(f"The {started['radio']} self-survey takes {seconds:.0f} s.")
                if wait:
                    _show(_finished(client, started))


def _radios_up(client: "SiteClient") -> list[Radio]:
    monitors = client.call("GET", "/monitors")["monitors"]
    up = [each["radio"] for monitor in monitors for each in monitor["radios"] if each["status"] == "up"]
    if radios := sorted(radio for radio in set(up) if up.count(radio) > 1):
        return radios
    raise ConflictError("a self-survey needs at least two monitors that are up; see `roomprint status`")


def _latest(client: "SiteClient", radio: Radio | None) -> list[dict[str, Any]]:
    stored = client.call("GET", "/self-survey")["self_surveys"]
    latest = {each["radio"]: each for each in stored if each["result"] and radio in (None, each["radio"])}
    if not latest:
        raise NotFoundError("no self-survey has finished yet")
    return list(latest.values())


def _finished(client: "SiteClient", started: dict[str, Any]) -> dict[str, Any]:
    with progress_bar() as progress:
        for second in count():
            stored = {each["id"]: each for each in client.call("GET", "/self-survey")["self_surveys"]}
            if stored[started["id"]]["result"]:
                break
            progress(
                "the monitors are listening to each other", second / (started["ends"] - started["started"])
            )
            time.sleep(1)
    return dict(stored[started["id"]])


def _show(done: dict[str, Any]) -> None:
    result = done["result"]
    ended = time.strftime("%Y-%m-%d %H:%M", time.localtime(done["ends"]))
    typer.echo(f"The {done['radio']} self-survey of {ended} measured {len(result['links'])} links.\n")
    Console().print(table(("Monitor", "Hears", "Heard by", "Gain, dB", "Finding"), _rows(result)))
    if result["note"]:
        typer.echo(plain(f"! {result['note']}"))


def _rows(result: dict[str, Any]) -> Iterator[tuple[object, ...]]:
    hears, heard_by = (Counter(link[end] for link in result["links"]) for end in ("listener", "sender"))
    for name in result["monitors"]:
        unchanged = "unchanged" if name in result["compared"] else "nothing to compare with"
        finding = result["findings"].get(name, unchanged)
        yield name, hears[name], heard_by[name], result["gains_db"].get(name), finding
