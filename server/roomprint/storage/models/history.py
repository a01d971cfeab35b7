"""Events, stays and counts over time."""

from typing import Any, Final

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    ForeignKey,
    Index,
    UniqueConstraint,
    cast,
    literal_column,
    text,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roomprint.storage.models.base import NO_REUSE, BigId, OfSite
from roomprint.storage.models.site import Device
from roomprint_shared.wire import Radio

# A year has few enough blocks to visit each, and a block few enough rows to read past.
BLOCK_S: Final = 14_400
_OF_ALERT: Final = text("alert_id IS NOT NULL")


def block_of(time: Any) -> ColumnElement[int]:
    """The number of the block that a time is in. Indexes on it give the ids of any span's rows."""
    return cast(time.op("/")(literal_column(str(BLOCK_S))), BigInteger)


class Event(OfSite):
    """A change worth announcing: a device's move, a monitor going down or up, or a step of an alert."""

    __tablename__ = "events"
    __table_args__ = (
        UniqueConstraint("site_id", "key"),
        Index(None, "site_id", "id"),
        Index(None, "site_id", "zone", "id"),
        Index(None, "site_id", "kind", "id"),
        Index(None, "device_id", "id"),
        Index("ix_events_of_alerts", "site_id", "id", sqlite_where=_OF_ALERT, postgresql_where=_OF_ALERT),
        NO_REUSE,
    )

    key: Mapped[str]  # the same event always has the same key, whichever process sees it
    time: Mapped[float]
    kind: Mapped[str]
    radio: Mapped[Radio]  # empty for an alert's events
    alert_id: Mapped[int | None] = mapped_column(BigInteger)
    device_id: Mapped[int | None] = mapped_column(BigId, ForeignKey("devices.id", ondelete="CASCADE"))
    zone: Mapped[str | None]
    monitor: Mapped[str | None]
    reason: Mapped[str | None]  # these three are of a leave
    destination_id: Mapped[int | None] = mapped_column(BigInteger)
    last_heard: Mapped[float | None]
    device: Mapped[Device | None] = relationship(lazy="joined")
    destination: Mapped["RecordedZone | None"] = relationship(
        primaryjoin="foreign(Event.destination_id) == RecordedZone.id", lazy="joined", viewonly=True
    )


class Count(OfSite):
    """A zone's count from `time` until its next row."""

    __tablename__ = "counts"
    __table_args__ = (Index(None, "site_id", "id"), Index(None, "site_id", "zone", "id"), NO_REUSE)

    time: Mapped[float]
    zone: Mapped[str]
    enrolled: Mapped[int]
    stable: Mapped[int]
    randomised: Mapped[int]
    listened: Mapped[bool] = mapped_column(default=True)  # otherwise the numbers are unknown


class RecordedZone(OfSite):
    """A zone, or several together, as history refers to it. It outlasts the zone, and follows its name."""

    __tablename__ = "recorded_zones"
    __table_args__ = (UniqueConstraint("site_id", "name"), NO_REUSE)

    name: Mapped[str | None]
    members: Mapped[str | None]  # of several: their ids, in order and with commas, or "" for the whole site
    merged_into: Mapped[int | None] = mapped_column(BigInteger)  # the zone that it last became part of


class ListeningSpan(OfSite):
    """A span in which a zone was listened to. All other time is a gap."""

    __tablename__ = "listening"
    __table_args__ = (Index(None, "site_id", "end"), NO_REUSE)

    zone_id: Mapped[int] = mapped_column(BigInteger)
    start: Mapped[float]
    end: Mapped[float | None]  # null: it lasts at least as far as the site's newest period


class Period(OfSite):
    """All zones' counts in one minute, quarter of an hour or hour. A restart within it adds another row."""

    __tablename__ = "periods"
    __table_args__ = (Index(None, "site_id", "length_s", "start"), Index(None, "site_id", "id"), NO_REUSE)

    length_s: Mapped[int]
    start: Mapped[int] = mapped_column(BigInteger)  # a multiple of the length
    until: Mapped[float]  # how far it has been counted
    tallies: Mapped[bytes]  # an array of `history.periods.TALLY`


class HeadCount(OfSite):
    """The people that an operator saw in a zone, and the devices that were counted there at that time."""

    __tablename__ = "head_counts"
    __table_args__ = (Index(None, "site_id", "zone_id", "time"), NO_REUSE)

    zone_id: Mapped[int] = mapped_column(BigInteger)
    time: Mapped[float]
    people: Mapped[int]
    devices: Mapped[float]


class StayPack(OfSite):
    """A copy of a few weeks of one device's stays, and their sums, from which a year is added up quickly."""

    __tablename__ = "stay_packs"
    __table_args__ = (
        Index(None, "site_id", "end"),
        Index(None, "site_id", "start"),
        Index(None, "device_id"),
        NO_REUSE,
    )

    device_id: Mapped[int] = mapped_column(BigId, ForeignKey("devices.id", ondelete="CASCADE"))
    start: Mapped[float]
    end: Mapped[float]
    # Arrays that `history.stay_packs` defines. SQLite reads past one to reach the next, hence their order.
    sums: Mapped[bytes]
    lengths: Mapped[bytes]
    stays: Mapped[bytes]
    stay_ids: Mapped[bytes]


class StoredStay(OfSite):
    """One device in one zone, from first to last heard there."""

    __tablename__ = "stays"
    __table_args__ = (
        Index(None, "site_id", "id"),
        Index(None, "device_id", "id"),
        Index(None, "zone_id", "id"),
        Index(None, "pack_id", "id"),
        NO_REUSE,
    )

    device_id: Mapped[int] = mapped_column(BigId, ForeignKey("devices.id", ondelete="CASCADE"))
    zone_id: Mapped[int] = mapped_column(BigInteger)
    start: Mapped[float]
    end: Mapped[float | None]
    ended_by: Mapped[str | None]
    destination_id: Mapped[int | None] = mapped_column(BigInteger)  # the zone that it moved to
    pack_id: Mapped[int | None] = mapped_column(BigId, ForeignKey("stay_packs.id", ondelete="SET NULL"))


for _table, _time in ((Event, Event.time), (Count, Count.time), (StoredStay, StoredStay.start)):
    Index(f"ix_{_table.__tablename__}_block", _table.site_id, block_of(_time), _table.id)
