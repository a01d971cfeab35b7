"""The surveyor's command."""

import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from typing import Annotated, Final

import typer

from roomprint_agent.cli.options import Ca, Config, Server, Site, Token
from roomprint_agent.radios.base import AUTO
from roomprint_agent.settings import load_settings
from roomprint_agent.survey.instructions import HELP, Interpreter, mark, parse_path, parse_point
from roomprint_agent.survey.outbox import Outbox
from roomprint_agent.survey.recorder import Ending, Recorder, Stay
from roomprint_agent.survey.scanners import open_scanner
from roomprint_agent.uplink import REQUEST_TIMEOUT_S
from roomprint_shared.client import TIMEOUT_S, SiteClient
from roomprint_shared.errors import BadInputError, ConflictError, NotFoundError, RoomprintError
from roomprint_shared.walks import Walk
from roomprint_shared.wire import Radio

app = typer.Typer()

# Time to turn round twice, so that the surveyor's body shadows each monitor in turn.
_STAY_S: Final = 30.0


@app.command()
def survey(
    radio: Annotated[Radio | None, typer.Option(help="By default ble, or that of the walk joined.")] = None,
    zone: Annotated[str | None, typer.Option(help="Record one visit to this zone.")] = None,
    at: Annotated[str | None, typer.Option(metavar="X,Y", help="Record one visit to this point.")] = None,
    seconds: Annotated[float, typer.Option(min=1, max=3600, help="How long that visit lasts.")] = _STAY_S,
    path: Annotated[
        str | None, typer.Option(metavar='"X,Y X,Y ..."', help="Press Enter at each corner.")
    ] = None,
    floor: Annotated[str | None, typer.Option(help="Only this floor's monitors beacon.")] = None,
    device: Annotated[str | None, typer.Option(help="Carry this enrolled device; monitors capture.")] = None,
    join: Annotated[
        bool, typer.Option("--join", help="Scan for the open walk, marked from a phone.")
    ] = False,
    walk: Annotated[int | None, typer.Option(help="The walk to join, if several are open.")] = None,
    adapter: Annotated[str, typer.Option(help="The one to scan with: a name or an address.")] = AUTO,
    server: Server = None,
    site: Site = None,
    token: Token = None,
    ca: Ca = None,
    config: Config = None,
) -> None:
    """Record a survey. With no place given, type where you are as you go."""
    joining = join or walk is not None
    if path and (zone or at):
        raise BadInputError("give either --path, or --zone and --at")
    if joining and device:
        raise BadInputError("a walk that is joined has already chosen its device")
    interpreter = Interpreter(floor, parse_path(path) if path else ())
    stay = (
        Stay(mark("stay", zone=zone, floor=floor, point=parse_point(at) if at else None), seconds)
        if zone or at
        else None
    )
    settings = load_settings(config, server=server, site=site, token=token, ca=ca)
    with ExitStack() as held:
        client = held.enter_context(closing(settings.client(REQUEST_TIMEOUT_S)))
        joined = _open_walk(client, walk, radio) if joining else None
        radio, device = (joined.radio, joined.device) if joined else (radio or "ble", device)
        # The radio is tried first, so that its failure leaves the monitors undisturbed.
        scanner = None if device else held.enter_context(closing(open_scanner(radio, adapter)))
        start = {"radio": radio, "device": device, "floor": floor}
        outbox = Outbox(
            client, joined or Walk.model_validate(client.call("POST", "/walks", start)), socket.gethostname()
        )
        recorder = Recorder(outbox, scanner, _say)
        try:
            recorder.start()
        except (RoomprintError, KeyboardInterrupt):
            if not joining:
                client.call("DELETE", f"/walks/{outbox.walk.id}")
            raise
        ending = _record(recorder, stay, interpreter, joining=joining)
        recorder.stop(pause=ending == "done" or stay is not None)
        _conclude(client, outbox, ending)
        if ending != "discard":
            recorder.show_coverage()


def _say(text: str) -> None:
    typer.echo(text, err=True)


def _open_walk(client: SiteClient, number: int | None, radio: Radio | None) -> Walk:
    walks = [Walk.model_validate(each) for each in client.call("GET", "/walks", state="open")["walks"]]
    walks = [each for each in walks if number in (None, each.id) and radio in (None, each.radio)]
    if not walks:
        raise NotFoundError(
            "there is no such open walk; start one in the browser, or leave out --join and --walk"
        )
    if len(walks) > 1:
        raise ConflictError(
            f"choose one of the open walks with --walk: {', '.join(str(each.id) for each in walks)}"
        )
    return walks[0]


def _record(recorder: Recorder, stay: Stay | None, interpreter: Interpreter, *, joining: bool) -> Ending:
    """Ctrl-C and the end of input keep what was recorded."""
    with suppress(KeyboardInterrupt):
        if stay is None:
            _say(f"recording; say where you are{' in the browser, or here' if joining else ''}:\n{HELP}")
            return recorder.follow(_typed_lines(), interpreter, at_end=None if joining else "done")
        recorder.stay(stay)
    return "leave" if joining else "done"


def _typed_lines() -> Iterator[str]:
    # Unbuffered, because a thread that waits inside sys.stdin holds a lock that Python needs to exit.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typed:
        for line in typed:
            yield line.decode(sys.stdin.encoding, errors="replace")


def _conclude(client: SiteClient, outbox: Outbox, ending: Ending) -> None:
    number = outbox.walk.id
    if outbox.walk.state == "open":
        if ending == "leave":
            _say(f"walk {number} stays open")
            return
        if ending == "discard" or not outbox.walk.fingerprints:
            client.call("DELETE", f"/walks/{number}")
            if ending == "done":
                raise BadInputError("nothing was heard at a known place, so no survey is stored")
            _say("discarded")
            return
        _say("storing the survey and building the map")
        client.http.timeout = TIMEOUT_S
        outbox.call("POST", "/finish")
    _say(f"stored survey {outbox.walk.survey}, of {outbox.walk.fingerprints} fingerprints")
