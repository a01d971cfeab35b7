"""`roomprint serve` and `roomprint admin-token`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)  # `__main__` also runs it alone

Data = Annotated[
    Path, typer.Option(envvar="ROOMPRINT_DATA", file_okay=False, help="The folder for the database and keys.")
]
DEFAULT_DATA = Path("roomprint-data")


@app.command()
def serve(
    data: Data = DEFAULT_DATA,
    port: Annotated[int, typer.Option(envvar="ROOMPRINT_PORT", min=0, max=65_535)] = 8000,
    host: Annotated[
        str, typer.Option(envvar="ROOMPRINT_HOST", help="0.0.0.0 lets monitors in.")
    ] = "127.0.0.1",
    tls_cert: Annotated[Path | None, typer.Option(exists=True, help="Serve HTTPS with this chain.")] = None,
    tls_key: Annotated[Path | None, typer.Option(exists=True, help="The chain's private key.")] = None,
) -> None:
    """Run the server. ROOMPRINT_ADMIN_TOKEN sets the admin token, and ROOMPRINT_DATABASE_URL PostgreSQL."""
    from roomprint.cli.serving import run
    from roomprint.settings import ServerSettings

    run(ServerSettings.of(data=data, host=host), port, tls_cert, tls_key)


@app.command()
def admin_token(data: Data = DEFAULT_DATA) -> None:
    """Print a new admin token, for when the first is lost. Run it where the server runs."""
    import time

    from roomprint.operations.access import recovery
    from roomprint.settings import ServerSettings
    from roomprint.storage.data_folder import open_existing_database

    with open_existing_database(ServerSettings.of(data=data)).writing() as db:
        token = recovery.issue_admin_token(db, time.time(), "command line")
    print(token)
