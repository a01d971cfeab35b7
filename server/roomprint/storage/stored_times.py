"""The stored times that a step of the server's clock concerns, and how each kind follows it."""

from collections.abc import Iterable
from typing import Any, Final

from sqlalchemy import case, delete, func, select, true, update
from sqlalchemy.orm import Session

from roomprint.storage import models as m

_IS_JOIN_CODE: Final = m.Token.role == "join"
_IS_RUNNING: Final = m.SelfSurvey.result.is_(None)
# A stay that went on across a larger step would be wrong in length by as much.
SPLITS_HISTORY_S: Final = 60.0

# Each entry is a column, and which of its rows are meant.
_Columns = Iterable[tuple[Any, Any]]

# The start or the end of a duration that is under way. These move with every step.
_TIMERS: Final[_Columns] = (
    (m.AgentUpgrade.arrived, true()),
    (m.AgentUpgrade.back, true()),
    (m.AgentUpgrade.since, true()),
    (m.Condition.since, true()),
    (m.Condition.false_since, true()),
    (m.Device.battery_time, true()),
    (m.Device.moved, m.Device.moves > 0),
    (m.Erasure.asked, true()),
    (m.Job.touched, true()),
    (m.Monitor.enrolling_until, true()),
    (m.Monitor.token_revoked, true()),
    (m.MonitorRadio.last_contact, true()),
    (m.MonitorRadio.mode_until, true()),
    (m.SelfSurvey.started, _IS_RUNNING),
    (m.SelfSurvey.ends, _IS_RUNNING),
    (m.SignInAttempt.time, true()),
    (m.StoredWalk.touched, m.StoredWalk.open),
    (m.Token.expires, _IS_JOIN_CODE),
    (m.WalkNote.time, m.WalkNote.walk_id.in_(select(m.StoredWalk.id).where(m.StoredWalk.open))),
)
# Dates, in rows that their ids order. These move only if the clock that wrote them proves wrong.
_LABELS: Final[_Columns] = (
    (m.Account.created, true()),
    (m.Alert.since, true()),
    (m.Alert.opened, true()),
    (m.Alert.acknowledged, true()),
    (m.Alert.closed, true()),
    (m.AuditEntry.time, true()),
    (m.AuditEntry.last, true()),
    (m.Correction.since, true()),
    (m.Correction.until, true()),
    (m.Count.time, true()),
    (m.Event.time, true()),
    (m.Event.last_heard, true()),
    (m.HeadCount.time, true()),
    (m.Job.created, true()),
    (m.ListeningSpan.start, true()),
    (m.ListeningSpan.end, true()),
    (m.Period.until, true()),
    (m.StoredStay.start, true()),
    (m.StoredStay.end, true()),
    (m.StoredSession.created, true()),
    (m.StoredSession.expires, true()),
    (m.Token.created, true()),
    (m.Token.expires, ~_IS_JOIN_CODE),
)
# Dates that are compared with each other, to tell which surveys and maps came before a monitor's move.
_SEQUENCED: Final[_Columns] = (
    (m.Correction.created, true()),
    (m.Map.created, true()),
    (m.Monitor.changed, true()),
    (m.SelfSurvey.started, ~_IS_RUNNING),
    (m.StoredSurvey.created, true()),
)


def last_ids(db: Session) -> dict[str, int]:
    """The newest id in each table that has labels, to tell later which rows were written since."""
    tables = {column.class_ for column, _ in _LABELS}
    return {table.__tablename__: db.scalar(select(func.max(table.id))) or 0 for table in tables}


def last_written(db: Session) -> float | None:
    """The latest sign of a running server, for data that has no record of its clock."""
    columns = (m.Event.time, m.Map.created, m.MonitorRadio.last_contact, m.Token.created)
    return _latest(db, ((column, true()) for column in columns))


def last_in_sequence(db: Session, site_id: int | None = None) -> float | None:
    """The latest date of a survey, a map or a monitor's move, at one site or at any."""
    if site_id is None:
        return _latest(db, _SEQUENCED)
    return _latest(db, ((column, rows & (column.class_.site_id == site_id)) for column, rows in _SEQUENCED))


def shift_timers(db: Session, seconds: float) -> None:
    """Move every running duration with the clock, so that each has as long left as it had."""
    _shift(db, _TIMERS, seconds)
    if abs(seconds) >= SPLITS_HISTORY_S:
        _end_stays_and_listening(db)


def relabel(db: Session, seconds: float, after_ids: dict[str, int], span: tuple[float, float]) -> None:
    """Correct the dates that a wrong clock wrote: in the rows after these ids, and in this span."""
    since, until = span
    for column, rows in _LABELS:
        if (after := after_ids.get(column.class_.__tablename__)) is not None:
            _shift(db, [(column, rows & (column.class_.id > after))], seconds)
    _relabel_history(db, seconds, after_ids, span)
    if (last_in_sequence(db) or 0) <= until:  # otherwise these would overtake later ones
        _shift(db, ((column, rows & (column >= since)) for column, rows in _SEQUENCED), seconds)


def _end_stays_and_listening(db: Session) -> None:
    seen = select(m.Device.last_seen).where(m.Device.id == m.StoredStay.device_id).scalar_subquery()
    end = case((seen > m.StoredStay.start, seen), else_=m.StoredStay.start)
    still_open = m.StoredStay.pack_id.is_(None), m.StoredStay.end.is_(None)
    db.connection().execute(update(m.StoredStay).where(*still_open).values(end=end, ended_by="outage"))
    end_listening(db)


def end_listening(db: Session, *conditions: Any) -> None:
    """End the open spans of listening where their site's counting stopped."""
    newest = (
        select(m.Period.until).where(m.Period.site_id == m.ListeningSpan.site_id).order_by(m.Period.id.desc())
    )
    counted = newest.limit(1).scalar_subquery()
    end = case((counted > m.ListeningSpan.start, counted), else_=m.ListeningSpan.start)
    db.connection().execute(
        update(m.ListeningSpan).where(m.ListeningSpan.end.is_(None), *conditions).values(end=end)
    )


def _relabel_history(
    db: Session, seconds: float, after_ids: dict[str, int], span: tuple[float, float]
) -> None:
    """A period moves by whole lengths, and stays are packed again."""
    if (after := after_ids.get(m.Period.__tablename__)) is None:
        return
    for length_s in db.scalars(select(m.Period.length_s).where(m.Period.id > after).distinct()).all():
        rows = (m.Period.id > after) & (m.Period.length_s == length_s)
        _shift(db, [(m.Period.start, rows)], round(seconds / length_s) * length_s)
    of_moved = select(m.StoredStay.pack_id).where(m.StoredStay.id > after_ids[m.StoredStay.__tablename__])
    db.connection().execute(delete(m.StayPack).where(m.StayPack.id.in_(of_moved)))
    _shift(db, [(m.Device.last_seen, m.Device.last_seen.between(*span))], seconds)


def _latest(db: Session, columns: _Columns) -> float | None:
    found = (db.scalar(select(func.max(column)).where(rows)) for column, rows in columns)
    return max((time for time in found if time is not None), default=None)


def _shift(db: Session, columns: _Columns, seconds: float) -> None:
    for column, rows in columns:
        db.connection().execute(update(column.class_).where(rows).values({column: column + seconds}))
