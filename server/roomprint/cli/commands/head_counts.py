"""`roomprint head-count`, `head-counts` and `delete-head-count`."""

from contextlib import closing
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo

import typer
from rich.console import Console

from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, say, table
from roomprint.cli.times import ago

app = typer.Typer()


@app.command()
def head_count(
    zone: str,
    people: Annotated[int, typer.Argument(min=0)],
    at: Annotated[
        str | None,
        typer.Option(help="Such as 2027-03-15T10:00 by the site's clock, or a time ago such as 2h."),
    ] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Say how many people are, or were, in a zone, so that its counts come with estimated people."""
    with closing(connect(server, site, token, ca)) as client:
        made = client.call(
            "POST", "/head-counts", {"zone": zone, "people": people, "time": at and (ago(at) or at)}
        )
        so_far = len(client.call("GET", "/head-counts", zone=zone)["head_counts"])
    say(f"Head count {made['id']} in {made['zone']}: people {made['people']}, devices {made['devices']:g}.")
    say(f"The zone now has {so_far}. About ten, on different days, give a fair estimate.")


@app.command()
def head_counts(
    zone: Annotated[str | None, typer.Argument(help="Only this zone's.")] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """List the head counts that have been entered."""
    with closing(connect(server, site, token, ca)) as client:
        found = client.call("GET", "/head-counts", zone=zone)["head_counts"]
        time_zone = ZoneInfo(client.call("GET")["settings"]["time_zone"])
    rows = (
        (
            c["id"],
            c["zone"],
            f"{datetime.fromtimestamp(c['time'], time_zone):%Y-%m-%d %H:%M}",
            c["people"],
            c["devices"],
        )
        for c in found
    )
    Console().print(table(["Number", "Zone", "Time", "People", "Devices"], rows))


@app.command()
def delete_head_count(
    number: int, server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None
) -> None:
    """Delete a head count, by its number."""
    with closing(connect(server, site, token, ca)) as client:
        client.call("DELETE", f"/head-counts/{number}")
    say(f"Deleted head count {number}.")
