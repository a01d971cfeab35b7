"""`roomprint account`, `reset-password` and `audit`: who may sign in, and what they did."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Final, Literal

import typer
from rich.console import Console

from roomprint.cli.commands.serve import DEFAULT_DATA, Data
from roomprint.cli.remote import (
    LOCAL,
    Authority,
    Server,
    Site,
    Token,
    connect,
    connect_to_server,
    plain,
    say,
    setting_up,
    table,
)
from roomprint_shared.errors import BadInputError

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient

app = typer.Typer()
account = typer.Typer(no_args_is_help=True, help="Add, list, change and delete the accounts that sign in.")
app.add_typer(account, name="account")

Role = Literal["admin", "read", "survey"]
EverySite = Annotated[bool, typer.Option("--every-site", help="The whole server, instead of one site.")]
_STRANGERS: Final = "Whether a reader sees strangers' single estimates, and not only their counts."
_AUDIT_COLUMNS: Final = (
    "time",
    "last",
    "count",
    "who",
    "kind",
    "site",
    "action",
    "request",
    "device",
    "details",
)
_AUDIT_PAGE: Final = 1_000


@account.command("add")
def add_account(
    name: str,
    role: Role,
    strangers: Annotated[bool, typer.Option(help=_STRANGERS)] = False,
    every_site: EverySite = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Create an account. Its password is asked for, or read from standard input."""
    with (
        closing(connect_to_server(server, token, ca)) if every_site else setting_up(server, site, token, ca)
    ) as client:
        request = {"name": name, "role": role, "strangers": strangers, "password": _new_password()}
        made = client.call("POST", "/accounts", request)
    say(f"Created the {role} account {made['name']} for {made['site'] or 'every site'}.")


@account.command("list")
def list_accounts(
    every_site: EverySite = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Show a site's accounts, or those that are for every site."""
    with closing(_connect(every_site, server, site, token, ca)) as client:
        found = client.call("GET", "/accounts")["accounts"]
    rows = ((each["name"], each["role"], "yes" if each["strangers"] else "no") for each in found)
    Console().print(table(("Name", "Role", "Sees strangers"), rows))


@account.command("change")
def change_account(
    name: str,
    role: Role | None = None,
    strangers: Annotated[bool | None, typer.Option(help=_STRANGERS)] = None,
    password: Annotated[bool, typer.Option("--password", help="Ask for a new password.")] = False,
    every_site: EverySite = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Change an account's rights or password, which signs it out everywhere."""
    from roomprint_shared.client import segment

    if role is None and strangers is None and not password:
        raise BadInputError("say what to change: --role, --strangers, --no-strangers or --password")
    with closing(_connect(every_site, server, site, token, ca)) as client:
        change = {"role": role, "strangers": strangers, "password": _new_password() if password else None}
        client.call("PATCH", f"/accounts/{segment(name)}", change)
    say(f"Changed the account {name}.")


@account.command("delete")
def delete_account(
    name: str,
    every_site: EverySite = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Delete an account, which signs it out everywhere."""
    from roomprint_shared.client import segment

    with closing(_connect(every_site, server, site, token, ca)) as client:
        client.call("DELETE", f"/accounts/{segment(name)}")
    say(f"Deleted the account {name}.")


@app.command()
def reset_password(name: str, data: Data = DEFAULT_DATA) -> None:
    """Set an account's password, when nobody can sign in to do it. Run it where the server runs."""
    from roomprint.operations.access import recovery
    from roomprint.settings import ServerSettings
    from roomprint.storage.data_folder import open_existing_database

    with closing(open_existing_database(ServerSettings.of(data=data))) as database:
        password = _new_password()
        recovery.reset_password(database, time.time(), name, password)
    say(f"Set the password of {name}, and signed it out everywhere.")


@app.command()
def audit(
    who: Annotated[str | None, typer.Option(help="As the log has it, such as 'account alice'.")] = None,
    kind: Literal["change", "read", "sign-in", "refused"] | None = None,
    device: Annotated[str | None, typer.Option(help="Only requests that named this device.")] = None,
    until: Annotated[datetime | None, typer.Option(help="Start before this local time.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most entries to print.")] = 100,
    every_site: EverySite = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Print the audit log as CSV, the newest entry first."""
    from roomprint.tables import csv_text

    if device and every_site:
        raise BadInputError("a device belongs to a site; give --site instead of --every-site")
    query = {"who": who, "kind": kind, "device": device, "until": until.timestamp() if until else None}
    with closing(_connect(every_site, server, site, token, ca)) as client:
        rows = [_audit_row(entry) for entry in _audit_entries(client, query, limit)]
    typer.echo(csv_text(_AUDIT_COLUMNS, rows, for_spreadsheet=True), nl=False)


def _connect(
    every_site: bool, server: str, site: str | None, token: str | None, ca: Path | None
) -> "SiteClient":
    return connect_to_server(server, token, ca) if every_site else connect(server, site, token, ca)


def _new_password() -> str:
    """Never from an option, which other users of the machine could see."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(typer.prompt("New password", hide_input=True, confirmation_prompt=True, err=True))


def _audit_entries(client: "SiteClient", query: dict[str, Any], limit: int) -> Iterator[dict[str, Any]]:
    after = None
    while limit:
        page = client.call("GET", "/audit", after=after, limit=min(limit, _AUDIT_PAGE), **query)
        yield from page["entries"]
        after = page["next"]
        limit = 0 if after is None else limit - len(page["entries"])


def _audit_row(entry: dict[str, Any]) -> list[object]:
    details = json.dumps(entry["details"], ensure_ascii=False) if entry["details"] else None
    cells = entry | {"time": int(entry["time"]), "last": int(entry["last"]), "details": details}
    return [plain(cells[key]) if isinstance(cells[key], str) else cells[key] for key in _AUDIT_COLUMNS]
