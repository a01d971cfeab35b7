"""A site's floors, zones, monitors and devices."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    ForeignKey,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roomprint.storage.models.base import NO_REUSE, Base, BigId, Json, Named, OfSite
from roomprint_shared.wire import Mode, Radio


class Floor(Named):
    """A storey, with its plan's image and the scale that turns the image's pixels into metres."""

    __tablename__ = "floors"
    __table_args__ = (UniqueConstraint("site_id", "name"), NO_REUSE)

    plan: Mapped[bytes | None] = mapped_column(deferred=True)
    plan_info: Mapped[Json | None]
    scale: Mapped[Json | None]


class StoredZone(Named):
    """A room or other named place. Its outline, if drawn, is a list of [x, y] corners in metres."""

    __tablename__ = "zones"
    __table_args__ = (UniqueConstraint("site_id", "name"), NO_REUSE)

    floor: Mapped[str | None]
    polygon: Mapped[list[Any] | None]
    capacity: Mapped[int | None]
    groups: Mapped[list[Any]] = mapped_column(default=list)  # their names, sorted


class Monitor(Named):
    """A fixed receiver, and its zone and position if those are known."""

    __tablename__ = "monitors"
    __table_args__ = (UniqueConstraint("site_id", "name"), NO_REUSE)

    zone: Mapped[str | None]  # "" once a person has taken it away, so that no node's name puts it back
    floor: Mapped[str | None]
    x: Mapped[float | None]
    y: Mapped[float | None]
    changed: Mapped[float | None]  # when it was last moved or replaced; older surveys say nothing of it
    enrolling_until: Mapped[float | None]
    adjustment_db: Mapped[float | None]  # what a node subtracted from its levels when it was first heard
    token_revoked: Mapped[float | None]  # when; None again once it has a new token
    radios: Mapped[list["MonitorRadio"]] = relationship(
        cascade="all, delete-orphan", lazy="selectin", order_by="MonitorRadio.radio"
    )

    def radio(self, radio: Radio) -> "MonitorRadio":
        """The row of one of its radios, made if need be."""
        row = next((row for row in self.radios if row.radio == radio), None)
        if row is None:
            self.radios.append(row := MonitorRadio(radio=radio, mode="capture", gain_db=0))
        return row


class MonitorRadio(Base):
    """One radio of a monitor: its mode, its gain in dB, and its latest contact and health."""

    __tablename__ = "monitor_radios"

    monitor_id: Mapped[int] = mapped_column(
        BigId, ForeignKey("monitors.id", ondelete="CASCADE"), primary_key=True
    )
    radio: Mapped[Radio] = mapped_column(primary_key=True)
    mode: Mapped[Mode]
    mode_until: Mapped[float | None]
    gain_db: Mapped[float]
    last_contact: Mapped[float | None]
    cadence_s: Mapped[float | None]
    health: Mapped[Json | None]
    up: Mapped[bool | None]  # as last announced in an event


class Device(Named):
    """An enrolled device, known by its address or its identity resolving key, and its latest zone."""

    __tablename__ = "devices"
    __table_args__ = (UniqueConstraint("site_id", "name"), UniqueConstraint("site_id", "address"), NO_REUSE)

    address: Mapped[str | None]
    irk: Mapped[bytes | None]
    fixture: Mapped[bool] = mapped_column(default=False)
    carried: Mapped[bool] = mapped_column(default=False)  # by a person
    type: Mapped[str | None]
    tags: Mapped[list[Any]] = mapped_column(default=list)
    notes: Mapped[str] = mapped_column(default="")
    battery_percent: Mapped[float | None]
    battery_volts: Mapped[float | None]
    battery_time: Mapped[float | None]  # when it gave that level
    away_after_s: Mapped[float | None]  # as set by the operator
    usual_pause_s: Mapped[float | None]  # as learned by the tracker
    heard: Mapped[bool] = mapped_column(default=False)  # at least once, under its present identity
    former_labels: Mapped[list[Any]] = mapped_column(default=list)  # names and addresses, to erase with it
    zone: Mapped[str | None]  # the one that its last event entered
    radio: Mapped[Radio | None]  # and the radio that placed it there
    last_seen: Mapped[float | None]  # when it was last heard in `last_zone`; up to a minute behind
    last_zone: Mapped[str | None]
    moved: Mapped[float] = mapped_column(default=0)  # when
    moves: Mapped[int] = mapped_column(BigInteger, default=0)  # so far; it numbers the device's events


class OptOut(OfSite):
    """An address or IRK whose readings are dropped at ingest, so that it is neither tracked nor counted."""

    __tablename__ = "opt_outs"
    __table_args__ = (UniqueConstraint("site_id", "address"), NO_REUSE)

    address: Mapped[str | None]
    irk: Mapped[bytes | None]
    note: Mapped[str]


class Erasure(OfSite):
    """A deleted device whose readings are still being taken out of the journal."""

    __tablename__ = "erasures"
    __table_args__ = NO_REUSE

    device: Mapped[str]
    asked: Mapped[float]
    segment: Mapped[int] = mapped_column(BigInteger, default=0)
    entry: Mapped[int] = mapped_column(BigInteger, default=0)
