"""Background jobs and their files."""

from sqlalchemy import (
    ForeignKey,
    Index,
)
from sqlalchemy.orm import Mapped, mapped_column

from roomprint.storage.models.base import NO_REUSE, Base, BigId, Json, OfSite
from roomprint_shared.wire import Radio


class Job(OfSite):
    """A queued, running or finished piece of background work, such as building a map."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state"), NO_REUSE)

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
