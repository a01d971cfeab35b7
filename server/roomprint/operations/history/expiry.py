"""Removing readings and credentials that are past their retention, and the readings of deleted devices."""

import time
from collections.abc import Iterable
from typing import Final

from sqlalchemy import delete, select, update

from roomprint.operations.access import audit, throttle
from roomprint.operations.ingest.identities import DAY_S
from roomprint.operations.site.config import SiteConfig
from roomprint.storage import use_samples
from roomprint.storage.clock import Clock
from roomprint.storage.journal import Journal, Segment
from roomprint.storage.models import Erasure, StoredSession, Token
from roomprint.storage.store import Store

# A batch that was at ingest as its device was deleted reaches the journal well within this time.
IN_FLIGHT_S: Final = 5.0
# Enrolled devices' readings are more private than history and of less use, so a new date is believed sooner.
READINGS_WAIT_S: Final = 3_600.0


def expire(
    store: Store,
    journal: Journal,
    configs: Iterable[SiteConfig],
    audit_days: float,
    first_seen: dict[Segment, float],
) -> None:
    """Delete what is past its retention. `first_seen` keeps each segment's steady time between calls."""
    now, by_id = store.clock.trusted(), {config.id: config for config in configs}
    _expire_readings(store, journal, by_id, first_seen)
    _expire_samples(store, journal, by_id)
    journal.forget_batch_ids(now)
    with store.database.writing() as db:
        # A monitor's expired token or join code stays until it gets another, to explain its silence.
        db.execute(delete(Token).where(Token.expires < now - DAY_S, Token.monitor_id.is_(None)))
        db.execute(delete(StoredSession).where(StoredSession.expires < now - DAY_S))
        throttle.expire(db, now)
        audit.expire(db, now - DAY_S * audit_days)
    for database in {store.database, journal.database}:
        database.scrub()


def _expire_readings(
    store: Store, journal: Journal, configs: dict[int, SiteConfig], first_seen: dict[Segment, float]
) -> None:
    clock = store.clock
    for segment in journal.segments():
        # A site newer than the site configs is not among them, and its segments are only just begun.
        if config := configs.get(segment.site):
            kept = config.settings.retention
            if segment.whose == "strangers":  # these are better lost early than kept late
                now, kept_s = clock(), 60.0 * kept.strangers_minutes
            else:
                now, kept_s = _now_for_readings(clock), DAY_S * kept.enrolled_days
            # By its start, so that nothing is kept for too long, or by how long it has been seen if the
            # clock has gone back since.
            seen_for_s = clock.steady() - first_seen.setdefault(segment, clock.steady())
            if max(now - segment.start, seen_for_s) < kept_s:
                continue
        elif store.has_site(segment.site):
            continue
        journal.drop(segment)
        first_seen.pop(segment, None)


def _expire_samples(store: Store, journal: Journal, configs: dict[int, SiteConfig]) -> None:
    """One that is dated after now was taken before the clock went back, and its age is not known."""
    for site in use_samples.sites(journal.database):
        if config := configs.get(site):
            oldest = _now_for_readings(store.clock) - DAY_S * config.settings.retention.enrolled_days
            use_samples.keep_only(journal.database, site, config.enrolled, oldest, store.clock())
        elif not store.has_site(site):
            use_samples.keep_only(journal.database, site, (), 0, 0)


def _now_for_readings(clock: Clock) -> float:
    return clock() if clock.undisturbed_s() >= READINGS_WAIT_S else clock.trusted()


def erase(store: Store, journal: Journal, *, seconds: float) -> None:
    """Go on taking deleted devices out of the journal, for about so long."""
    deadline = time.monotonic() + seconds
    with store.database.reading() as db:
        pending = db.scalars(select(Erasure).order_by(Erasure.id)).all()
    for erasure in pending:
        done = _erase_some(journal, erasure, deadline)
        with store.database.writing() as db:
            where = Erasure.id == erasure.id
            if not done:
                db.execute(update(Erasure).where(where).values(segment=erasure.segment, entry=erasure.entry))
                return
            if store.clock() > erasure.asked + IN_FLIGHT_S:
                db.execute(delete(Erasure).where(where))
    if pending:
        for database in {store.database, journal.database}:
            database.scrub()


def _erase_some(journal: Journal, erasure: Erasure, deadline: float) -> bool:
    for segment in journal.segments():
        if segment[:2] == (erasure.site_id, "enrolled") and segment.start >= erasure.segment:
            after: int | None = erasure.entry if segment.start == erasure.segment else 0
            while after is not None:
                erasure.segment, erasure.entry = segment.start, after
                if time.monotonic() > deadline:
                    return False
                after = journal.erase(segment, erasure.device, after)
    return True
