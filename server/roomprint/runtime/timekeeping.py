"""Follows the wall clock's lasting jumps, and decides how far the server's time can be trusted.

A start after a long shutdown cannot be told from a start with a clock that is too far ahead. So the server
records how far its time leads the time that it can vouch for, and accepts that lead only once it has lasted.
"""

import logging
from collections.abc import Callable
from typing import Final

from sqlalchemy import delete, update
from sqlalchemy.orm import Session

from roomprint.operations.ingest.identities import DAY_S
from roomprint.storage import stored_times
from roomprint.storage.clock import JUMP_S, described
from roomprint.storage.models import ClockRecord, Site, StoredSession, Token
from roomprint.storage.store import Store

log = logging.getLogger(__name__)

# Time enough for a network to come back and set the clock, or for someone to notice.
CONFIRM_AFTER_S: Final = DAY_S
# A lead below this comes from ordinary restarts, and a later one need not wait behind it.
MINOR_LEAD_S: Final = 3_600.0
# 1 January 2025. No release of roomprint is older, so an earlier date is certainly wrong.
EARLIEST: Final = 1_735_689_600.0
RECORD_EVERY_S: Final = 60.0


class Timekeeper:
    """Every process has one. In a cluster, the first to follow a jump moves the stored times for all."""

    def __init__(self, store: Store, on_step: Callable[[float], None] = lambda seconds: None) -> None:
        """Compares the clock with the stored data. `on_step` moves the times that are held in memory."""
        self._store, self._clock, self._on_step = store, store.clock, on_step
        with store.edit_server() as db:
            record = self._record(db)
            gap_s = self._clock() - record.time
            if gap_s <= -JUMP_S:
                log.warning("the system clock has gone %s since the server last ran", described(gap_s))
            elif gap_s >= DAY_S:
                log.warning(
                    "the system clock has gone %s since the server last ran; "
                    "in case it is wrong, history will not expire by the new date for a day",
                    described(gap_s),
                )
            # Only a gross error can be told from the unknown time for which the server was stopped.
            corrects = abs(record.lead_s) > DAY_S and _halves(record.lead_s, gap_s)
            _move(db, record, gap_s, timers=gap_s <= -JUMP_S or corrects, corrects=corrects)
            self._adopt(record)

    def run(self) -> None:
        """Check the clock. Call it about once a second."""
        if (jump_s := self._clock.check()) is not None:
            self._step(jump_s)
        elif self._clock.steady() - self._recorded_at >= RECORD_EVERY_S and not self._clock.is_in_doubt:
            with self._store.database.writing() as db:
                record = self._record(db)
                if record.steps == self._steps:  # otherwise another process has just started or stepped
                    _advance(record, self._clock())
                self._adopt(record)

    def _step(self, jump_s: float) -> None:
        with self._store.edit_server() as db:
            record = self._record(db)
            if record.steps == self._steps or abs(self._clock() - record.time) < abs(jump_s) / 2:
                _advance(record, self._clock())
                _move(db, record, jump_s, timers=True, corrects=_is_correction(record, jump_s))
        self._clock.step(jump_s)
        self._adopt(record)
        self._on_step(jump_s)
        log.warning("the system clock's jump has lasted, so the server's time goes %s", described(jump_s))

    def _record(self, db: Session) -> ClockRecord:
        self._store.database.lock_schema(db)  # so that processes take turns
        if record := db.get(ClockRecord, 1):
            return record
        time = max(stored_times.last_written(db) or self._clock(), EARLIEST)
        db.add(record := ClockRecord(id=1, time=time, since=time, last_ids={}))
        db.flush()
        return record

    def _adopt(self, record: ClockRecord) -> None:
        self._steps, self._recorded_at = record.steps, self._clock.steady()
        self._clock.distrust(max(record.lead_s, 0))


def _advance(record: ClockRecord, now: float) -> None:
    """Count the time that the server has run, and accept a lead that has lasted."""
    record.pending_for_s += max(now - record.time, 0)
    record.time = now
    if record.pending_for_s >= CONFIRM_AFTER_S and now >= EARLIEST:
        record.lead_s -= record.pending_s
        record.pending_s, record.pending_for_s = record.lead_s, 0


def _is_correction(record: ClockRecord, jump_s: float) -> bool:
    """Whether a jump shows that the clock was wrong before it, and not that it is wrong now."""
    was_behind = record.lead_s <= -JUMP_S and jump_s > 0
    # With no older data to compare with, a clock that started far ahead has no lead.
    is_young = record.time - record.since < CONFIRM_AFTER_S
    started_ahead = is_young and jump_s < -30 * DAY_S and record.time + jump_s >= EARLIEST
    return was_behind or started_ahead or _halves(record.lead_s, jump_s)


def _halves(lead_s: float, jump_s: float) -> bool:
    return abs(lead_s + jump_s) < abs(lead_s) / 2


def _move(db: Session, record: ClockRecord, seconds: float, *, timers: bool, corrects: bool) -> None:
    """Take the record, and the stored times that must follow it, across a jump or a restart."""
    if timers:
        db.execute(update(Site).values(revision=Site.revision + 1))  # site configs hold deadlines
        stored_times.shift_timers(db, seconds)
    if corrects:
        stored_times.relabel(db, seconds, record.last_ids, (record.since, record.time))
        record.since += seconds
    else:
        if seconds <= -JUMP_S:  # an expired credential must not become valid again
            trusted = record.time - max(record.lead_s, 0)
            db.execute(delete(Token).where(Token.expires < trusted, Token.role != "join"))
            db.execute(delete(StoredSession).where(StoredSession.expires < trusted))
        record.since, record.last_ids = record.time + seconds, stored_times.last_ids(db)
    record.time, record.lead_s, record.steps = (
        record.time + seconds,
        record.lead_s + seconds,
        record.steps + 1,
    )
    record.pending_s = max(min(record.lead_s, 0), min(record.pending_s, max(record.lead_s, 0)))
    if abs(record.pending_s) < MINOR_LEAD_S:
        record.pending_s, record.pending_for_s = record.lead_s, 0
