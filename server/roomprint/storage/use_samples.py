"""Samples of enrolled devices' readings, to learn from. They are beside the journal, and in no backup."""

from collections.abc import Collection, Iterator
from typing import Final

from sqlalchemy import (
    Column,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    delete,
    func,
    or_,
    select,
)

from roomprint.science.data.survey import Survey
from roomprint.storage import arrays
from roomprint.storage.database import Database
from roomprint.storage.models import BigId
from roomprint_shared.wire import Radio

# A row holds a few minutes of one device.
SAMPLES: Final = Table(
    "journal1_use_samples",
    MetaData(),
    Column("id", BigId, primary_key=True),
    Column("site", Integer, nullable=False),
    Column("radio", String, nullable=False),
    Column("device", String, nullable=False),
    Column("since", Double, nullable=False),
    Column("until", Double, nullable=False),
    Column("rows", Integer, nullable=False),
    Column("arrays", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)


def add(database: Database, site: int, radio: Radio, sample: Survey) -> None:
    """Store each device's rows apart, so that they can be deleted with it."""
    parts = [sample.take(sample.device == device) for device in sample.distinct("device")]
    values = [
        {"site": site, "radio": radio, "device": str(part.device[0]), "rows": len(part)}
        | {"since": float(part.time[0]), "until": float(part.time[-1]), "arrays": arrays.pack(part)}
        for part in parts
    ]
    if values:
        with database.writing() as db:
            db.execute(SAMPLES.insert(), values)


def added_after(database: Database, site: int, radio: Radio, after: int) -> tuple[int, int, float]:
    """Of the parts with a higher id: their rows, the highest id and the last time, or zeros."""
    totals = select(func.sum(SAMPLES.c.rows), func.max(SAMPLES.c.id), func.max(SAMPLES.c.until))
    with database.reading() as db:
        rows, newest_id, until = db.execute(
            totals.filter_by(site=site, radio=radio).where(SAMPLES.c.id > after)
        ).one()
    return int(rows or 0), newest_id or 0, until or 0.0


def newest(database: Database, site: int, radio: Radio, most_rows: int) -> Iterator[Survey]:
    """The parts from the newest backwards, until they hold so many rows."""
    query = select(SAMPLES).filter_by(site=site, radio=radio).order_by(SAMPLES.c.id.desc())
    with database.reading() as db, db.execute(query.execution_options(yield_per=100)) as parts:
        for part in parts:
            yield arrays.unpack(part.arrays)
            if (most_rows := most_rows - part.rows) <= 0:
                return


def keep_only(database: Database, site: int, devices: Collection[str], since: float, until: float) -> None:
    """Delete the parts of any other device, and those that begin outside this span of time."""
    own = SAMPLES.c.site == site
    with database.writing() as db:
        gone = set(db.scalars(select(SAMPLES.c.device).where(own).distinct())).difference(devices)
        unwanted = or_(SAMPLES.c.device.in_(gone), ~SAMPLES.c.since.between(since, until))
        db.execute(delete(SAMPLES).where(own, unwanted))


def sites(database: Database) -> list[int]:
    """The ids of the sites that have samples."""
    with database.reading() as db:
        return list(db.scalars(select(SAMPLES.c.site).distinct()))
