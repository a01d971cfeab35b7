"""`roomprint site`: a site's time zone and opening hours."""

from contextlib import closing
from typing import Annotated

import typer
from rich.console import Console

from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, setting_up, table

app = typer.Typer()


@app.command("site")
def site_settings(
    time_zone: Annotated[str | None, typer.Option(help="A name such as Europe/Prague.")] = None,
    opening_hours: Annotated[
        str | None, typer.Option(help='Such as "Mon-Fri 08:00-18:00; Sat 09:00-13:00", or "" for always.')
    ] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Show or set a site's time zone and opening hours."""
    change: dict[str, str | None] = {} if time_zone is None else {"time_zone": time_zone}
    if opening_hours is not None:
        change["opening_hours"] = opening_hours or None
    with (
        setting_up(server, site, token, ca) if change else closing(connect(server, site, token, ca)) as client
    ):
        about = client.call("PUT", "", change) if change else client.call("GET")
    row = about["name"], about["settings"]["time_zone"], about["settings"]["opening_hours"] or "always"
    Console().print(table(("Site", "Time zone", "Opening hours"), [row]))
