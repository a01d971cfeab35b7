"""`roomprint diagnose`: is this radio map good, and what should change?"""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from roomprint.cli.progress import progress_bar
from roomprint.cli.survey_inputs import (
    Estimator,
    Seed,
    Split,
    SurveyFile,
    ZonesFile,
    checked,
    read_layout,
    read_plans,
    rounded,
)

app = typer.Typer()

VIEWS, FLOOR = "Views", "The floor"


@app.command()
def diagnose(
    survey_path: SurveyFile,
    out: Annotated[Path, typer.Option(help="The folder for report.html, report.json and the pictures.")],
    estimator: Estimator = "default",
    split: Split = "auto",
    seed: Seed = 0,
    propose_zones: Annotated[
        int | None, typer.Option(help="Propose this many zones. A survey without any gets proposals anyway.")
    ] = None,
    view: Annotated[
        list[str] | None,
        typer.Option(
            help="tsne, pca, lda, kernel-pca, isomap or lle; then -ternary or -raw; then -2d or -3d. "
            "Repeat it for several, or say 'all'.",
            show_default="tsne-ternary-2d",
            rich_help_panel=VIEWS,
        ),
    ] = None,
    distance: Annotated[
        Literal["freeloc", "freeloc-plain", "euclidean"],
        typer.Option(help="Between ternary vectors.", rich_help_panel=VIEWS),
    ] = "freeloc",
    delta: Annotated[
        float, typer.Option(help="Levels closer than this tie, in dB.", rich_help_panel=VIEWS)
    ] = 3,
    perplexity: Annotated[
        float | None, typer.Option(help="Of t-SNE. By default, chosen from the data.", rich_help_panel=VIEWS)
    ] = None,
    zoom: Annotated[
        list[str] | None,
        typer.Option(help="A zone to zoom to; repeat it for several.", rich_help_panel=VIEWS),
    ] = None,
    max_rows: Annotated[
        int, typer.Option(help="A view is thinned to this many.", rich_help_panel=VIEWS)
    ] = 3000,
    zones: ZonesFile = None,
    monitors: Annotated[
        Path | None, typer.Option(help="Positions as a table of monitor,floor,x,y.", rich_help_panel=FLOOR)
    ] = None,
    plan: Annotated[
        list[str] | None,
        typer.Option(metavar="[FLOOR=]FILE", help="A floor plan, as PNG or JPEG.", rich_help_panel=FLOOR),
    ] = None,
    metres_per_pixel: Annotated[
        list[float] | None, typer.Option(help="Once for all plans, or once for each.", rich_help_panel=FLOOR)
    ] = None,
    origin: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y", help="The plan's pixel at (0, 0).", rich_help_panel=FLOOR),
    ] = None,
    y_up: Annotated[
        bool, typer.Option("--y-up", help="y runs up the plan, not down.", rich_help_panel=FLOOR)
    ] = False,
    swap_axes: Annotated[
        bool, typer.Option("--swap-axes", help="x runs down the plan, and y across.", rich_help_panel=FLOOR)
    ] = False,
) -> None:
    """Write a report on SURVEY, and print its advice as kind,measure,before,after,basis,advice."""
    from roomprint.report import DiagnoseOptions, Diagnosis, View, write_report
    from roomprint.tables import csv_text, read_survey

    options = checked(
        DiagnoseOptions,
        views=View.every() if view and "all" in view else view,
        distance=distance,
        delta=delta,
        perplexity=perplexity,
        seed=seed,
        zoom=zoom,
        estimator=estimator,
        split=split,
        propose_zones=propose_zones,
        max_rows=max_rows,
    )
    survey = read_survey(survey_path, need_labels=False)
    layout = read_layout(survey, zones, monitors)
    plans = read_plans(
        survey, plan or [], metres_per_pixel or [], origin or [], y_up=y_up, swap_axes=swap_axes
    )
    with progress_bar() as progress:
        report = write_report(survey, out, options=options, layout=layout, plans=plans, progress=progress)
    diagnosis = Diagnosis.model_validate(report)
    warnings = [f"warning: {warning}" for warning in diagnosis.warnings]
    verdict = diagnosis.verdict.sentence, diagnosis.verdict.tracking
    for line in (*diagnosis.notes, *warnings, *filter(None, verdict), f"The report is {out / 'report.html'}"):
        typer.echo(line, err=True)
    header = ("kind", "measure", "before", "after", "basis", "advice")
    rows = []
    for advice in diagnosis.advice:
        gain = advice.gain.model_dump() if advice.gain else {}
        rows.append([advice.kind, *(rounded(gain.get(column)) for column in header[1:-1]), advice.sentence])
    sys.stdout.write(csv_text(header, rows, for_spreadsheet=True))
