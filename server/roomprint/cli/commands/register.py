"""`roomprint devices` and `import-devices`: the asset register."""

from contextlib import closing
from typing import Annotated, Any

import typer
from rich.console import Console

from roomprint.cli import filters
from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, local_time, say, table
from roomprint_shared.errors import BadInputError

app = typer.Typer()


@app.command()
def devices(
    search: Annotated[str | None, typer.Argument(help="Words in a name, type, tag, note or room.")] = None,
    tag: str | None = None,
    type: str | None = None,
    zone: Annotated[str | None, typer.Option(help="Where it was last seen.")] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print a table that `import-devices` reads.")] = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """List the enrolled devices, each with its room and when it was last seen."""
    given = {"search": search, "tag": tag, "type": type, "zone": zone, "format": "csv" * csv}
    with closing(connect(server, site, token, ca)) as client:
        answer = client.request(
            "GET", "/devices", params={key: value for key, value in given.items() if value}
        )
    if csv:
        typer.echo(answer.text, nl=False)
        return
    if not (found := answer.json()["devices"]):
        say("No device matches." if any(given.values()) else "No device is enrolled.")
        return
    rows = [_cells(device) for device in found]
    header = [column for column in rows[0] if any(row[column] for row in rows)]  # so that it fits a terminal
    Console().print(table(header, ([row[column] for column in header] for row in rows)))
    filters.warn(found)


@app.command()
def import_devices(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="CSV or .xlsx, or - for standard input.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Enrol or change a device for each row of a table. If any row is bad, nothing is imported."""
    from roomprint_shared.tables.names import counted, first_few

    content = file.read()
    with closing(connect(server, site, token, ca)) as client:
        outcome = client.request("POST", "/devices", params={"dry_run": True}, content=content).json()
        for warning in outcome["warnings"]:
            say(f"warning: {warning}")
        if bad := outcome["bad_rows"]:
            rows = ((row["place"], row["name"], row["problem"]) for row in bad)
            Console(stderr=True).print(table(("Where", "Device", "Problem"), rows))
            raise BadInputError(f"nothing was imported, because of {counted(len(bad), 'bad row')}")
        if not dry_run:
            outcome = client.request("POST", "/devices", content=content).json()
    for field, done, to_do in (("added", "Enrolled", "Would enrol"), ("changed", "Changed", "Would change")):
        if names := outcome[field]:
            say(f"{to_do if dry_run else done} {counted(len(names), 'device')}: {first_few(names, 10)}.")
    say(f"Unchanged: {counted(outcome['unchanged'], 'row')}.")


def _cells(device: dict[str, Any]) -> dict[str, object]:
    seen, battery = device["last_seen"], device["battery"]
    level = battery and (
        f"{battery['volts']:.2f} V" if battery["percent"] is None else f"{battery['percent']:.0f}%"
    )
    return {
        "Device": device["name"],
        "Identity": " and ".join(filter(None, (device["address"], "IRK" * device["has_irk"]))),
        "Type": device["type"],
        "Tags": ", ".join(device["tags"]),
        "Fixture": "yes" * device["fixture"],
        "State": "never heard" if device["never_heard"] else device["state"],
        "Room": seen and seen["zone"],
        "Last seen": seen and local_time(seen["time"]),
        "Battery": level and f"{level}, {local_time(battery['time'])}",
    }
