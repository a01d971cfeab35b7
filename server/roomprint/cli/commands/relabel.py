"""`roomprint relabel`: put right the rows that a diagnosis found, in a stored survey or in a file."""

import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Final

import typer

from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, say
from roomprint.cli.survey_inputs import number_pair, write_survey
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import counted, listed

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient

app = typer.Typer()

MOST_ROWS: Final = 100_000  # as many as a server takes for one survey


@app.command()
def relabel(
    survey: Annotated[str, typer.Argument(help="A stored survey's id or, with --out, a survey table.")],
    rows: Annotated[str, typer.Argument(help="Such as 5,7,20-24. The first data row is 1.")],
    zone: Annotated[str | None, typer.Option(help="The zone in which they were really taken.")] = None,
    at: Annotated[str | None, typer.Option(metavar="X,Y", help="Their real position, in metres.")] = None,
    floor: Annotated[str | None, typer.Option(help="By default the zone's, or else each row's own.")] = None,
    keep_position: Annotated[bool, typer.Option("--keep-position", help="Only the zone was wrong.")] = False,
    exclude: Annotated[bool, typer.Option("--exclude", help="Leave them out instead.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Use a stored survey's rows as they came.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write the changed table here; .gz is gzipped.")] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Give rows of a survey another zone or position, or leave them out. The original is kept."""
    if (bool(zone or at), exclude, undo).count(True) != 1:
        raise BadInputError("give either a new label, with --zone or --at or both; or --exclude; or --undo")
    if (floor and not (zone or at)) or (keep_position and (at or not zone)):
        raise BadInputError("--floor goes with --zone or --at, and --keep-position with --zone alone")
    numbers = _numbers(rows)
    x, y = number_pair(at, "--at is a position in metres such as 3.5,2") if at else (None, None)
    place = {"zone": zone, "floor": floor, "x": x, "y": y} if zone or at else None
    if out and undo:
        raise BadInputError("--undo is for stored surveys; a file is never changed, so use the original")
    if out:
        _in_file(Path(survey), out, numbers, place, keep_position=keep_position)
    elif survey.isdecimal():
        with closing(connect(server, site, token, ca)) as client:
            label = place and place | {"keep_position": keep_position}
            _on_server(client, survey, numbers, label, exclude=exclude)
    else:
        raise BadInputError("give --out for a file; `roomprint surveys` lists the ids of stored surveys")
    done = "Relabelled" if place else "Left out" if exclude else "Restored"
    say(f"{done} {counted(len(numbers), 'row')}.")


def _numbers(text: str) -> set[int]:
    numbers: set[int] = set()
    for part in text.split(","):
        span = re.fullmatch(r"\s*(\d{1,9})(?:-(\d{1,9}))?\s*", part)
        if not span or not (rows := range(int(span[1]), int(span[2] or span[1]) + 1)):
            raise BadInputError(f"rows are written as 5,7,20-24 and not as {part!r}")
        if len(numbers) + len(rows) > MOST_ROWS:
            raise BadInputError(f"at most {MOST_ROWS:,} rows can be changed")
        numbers.update(rows)
    return numbers


def _on_server(
    client: "SiteClient", survey: str, rows: set[int], label: dict[str, Any] | None, *, exclude: bool
) -> None:
    stored = client.call("GET", path := f"/surveys/{survey}")
    labels = [each for each in stored["relabelled_rows"] if each["row"] not in rows]
    excluded = set(stored["excluded_rows"]) - rows
    if not (label or exclude) and (
        untouched := rows - {*stored["excluded_rows"], *(each["row"] for each in stored["relabelled_rows"])}
    ):
        raise BadInputError(f"row {min(untouched)} of survey {survey} is neither relabelled nor excluded")
    change = {
        "relabelled_rows": labels + [{"row": row, **label} for row in rows if label],
        "excluded_rows": sorted(excluded | rows if exclude else excluded),
    }
    client.request("PATCH", path, json=change, headers={"If-Match": stored["etag"]})


def _in_file(
    source: Path, out: Path, rows: set[int], place: dict[str, Any] | None, *, keep_position: bool
) -> None:
    import numpy as np

    from roomprint.science.data.relabelling import RowLabel, completed, relabelled, require_rows
    from roomprint.tables import read_survey

    survey = read_survey(source, need_labels=False)
    require_rows(survey, rows)
    if place is None:
        write_survey(survey.take(~np.isin(survey.row, list(rows))), source, out)
        return
    zone = place["zone"]
    if zone and zone not in survey.zone:
        say(f"warning: {zone!r} is a new zone; the survey has {listed(survey.distinct('zone')) or 'none'}")
    floors = survey.take(survey.zone == zone).distinct("floor")
    zone_floor = floors[0] if len(floors) == 1 else None
    labels = (
        completed(survey, RowLabel(row, **place), zone_floor, keep_position=keep_position) for row in rows
    )
    write_survey(relabelled(survey, labels), source, out)
