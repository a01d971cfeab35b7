"""`roomprint surveys`."""

import time
from contextlib import closing

import typer
from rich.console import Console

from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, table

app = typer.Typer()


@app.command()
def surveys(server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None) -> None:
    """List the stored surveys, the oldest first."""
    with closing(connect(server, site, token, ca)) as client:
        found = client.call("GET", "/surveys")["surveys"]
    rows = (
        (
            each["id"],
            time.strftime("%Y-%m-%d %H:%M", time.localtime(each["created"])),
            each["radio"],
            each["name"] or each["source"],
            each["fingerprints"],
            "yes" if each["enabled"] else "no",
        )
        for each in found
    )
    Console().print(table(("Id", "Stored", "Radio", "Name", "Fingerprints", "In the map"), rows))
