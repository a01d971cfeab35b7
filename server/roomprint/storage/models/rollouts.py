"""A site's latest rollout: the upgrade of its monitors' agents, a few at a time."""

from typing import Any, Literal

from sqlalchemy import ForeignKey, String
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roomprint.storage.models.base import NO_REUSE, BigId, OfSite
from roomprint.storage.models.site import Monitor

UpgradeState = Literal["waiting", "upgrading", "upgraded", "failed", "skipped"]


class AgentUpgrade(OfSite):
    """One monitor's part in the rollout. Monitors take their turns in the order of these rows."""

    __tablename__ = "agent_upgrades"
    __table_args__ = NO_REUSE

    monitor_id: Mapped[int] = mapped_column(BigId, ForeignKey("monitors.id", ondelete="CASCADE"))
    monitor: Mapped[Monitor] = relationship(lazy="selectin")
    attempt: Mapped[str]  # random; the monitor acts on each once
    build: Mapped[str]  # the one that it should come back with
    at_once: Mapped[int]
    state: Mapped[UpgradeState] = mapped_column(String)
    since: Mapped[float]  # when it entered that state
    radios: Mapped[list[Any]] = mapped_column(default=list)  # those that worked when its turn began
    arrived: Mapped[float | None]  # when it first reported with the new build
    back: Mapped[float | None]  # since when those radios have worked with it
    problem: Mapped[str | None]
