"""Map versions, and what is learned from use."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    UniqueConstraint,
)
from sqlalchemy.orm import Mapped, mapped_column

from roomprint.storage.models.base import NO_REUSE, Json, OfSite
from roomprint_shared.wire import Radio


class Map(OfSite):
    """One version of a site's radio map, with the inputs that it was built from."""

    __tablename__ = "maps"
    __table_args__ = (UniqueConstraint("site_id", "radio", "version"), NO_REUSE)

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
    __table_args__ = (UniqueConstraint("site_id", "radio"), NO_REUSE)

    radio: Mapped[Radio]
    inputs: Mapped[Json]  # the map, monitors and corrections that it was made for
    devices: Mapped[list[Any]]  # the keys of those in its sample
    last_sample: Mapped[int] = mapped_column(BigInteger)  # the id of the newest part of that sample
    rows: Mapped[int]
    zones: Mapped[Json]  # by monitor, those in which it has been learned
    gains_db: Mapped[Json]
    learned: Mapped[bytes | None] = mapped_column(deferred=True)  # None if the sample had nothing to add
