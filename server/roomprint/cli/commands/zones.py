"""`roomprint zone`: listing, drawing, renaming, merging and deleting zones."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from roomprint.cli.editing import change, delete, put_all, rename
from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, Yes, connect, say, setting_up, table
from roomprint_shared.errors import BadInputError

app = typer.Typer()
zone = typer.Typer(no_args_is_help=True, help="List, add, draw, rename, merge and delete zones.")
app.add_typer(zone, name="zone")


@zone.command("list")
def list_zones(server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None) -> None:
    """Show the zones, with their floors, areas, capacities and groups."""
    with closing(connect(server, site, token, ca)) as client:
        found = client.call("GET", "/zones")["zones"]
    rows = (
        (each["name"], each["floor"], _area(each["polygon"]), each["capacity"], ", ".join(each["groups"]))
        for each in found
    )
    Console().print(table(("Zone", "Floor", "Area", "Capacity", "Groups"), rows))


@zone.command("add")
def add_zones(
    names: Annotated[list[str], typer.Argument(metavar="NAME...")],
    floor: Annotated[str | None, typer.Option(help="The floor that they are on.")] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Add zones by name. One that exists keeps its outline."""
    with setting_up(server, site, token, ca) as client:
        put_all(client, "zones", {name: {"floor": floor} if floor else {} for name in names})
    say(f"The site now has: {', '.join(names)}")


@zone.command("set")
def set_zone(
    name: str,
    capacity: Annotated[int | None, typer.Option(help="How many it is meant to hold; 0 for unknown.")] = None,
    group: Annotated[
        list[str] | None, typer.Option(help='Repeat it for each group that the zone is in; "" for none.')
    ] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Set a zone's capacity, or the groups that it is in, such as a ward."""
    fields: dict[str, Any] = {} if capacity is None else {"capacity": capacity or None}
    if group:
        fields["groups"] = list(filter(None, group))
    if not fields:
        raise BadInputError("give --capacity, --group or both")
    with closing(connect(server, site, token, ca)) as client:
        change(client, "zones", name, fields)
    say(f"Changed {name}.")


@zone.command("draw")
def draw_zones(
    outlines: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE",
            dir_okay=False,
            help="zone, x, y and optionally floor, in metres: a row per corner, or two for a rectangle.",
        ),
    ],
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Set zones' outlines from a table, all or none. Zones that it does not name stay as they are."""
    from roomprint.tables.layouts import read_zones

    drawn: dict[str, dict[str, Any]] = {}
    for each in read_zones(outlines):
        if each.name in drawn:
            raise BadInputError(f"zone {each.name!r} is on two floors; give each a name of its own")
        drawn[each.name] = {"polygon": each.polygon} | ({"floor": each.floor} if each.floor else {})
    with setting_up(server, site, token, ca) as client:
        put_all(client, "zones", drawn)
    say(f"Drew {', '.join(drawn)}.")


@zone.command("rename")
def rename_zone(
    name: str,
    new_name: str,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Rename a zone. Its surveys, maps and history follow."""
    with closing(connect(server, site, token, ca)) as client:
        rename(client, "zones", name, new_name)


@zone.command("merge")
def merge_zones(
    names: Annotated[list[str], typer.Argument(metavar="NAME...")],
    into: Annotated[str, typer.Option(help="The zone that they become part of, which may be new.")],
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Make several zones one. History keeps them apart, and `roomprint map roll-back` parts them again."""
    from roomprint_shared.client import segment

    with closing(connect(server, site, token, ca)) as client:
        merged = client.call("POST", f"/zones/{segment(into)}/merge", {"zones": names})
    say(f"Merged {', '.join(names)} into {merged['name']}.")


@zone.command("delete")
def delete_zone(
    name: str,
    yes: Yes = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Delete a zone. Its survey rows are kept, and take whichever zone is drawn around them."""
    with closing(connect(server, site, token, ca)) as client:
        delete(client, "zones", name, f"Delete the zone {name}?", yes=yes)


def _area(polygon: list[list[float]] | None) -> str:
    import shapely

    return f"{shapely.Polygon(polygon).area:.1f} m²" if polygon else "not drawn"
