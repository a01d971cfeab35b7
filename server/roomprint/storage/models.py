"""The database's tables. Times are Unix seconds, and lengths metres.

A change here needs a migration; a test compares the two.
"""

from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from roomprint_shared.wire import Mode, Radio

Json = dict[str, Any]
# SQLite's plain integer is already 64 bits wide, and is the only type that it will number by itself.
BigId = BigInteger().with_variant(Integer, "sqlite")
# Ids are cursors and name things in the journal, so a deleted row's id must never come back.
_NO_REUSE = {"sqlite_autoincrement": True}


class Base(DeclarativeBase):
    """The root of every table: it names constraints alike on SQLite and PostgreSQL, for migrations."""

    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        float: Double,
        bytes: LargeBinary,
        Json: JSON(none_as_null=True),
        list[Any]: JSON(none_as_null=True),
        Radio: String,
        Mode: String,
    }


class Site(Base):
    """One building, with its own monitors, devices, surveys and maps."""

    __tablename__ = "sites"
    __table_args__ = _NO_REUSE

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    uuid: Mapped[str]  # what its monitors beacon as
    settings: Mapped[Json]
    revision: Mapped[int] = mapped_column(BigInteger, default=0)  # tells other processes to read it again


class OfSite(Base):
    """A row that belongs to a site, and goes when the site does."""

    __abstract__ = True

    id: Mapped[int] = mapped_column(BigId, primary_key=True, sort_order=-2)
    site_id: Mapped[int] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"), sort_order=-1)


class Named(OfSite):
    """A row that the API addresses by a name that is unique within its site."""

    __abstract__ = True

    name: Mapped[str] = mapped_column(sort_order=-1)


class Floor(Named):
    """A storey, with its plan's image and the scale that turns the image's pixels into metres."""

    __tablename__ = "floors"
    __table_args__ = (UniqueConstraint("site_id", "name"), _NO_REUSE)

    plan: Mapped[bytes | None] = mapped_column(deferred=True)
    plan_info: Mapped[Json | None]
    scale: Mapped[Json | None]


class StoredZone(Named):
    """A room or other named place. Its outline, if drawn, is a list of [x, y] corners in metres."""

    __tablename__ = "zones"
    __table_args__ = (UniqueConstraint("site_id", "name"), _NO_REUSE)

    floor: Mapped[str | None]
    polygon: Mapped[list[Any] | None]


class Monitor(Named):
    """A fixed receiver, and its zone and position if those are known."""

    __tablename__ = "monitors"
    __table_args__ = (UniqueConstraint("site_id", "name"), _NO_REUSE)

    zone: Mapped[str | None]  # "" once a person has taken it away, so that no node's name puts it back
    floor: Mapped[str | None]
    x: Mapped[float | None]
    y: Mapped[float | None]
    changed: Mapped[float | None]  # when it was last moved or replaced; older surveys say nothing of it
    enrolling_until: Mapped[float | None]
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
    __table_args__ = (UniqueConstraint("site_id", "name"), UniqueConstraint("site_id", "address"), _NO_REUSE)

    address: Mapped[str | None]
    irk: Mapped[bytes | None]
    fixture: Mapped[bool] = mapped_column(default=False)
    away_after_s: Mapped[float | None]  # as set by the operator
    usual_pause_s: Mapped[float | None]  # as learned by the tracker
    heard: Mapped[bool] = mapped_column(default=False)  # at least once, under its present identity
    former_labels: Mapped[list[Any]] = mapped_column(default=list)  # names and addresses, to erase with it
    zone: Mapped[str | None]  # the one that its last event entered
    radio: Mapped[Radio | None]  # and the radio that placed it there
    moved: Mapped[float] = mapped_column(default=0)  # when
    moves: Mapped[int] = mapped_column(BigInteger, default=0)  # so far; it numbers the device's events


class OptOut(OfSite):
    """An address or IRK whose readings are dropped at ingest, so that it is neither tracked nor counted."""

    __tablename__ = "opt_outs"
    __table_args__ = (UniqueConstraint("site_id", "address"), _NO_REUSE)

    address: Mapped[str | None]
    irk: Mapped[bytes | None]
    note: Mapped[str]


class Erasure(OfSite):
    """A deleted device whose readings are still being taken out of the journal."""

    __tablename__ = "erasures"
    __table_args__ = _NO_REUSE

    device: Mapped[str]
    asked: Mapped[float]
    segment: Mapped[int] = mapped_column(BigInteger, default=0)
    entry: Mapped[int] = mapped_column(BigInteger, default=0)


class Token(Base):
    """A credential for the API. Only a digest of its secret is stored."""

    __tablename__ = "tokens"
    __table_args__ = _NO_REUSE

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    site_id: Mapped[int | None] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"))
    monitor_id: Mapped[int | None] = mapped_column(BigId, ForeignKey("monitors.id", ondelete="CASCADE"))
    label: Mapped[str]
    created: Mapped[float]
    expires: Mapped[float | None]
    strangers: Mapped[bool] = mapped_column(default=False)  # a reader that sees their single estimates
    site: Mapped[Site | None] = relationship(lazy="joined")
    monitor: Mapped[Monitor | None] = relationship(lazy="joined")


class Account(Base):
    """A person who signs in with a password. With no site, the account is for every site."""

    __tablename__ = "accounts"
    __table_args__ = _NO_REUSE

    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str]
    role: Mapped[str]
    site_id: Mapped[int | None] = mapped_column(ForeignKey("sites.id", ondelete="CASCADE"))
    strangers: Mapped[bool]
    created: Mapped[float]
    site: Mapped[Site | None] = relationship(lazy="joined")


class StoredSession(Base):
    """One sign-in of an account. As with a token, only a digest of its secret is stored."""

    __tablename__ = "sessions"
    __table_args__ = _NO_REUSE

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id", ondelete="CASCADE"))
    created: Mapped[float]
    expires: Mapped[float]


class SignInAttempt(Base):
    """The failures in a row of one name or one known browser, and the time of the last."""

    __tablename__ = "sign_in_attempts"

    key: Mapped[str] = mapped_column(primary_key=True)
    failures: Mapped[int]
    time: Mapped[float]


class AuditEntry(Base):
    """An entry of the audit log. It has no foreign keys, so that it outlives what it is about."""

    __tablename__ = "audit_entries"
    __table_args__ = (
        Index(None, "time"),
        *(Index(None, column, "id") for column in ("site_id", "device_id", "who", "kind")),
        _NO_REUSE,
    )

    id: Mapped[int] = mapped_column(BigId, primary_key=True)
    time: Mapped[float]
    last: Mapped[float]  # of the repeats that are folded into it
    count: Mapped[int]
    who: Mapped[str]
    kind: Mapped[str]
    action: Mapped[str]
    request: Mapped[str]
    details: Mapped[Json]
    site_id: Mapped[int | None]
    site: Mapped[str | None]
    device_id: Mapped[int | None] = mapped_column(BigId)


class StoredSurvey(OfSite):
    """An imported or walked survey, kept both as it arrived and as parsed arrays."""

    __tablename__ = "surveys"
    __table_args__ = (UniqueConstraint("site_id", "radio", "digest"), _NO_REUSE)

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
    __table_args__ = _NO_REUSE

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


class Map(OfSite):
    """One version of a site's radio map, with the inputs that it was built from."""

    __tablename__ = "maps"
    __table_args__ = (UniqueConstraint("site_id", "radio", "version"), _NO_REUSE)

    radio: Mapped[Radio]
    version: Mapped[int]
    created: Mapped[float]  # when its inputs were read
    active: Mapped[bool] = mapped_column(default=False)
    pinned: Mapped[bool] = mapped_column(default=False)
    problems: Mapped[list[Any] | None]  # why it was held back; null once an admin has accepted it
    # The zones and the decisions about surveys, as they stood. Versions of format 1 have none.
    setup: Mapped[Json | None] = mapped_column(deferred=True)
    recipe: Mapped[Json]
    layout: Mapped[Json] = mapped_column(deferred=True)
    arrays: Mapped[bytes] = mapped_column(deferred=True)  # the rows that it was built from
    renamed: Mapped[Json] = mapped_column(default=dict)
    summary: Mapped[Json]
    # Only a cache: the columns above are enough to build it again, with any version of any library.
    built: Mapped[bytes | None] = mapped_column(deferred=True)
    built_at: Mapped[float | None]


class UseFit(OfSite):
    """What was last learned from use of a radio's active map. Each new fit takes its place."""

    __tablename__ = "use_fits"
    __table_args__ = (UniqueConstraint("site_id", "radio"), _NO_REUSE)

    radio: Mapped[Radio]
    inputs: Mapped[Json]  # the map, monitors and corrections that it was made for
    devices: Mapped[list[Any]]  # the keys of those in its sample
    last_sample: Mapped[int] = mapped_column(BigInteger)  # the id of the newest part of that sample
    rows: Mapped[int]
    zones: Mapped[Json]  # by monitor, those in which it has been learned
    gains_db: Mapped[Json]
    learned: Mapped[bytes | None] = mapped_column(deferred=True)  # None if the sample had nothing to add


class Job(OfSite):
    """A queued, running or finished piece of background work, such as building a map."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state"), _NO_REUSE)

    kind: Mapped[str]
    radio: Mapped[Radio]
    options: Mapped[Json]
    state: Mapped[str] = mapped_column(default="queued")
    step: Mapped[str] = mapped_column(default="")
    progress: Mapped[float] = mapped_column(default=0)
    attempts: Mapped[int] = mapped_column(default=0)
    created: Mapped[float]
    touched: Mapped[float]
    error: Mapped[str | None]
    result: Mapped[Json | None] = mapped_column(deferred=True)


class JobFile(Base):
    """A file that a job produced, such as a figure of a report."""

    __tablename__ = "job_files"

    job_id: Mapped[int] = mapped_column(BigId, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes] = mapped_column(deferred=True)


class Event(OfSite):
    """A change worth announcing: a device entered or left a zone, or a monitor went up or down."""

    __tablename__ = "events"
    __table_args__ = (
        UniqueConstraint("site_id", "key"),
        Index(None, "site_id", "id"),
        Index(None, "site_id", "time"),
        Index(None, "device_id", "id"),
        _NO_REUSE,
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
    __table_args__ = (Index(None, "site_id", "time"), Index(None, "site_id", "zone", "id"), _NO_REUSE)

    time: Mapped[float]
    zone: Mapped[str]
    enrolled: Mapped[int]
    stable: Mapped[int]
    randomised: Mapped[int]


class StoredWalk(OfSite):
    """A survey walk. It collects marks and scans while open, and becomes a survey when finished."""

    __tablename__ = "walks"
    __table_args__ = _NO_REUSE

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
    __table_args__ = _NO_REUSE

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


class Webhook(Named):
    """An address that a site's events are posted to, with how far delivery has got."""

    __tablename__ = "webhooks"
    __table_args__ = (UniqueConstraint("site_id", "name"), _NO_REUSE)

    url: Mapped[str]
    secret: Mapped[str]
    kinds: Mapped[list[Any]]
    delivered: Mapped[int] = mapped_column(BigInteger)  # the id of the last event dealt with
    failures: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]


class ClockRecord(Base):
    """One row: the server's time when it was last noted, and how much of that time can be trusted."""

    __tablename__ = "clock"

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[float]
    steps: Mapped[int] = mapped_column(
        BigInteger, default=0
    )  # and starts; it tells processes of each other's
    lead_s: Mapped[float] = mapped_column(default=0)  # the sum of the jumps and stops not yet confirmed
    pending_s: Mapped[float] = mapped_column(default=0)  # the part of that lead which is confirmed next
    pending_for_s: Mapped[float] = mapped_column(default=0)  # how long the server has run with that part
    # When the clock took its present setting, and each table's last id then.
    since: Mapped[float]
    last_ids: Mapped[Json]
