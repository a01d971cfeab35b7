"""`roomprint convert`: other formats as survey tables."""

from pathlib import Path
from typing import Annotated

import typer

from roomprint.cli.survey_inputs import write_survey
from roomprint_shared.wire import Radio

app = typer.Typer()
formats = typer.Typer(no_args_is_help=True)
app.add_typer(formats, name="convert", help="Turn UJIIndoorLoc or a FIND3 dump into a survey table.")

Out = Annotated[Path | None, typer.Option(help="Write here, and not to standard output; .gz is gzipped.")]


@formats.command()
def uji(
    source: Annotated[Path, typer.Argument(help="trainingData.csv, validationData.csv, or their folder.")],
    out: Out = None,
) -> None:
    """UJIIndoorLoc as published. The validation file becomes a table of queries."""
    from roomprint.tables.uji import read_uji

    write_survey(read_uji(source), source, out)


@formats.command()
def find3(
    source: Annotated[Path, typer.Argument(help="FAMILY.learn.TIME.jsons, from FIND3's -dump.")],
    radio: Annotated[Radio | None, typer.Option(help="By default, the one with the most records.")] = None,
    out: Out = None,
) -> None:
    """FIND3's learning data, for one radio."""
    from roomprint.tables.find3 import read_find3

    write_survey(read_find3(source, radio), source, out)
