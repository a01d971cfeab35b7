"""`roomprint backup` and `roomprint restore`."""

import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from roomprint.cli.commands.serve import DEFAULT_DATA, Data
from roomprint.cli.progress import progress_bar
from roomprint_shared.errors import BadInputError, ConflictError

if TYPE_CHECKING:
    from roomprint.storage.backup import Manifest

app = typer.Typer()

PIPE = Path("-")


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="A new file, or - for standard output.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Save every site, with no readings. Run it where the server runs; the server may be serving."""
    from roomprint.settings import ServerSettings
    from roomprint.storage.backup import write
    from roomprint.storage.data_folder import open_existing_database

    if file == PIPE and sys.stdout.isatty():
        raise BadInputError("a backup is not text; send it to a file or a pipe")
    with (
        closing(open_existing_database(ServerSettings.of(data=data))) as database,
        nullcontext(sys.stdout.buffer) if file == PIPE else _whole_or_nothing(file) as out,
        progress_bar() as progress,
    ):
        manifest = write(database, out, time.time(), progress)
    typer.echo(f"Saved {_contents(manifest)}.", err=True)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(dir_okay=False, help="A backup, or - for standard input.")],
    data: Data = DEFAULT_DATA,
) -> None:
    """Fill a new data folder, or the empty database of ROOMPRINT_DATABASE_URL, from a backup."""
    from roomprint.settings import ServerSettings
    from roomprint.storage import backup
    from roomprint.storage.data_folder import lock_folder, open_journal
    from roomprint.storage.database import DATABASE_FILE, Database

    settings = ServerSettings.of(data=data)
    with nullcontext(sys.stdin.buffer) if file == PIPE else file.open("rb") as source, ExitStack() as stack:
        stack.callback(lock_folder(data).release)
        if settings.database_url:
            database = Database.at_url(settings.database_url.get_secret_value())
        else:
            database = Database.in_file(data / DATABASE_FILE, survives="power loss")
        with closing(database), progress_bar() as progress:
            manifest = backup.restore(database, source, progress)
            # Readings of sites that were once here name devices by ids that may now be other people's.
            journal = open_journal(settings, database)
            for segment in journal.segments():
                journal.drop(segment)
            journal.close()
    typer.echo(f"Restored {_contents(manifest)}.", err=True)


@contextmanager
def _whole_or_nothing(path: Path) -> Iterator[IO[bytes]]:
    """A file for its owner alone, which gets its name only once all of it is on the disk."""
    if path.exists():
        raise ConflictError(f"{path} exists, and a backup replaces nothing; choose another name")
    if not path.parent.is_dir():
        raise BadInputError(f"there is no folder {path.parent}")
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".roomprint-", suffix=".part")
    try:
        with os.fdopen(descriptor, "wb") as out:
            yield out
            out.flush()
            os.fsync(descriptor)
        Path(name).rename(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _contents(manifest: "Manifest") -> str:
    when = datetime.fromtimestamp(manifest.created, UTC)
    counts = (f"{name}: {manifest.rows.get(name, 0):,}" for name in ("sites", "surveys", "devices", "events"))
    return f"the server as it was at {when:%Y-%m-%d %H:%M:%S} UTC ({', '.join(counts)})"
