"""`roomprint upload`, `mode`, `join-code` and `token`: setting a site up."""

import sys
import time
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from roomprint.cli.progress import progress_bar
from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, say, setting_up
from roomprint.cli.versions import why_it_waits
from roomprint_shared.errors import ConflictError, NotFoundError, TooLargeError
from roomprint_shared.wire import Mode, Radio

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient

app = typer.Typer()


@app.command()
def upload(
    table: Annotated[Path, typer.Argument(dir_okay=False, help="A survey table, or - for standard input.")],
    radio: Annotated[Radio, typer.Option(help="What its levels were measured with.")],
    name: Annotated[str | None, typer.Option(help="By default, the file's.")] = None,
    wait: Annotated[bool, typer.Option(help="Until its map is built.")] = True,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Store a survey table on the server, and build a map."""
    from roomprint_shared.tables.files import MAX_BYTES

    with sys.stdin.buffer if table == Path("-") else table.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise TooLargeError(f"a table is at most {MAX_BYTES / 2**20:g} MiB; gzip it, or split it")
    with setting_up(server, site, token, ca) as client:
        # A file's name need not be valid text.
        query = {"radio": radio, "name": (name or table.name.strip("-")).encode(errors="replace").decode()}
        survey = client.request("POST", "/surveys", params=query, content=content).json()
        _report(survey)
        if wait and survey["enabled"]:
            say(f"The active {radio} map is version {_built(client, radio)}.")


@app.command()
def mode(
    mode: Mode,
    radio: Annotated[Radio | None, typer.Option(help="By default, both.")] = None,
    floor: Annotated[str | None, typer.Option(help="Only this floor's monitors.")] = None,
    monitor: Annotated[str | None, typer.Option(help="Only this monitor.")] = None,
    minutes: Annotated[float | None, typer.Option(help="Then back to capture; 60 for beacon.")] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Tell monitors to capture, beacon or idle."""
    change = {"mode": mode, "radio": radio, "floor": floor, "monitor": monitor, "minutes": minutes}
    with closing(connect(server, site, token, ca)) as client:
        switched = client.call("PUT", "/mode", change)["monitors"]
    if not switched:
        raise NotFoundError("there is no monitor to tell")
    say(f"Told to {mode}: {', '.join(switched)}")


@app.command()
def join_code(
    monitor: Annotated[str, typer.Argument(help="What to call it.")],
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Print the command that installs a monitor. It works once, within a day."""
    from roomprint_shared.client import segment

    with setting_up(server, site, token, ca) as client:
        joining = client.call("POST", f"/monitors/{segment(monitor)}/join-code")
    if joining["warning"]:
        say(f"warning: {joining['warning']}")
    typer.echo(joining["command"])


@app.command("token")
def new_token(
    role: Literal["admin", "read", "survey", "monitor"],
    monitor: Annotated[str | None, typer.Option(help="Whose, for that role. Its last stops working.")] = None,
    label: Annotated[str, typer.Option(help="What it is for.")] = "",
    days: Annotated[float | None, typer.Option(help="Until it expires; by default, never.")] = None,
    strangers: Annotated[bool, typer.Option(help="Let a reader see strangers' single estimates.")] = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Print a new token for one site."""
    with setting_up(server, site, token, ca) as client:
        request = {"role": role, "monitor": monitor, "label": label, "days": days, "strangers": strangers}
        issued = client.call("POST", "/tokens", request)
    say(f"Token {issued['id']}, shown only this once:")
    typer.echo(issued["token"])


def _report(survey: dict[str, Any]) -> None:
    if survey["already_stored"]:
        aside = "" if survey["enabled"] else ", which is set aside and left out of the map"
        say(f"Nothing was added: these fingerprints are already stored as survey {survey['id']}{aside}.")
        return
    for warning in survey["warnings"]:
        say(f"warning: {warning}")
    sizes = f"{len(survey['zones'])} zones and {len(survey['monitors'])} monitors"
    say(f"Stored survey {survey['id']}: {survey['fingerprints']:,} fingerprints, {sizes}.")


def _built(client: "SiteClient", radio: Radio) -> int:
    with progress_bar() as progress:
        while (about := client.call("GET"))["needs"][radio]["building"]:
            progress("building the map", 0)
            time.sleep(0.5)
    if error := about["needs"][radio]["error"]:
        raise ConflictError(f"the survey is stored, but no map could be built: {error}")
    for sentence in why_it_waits(radio, about["needs"][radio]["waiting"]):
        say(sentence)
    return int(about["maps"][radio])
