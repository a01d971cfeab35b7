"""What the commands that call a server share: finding it and its site, and printing what it says."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from roomprint_shared.errors import BadInputError, NotFoundError, UnauthorizedError

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient

_PANEL: Final = "Server"
LOCAL: Final = "http://127.0.0.1:8000"
FIRST_SITE: Final = "home"  # what an empty server's site is called, if the first command names none
Server = Annotated[str, typer.Option(envvar="ROOMPRINT_SERVER", rich_help_panel=_PANEL)]
Site = Annotated[
    str | None,
    typer.Option(envvar="ROOMPRINT_SITE", help="By default, the token's only one.", rich_help_panel=_PANEL),
]
Token = Annotated[
    str | None,
    typer.Option(
        envvar=["ROOMPRINT_TOKEN", "ROOMPRINT_ADMIN_TOKEN"],
        help="Other users of this machine can see an option, and not a variable.",
        rich_help_panel=_PANEL,
    ),
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]
Authority = Annotated[
    Path | None,
    typer.Option(
        envvar="ROOMPRINT_CA",
        exists=True,
        dir_okay=False,
        help="Trust this certificate authority.",
        rich_help_panel=_PANEL,
    ),
]


def connect_to_server(server: str, token: str | None, ca: Path | None) -> "SiteClient":
    """A client for the routes that belong to no site."""
    client = _client(server, "", token, ca)
    client.url = client.url.removesuffix("/sites/")
    return client


def connect(
    server: str, site: str | None, token: str | None, ca: Path | None, *, if_none: str | None = None
) -> "SiteClient":
    """A client for the site given, else for the only one that the token can see, else for `if_none`."""
    if not site:
        with closing(connect_to_server(server, token, ca)) as everywhere:
            sites = everywhere.call("GET", "/sites")["sites"] or [if_none] * bool(if_none)
        if len(sites) != 1:
            have = ", ".join(map(repr, sites)) or "none yet; any command that adds something creates one"
            raise BadInputError(f"name a site with --site or ROOMPRINT_SITE; the server has {have}")
        site = sites[0]
    return _client(server, site, token, ca)


@contextmanager
def setting_up(server: str, site: str | None, token: str | None, ca: Path | None) -> Iterator["SiteClient"]:
    """A client whose first change creates a missing site, so that a command that fails leaves none."""
    with closing(connect(server, site, token, ca, if_none=FIRST_SITE)) as client:
        try:
            client.call("GET")
        except NotFoundError:
            client.http.params = {"create_site": "true"}
        yield client
        if client.http.params:
            say(f"Created the site {client.call('GET')['name']}.")


def confirm(question: str, *, yes: bool) -> None:
    """Ask before something that cannot be undone, unless `--yes` was given. A no ends the command."""
    if not yes:
        typer.confirm(plain(question), abort=True, err=True)


def ask_for_secret(label: str) -> str:
    """Read a secret from the terminal or a pipe, and never from an argument, which shells remember."""
    return str(typer.prompt(label, hide_input=True, err=True)) if sys.stdin.isatty() else sys.stdin.read()


def _client(server: str, site: str, token: str | None, ca: Path | None) -> "SiteClient":
    from roomprint_shared.client import SiteClient

    if not token or not token.strip():
        raise UnauthorizedError(
            "set ROOMPRINT_TOKEN; `roomprint admin-token` prints one where the server runs"
        )
    return SiteClient(server, site, token.strip(), ca=ca)


def plain(text: object) -> str:
    """The text with its control characters escaped, so that a name cannot steer the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def local_time(unix_time: float) -> str:
    """A time to the minute, in this machine's time zone."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(unix_time))


def say(sentence: str) -> None:
    """Print to standard error, which leaves standard output for what a script would capture."""
    typer.echo(plain(sentence), err=True)


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> Table:
    """A table for the terminal, whose cells are shown literally and never read as markup."""
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        shown.add_column(name, overflow="fold")
    for row in rows:
        shown.add_row(*(Text("" if cell is None else plain(cell)) for cell in row))
    return shown
