"""`roomprint floor`: floors, their plans and their scales."""

from base64 import b64encode
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from roomprint.cli.editing import delete, rename
from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, Yes, connect, say, setting_up, table
from roomprint_shared.errors import BadInputError

app = typer.Typer()
floor = typer.Typer(no_args_is_help=True, help="List, add, rename and delete floors and their plans.")
app.add_typer(floor, name="floor")


@floor.command("list")
def list_floors(server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None) -> None:
    """Show the floors, with the size and scale of their plans."""
    with closing(connect(server, site, token, ca)) as client:
        found = client.call("GET", "/floors")["floors"]
    rows = (
        (
            each["name"],
            each["plan"] and "{width} by {height} pixels".format_map(each["plan"]),
            each["scale"] and f"{each['scale']['metres_per_pixel']:g}",
        )
        for each in found
    )
    Console().print(table(("Floor", "Plan", "Metres per pixel"), rows))


@floor.command("add")
def add_floor(
    name: str,
    plan: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="A PNG or JPEG.")] = None,
    metres_per_pixel: Annotated[float | None, typer.Option(help="The plan's scale.")] = None,
    origin: Annotated[
        tuple[float, float] | None, typer.Option(metavar="X Y", help="The pixel at 0 m, 0 m; by default 0 0.")
    ] = None,
    y_up: Annotated[bool, typer.Option("--y-up", help="y in metres grows up the picture.")] = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Add a floor, or give one a new plan or scale. Its zones and monitors keep their metres."""
    from roomprint_shared.client import segment

    path, body = f"/floors/{segment(name)}", dict[str, Any]()
    if metres_per_pixel is not None:
        x, y = origin or (0, 0)
        body["scale"] = {"metres_per_pixel": metres_per_pixel, "origin_x": x, "origin_y": y, "y_up": y_up}
    elif origin or y_up:
        raise BadInputError("--origin and --y-up are parts of a scale; give --metres-per-pixel too")
    changes = [{"method": "PUT", "path": path, "body": body}]
    if plan:
        picture = b64encode(plan.read_bytes()).decode()
        changes.append({"method": "PUT", "path": f"{path}/plan", "body": {"picture": picture}})
    with setting_up(server, site, token, ca) as client:
        client.call("POST", "/changes", {"changes": changes})
        stored = client.call("GET", path)
    say(f"Saved the floor {stored['name']}.")
    if stored["plan"] and not stored["scale"]:
        say("Its plan has no scale yet: give --metres-per-pixel, or measure one on the Plan page.")


@floor.command("rename")
def rename_floor(
    name: str,
    new_name: str,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Rename a floor. Everything on it follows."""
    with closing(connect(server, site, token, ca)) as client:
        rename(client, "floors", name, new_name)


@floor.command("delete")
def delete_floor(
    name: str,
    yes: Yes = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Delete a floor and its plan, unless a zone, monitor or survey is on it."""
    with closing(connect(server, site, token, ca)) as client:
        delete(client, "floors", name, f"Delete the floor {name} and its plan?", yes=yes)
