"""Commands that read a recording."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from roomprint_agent.captures import read_capture
from roomprint_agent.cli.options import Ca, Config, Monitor, Server, Site, Token
from roomprint_agent.settings import load_settings
from roomprint_agent.spool import Spool
from roomprint_agent.uplink import REQUEST_TIMEOUT_S, Uplink
from roomprint_shared.errors import BadInputError, UnavailableError
from roomprint_shared.wire import Radio

app = typer.Typer()


@app.command()
def decode(
    capture: Annotated[Path, typer.Argument(help="pcap, pcapng or btsnoop, plain or gzipped.")],
) -> None:
    """Print time,radio,address,rssi for each usable frame or advertising report."""
    header = "time,radio,address,rssi\n"
    for time, radio, heard in read_capture(capture):
        sys.stdout.write(f"{header}{time:.6f},{radio},{heard.address},{heard.rssi}\n")
        header = ""  # held back until now, so that a file that is refused prints nothing
    sys.stdout.write(header)


@app.command()
def replay(
    recording: Annotated[Path, typer.Argument(help="A capture, or a readings table.")],
    server: Server = None,
    site: Site = None,
    token: Token = None,
    speed: Annotated[float, typer.Option(help="How many times as fast as it was recorded.")] = 1,
    radio: Annotated[
        Radio | None, typer.Option(help="For a table: wifi if it has channels, else ble.")
    ] = None,
    monitor: Monitor = None,
    ca: Ca = None,
    config: Config = None,
) -> None:
    """Send a recording to a server, as if its monitors were hearing it now."""
    from roomprint_agent import replay as replaying

    if not 0 < speed <= 1e9:
        raise BadInputError("--speed must be a number above 0")
    settings = load_settings(config, server=server, site=site, token=token, ca=ca, monitor=monitor)
    with closing(settings.client(REQUEST_TIMEOUT_S)) as client, closing(Spool(None, "replay")) as spool:
        own = client.call("GET", "/whoami")["monitor"]
        readings = replaying.read_recording(recording, settings.monitor or own, radio)
        length_s = (readings[-1].time - readings[0].time) / speed
        typer.echo(f"replaying {len(readings)} readings, which will take {length_s:.0f} s", err=True)
        uplink = Uplink(client, spool)
        tenths = 0

        def progress(done: float) -> None:
            nonlocal tenths
            if int(10 * done) > tenths:
                tenths = int(10 * done)
                typer.echo(f"{done:4.0%}", err=True)

        replaying.replay(readings, uplink, speed, progress)
    typer.echo(f"the server accepted {uplink.accepted} readings, after summarising by device", err=True)
    if lost := spool.dropped.total():
        raise UnavailableError(f"{lost} readings could not be delivered")
