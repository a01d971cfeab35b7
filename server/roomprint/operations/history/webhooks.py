"""Webhooks. Each is a cursor into its site's stored events, which gives it their order and durability."""

import secrets
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Annotated, Final, get_args
from uuid import UUID, uuid5

from pydantic import AfterValidator, Field, HttpUrl, SecretStr
from pydantic_core import to_json
from sqlalchemy import ColumnElement, exists, select

from roomprint.operations.history import events
from roomprint.operations.history.events import EventKind
from roomprint.operations.schema import ETag, Input, Output
from roomprint.storage import etags
from roomprint.storage.models import Event, Site, Webhook
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.errors import BadInputError

MAX_WEBHOOKS: Final = 20
# A receiver may be down overnight. After a day its events are history, which GET /events still has.
GIVE_UP_AFTER_S: Final = 24 * 3600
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


class WebhookChange(Input):
    """The fields of a webhook to set. Those left out keep their values."""

    url: HttpUrl | None = Field(None, description="Needed to create it. Redirects are not followed.")
    kinds: list[EventKind] = Field(list(get_args(EventKind)), min_length=1, max_length=16)
    secret: Annotated[SecretStr, Field(max_length=256), AfterValidator(_strong)] | None = Field(
        None, description="Unset: a new webhook gets a random one. null: replace it with a random one."
    )


class WebhookInfo(Output):
    """A webhook and the state of its deliveries."""

    name: str
    url: str = Field(description="Without its password.")
    kinds: list[EventKind]
    waiting: int = Field(description="Events not yet delivered.")
    failures: int = Field(description="Attempts that have failed in a row.")
    error: str | None = Field(description="Why the last one did.")
    etag: ETag


class SavedWebhook(WebhookInfo):
    """A webhook that was just created or changed."""

    secret: str | None = Field(description="Shown this once, if the server made it.")


@dataclass(frozen=True)
class Delivery:
    """One event on its way to one receiver."""

    webhook: str
    url: str
    key: bytes
    event: int
    id: str  # the same at every attempt, so that the receiver can drop a repeat
    body: bytes


def describe(site: OpenSite, row: Webhook) -> WebhookInfo:
    """A webhook as the API gives it, with its URL's password hidden."""
    password = HttpUrl(row.url).password
    return WebhookInfo(
        name=row.name,
        url=row.url.replace(f":{password}@", ":***@", 1) if password else row.url,
        kinds=row.kinds,
        waiting=site.count(Event, _waiting_for(row)),
        failures=row.failures,
        error=row.error,
        etag=etags.of(row),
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
    row.failures, row.error = 0, None
    return SavedWebhook(**describe(site, row).model_dump(), secret=made)


def behind(store: Store) -> list[tuple[str, int, int]]:
    """The site, id and failures of each webhook that has not seen all of its site's events."""
    unseen = exists().where(Event.site_id == Webhook.site_id, Event.id > Webhook.delivered)
    query = select(Site.name, Webhook.id, Webhook.failures).join_from(Webhook, Site).where(unseen)
    with store.database.reading() as db:
        return [(site, number, failures) for site, number, failures in db.execute(query)]


def next_delivery(store: Store, site_name: str, number: int) -> Delivery | None:
    """Read afresh for each attempt, so that nothing is sent of a device that has been deleted since."""
    with store.read(site_name) as site:
        newest = events.last_id(site)  # first, or an event stored meanwhile could be passed over
        row = site.numbered(Webhook, number)
        if event := site.db.scalar(site.select(Event, _waiting_for(row)).order_by(Event.id).limit(1)):
            return _delivery(site, row, event)
        if newest <= row.delivered:
            return None
        kinds = row.kinds
    with store.record(site_name) as site:  # all that is new is of other kinds
        if (row := site.numbered(Webhook, number)).kinds == kinds:
            row.delivered = max(row.delivered, newest)
    return None


def note_success(site: OpenSite, number: int, event: int) -> int:
    """Returns how many attempts had failed before it."""
    row = site.numbered(Webhook, number)
    failures = row.failures
    row.delivered, row.failures, row.error = max(row.delivered, event), 0, None
    return failures


def note_failure(site: OpenSite, number: int, error: str, trusted_now: float) -> tuple[int, int]:
    """Returns the failures in a row, and how many events were given up for their age."""
    row = site.numbered(Webhook, number)
    row.failures, row.error = row.failures + 1, error
    recent = site.select(Event, _waiting_for(row), Event.time >= trusted_now - GIVE_UP_AFTER_S)
    first_kept = site.db.scalar(recent.order_by(Event.id).limit(1))
    last_lost = first_kept.id - 1 if first_kept else events.last_id(site)
    lost = site.count(Event, _waiting_for(row), Event.id <= last_lost)
    row.delivered = max(row.delivered, last_lost)
    return row.failures, lost


def _waiting_for(row: Webhook) -> ColumnElement[bool]:
    return (Event.id > row.delivered) & Event.kind.in_(row.kinds)


def _delivery(site: OpenSite, row: Webhook, event: Event) -> Delivery:
    told = events.EventInfo.of(event)
    # With the time, since a server that was restored from a backup uses some keys and ids again.
    unique = uuid5(UUID(site.row.uuid), f"{event.key} {event.time}")
    body = to_json({"site": site.row.name, **told.model_dump()})
    return Delivery(row.name, row.url, signing_key(row.secret), event.id, f"msg_{unique.hex}", body)
