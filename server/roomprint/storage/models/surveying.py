"""Surveys, corrections, walks and self-surveys."""

from typing import Any

from sqlalchemy import (
    ForeignKey,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roomprint.storage.models.base import NO_REUSE, Base, BigId, Json, OfSite
from roomprint.storage.models.site import Device
from roomprint_shared.wire import Radio


class StoredSurvey(OfSite):
    """An imported or walked survey, kept both as it arrived and as parsed arrays."""

    __tablename__ = "surveys"
    __table_args__ = (UniqueConstraint("site_id", "radio", "digest"), NO_REUSE)

    radio: Mapped[Radio]
    name: Mapped[str]
    source: Mapped[str]
    created: Mapped[float]
    digest: Mapped[str]
    original: Mapped[bytes] = mapped_column(deferred=True)  # the table as it arrived
    arrays: Mapped[bytes] = mapped_column(deferred=True)  # and as it was understood
    summary: Mapped[Json]
    # What has been decided about it since. The rows themselves are never edited.
    enabled: Mapped[bool] = mapped_column(default=True)
    excluded_rows: Mapped[list[Any]] = mapped_column(default=list)
    renamed: Mapped[Json] = mapped_column(default=dict)


class Correction(OfSite):
    """A person's word that a device was in a zone, with what the monitors heard of it there."""

    __tablename__ = "corrections"
    __table_args__ = NO_REUSE

    radio: Mapped[Radio]
    device_id: Mapped[int] = mapped_column(BigId)  # no foreign key: the correction outlives the device
    zone: Mapped[str]
    owner: Mapped[str]  # the token or account that made it; admins may undo any
    created: Mapped[float]
    since: Mapped[float]  # the span of the readings that it learned from
    until: Mapped[float]
    live: Mapped[bool]  # the device was said to be still there
    fingerprints: Mapped[int]
    spots: Mapped[list[Any]]  # each with its levels, and how far it reaches
    arrays: Mapped[bytes] = mapped_column(deferred=True)  # a sample of the first spot's fingerprints
    made_zone: Mapped[bool]  # its zone was created by a correction
    new_to_map: Mapped[bool]  # the map knew nothing of its zone before corrections named it
    in_map: Mapped[bool] = mapped_column(default=False)


class StoredWalk(OfSite):
    """A survey walk. It collects marks and scans while open, and becomes a survey when finished."""

    __tablename__ = "walks"
    __table_args__ = NO_REUSE

    radio: Mapped[Radio]
    carried: Mapped[bool]
    device_id: Mapped[int | None] = mapped_column(BigId, ForeignKey("devices.id", ondelete="SET NULL"))
    floor: Mapped[str | None]
    touched: Mapped[float]
    open: Mapped[bool] = mapped_column(default=True)
    owner: Mapped[str | None]  # the token or account that started it; admins may use any walk
    survey_id: Mapped[int | None] = mapped_column(BigId, ForeignKey("surveys.id", ondelete="CASCADE"))
    device: Mapped[Device | None] = relationship(lazy="joined")


class WalkNote(Base):
    """A mark or a scan."""

    __tablename__ = "walk_notes"

    walk_id: Mapped[int] = mapped_column(BigId, ForeignKey("walks.id", ondelete="CASCADE"), primary_key=True)
    kind: Mapped[str] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    time: Mapped[float]
    content: Mapped[Json]


class SelfSurvey(OfSite):
    """A run in which the monitors beacon in turn and record how strongly they hear each other."""

    __tablename__ = "self_surveys"
    __table_args__ = NO_REUSE

    radio: Mapped[Radio]
    started: Mapped[float]
    ends: Mapped[float]
    turns: Mapped[list[Any]]  # monitors, in the order that they beacon
    result: Mapped[Json | None]


class Link(Base):
    """One monitor hearing another, during a self-survey."""

    __tablename__ = "links"

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    self_survey_id: Mapped[int] = mapped_column(
        BigId, ForeignKey("self_surveys.id", ondelete="CASCADE"), index=True
    )
    sender: Mapped[str]
    listener: Mapped[str]
    rssi: Mapped[float]
