"""`roomprint reproduce`: the interpolation paper's experiments."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from roomprint.cli.progress import progress_bar
from roomprint_shared.errors import BadInputError

app = typer.Typer()


@app.command()
def reproduce(
    folder: Annotated[Path, typer.Argument(help="UJIIndoorLoc: trainingData.csv and validationData.csv.")],
    out: Annotated[Path, typer.Option(help="The folder for reproduction.html, its tables and its pictures.")],
) -> None:
    """Repeat the radio map interpolation paper's experiments, and print its table per floor."""
    from roomprint.report.reproduction import table_csv, write_reproduction
    from roomprint.science.interpolation import paper
    from roomprint.tables.uji import read_uji

    validation = sorted(path for path in folder.iterdir() if path.name.lower().startswith("validationdata."))
    if not validation:
        raise BadInputError(f"{folder} has no validationData.csv; unpack the data set there")
    surveys = read_uji(folder), read_uji(validation[0])
    with progress_bar() as progress:
        result = paper.reproduce(*surveys, progress)
    write_reproduction(result, out)
    typer.echo(f"The report is {out / 'reproduction.html'}", err=True)
    sys.stdout.write(table_csv(result))
