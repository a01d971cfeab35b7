"""Notifiers: the mailboxes and chats that are told when an alert opens, and when it clears."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Final, NamedTuple

from pydantic import Field, SecretStr
from sqlalchemy import ColumnElement, select

from roomprint.operations.alerts import messages
from roomprint.operations.delivery.receivers import DeliveryState, EventOutbox
from roomprint.operations.history import events
from roomprint.operations.schema import ETag, Input
from roomprint.operations.site.times import time_zone_of
from roomprint.storage import etags
from roomprint.storage.models import Alert, Event, Notifier, Rule
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import counted

MAX_NOTIFIERS: Final = 20
# Alerts that wait together go in one message, so that a power cut is not forty mails. This many fit in one
# of a chat's, which may hold only 2,000 characters.
ALERTS_IN_A_MESSAGE: Final = 10


class NotifierChange(Input):
    """The fields of a notifier to set."""

    url: Annotated[SecretStr, Field(max_length=2_000)] | None = Field(
        None, description="An Apprise URL. It is needed to create the notifier, and is never shown again."
    )


class NotifierInfo(DeliveryState):
    """A notifier, without its URL."""

    name: str
    service: str = Field(examples=["E-Mail", "Slack"])
    etag: ETag


class Notice(NamedTuple):
    """One message on its way to one notifier."""

    url: str
    title: str
    body: str


def describe(site: OpenSite, row: Notifier) -> NotifierInfo:
    """A notifier as the API gives it."""
    return NotifierInfo(
        name=row.name, service=row.service, etag=etags.of(row), **dict(OUTBOX.state(site, row))
    )


def put(site: OpenSite, name: str, url_and_service: tuple[str, str] | None) -> NotifierInfo:
    """A new notifier is told of alerts from now on. A changed one keeps its place, and is tried at once."""
    if (row := site.find(Notifier, name)) is None:
        if url_and_service is None:
            raise BadInputError("a new notifier needs a URL")
        row = Notifier(name=name, url="", service="", delivered=events.last_id(site))
        site.add(row, limit=MAX_NOTIFIERS)
    row.url, row.service = url_and_service or (row.url, row.service)
    row.failures, row.error = 0, None
    return describe(site, row)


def test_notice(site: OpenSite, row: Notifier) -> Notice:
    """The message that the test button sends."""
    body = f"This is a test of the notifier {row.name}. Alerts from {site.row.name} will arrive in this way."
    return Notice(row.url, f"[{site.row.name}] Test", body)


def _wanted(site: OpenSite, row: Notifier) -> ColumnElement[bool]:
    rules = [rule.id for rule in site.all(Rule) if rule.notifier_ids is None or row.id in rule.notifier_ids]
    is_news = (Event.kind == "alert_opened") | (
        (Event.kind == "alert_closed") & (Alert.closed_because == "cleared")
    )
    return select(Alert).where(Alert.id == Event.alert_id, Alert.rule_id.in_(rules), is_news).exists()


def _notice(site: OpenSite, row: Notifier, found: Sequence[Event]) -> Notice:
    headings, paragraphs = [], []
    for event in found:
        alert = site.numbered(Alert, event.alert_id or 0)
        when = f"{datetime.fromtimestamp(event.time, time_zone_of(site)):%Y-%m-%d %H:%M %Z}"
        about = alert.device.name if alert.device else alert.monitor or alert.zone or alert.group
        is_new = event.kind == "alert_opened"
        headings.append(f"{'' if is_new else 'Cleared: '}{alert.rule} ({about})")
        opening = f"{when}, {alert.rule}:" if is_new else f"{when}, {alert.rule} has cleared. It was:"
        paragraphs.append(f"{opening} {messages.of(alert)}")
    more = f" and {counted(len(found) - 1, 'other')}" if len(found) > 1 else ""
    return Notice(row.url, f"[{site.row.name}] {headings[0]}{more}", "\n\n".join(paragraphs))


OUTBOX: Final = EventOutbox(Notifier, Event.alert_id.is_not(None), _wanted, _notice, ALERTS_IN_A_MESSAGE)
