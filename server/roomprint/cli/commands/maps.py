"""`roomprint map`: listing versions, going back to one, and dealing with one that waits."""

import time
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console

from roomprint.cli.progress import progress_bar
from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, Yes, confirm, connect, say, table
from roomprint.cli.versions import why_it_waits
from roomprint_shared.errors import BadInputError, ConflictError
from roomprint_shared.wire import Radio

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient

app = typer.Typer()
maps = typer.Typer(no_args_is_help=True, help="List map versions, roll back, and accept one that waits.")
app.add_typer(maps, name="map")

WhichRadio = Annotated[Radio | None, typer.Option(help="By default, the only one that has a map.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")]


@maps.command("list")
def list_versions(
    radio: Annotated[Radio | None, typer.Option(help="By default, both.")] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Show every version, the oldest first, and why any waits."""
    with closing(connect(server, site, token, ca)) as client:
        found, needs = client.call("GET", "/maps")["maps"], client.call("GET")["needs"]
    waiting = {
        name: each["waiting"] for name, each in needs.items() if each["waiting"] and radio in (None, name)
    }
    rows = (
        (
            each["radio"],
            each["version"],
            time.strftime("%Y-%m-%d %H:%M", time.localtime(each["created"])),
            f"{each['fingerprints']:,}",
            len(each["coverage"]),
            _state(each, waiting.get(each["radio"])),
        )
        for each in found
        if radio in (None, each["radio"])
    )
    Console().print(table(("Radio", "Version", "Built", "Fingerprints", "Surveyed zones", "State"), rows))
    for sentence in (each for name in waiting for each in why_it_waits(name, waiting[name])):
        say(sentence)


@maps.command("roll-back")
def roll_back(
    version: Annotated[int | None, typer.Argument(min=1, help="By default, the one before.")] = None,
    radio: WhichRadio = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Go to a version, with its zones, outlines and exclusions, and stay on it."""
    with closing(connect(server, site, token, ca)) as client:
        _go_to(client, _radio(client, radio), version or "previous", dry_run=dry_run, yes=yes)


@maps.command("follow-latest")
def follow_latest(
    radio: WhichRadio = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Go to the newest version that passed its checks, and let later ones replace it."""
    with closing(connect(server, site, token, ca)) as client:
        _go_to(client, _radio(client, radio), "latest", dry_run=dry_run, yes=yes)


@maps.command()
def accept(
    radio: WhichRadio = None,
    yes: Yes = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Make the version that waits live, in spite of what the checks found."""
    with closing(connect(server, site, token, ca)) as client:
        radio = _radio(client, radio)
        waiting = _waiting(client, radio)
        for problem in waiting["problems"]:
            say(f"Version {waiting['version']} waits: {problem['message']}.")
        confirm("Make it live anyway?", yes=yes)
        done = client.call("POST", f"/maps/{radio}/{waiting['version']}/accept")
    for change in done["effects"]["changes"]:
        say(change)
    say(f"The active {radio} map is version {done['version']}.")


@maps.command()
def preview(
    version: Annotated[int | None, typer.Argument(min=1, help="By default, the one that waits.")] = None,
    radio: WhichRadio = None,
    minutes: Annotated[float, typer.Option(help="How far back.")] = 60,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Show where a version would have put the enrolled devices, wherever the active one differs."""
    with closing(connect(server, site, token, ca)) as client, progress_bar() as progress:
        radio = _radio(client, radio)
        request = {"version": version or _waiting(client, radio)["version"], "minutes": minutes}
        path = f"/jobs/{client.call('POST', f'/maps/{radio}/preview', request)['id']}"
        while (job := client.call("GET", path))["state"] in ("queued", "running"):
            progress(job["step"] or "waiting for its turn", job["progress"])
            time.sleep(0.5)
    if job["error"]:
        raise ConflictError(job["error"])
    found = job["result"]
    say(f"Version {request['version']} gives another zone {found['changed_share']:.0%} of the time.")
    if rows := [
        (each["active_zone"], each["tried_zone"], each["device_seconds"]) for each in found["changes"]
    ]:
        Console().print(table(("Active version", f"Version {request['version']}", "Seconds"), rows))


@maps.command("set-aside")
def set_aside(
    surveys: Annotated[list[int], typer.Argument(metavar="SURVEY...", min=1, help="By number.")],
    undo: Annotated[bool, typer.Option("--undo", help="Use them again.")] = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Leave surveys out of the map. They stay stored."""
    changes = [{"method": "PATCH", "path": f"/surveys/{each}", "body": {"enabled": undo}} for each in surveys]
    with closing(connect(server, site, token, ca)) as client:
        client.call("POST", "/changes", {"changes": changes})
    say(f"{'In use again' if undo else 'Set aside'}: survey {', '.join(map(str, surveys))}.")


def _state(version: dict[str, Any], waiting: dict[str, Any] | None) -> str:
    if version["active"]:
        return "active, pinned" if version["pinned"] else "active"
    if waiting and waiting["version"] == version["version"]:
        return "waiting"
    return "held back" if version["problems"] else ""


def _radio(client: "SiteClient", given: Radio | None) -> Radio:
    radios: set[Radio] = {given} if given else {each["radio"] for each in client.call("GET", "/maps")["maps"]}
    if not radios:
        raise ConflictError("the site has no map yet")
    if len(radios) > 1:
        raise BadInputError("the site has a map for each radio; name one with --radio")
    return radios.pop()


def _waiting(client: "SiteClient", radio: Radio) -> dict[str, Any]:
    waiting: dict[str, Any] | None = client.call("GET")["needs"].get(radio, {}).get("waiting")
    if waiting is None:
        raise ConflictError(f"no version of the {radio} map is waiting")
    return waiting


def _go_to(client: "SiteClient", radio: Radio, target: int | str, *, dry_run: bool, yes: bool) -> None:
    active = [
        each for each in client.call("GET", "/maps")["maps"] if each["radio"] == radio and each["active"]
    ]
    effects = client.call("GET", f"/maps/{radio}/effects", to=target)
    say(f"Going to version {effects['version']} of the {radio} map:")
    for sentence in (*(effects["changes"] or ["No zone, outline or exclusion changes."]), *effects["notes"]):
        say(f"  {sentence}")
    if dry_run:
        return
    if effects["changes"]:
        confirm("Go ahead?", yes=yes)
    action = "unpin" if target == "latest" else f"{effects['version']}/activate"
    unchanged = {"If-Match": active[0]["etag"]} if active else {}
    done = client.request("POST", f"/maps/{radio}/{action}", headers=unchanged).json()
    pinned = ", until `roomprint map follow-latest`" if done["pinned"] else ""
    say(f"The active {radio} map is version {done['version']}{pinned}.")
    if (undo := done["effects"]["undo"]) not in (None, done["version"]):
        say(f"To undo this, run `roomprint map roll-back {undo} --radio {radio}`.")
