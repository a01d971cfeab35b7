"""Commands that set up and run a monitor."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated, Final

import httpx2
import typer
from pydantic import ValidationError

from roomprint_agent.cli.options import Ble, Ca, Config, Monitor, Server, Site, Token, Wifi
from roomprint_agent.service import open_spool, run_monitor
from roomprint_agent.settings import connect, default_file, load_settings, runtime_folder
from roomprint_agent.uplink import REQUEST_TIMEOUT_S
from roomprint_shared.client import error_of
from roomprint_shared.errors import BadInputError, UnauthorizedError, UnavailableError
from roomprint_shared.wire import Joined

app = typer.Typer()
_REPORT_FILE: Final = Path("roomprint-report.txt")


@app.command()
def run(
    config: Config = None,
    server: Server = None,
    site: Site = None,
    token: Token = None,
    ca: Ca = None,
    monitor: Monitor = None,
    wifi: Wifi = None,
    ble: Ble = None,
) -> None:
    """Be a monitor: capture, beacon or idle as the server orders, until stopped."""
    run_monitor(
        load_settings(
            config, server=server, site=site, token=token, ca=ca, monitor=monitor, wifi=wifi, ble=ble
        )
    )


@app.command()
def join(
    server: Annotated[str, typer.Argument(help="Such as https://roomprint.lan:8000.")],
    code: Annotated[
        str,
        typer.Option(
            envvar="ROOMPRINT_JOIN_CODE", prompt="Join code", hide_input=True, help="Asked for if absent."
        ),
    ],
    config: Config = None,
    ca: Ca = None,
    wifi: Wifi = None,
    ble: Ble = None,
) -> None:
    """Exchange a one-time join code for this monitor's token, and save the settings."""
    path = config or default_file()
    # The code works once, so whatever could stop its token from being saved is found out first.
    path.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(path.parent, os.W_OK):
        raise BadInputError(f"cannot write to {path.parent}; use sudo, or give --config")
    path.touch(mode=0o600)
    settings = load_settings(path, server=server.rstrip("/"), ca=ca and ca.resolve(), wifi=wifi, ble=ble)
    with closing(connect(server, "", code, settings.ca, REQUEST_TIMEOUT_S)) as client:
        try:
            response = client.http.post(f"{client.server}/api/v1/join")
            if response.status_code == httpx2.codes.UNAUTHORIZED:
                raise UnauthorizedError(
                    "this join code is used up, expired or mistyped; a code works once, within a day. "
                    "Get a new one from the Monitors page, or with `roomprint join-code NAME`"
                )
            if not response.is_success:
                raise error_of(response)
            joined = Joined.model_validate_json(response.content)
        except httpx2.RequestError as error:
            raise UnavailableError(f"cannot reach {client.server}: {error}") from error
        except ValidationError as error:
            raise UnavailableError(f"what answers at {client.server} is not roomprint") from error
    settings.model_copy(update=joined.model_dump()).save(path)
    typer.echo(f"joined site {joined.site} as {joined.monitor}; the settings are in {path}", err=True)


@app.command()
def doctor(
    listen: Annotated[
        bool, typer.Option("--listen", help="Also capture for a few seconds on each radio.")
    ] = False,
    report: Annotated[
        bool,
        typer.Option("--report", help=f"Also write {_REPORT_FILE}, with no addresses or secrets."),
    ] = False,
    config: Config = None,
    server: Server = None,
    site: Site = None,
    token: Token = None,
    ca: Ca = None,
    wifi: Wifi = None,
    ble: Ble = None,
) -> None:
    """Check the server, permissions and each adapter, and say how to mend what is wrong."""
    from roomprint_agent import bug_report
    from roomprint_agent.doctor import examine

    settings = load_settings(config, server=server, site=site, token=token, ca=ca, wifi=wifi, ble=ble)
    findings = []
    for finding in examine(settings, listen=listen):
        typer.echo(str(finding))
        findings.append(finding)
    if report:
        _REPORT_FILE.write_text(bug_report.report(settings, findings), encoding="utf-8")
        typer.echo(f"wrote {_REPORT_FILE.resolve()}, which you can attach to a bug report", err=True)
    raise typer.Exit(any(finding.verdict == "FAIL" for finding in findings))


@app.command()
def restore(config: Config = None) -> None:
    """Give back a Wi-Fi interface that a killed agent left behind. The service does this by itself."""
    if sys.platform == "linux" and (folder := runtime_folder()):
        from roomprint_agent.radios.wifi import claim

        with closing(open_spool(load_settings(config), folder)):  # refused while an agent runs
            for name in claim.restore(folder):
                typer.echo(f"restored {name}", err=True)
