"""Alert rules and their alerts, and the receivers that events are delivered to."""

from typing import Any

from sqlalchemy import BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roomprint.storage.models.base import NO_REUSE, BigId, Json, Named, OfSite
from roomprint.storage.models.site import Device


class Filtered:
    """The columns that say which devices and zones a row is about. An empty list sets no limit."""

    device_ids: Mapped[list[Any]] = mapped_column(default=list)  # a deleted one's stays, and matches nothing
    tags: Mapped[list[Any]] = mapped_column(default=list)
    zones: Mapped[list[Any]] = mapped_column(default=list)
    groups: Mapped[list[Any]] = mapped_column(default=list)


class Rule(Filtered, Named):
    """When to open an alert, and whom to tell."""

    __tablename__ = "rules"
    __table_args__ = (UniqueConstraint("site_id", "name"), NO_REUSE)

    kind: Mapped[str]
    enabled: Mapped[bool] = mapped_column(default=True)
    monitors: Mapped[list[Any]] = mapped_column(default=list)
    for_s: Mapped[float]
    limit: Mapped[int | None]
    hours: Mapped[str | None]
    notifier_ids: Mapped[list[Any] | None]  # None: all of the site's
    last_event: Mapped[int] = mapped_column(BigInteger)  # the id of the last one that it has been applied to


class Condition(OfSite):
    """Something that a rule looks for, and that is true now. It opens at most one alert."""

    __tablename__ = "conditions"
    __table_args__ = (UniqueConstraint("rule_id", "subject"), Index(None, "device_id"), NO_REUSE)

    rule_id: Mapped[int] = mapped_column(BigId, ForeignKey("rules.id", ondelete="CASCADE"))
    subject: Mapped[str]  # the device, zone, group or monitor that it is true of
    device_id: Mapped[int | None] = mapped_column(BigId, ForeignKey("devices.id", ondelete="CASCADE"))
    since: Mapped[float]
    zone: Mapped[str | None]  # where it began
    fired: Mapped[bool] = mapped_column(default=False)
    false_since: Mapped[float | None]  # while it is given time to come true again


class Alert(OfSite):
    """A rule's condition that has lasted long enough. It outlives its rule, but not its device."""

    __tablename__ = "alerts"
    __table_args__ = (
        Index(None, "site_id", "id"),
        Index(None, "site_id", "closed"),
        Index(None, "device_id"),
        Index(None, "rule_id", "closed"),
        NO_REUSE,
    )

    rule_id: Mapped[int | None] = mapped_column(BigId, ForeignKey("rules.id", ondelete="SET NULL"))
    rule: Mapped[str]
    kind: Mapped[str]
    subject: Mapped[str]
    device_id: Mapped[int | None] = mapped_column(BigId, ForeignKey("devices.id", ondelete="CASCADE"))
    zone: Mapped[str | None]
    destination: Mapped[str | None]
    group: Mapped[str | None]
    monitor: Mapped[str | None]
    figures: Mapped[Json]  # the numbers in its message
    since: Mapped[float]
    opened: Mapped[float]
    acknowledged: Mapped[float | None]
    acknowledged_by: Mapped[str | None]
    closed: Mapped[float | None]
    closed_because: Mapped[str | None]
    device: Mapped[Device | None] = relationship(lazy="joined")


class Receiver(Named):
    """Somewhere that a site's events are sent, with how far delivery has got."""

    __abstract__ = True

    url: Mapped[str]
    delivered: Mapped[int] = mapped_column(BigInteger)  # the id of the last event dealt with
    failures: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]


class Webhook(Filtered, Receiver):
    """An address that events are posted to."""

    __tablename__ = "webhooks"
    __table_args__ = (UniqueConstraint("site_id", "name"), NO_REUSE)

    secret: Mapped[str]
    kinds: Mapped[list[Any]]


class Notifier(Receiver):
    """A mailbox or a chat that is told of alerts. All of its URL, which is in Apprise's form, is a secret."""

    __tablename__ = "notifiers"
    __table_args__ = (UniqueConstraint("site_id", "name"), NO_REUSE)

    service: Mapped[str]


class BrokerCursor(OfSite):
    """The id of the last of a site's alert events that was published over MQTT."""

    __tablename__ = "broker_cursors"
    __table_args__ = (UniqueConstraint("site_id"), NO_REUSE)

    delivered: Mapped[int] = mapped_column(BigInteger)
