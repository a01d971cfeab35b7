"""`roomprint where`."""

import json
from contextlib import closing
from typing import Annotated

import typer

from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect

app = typer.Typer()


@app.command()
def where(
    name: Annotated[str, typer.Argument(help="An enrolled device.")],
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Print where a device is, with the runners-up and what each monitor heard, as JSON."""
    from roomprint_shared.client import segment

    with closing(connect(server, site, token, ca)) as client:
        typer.echo(json.dumps(client.call("GET", f"/devices/{segment(name)}/estimate"), indent=2))
