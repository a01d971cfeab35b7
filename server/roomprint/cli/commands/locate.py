"""`roomprint locate` and `roomprint track`: estimates from files, with no server."""

import csv
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from roomprint.cli.progress import progress_bar
from roomprint.cli.survey_inputs import ZonesFile, read_layout
from roomprint.science.progress import silent
from roomprint_shared.errors import BadInputError

if TYPE_CHECKING:
    from roomprint.science import Estimates, RadioMap, Survey
    from roomprint.science.data.layout import Layout

app = typer.Typer()

COLUMNS = ("zone", "floor", "x", "y", "confidence")
TICKS_PER_REPORT = 10  # of progress, which costs as much as a tenth of an idle tick
SurveyPath = Annotated[Path, typer.Argument(metavar="SURVEY", help="Fingerprints with zones or positions.")]
Estimator = Annotated[
    Literal["default", "freeloc", "knn"],
    typer.Option(help="The default, or a classic baseline: ternary FreeLoc kNN or raw kNN."),
]


@app.command()
def locate(
    survey_path: SurveyPath,
    queries_path: Annotated[Path, typer.Argument(metavar="QUERIES", help="Fingerprints to place.")],
    estimator: Estimator = "default",
) -> None:
    """Place each fingerprint of QUERIES, and print zone,floor,x,y,confidence."""
    from roomprint.tables import read_queries, read_survey

    survey = read_survey(survey_path)
    queries = read_queries(queries_path, survey.monitors)
    radio_map = _built(survey, estimator)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(COLUMNS)
    table.writerows(_cells(radio_map.locate_levels(queries.levels_at(radio_map.monitors))))


@app.command()
def track(
    tables: Annotated[
        list[Path],
        typer.Argument(
            metavar="[SURVEY] READINGS",
            help="A survey, which --monitors makes optional, and readings: time, monitor, device, rssi.",
        ),
    ],
    monitors: Annotated[
        Path | None, typer.Option(help="A table of monitor, and any of zone, floor, x and y.")
    ] = None,
    zones: ZonesFile = None,
    estimator: Estimator = "default",
) -> None:
    """Follow the devices of READINGS, and print time,device,zone,floor,x,y,confidence each second."""
    from threadpoolctl import threadpool_limits

    from roomprint.science import Survey, tracking
    from roomprint.tables import read_readings, read_survey

    if len(tables) not in ((1, 2) if monitors else (2,)):
        raise BadInputError("give SURVEY READINGS, or --monitors MONITORS and READINGS, or all three")
    survey = read_survey(tables[0]) if len(tables) == 2 else Survey.empty()
    layout = read_layout(survey, zones, monitors)
    known = dict.fromkeys((*survey.monitors, *layout.monitor_names))
    readings = read_readings(tables[-1], tuple(known))
    table = csv.writer(sys.stdout, lineterminator="\n")
    radio_map = _built(survey, estimator, layout)
    table.writerow(("time", "device", *COLUMNS))
    threadpool_limits(1)  # a tick's matrices are small, and idle BLAS threads spin
    # On a terminal the rows themselves show the progress, and a bar would garble them.
    with nullcontext(silent) if sys.stdout.isatty() else progress_bar() as progress:
        for number, tick in enumerate(tracking.track(radio_map, readings)):
            if not number % TICKS_PER_REPORT:
                progress("tracking", int(readings.time.searchsorted(tick.time)) / len(readings))
            rows = zip(tick.devices, _cells(tick.estimates), strict=True)
            table.writerows(sorted((int(tick.time), device, *cells) for device, cells in rows))


def _built(survey: "Survey", estimator: Estimator, layout: "Layout | None" = None) -> "RadioMap":
    from roomprint.science.data.layout import Layout
    from roomprint.science.maps.radio_map import Recipe, build_map

    with progress_bar() as progress:
        return build_map(survey, Recipe(estimator=estimator), layout or Layout(), progress)


def _cells(estimates: "Estimates") -> Iterator[tuple[str, ...]]:
    columns = (estimates.zone, estimates.floor, estimates.xy, estimates.confidence)
    for zone, floor, (x, y), confidence in zip(*(column.tolist() for column in columns), strict=True):
        position = ("", "") if isnan(x) else (f"{x:z.2f}", f"{y:z.2f}")
        yield zone, floor, *position, f"{confidence:.3f}" if zone or floor or not isnan(x) else ""
