"""Events, counts over time and webhooks."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    ForeignKey,
    Index,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roomprint.storage.models.base import NO_REUSE, BigId, Named, OfSite
from roomprint.storage.models.site import Device
from roomprint_shared.wire import Radio


class Event(OfSite):
    """A change worth announcing: a device entered or left a zone, or a monitor went up or down."""

    __tablename__ = "events"
    __table_args__ = (
        UniqueConstraint("site_id", "key"),
        Index(None, "site_id", "id"),
        Index(None, "site_id", "time"),
        Index(None, "device_id", "id"),
        NO_REUSE,
    )

    key: Mapped[str]  # the same event always has the same key, whichever process sees it
    time: Mapped[float]
    kind: Mapped[str]
    radio: Mapped[Radio]
    device_id: Mapped[int | None] = mapped_column(BigId, ForeignKey("devices.id", ondelete="CASCADE"))
    zone: Mapped[str | None]
    monitor: Mapped[str | None]
    device: Mapped[Device | None] = relationship(lazy="joined")


class Count(OfSite):
    """A zone's count from `time` until its next row."""

    __tablename__ = "counts"
    __table_args__ = (Index(None, "site_id", "time"), Index(None, "site_id", "zone", "id"), NO_REUSE)

    time: Mapped[float]
    zone: Mapped[str]
    enrolled: Mapped[int]
    stable: Mapped[int]
    randomised: Mapped[int]


class Webhook(Named):
    """An address that a site's events are posted to, with how far delivery has got."""

    __tablename__ = "webhooks"
    __table_args__ = (UniqueConstraint("site_id", "name"), NO_REUSE)

    url: Mapped[str]
    secret: Mapped[str]
    kinds: Mapped[list[Any]]
    delivered: Mapped[int] = mapped_column(BigInteger)  # the id of the last event dealt with
    failures: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
