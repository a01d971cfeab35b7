"""`roomprint upgrade-agents`: bringing the monitors' agents to the server's version."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, Final

import typer

from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, connect, say
from roomprint_shared.errors import ConflictError, OverloadedError, UnavailableError

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient

app = typer.Typer()

POLL_S: Final = 2.0


@app.command()
def upgrade_agents(
    monitors: Annotated[
        list[str] | None, typer.Argument(help="By default, all that are out of date.")
    ] = None,
    at_once: Annotated[
        int | None, typer.Option(help="How many at a time, after the first; 3 if unset.")
    ] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Start no more, and forget any failure.")] = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Upgrade the monitors' agents a few at a time, stopping at the first that does not come back."""
    with closing(connect(server, site, token, ca)) as client:
        if stop:
            client.call("DELETE", "/rollout")
            return say("Stopped. A monitor that has begun its upgrade finishes it.")
        rollout = client.call("GET", "/rollout")
        if monitors or at_once is not None or rollout["state"] != "running":
            if not (monitors or _out_of_date(client)):
                return say("No agent is out of date.")
            request = {"monitors": monitors or None} | ({} if at_once is None else {"at_once": at_once})
            rollout = client.call("POST", "/rollout", request)
        say("The server carries on if you leave. `roomprint upgrade-agents --stop` stops it.")
        rollout = _follow(client, rollout)
        if rollout["state"] == "none":
            raise ConflictError("someone has stopped the upgrade")
        if rollout["state"] == "stopped":
            raise ConflictError(" ".join(failures(rollout)))
        left = _out_of_date(client)
    return say(
        f"Still out of date: {', '.join(left)}. See `roomprint status`." if left else "All are up to date."
    )


def failures(rollout: dict[str, Any]) -> Iterator[str]:
    """A sentence for each monitor at which a rollout stopped."""
    for each in rollout["upgrades"]:
        if each["state"] == "failed":
            yield f"The upgrade stopped at {each['monitor']}: {each['problem']}. {each['fix']}."


def _out_of_date(client: "SiteClient") -> list[str]:
    found = client.call("GET", "/monitors")["monitors"]
    return [each["name"] for each in found if each["agent"] and each["agent"]["out_of_date"]]


def _follow(client: "SiteClient", rollout: dict[str, Any]) -> dict[str, Any]:
    """Print each change until the rollout ends. A server that restarts is waited for."""
    said: set[str] = set()

    def say_once(line: str) -> None:
        if line not in said:
            said.add(line)
            say(line)

    while True:
        for each in rollout["upgrades"]:
            if each["state"] != "waiting":
                reason = f", as {each['problem']}" if each["state"] == "skipped" else ""
                say_once(f"{each['monitor']}: {each['state']}{reason}")
        if rollout["state"] != "running":
            return rollout
        time.sleep(POLL_S)
        try:
            rollout = client.call("GET", "/rollout")
        except (UnavailableError, OverloadedError) as error:
            say_once(f"{error}; trying again")
