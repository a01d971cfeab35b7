"""`roomprint alerts`, `acknowledge`, `close-alert` and `rule`."""

import re
from contextlib import closing
from typing import Annotated, Any, Final, Literal

import typer
from rich.console import Console

from roomprint.cli import filters
from roomprint.cli.editing import delete, put, rename
from roomprint.cli.remote import LOCAL, Authority, Server, Site, Token, Yes, connect, local_time, say, table
from roomprint_shared.durations import roughly
from roomprint_shared.errors import BadInputError

app = typer.Typer()
rule = typer.Typer(no_args_is_help=True, help="List, set, rename and delete alert rules.")
app.add_typer(rule, name="rule")

_UNITS_S: Final = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}
_Numbers = Annotated[list[int], typer.Argument(help="As `roomprint alerts` shows them.")]


@app.command()
def alerts(
    closed: Annotated[bool, typer.Option("--all", help="Closed ones too.")] = False,
    since: Annotated[
        str | None, typer.Option(help="ISO 8601, in the site's time zone. Implies --all.")
    ] = None,
    until: Annotated[str | None, typer.Option(help="The same.")] = None,
    rule: str | None = None,
    device: str | None = None,
    csv: Annotated[bool, typer.Option("--csv", help="Print a table for a spreadsheet.")] = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """List the open alerts, newest first."""
    state = None if closed or since or until else "open"
    given = {
        "state": state,
        "since": since,
        "until": until,
        "rule": rule,
        "device": device,
        "format": "csv" * csv,
    }
    with closing(connect(server, site, token, ca)) as client:
        answer = client.request(
            "GET", "/alerts", params={key: value for key, value in given.items() if value}
        )
    if csv:
        typer.echo(answer.text, nl=False)
        return
    page = answer.json()
    if not page["alerts"]:
        say("No alert is open." if state else "There are no such alerts.")
        return
    rows = (
        (
            a["id"],
            local_time(a["opened"]),
            a["state"],
            a["rule"],
            a["message"],
        )
        for a in page["alerts"]
    )
    Console().print(table(("Alert", "Opened", "State", "Rule", "Message"), rows))
    if page["next"]:
        say("These are the newest; --csv gives all of them.")


@app.command()
def acknowledge(
    numbers: _Numbers, server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None
) -> None:
    """Say that someone is dealing with these alerts."""
    with closing(connect(server, site, token, ca)) as client:
        for number in numbers:
            say(f"Alert {number} is {client.call('POST', f'/alerts/{number}/acknowledge')['state']}.")


@app.command()
def close_alert(
    numbers: _Numbers, server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None
) -> None:
    """Close alerts that will not clear by themselves."""
    with closing(connect(server, site, token, ca)) as client:
        for number in numbers:
            say(f"Alert {number} is {client.call('POST', f'/alerts/{number}/close')['state']}.")


@rule.command("list")
def list_rules(server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None) -> None:
    """Show the rules, and warn of any that can never fire."""
    with closing(connect(server, site, token, ca)) as client:
        found = client.call("GET", "/rules")["rules"]
    rows = (
        (
            each["name"],
            each["kind"] + ("" if each["enabled"] else " (off)"),
            filters.in_words(each),
            roughly(each["for_s"]),
            each["limit"],
            each["hours"],
            "all" if each["notifiers"] is None else ", ".join(each["notifiers"]),
            each["open_alerts"],
        )
        for each in found
    )
    Console().print(table(("Rule", "Kind", "About", "For", "Limit", "Hours", "Notifiers", "Open"), rows))
    filters.warn(found)


@rule.command("set")
def set_rule(
    name: str,
    kind: Annotated[
        Literal["entered", "left", "stayed", "unseen", "over_capacity", "monitor_down"] | None,
        typer.Argument(help="Needed for a new rule."),
    ] = None,
    device: filters.Devices = None,
    tag: filters.Tags = None,
    zone: filters.Zones = None,
    group: filters.Groups = None,
    monitor: Annotated[list[str] | None, typer.Option(help="For monitor_down. Repeat it for more.")] = None,
    lasting: Annotated[
        str | None,
        typer.Option("--for", metavar="TIME", help="How long it must last, such as 90s, 10m or 2h."),
    ] = None,
    limit: Annotated[int | None, typer.Option(help="For over_capacity; -1 for the zones' capacity.")] = None,
    hours: Annotated[
        str | None, typer.Option(help='Such as "Mon-Fri 18:00-07:00", or open, or closed; "" for always.')
    ] = None,
    notifier: Annotated[list[str] | None, typer.Option(help='Tell only these; "" for none.')] = None,
    all_notifiers: Annotated[bool, typer.Option("--all-notifiers", help="As a new rule does.")] = False,
    enabled: Annotated[bool | None, typer.Option("--on/--off")] = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Create a rule, or change what is given of one."""
    fields: dict[str, Any] = filters.given(
        devices=device, tags=tag, zones=zone, groups=group, monitors=monitor, notifiers=notifier
    )
    for field, option, value in (
        ("kind", kind, kind),
        ("enabled", enabled, enabled),
        ("for_s", lasting, _seconds(lasting) if lasting else None),
        ("limit", limit, None if limit == -1 else limit),
        ("hours", hours, hours or None),
        ("notifiers", all_notifiers or None, None),
    ):
        if option is not None:
            fields[field] = value
    with closing(connect(server, site, token, ca)) as client:
        saved = put(client, "rules", name, fields)
    say(f"Saved the rule {saved['name']}.")
    filters.warn([saved])


@rule.command("rename")
def rename_rule(
    name: str,
    new_name: str,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Give a rule a new name. Its alerts follow."""
    with closing(connect(server, site, token, ca)) as client:
        rename(client, "rules", name, new_name)


@rule.command("delete")
def delete_rule(
    name: str,
    yes: Yes = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Delete a rule, and close its alerts."""
    with closing(connect(server, site, token, ca)) as client:
        delete(client, "rules", name, f"Delete the rule {name}, and close its alerts?", yes=yes)


def _seconds(text: str) -> float:
    found = re.fullmatch(
        r"0|(\d+(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)",
        text.strip().lower(),
    )
    if found is None:
        raise BadInputError("give --for as a number with its unit, such as 90s, 10m, 2h or 7d")
    return float(found[1]) * _UNITS_S[found[2][0]] if found[1] else 0
