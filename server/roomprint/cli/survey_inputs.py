"""Options that the commands on surveys share, and the files that they name."""

import logging
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer
from pydantic import BaseModel, ValidationError

from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import listed, respelled
from roomprint_shared.validation import explain

if TYPE_CHECKING:
    from roomprint.report import Plan
    from roomprint.science.data.layout import Layout
    from roomprint.science.data.survey import Survey

log = logging.getLogger(__name__)

Options = TypeVar("Options", bound=BaseModel)

SurveyFile = Annotated[Path, typer.Argument(metavar="SURVEY", help="A survey table.")]
ZonesFile = Annotated[
    Path | None,
    typer.Option(
        "--zones", help="Polygons as a table of zone,floor,x,y: a row per corner, or two per rectangle."
    ),
]
Estimator = Annotated[
    Literal["default", "freeloc", "knn", "quick"],
    typer.Option(help="What is tested. 'default' goes live; 'quick' is a fast stand-in for it."),
]
Split = Annotated[Literal["auto", "device", "point", "visit"], typer.Option(help="What is held out whole.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]


def checked(model: type[Options], **given: object) -> Options:
    """Validate a command's options against their model. Those that are None keep their defaults."""
    try:
        return model.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0]).replace("views", "view").removesuffix("_m").replace("_", "-")
        raise BadInputError(explain(first, f"--{option}")) from error


def rounded(value: object) -> object:
    """A float to four decimals, for a printed table. Other values pass through."""
    return round(value, 4) if isinstance(value, float) else value


def read_layout(survey: "Survey", zones: Path | None, monitors: Path | None = None) -> "Layout":
    """Read the zones' and monitors' files, spelling zones and floors as the survey does."""
    from roomprint.science.data.layout import Layout, Renaming
    from roomprint.tables.layouts import read_zones
    from roomprint.tables.monitors import read_monitors

    layout = read_monitors(monitors, survey.monitors) if monitors else Layout()
    layout = replace(layout, zones=read_zones(zones) if zones else ())
    zone_of = respelled([zone.name for zone in layout.zones], set(survey.zone.tolist()))
    zone_of |= respelled([at.zone for at in layout.monitor_zones], {*survey.zone.tolist(), *zone_of.values()})
    floor_of = _floors({zone.floor for zone in layout.zones} | {at.floor for at in layout.monitors}, survey)
    if len(set(survey.floor.tolist())) > 1 and "" in floor_of:
        raise BadInputError("the survey has several floors, so zones and monitors need a column 'floor' too")
    surveyed = set(survey.floor.tolist()) - {""}
    if surveyed and (unknown := sorted(set(floor_of.values()) - surveyed - {""})):
        log.warning(
            "warning: the survey has no floor %s; it has %s", listed(unknown), listed(sorted(surveyed))
        )
    floor_of |= _floors({at.floor for at in layout.monitor_zones}, survey)
    return Renaming(zone_of, floor_of).layout(layout)


def read_plans(
    survey: "Survey",
    plans: Sequence[str],
    scales: Sequence[float],
    origins: Sequence[str],
    *,
    y_up: bool,
    swap_axes: bool,
) -> Mapping[str, "Plan"]:
    """Read the plans, by floor. Each is FILE or FLOOR=FILE, with a shared or its own scale and origin."""
    from roomprint.report import Plan

    if plans and not scales:
        raise BadInputError("--plan needs --metres-per-pixel")
    if any(len(values) not in (0, 1, len(plans)) for values in (scales, origins)) or (scales and not plans):
        raise BadInputError(
            "give --metres-per-pixel and --origin once for all plans, or once for each --plan"
        )
    floors, found = set(survey.floor.tolist()), {}
    for index, text in enumerate(plans):
        floor, _, file = ("", "", text) if Path(text).is_file() or "=" not in text else text.partition("=")
        floor = _floors({floor}, survey)[floor]
        if floor and floor not in floors:
            raise BadInputError(f"--plan: the survey has no floor {floor!r}; it has {listed(sorted(floors))}")
        pixel = origins[index % len(origins)] if origins else "0,0"
        origin = number_pair(pixel, "--origin is a pixel such as 22,9")
        found[floor] = Plan(Path(file).read_bytes(), scales[index % len(scales)], origin, y_up, swap_axes)
    return found


def _floors(names: set[str], survey: "Survey") -> dict[str, str]:
    return respelled(names, set(survey.floor.tolist()))


def number_pair(text: str, expected: str) -> tuple[float, float]:
    """Two finite numbers with a comma between them. `expected` begins the message if the text is not that."""
    with suppress(ValueError):
        x, y = map(float, text.split(","))
        if isfinite(x) and isfinite(y):
            return x, y
    raise BadInputError(f"{expected} and not {text!r}")


def write_survey(survey: "Survey", source: Path, out: Path | None) -> None:
    """Write a survey table to `out`, which must not be its `source`, or else to standard output."""
    import gzip

    from roomprint.tables import survey_csv

    if out and out.exists() and out.samefile(source):
        raise BadInputError(f"--out would overwrite {source}, which is the input")
    table = survey_csv(survey).encode()
    if out is None:
        sys.stdout.buffer.write(table)
    else:
        out.write_bytes(gzip.compress(table, compresslevel=6, mtime=0) if out.suffix == ".gz" else table)
