"""`roomprint plan`."""

import json
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from roomprint.cli.progress import progress_bar
from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, plain, say, table
from roomprint_shared.errors import BadInputError

app = typer.Typer()


@app.command()
def plan(
    zones: Annotated[
        Path | None,
        typer.Argument(dir_okay=False, help="A table of outlines. Without it, the server's drawing is used."),
    ] = None,
    monitors: Annotated[
        Path | None, typer.Option(dir_okay=False, help="With ZONES: a table of the monitors placed so far.")
    ] = None,
    add: Annotated[int, typer.Option(min=0, help="Suggest places for so many more monitors.")] = 3,
    wall_db: Annotated[
        float | None, typer.Option(min=0, help="The loss at a zone's outline: 5 by default, 0 for open plan.")
    ] = None,
    open_zones: Annotated[
        list[str] | None,
        typer.Option("--open", metavar="ZONE", help="Repeat it for zones with no walls between them."),
    ] = None,
    floor: Annotated[str | None, typer.Option(help="Only this floor's zones and monitors.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Predict each zone's accuracy from the drawing alone, and where to put more monitors."""
    options = {"add": add, "open_zones": open_zones or []} | ({} if wall_db is None else {"wall_db": wall_db})
    if zones:
        prediction = _from_tables(zones, monitors, floor, options)
    elif monitors:
        raise BadInputError("--monitors goes with a table of zones; `roomprint monitor import` stores them")
    else:
        with closing(connect(server, site, token, ca)) as client, progress_bar() as progress:
            progress("predicting accuracy", 0)
            prediction = client.call("POST", "/prediction", options | {"floor": floor})
    for key, lack in (("undrawn_zones", "outline"), ("unplaced_monitors", "position")):
        if names := prediction[key]:
            say(f"warning: left out, with no {lack}: {', '.join(names)}")
    if as_json:
        typer.echo(json.dumps(prediction, indent=2))
    else:
        _show(prediction)


def _from_tables(
    zones: Path, monitors: Path | None, floor: str | None, options: dict[str, Any]
) -> dict[str, Any]:
    from roomprint.science.data.layout import Layout
    from roomprint.science.planning.predicting import CAVEAT, predict_accuracy
    from roomprint.tables.layouts import read_zones
    from roomprint.tables.monitors import read_monitors

    drawn, placed = read_zones(zones), read_monitors(monitors) if monitors else Layout()
    if floor and floor not in {zone.floor for zone in drawn}:
        raise BadInputError(f"no zone is on the floor {floor!r}")
    layout = Layout(
        tuple(zone for zone in drawn if floor in (None, zone.floor)),
        tuple(at for at in placed.monitors if floor in (None, at.floor) or not at.floor),
    )
    with progress_bar() as progress:
        prediction = predict_accuracy(layout, progress=progress, **options)
    unplaced = {at.monitor for at in placed.monitor_zones} - {at.monitor for at in placed.monitors}
    return {"note": CAVEAT, **asdict(prediction), "undrawn_zones": [], "unplaced_monitors": sorted(unplaced)}


def _show(prediction: dict[str, Any]) -> None:
    console, placed, suggestions = Console(), prediction["monitors"], prediction["suggestions"]
    typer.echo(f"Predicted accuracy with {placed} monitor(s): {prediction['accuracy']:.0%}\n")
    header = ("Zone", "Floor", "Predicted", f"With {len(suggestions)} more", "Mistaken for", "Out of reach")
    rows = (
        (
            zone["zone"],
            zone["floor"],
            f"{zone['accuracy']:.0%}",
            f"{zone['accuracy_after']:.0%}",
            zone["confused_with"],
            f"{zone['unheard']:.0%}",
        )
        for zone in prediction["zones"]
    )
    console.print(table(header, rows), "")
    if suggestions:
        steps = (
            (count, at["zone"], at["floor"], f"{at['x']:.1f}", f"{at['y']:.1f}", f"{at['accuracy']:.0%}")
            for count, at in enumerate(suggestions, start=placed + 1)
        )
        console.print(table(("Monitors", "Put it in", "Floor", "x", "y", "Predicted"), steps), "")
    typer.echo(plain(prediction["note"]))
