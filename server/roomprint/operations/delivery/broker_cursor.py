"""How far a site's alerts have been published over MQTT, so that none is lost while the broker is away."""

from typing import Final

from roomprint.operations.delivery.receivers import GIVE_UP_AFTER_S, event_json
from roomprint.storage.models import BrokerCursor, Event
from roomprint.storage.store import OpenSite

_AT_ONCE: Final = 100


def waiting(site: OpenSite, trusted_now: float) -> list[tuple[int, bytes]]:
    """The next alert events to publish, as their ids and payloads."""
    cursor = site.last(BrokerCursor)
    query = site.select(Event, Event.alert_id.is_not(None), Event.id > (cursor.delivered if cursor else 0))
    recent = query.where(Event.time >= trusted_now - GIVE_UP_AFTER_S).order_by(Event.id).limit(_AT_ONCE)
    return [(event.id, event_json(site, event)) for event in site.db.scalars(recent).all()]


def advance(site: OpenSite, event: int) -> None:
    """Note that the broker has taken the events up to this id."""
    cursor = site.last(BrokerCursor) or site.add(BrokerCursor(delivered=0))
    cursor.delivered = max(cursor.delivered, event)
