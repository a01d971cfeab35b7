"""`roomprint demo`."""

import os
import signal
from contextlib import closing, suppress
from itertools import islice
from typing import Annotated, Final

import typer
from rich.console import Console
from rich.live import Live

from roomprint_shared.errors import UnavailableError

app = typer.Typer()

# A log cannot be redrawn, so it gets a table less often.
LOG_EVERY_S: Final = 5


@app.command()
def demo(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="On loopback; 0 takes a free one.")] = 0,
    seconds: Annotated[int | None, typer.Option(min=1, help="End this long after going live.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed moves the devices differently.")] = 0,
    survey: Annotated[
        bool, typer.Option(help="--no-survey starts from each monitor's room alone, with no plan either.")
    ] = True,
) -> None:
    """Watch devices move through a simulated building, located by a real, temporary server."""
    from roomprint.demo.display import rooms, welcome
    from roomprint.demo.history import simulate
    from roomprint.demo.server import HOST, temporary_server
    from roomprint.demo.show import Show
    from roomprint.demo.site import ENROLLED, SITE, SURVEY_TAG
    from roomprint_shared.client import SiteClient

    # Being told to stop, or losing the terminal, tidies up as Ctrl-C does.
    for name in {"SIGTERM", "SIGHUP"} & signal.Signals.__members__.keys():
        signal.signal(signal.Signals[name], signal.default_int_handler)
    os.environ["no_proxy"] = HOST  # a company's proxy cannot reach this machine's loopback
    console = Console()
    typer.echo("Starting a temporary server...", err=True)
    with (
        suppress(KeyboardInterrupt),
        temporary_server(port) as server,
        closing(SiteClient(server.url, SITE, server.token)) as admin,
    ):
        try:
            step = "Surveying the simulated building" if survey else "Saying which room each monitor is in"
            typer.echo(f"{step}, and building the map...", err=True)
            moments = islice(Show(admin, seed, surveyed=survey).moments(), seconds)
            simulate(server.data, SITE, [name for name in ENROLLED if name != SURVEY_TAG], seed)
            typer.echo(welcome(server, surveyed=survey))
            with Live(console=console, auto_refresh=False) as live:
                for moment in moments:
                    if console.is_interactive:
                        live.update(rooms(moment), refresh=True)
                    elif moment.second % LOG_EVERY_S == 0 or moment.second == seconds:
                        console.print(rooms(moment))
        except UnavailableError:
            server.check_running()
            raise
