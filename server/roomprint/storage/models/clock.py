"""The record of the server's clock."""

from sqlalchemy import (
    BigInteger,
)
from sqlalchemy.orm import Mapped, mapped_column

from roomprint.storage.models.base import Base, Json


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
