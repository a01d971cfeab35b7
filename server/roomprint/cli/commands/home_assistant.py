"""`roomprint home-assistant`."""

from pathlib import Path
from typing import Annotated

import typer

from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, say, setting_up
from roomprint_shared.errors import BadInputError

app = typer.Typer()


@app.command()
def home_assistant(
    name: Annotated[
        str, typer.Option(help="Give a second Home Assistant on one site another name.")
    ] = "Home Assistant",
    out: Annotated[
        Path | None, typer.Option("--zip", dir_okay=False, help="Also save the integration in this file.")
    ] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Print the address and the join code that Home Assistant asks for. The code works once, within a day."""
    from roomprint_shared.client import error_of, segment

    with setting_up(server, site, token, ca) as client:
        if out:
            response = client.http.get(f"{client.server}/api/v1/home-assistant/integration")
            if not response.is_success:
                raise error_of(response)
            try:
                out.write_bytes(response.content)
            except OSError as error:
                raise BadInputError(f"cannot write {out}: {error.strerror}") from error
            say(f"Unpack {out} in Home Assistant's configuration folder, and restart Home Assistant.")
        joining = client.call("POST", f"/hubs/{segment(name)}/join-code")
    if joining["warning"]:
        say(f"warning: {joining['warning']}")
    typer.echo(f"Address:   {joining['server']}\nJoin code: {joining['code']}")
