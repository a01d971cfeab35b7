"""`roomprint notifier` and `webhook`: where alerts and events are sent."""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from roomprint.cli import filters
from roomprint.cli.editing import delete, put
from roomprint.cli.remote import (
    LOCAL,
    Authority,
    Server,
    Site,
    Token,
    Yes,
    ask_for_secret,
    connect,
    say,
    table,
)
from roomprint_shared.errors import UnavailableError

if TYPE_CHECKING:
    from roomprint_shared.client import SiteClient

app = typer.Typer()
notifier = typer.Typer(no_args_is_help=True, help="Send alerts by mail or chat.")
webhook = typer.Typer(no_args_is_help=True, help="Post events and alerts to a program.")
app.add_typer(notifier, name="notifier")
app.add_typer(webhook, name="webhook")


@notifier.command("list")
def list_notifiers(
    server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None
) -> None:
    """Show the notifiers, and how their deliveries are going."""
    with closing(connect(server, site, token, ca)) as client:
        found = client.call("GET", "/notifiers")["notifiers"]
    rows = ((each["name"], each["service"], each["waiting"], each["error"]) for each in found)
    Console().print(table(("Notifier", "Service", "Waiting", "Error"), rows))


@notifier.command("set")
def set_notifier(
    name: str, server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None
) -> None:
    """Create a notifier, or replace its Apprise URL. The URL is asked for, or read from a pipe."""
    with closing(connect(server, site, token, ca)) as client:
        saved = put(client, "notifiers", name, {"url": ask_for_secret("URL")})
    say(f"Saved the notifier {saved['name']} ({saved['service']}). Try it with `roomprint notifier test`.")


@notifier.command("test")
def send_test_message(
    name: str, server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None
) -> None:
    """Send a test message."""
    with closing(connect(server, site, token, ca)) as client:
        _test(client, "notifiers", name)


@notifier.command("delete")
def delete_notifier(
    name: str,
    yes: Yes = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Delete a notifier."""
    with closing(connect(server, site, token, ca)) as client:
        delete(client, "notifiers", name, f"Delete the notifier {name}?", yes=yes)


@webhook.command("list")
def list_webhooks(
    server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None
) -> None:
    """Show the webhooks, and how their deliveries are going."""
    with closing(connect(server, site, token, ca)) as client:
        found = client.call("GET", "/webhooks")["webhooks"]
    rows = (
        (
            each["name"],
            each["url"],
            ", ".join(each["kinds"]),
            filters.in_words(each),
            each["waiting"],
            each["error"],
        )
        for each in found
    )
    Console().print(table(("Webhook", "URL", "Kinds", "About", "Waiting", "Error"), rows))
    filters.warn(found)


@webhook.command("set")
def set_webhook(
    name: str,
    url: Annotated[str | None, typer.Argument(help="Needed for a new webhook.")] = None,
    kind: Annotated[
        list[str] | None, typer.Option(help="Only events of this kind. Repeat it for more.")
    ] = None,
    device: filters.Devices = None,
    tag: filters.Tags = None,
    zone: filters.Zones = None,
    group: filters.Groups = None,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Create a webhook and print its secret, or change what is given of one."""
    fields = filters.given(kinds=kind, devices=device, tags=tag, zones=zone, groups=group)
    with closing(connect(server, site, token, ca)) as client:
        saved = put(client, "webhooks", name, fields | ({"url": url} if url else {}))
    say(f"Saved the webhook {saved['name']}.")
    filters.warn([saved])
    if saved["secret"]:
        say("Its secret, shown only this once:")
        typer.echo(saved["secret"])


@webhook.command("test")
def post_test_event(
    name: str, server: Server = LOCAL, site: Site = None, token: Token = None, ca: Authority = None
) -> None:
    """Post a test event."""
    with closing(connect(server, site, token, ca)) as client:
        _test(client, "webhooks", name)


@webhook.command("delete")
def delete_webhook(
    name: str,
    yes: Yes = False,
    server: Server = LOCAL,
    site: Site = None,
    token: Token = None,
    ca: Authority = None,
) -> None:
    """Delete a webhook."""
    with closing(connect(server, site, token, ca)) as client:
        delete(client, "webhooks", name, f"Delete the webhook {name}?", yes=yes)


def _test(client: "SiteClient", kind: str, name: str) -> None:
    from roomprint_shared.client import segment

    if error := client.call("POST", f"/{kind}/{segment(name)}/test")["error"]:
        raise UnavailableError(f"the test was not delivered: {error}")
    say("The test was delivered.")
