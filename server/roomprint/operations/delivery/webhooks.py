"""Webhooks: the addresses that a site's events are posted to."""

import secrets
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Final, get_args
from uuid import UUID, uuid4, uuid5

from pydantic import AfterValidator, Field, HttpUrl, SecretStr
from pydantic_core import to_json
from sqlalchemy import ColumnElement, exists, true

from roomprint.operations.delivery.receivers import DeliveryState, EventOutbox, event_json
from roomprint.operations.history import events
from roomprint.operations.history.events import EventKind
from roomprint.operations.schema import ETag
from roomprint.operations.site import filters
from roomprint.operations.site.filters import FilterChange, FilterInfo
from roomprint.storage import etags
from roomprint.storage.models import Alert, Event, Webhook
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError

MAX_WEBHOOKS: Final = 20
SECRET_PREFIX: Final = "whsec_"
SHORTEST_KEY_BYTES: Final = 16


def signing_key(secret: str) -> bytes:
    """Standard Webhooks spells a key as `whsec_` and base64. Any other text is its own key."""
    encoded = secret.removeprefix(SECRET_PREFIX)
    return secret.encode() if encoded == secret else b64decode(encoded, validate=True)


def _strong(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value()
    try:
        key = signing_key(text)
    except ValueError:
        raise ValueError(f"a secret that begins with {SECRET_PREFIX} must go on in base64") from None
    if not text.isprintable() or len(key) < SHORTEST_KEY_BYTES:
        raise ValueError(
            f"a secret is one line of at least {SHORTEST_KEY_BYTES} bytes; leave it out to get one"
        )
    return secret


class WebhookChange(FilterChange):
    """The fields of a webhook to set. Those left out keep their values."""

    url: HttpUrl | None = Field(None, description="Needed to create it. Redirects are not followed.")
    kinds: list[EventKind] = Field(list(get_args(EventKind)), min_length=1, max_length=16)
    secret: Annotated[SecretStr, Field(max_length=256), AfterValidator(_strong)] | None = Field(
        None, description="Unset: a new webhook gets a random one. null: replace it with a random one."
    )


class WebhookInfo(FilterInfo, DeliveryState):
    """A webhook and the state of its deliveries."""

    name: str
    url: str = Field(description="Without its password.")
    kinds: list[EventKind]
    etag: ETag


class SavedWebhook(WebhookInfo):
    """A webhook that was just created or changed."""

    secret: str | None = Field(description="Shown this once, if the server made it.")


@dataclass(frozen=True)
class Delivery:
    """One event on its way to one receiver."""

    url: str
    key: bytes
    id: str  # the same at every attempt, so that the receiver can drop a repeat
    body: bytes


def describe(site: OpenSite, row: Webhook) -> WebhookInfo:
    """A webhook as the API gives it, with its URL's password hidden."""
    password = HttpUrl(row.url).password
    return WebhookInfo(
        name=row.name,
        url=row.url.replace(f":{password}@", ":***@", 1) if password else row.url,
        kinds=row.kinds,
        etag=etags.of(row),
        **dict(filters.describe(site, row)),
        **dict(OUTBOX.state(site, row)),
    )


def put(site: OpenSite, name: str, change: WebhookChange) -> SavedWebhook:
    """A new webhook gets events from now on. A changed one keeps its place, and is tried again at once."""
    row, given = site.find(Webhook, name), change.model_fields_set
    if row is None:
        if change.url is None:
            raise BadInputError("a new webhook needs a url")
        row = Webhook(name=name, url="", secret="", kinds=change.kinds, delivered=events.last_id(site))
        site.add(row, limit=MAX_WEBHOOKS)
    made = None
    if change.secret:
        row.secret = change.secret.get_secret_value()
    elif "secret" in given or not row.secret:
        row.secret = made = SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()
    if change.url:
        row.url = str(change.url)
    if "kinds" in given:
        row.kinds = list(dict.fromkeys(change.kinds))
    filters.apply(site, row, change)
    row.failures, row.error = 0, None
    return SavedWebhook(**describe(site, row).model_dump(), secret=made)


def test_delivery(site: OpenSite, row: Webhook) -> Delivery:
    """The event that the test button sends. It is of the kind `test`, and is not stored."""
    body = to_json({"site": site.row.name, "time": site.now, "kind": "test"})
    return Delivery(row.url, signing_key(row.secret), f"msg_{uuid4().hex}", body)


def _wanted(site: OpenSite, row: Webhook) -> ColumnElement[bool]:
    wanted: ColumnElement[bool] = Event.kind.in_(row.kinds)
    if (devices := filters.device_ids(site, row)) is not None:
        wanted &= Event.device_id.in_(devices)
    if (zones := filters.zone_names(site, row)) is not None:
        wanted &= Event.zone.in_(zones) | exists().where(
            Alert.id == Event.alert_id, Alert.group.in_(row.groups)
        )
    return wanted


def _delivery(site: OpenSite, row: Webhook, found: Sequence[Event]) -> Delivery:
    (event,) = found
    # With the time, since a server that was restored from a backup uses some keys and ids again.
    unique = uuid5(UUID(site.row.uuid), f"{event.key} {event.time}")
    return Delivery(row.url, signing_key(row.secret), f"msg_{unique.hex}", event_json(site, event))


OUTBOX: Final = EventOutbox(Webhook, true(), _wanted, _delivery, at_once=1)
