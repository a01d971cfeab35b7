"""`roomprint densify`: virtual points between the surveyed ones."""

import gzip
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from roomprint.cli.progress import progress_bar
from roomprint.cli.survey_inputs import Seed, SurveyFile, ZonesFile, checked, read_layout
from roomprint_shared.errors import BadInputError

app = typer.Typer()


@app.command()
def densify(
    survey_path: SurveyFile,
    out: Annotated[Path, typer.Option(help="The survey table to write; gzipped if it ends in .gz.")],
    method: Annotated[
        Literal["auto", "none", "idw", "pca-idw", "tsvd-idw", "pca-kmeans-idw", "tsvd-kmeans-idw", "gp"],
        typer.Option(help="'auto' takes what does best on held-out points, which may be none."),
    ] = "auto",
    zones: ZonesFile = None,
    neighbours: Annotated[int, typer.Option(help="Reference points behind a virtual point (n).")] = 10,
    power: Annotated[float, typer.Option(help="A weight is 1 / distance ** power (alpha).")] = 2,
    components: Annotated[int, typer.Option(help="Components that PCA or TSVD keeps (p).")] = 100,
    clusters: Annotated[int, typer.Option(help="K-means clusters on each floor (c).")] = 8,
    length: Annotated[
        float | None,
        typer.Option(help="The Gaussian process's length scale in metres.", show_default="15"),
    ] = None,
    spacing: Annotated[
        float | None, typer.Option(help="Metres between virtual points.", show_default="from the survey's")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Write SURVEY's measured rows, then virtual points; print how each method did on held-out points."""
    from roomprint.science import interpolation
    from roomprint.science.evaluation.virtual import live_effect
    from roomprint.science.progress import part_of
    from roomprint.tables import csv_text, read_survey, survey_csv

    options = checked(
        interpolation.DensifyOptions,
        neighbours=neighbours,
        power=power,
        components=components,
        clusters=clusters,
        length_m=length,
        spacing_m=spacing,
        seed=seed,
    )
    if out.exists() and out.samefile(survey_path):
        raise BadInputError("--out names the survey itself, and a survey is never edited in place")
    survey = read_survey(survey_path)
    layout = read_layout(survey, zones)
    with progress_bar() as progress:
        result = interpolation.densify(survey, method, layout, part_of(progress, 0, 0.7), options)
        live = live_effect(result, layout, options, part_of(progress, 0.7, 1))
    table = survey_csv(result.survey).encode()
    out.write_bytes(gzip.compress(table, compresslevel=6, mtime=0) if out.suffix == ".gz" else table)
    summary = result.summary
    typer.echo(f"{summary.reason} {live}".rstrip(), err=True)
    typer.echo(
        f"Wrote {summary.measured_rows:,} measured rows and {summary.virtual_rows:,} virtual points "
        f"(method: {summary.method}) to {out}",
        err=True,
    )
    rows = [(t.method, t.settings, round(t.error_m, 3), round(t.gain, 4)) for t in summary.trials]
    sys.stdout.write(csv_text(("method", "settings", "held_out_error_m", "gain"), rows))
