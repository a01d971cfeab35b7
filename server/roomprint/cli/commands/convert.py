"""`roomprint convert`: other formats as survey tables."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from roomprint_shared.errors import BadInputError
from roomprint_shared.wire import Radio

if TYPE_CHECKING:
    from roomprint.science.data.survey import Survey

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

    _write(read_uji(source), source, out)


@formats.command()
def find3(
    source: Annotated[Path, typer.Argument(help="FAMILY.learn.TIME.jsons, from FIND3's -dump.")],
    radio: Annotated[Radio | None, typer.Option(help="By default, the one with the most records.")] = None,
    out: Out = None,
) -> None:
    """FIND3's learning data, for one radio."""
    from roomprint.tables.find3 import read_find3

    _write(read_find3(source, radio), source, out)


def _write(survey: "Survey", source: Path, out: Path | None) -> None:
    import gzip

    from roomprint.tables import survey_csv

    if out and out.exists() and out.samefile(source):
        raise BadInputError(f"--out would overwrite {source}, which is the input")
    table = survey_csv(survey).encode()
    if out is None:
        sys.stdout.buffer.write(table)
    else:
        out.write_bytes(gzip.compress(table, compresslevel=6, mtime=0) if out.suffix == ".gz" else table)
