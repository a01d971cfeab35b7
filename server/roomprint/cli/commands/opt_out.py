"""`roomprint opt-out` and `opt-outs`."""

from contextlib import closing
from typing import Annotated

import typer
from rich.console import Console

from roomprint.cli.remote import (
    LOCAL,
    Authority,
    Server,
    Site,
    Token,
    ask_for_secret,
    connect,
    say,
    setting_up,
    table,
)
from roomprint_shared.errors import BadInputError

app = typer.Typer()


@app.command()
def opt_out(
    address: Annotated[str | None, typer.Argument(help="A MAC address or a beacon identity.")] = None,
    irk: Annotated[bool, typer.Option("--irk", help="Ask for its IRK, or read that from a pipe.")] = False,
    note: Annotated[str, typer.Option(help="Shown in the list, such as who asked.")] = "",
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Stop storing, locating and counting a device."""
    if bool(address) == irk:
        raise BadInputError("say which device: give either its address or --irk")
    with setting_up(server, site, token, ca) as client:
        identity = {"irk": ask_for_secret("IRK")} if irk else {"address": address}
        listed = client.call("POST", "/opt-outs", {**identity, "note": note})
    say(f"Opted out {listed['address'] or 'the device with this IRK'}.")
    if listed["warning"]:
        say(listed["warning"])


@app.command()
def opt_outs(server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None) -> None:
    """List the devices that have opted out."""
    with closing(connect(server, site, token, ca)) as client:
        found = client.call("GET", "/opt-outs")["opt_outs"]
    rows = ((o["address"], "yes" * o["has_irk"], o["note"], o["warning"]) for o in found)
    Console().print(table(("Address", "IRK", "Note", "Warning"), rows))
