"""Upgrading a site's agents: first one, then a few at a time, and no more once one has not come back.

All state is in the database. Monitors learn of their turn in a receipt, and maintenance calls `advance`.
"""

from collections.abc import Sequence
from typing import Final, Literal
from uuid import uuid4

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from roomprint.operations.schema import Input, Output
from roomprint.operations.site import agents
from roomprint.operations.site.contacts import Contact
from roomprint.science.tracking.monitors import DOWN_AFTER_S
from roomprint.storage.models import AgentUpgrade, Monitor, UpgradeState
from roomprint.storage.store import OpenSite
from roomprint_shared.builds import agent_build
from roomprint_shared.errors import ConflictError
from roomprint_shared.wire import Name, Radio

# How long a new agent must go on reporting. By then, a radio that it has lost no longer counts as up.
SETTLE_S: Final = DOWN_AFTER_S + 5
# An agent reports while its successor is installed. The installer goes back within about four minutes.
SILENT_S: Final = 5 * 60
# The installer is given 25 minutes.
LIMIT_S: Final = 30 * 60
_FIX: Final = "`sudo journalctl -u roomprint-agent-upgrade -u roomprint-agent` on it says more"
_UNFINISHED: Final = AgentUpgrade.state.in_(("waiting", "upgrading"))


class RolloutStart(Input):
    """Which agents to upgrade, and how many at a time."""

    monitors: list[Name] | None = Field(None, min_length=1, description="Unset: all that are out of date.")
    at_once: int = Field(3, ge=1, le=50, description="How many at a time, once the first has come back.")


class AgentUpgradeInfo(Output):
    """One monitor's part in a rollout."""

    monitor: str
    state: UpgradeState
    since: float
    problem: str | None = Field(description="Why it failed, or was skipped.")
    fix: str | None


class Rollout(Output):
    """A site's latest rollout."""

    state: Literal["none", "running", "stopped", "finished"] = Field(description="stopped: a monitor failed.")
    upgrades: list[AgentUpgradeInfo] = Field(description="In the order of their turns.")


def describe(site: OpenSite) -> Rollout:
    """The latest rollout, which is kept until it is ended or another starts."""
    upgrades = [
        AgentUpgradeInfo(
            monitor=row.monitor.name,
            state=row.state,
            since=row.since,
            problem=row.problem,
            fix=_FIX if row.state == "failed" else None,
        )
        for row in site.all(AgentUpgrade)
    ]
    states = {upgrade.state for upgrade in upgrades}
    if states & {"waiting", "upgrading"}:
        return Rollout(state="running", upgrades=upgrades)
    return Rollout(
        state="stopped" if "failed" in states else "finished" if states else "none", upgrades=upgrades
    )


def start(site: OpenSite, request: RolloutStart) -> None:
    """Start a rollout in place of the last one. It is refused if no monitor could take part."""
    if is_running(site):
        raise ConflictError("agents are being upgraded already; wait for that to finish, or stop it")
    if request.monitors:
        chosen = [site.named(Monitor, name) for name in dict.fromkeys(request.monitors)]
    else:
        chosen = [monitor for monitor in site.all(Monitor) if _is_out_of_date(monitor)]
    if not chosen:
        raise ConflictError("no agent is out of date")
    obstacles = {monitor: _obstacle(monitor, site.now) for monitor in chosen}
    if all(obstacles.values()):
        name, obstacle = chosen[0].name, obstacles[chosen[0]]
        raise ConflictError(f"no monitor can be upgraded from here; as for {name}, {obstacle}")
    # One that failed last time goes last, so that it does not hold up the others again.
    failed = {row.monitor_id for row in site.all(AgentUpgrade, AgentUpgrade.state == "failed")}
    end(site)
    for monitor in sorted(chosen, key=lambda monitor: monitor.id in failed):
        site.add(
            AgentUpgrade(
                monitor=monitor,
                attempt=uuid4().hex,
                build=agent_build(),
                at_once=request.at_once,
                state="skipped" if obstacles[monitor] else "waiting",
                since=site.now,
                problem=obstacles[monitor],
            )
        )
    _start_next(site, site.all(AgentUpgrade))


def end(site: OpenSite) -> None:
    """Forget the rollout. A monitor that has begun its upgrade finishes it by itself."""
    for row in site.all(AgentUpgrade):
        site.db.delete(row)
    site.db.flush()


def sites_running(db: Session) -> set[int]:
    """The ids of the sites for which `is_running` holds."""
    return set(db.scalars(select(AgentUpgrade.site_id).where(_UNFINISHED)))


def is_running(site: OpenSite) -> bool:
    """Whether any monitor is being upgraded, or waits for its turn."""
    return site.count(AgentUpgrade, _UNFINISHED) > 0


def advance(site: OpenSite, running_s: float) -> None:
    """Judge the monitors whose turn it is, and then start the next ones or stop.

    `running_s` is how long the server has been listening. Time before that is not held against a monitor.
    """
    rows = site.all(AgentUpgrade)
    for row in rows:
        if row.state == "upgrading":
            _judge(site, row, running_s)
    failed = any(row.state == "failed" for row in rows)
    for row in rows:
        if row.state == "waiting" and failed:
            _enter(site, row, "skipped", "another monitor's upgrade failed before its turn")
        elif row.state in ("waiting", "upgrading") and row.build != agent_build():
            _enter(site, row, "skipped", "the server's own version changed meanwhile")
    if not any(row.state == "upgrading" for row in rows):
        _start_next(site, rows)


def _start_next(site: OpenSite, rows: Sequence[AgentUpgrade]) -> None:
    proven, started = any(row.state == "upgraded" for row in rows), 0
    for row in rows:
        if row.state != "waiting" or started >= (row.at_once if proven else 1):
            continue
        if obstacle := _obstacle(row.monitor, site.now):
            _enter(site, row, "skipped", obstacle)
        else:
            row.radios = [radio for radio, c in _contacts(row.monitor).items() if c.is_working(site.now)]
            _enter(site, row, "upgrading")
            started += 1


def _judge(site: OpenSite, row: AgentUpgrade, running_s: float) -> None:
    contacts = _contacts(row.monitor)
    latest = max(contacts.values(), key=lambda contact: contact.time)
    agent = latest.health.agent if latest.health else None
    is_new = agent is not None and agent.build == row.build
    lost = [radio for radio in row.radios if not contacts[radio].is_working(site.now)]
    is_back = is_new and latest.is_up(site.now) and not lost
    if is_new and row.arrived is None:
        row.arrived = site.now
    row.back = (row.back or site.now) if is_back else None

    def has_lasted(since: float | None, seconds: float) -> bool:
        return since is not None and min(site.now - since, running_s) >= seconds

    if agent and agent.failure and agent.failure.attempt == row.attempt:
        _enter(site, row, "failed", agent.failure.problem)
    elif is_back:
        if row.back and latest.time - row.back >= SETTLE_S:
            _enter(site, row, "upgraded")
    elif has_lasted(latest.time, SILENT_S):
        _enter(site, row, "failed", f"nothing has come from it for {SILENT_S // 60} minutes")
    elif lost and latest.is_up(site.now) and has_lasted(row.arrived, SILENT_S):
        _enter(site, row, "failed", f"its {lost[0]} radio worked before the upgrade, and now does not")
    elif has_lasted(row.since, LIMIT_S):
        _enter(site, row, "failed", f"it did not come back with the new agent within {LIMIT_S // 60} minutes")


def _enter(site: OpenSite, row: AgentUpgrade, state: UpgradeState, problem: str | None = None) -> None:
    row.state, row.since, row.problem = state, site.now, problem
    site.reconfigured()


def _contacts(monitor: Monitor) -> dict[Radio, Contact]:
    return {row.radio: contact for row in monitor.radios if (contact := Contact.stored(row))}


def _is_out_of_date(monitor: Monitor) -> bool:
    agent = agents.describe(_contacts(monitor).values())
    return agent is not None and agent.out_of_date


def _obstacle(monitor: Monitor, now: float) -> str | None:
    """Why the server cannot upgrade this monitor now."""
    contacts = _contacts(monitor).values()
    if (agent := agents.describe(contacts)) is None:
        return "it has not reported with roomprint's agent"
    if not agent.out_of_date:
        return "it is up to date"
    return agent.problem or (None if any(contact.is_up(now) for contact in contacts) else "it is down")
