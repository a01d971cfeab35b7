"""`roomprint correct`, `corrections` and `undo-correction`."""

import time
from contextlib import closing
from datetime import datetime
from typing import Annotated, Final

import typer
from rich.console import Console

from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, say, table
from roomprint.cli.times import ago
from roomprint_shared.errors import BadInputError

app = typer.Typer()

_WHEN: Final = "How long ago, such as 90s, 20m, 2h or 1d, or a local time such as 2026-05-01T14:30."
_APPLIES_TO: Final = {
    "device": "this device",
    "enrolled": "enrolled devices",
    "map": "all devices",
    "replaced": "none: a later one says otherwise",
}


@app.command()
def correct(
    device: Annotated[str, typer.Argument(help="An enrolled device's name.")],
    zone: Annotated[str, typer.Argument(help="Where it really is. A new name creates a zone.")],
    since: Annotated[str | None, typer.Option(help=f"When it arrived there. {_WHEN}")] = None,
    until: Annotated[str | None, typer.Option(help="When it left, if it has.")] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Say which room a device is in, or was in."""
    from roomprint_shared.client import segment

    if until and not since:
        raise BadInputError("--until needs --since")
    span = {key: _unix_time(text) for key, text in (("since", since), ("until", until)) if text}
    with closing(connect(server, site, token, ca)) as client:
        made = client.call("POST", f"/devices/{segment(device)}/corrections", {"zone": zone, **span})
    say(
        f"{made['device']} {'was' if until else 'is'} in {made['zone']}. Learned from "
        f"{max(1, made['until'] - made['since']):.0f} s of readings, for {_APPLIES_TO[made['reach']]}."
    )
    say(f"To undo it: roomprint undo-correction {made['id']}")


@app.command()
def corrections(
    device: Annotated[str | None, typer.Argument(help="Only this device's.")] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """List the corrections that have been made."""
    from roomprint_shared.client import segment

    path = f"/devices/{segment(device)}/corrections" if device else "/corrections"
    with closing(connect(server, site, token, ca)) as client:
        found = client.call("GET", path)["corrections"]
    rows = (
        (
            c["id"],
            c["device"],
            c["zone"],
            time.strftime("%Y-%m-%d %H:%M", time.localtime(c["until"])),
            _APPLIES_TO[c["reach"]],
        )
        for c in found
    )
    Console().print(table(("Id", "Device", "Zone", "There at", "Applies to"), rows))


@app.command()
def undo_correction(
    number: Annotated[int, typer.Argument(metavar="ID", help="As `roomprint corrections` lists it.")],
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Undo a correction, and forget what it taught."""
    with closing(connect(server, site, token, ca)) as client:
        client.call("DELETE", f"/corrections/{number}")
    say(f"Undid correction {number}.")


def _unix_time(text: str) -> float:
    if (past := ago(text)) is not None:
        return past
    try:
        return datetime.fromisoformat(text).timestamp()
    except ValueError as error:
        raise BadInputError(f"{text!r} is not a time. {_WHEN}") from error
