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
from roomprint.science.progress import silent

if TYPE_CHECKING:
    from roomprint.science import Estimates, RadioMap, Survey

app = typer.Typer()

COLUMNS = ("zone", "floor", "x", "y", "confidence")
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
    table.writerows(_cells(radio_map.locate(queries.levels_at(radio_map.monitors))))


@app.command()
def track(
    survey_path: SurveyPath,
    readings_path: Annotated[Path, typer.Argument(metavar="READINGS", help="time, monitor, device, rssi.")],
    estimator: Estimator = "default",
) -> None:
    """Follow the devices of READINGS, and print time,device,zone,floor,x,y,confidence each second."""
    from roomprint.science import tracking
    from roomprint.tables import read_readings, read_survey

    survey = read_survey(survey_path)
    readings = read_readings(readings_path, survey.monitors)
    table = csv.writer(sys.stdout, lineterminator="\n")
    radio_map = _built(survey, estimator)
    table.writerow(("time", "device", *COLUMNS))
    # On a terminal the rows themselves show the progress, and a bar would garble them.
    with nullcontext(silent) if sys.stdout.isatty() else progress_bar() as progress:
        for tick in tracking.track(radio_map, readings):
            progress("tracking", int(readings.time.searchsorted(tick.time)) / len(readings))
            rows = zip(tick.devices, _cells(tick.estimates), strict=True)
            table.writerows(sorted((int(tick.time), device, *cells) for device, cells in rows))


def _built(survey: "Survey", estimator: Estimator) -> "RadioMap":
    from roomprint.science.maps.radio_map import Recipe, build_map

    with progress_bar() as progress:
        return build_map(survey, Recipe(estimator=estimator), progress=progress)


def _cells(estimates: "Estimates") -> Iterator[tuple[str, ...]]:
    columns = (estimates.zone, estimates.floor, estimates.xy, estimates.confidence)
    for zone, floor, (x, y), confidence in zip(*(column.tolist() for column in columns), strict=True):
        position = ("", "") if isnan(x) else (f"{x:z.2f}", f"{y:z.2f}")
        yield zone, floor, *position, f"{confidence:.3f}" if zone or floor or not isnan(x) else ""
