"""Whether a monitor's agent is the build that this server hands out, and how it can be upgraded."""

from collections.abc import Iterable
from typing import Final

from pydantic import Field

from roomprint.operations.schema import Output
from roomprint.operations.site.contacts import Contact
from roomprint_shared.builds import agent_build
from roomprint_shared.wire import RemoteUpgrades

# Its agents report this version, and no build.
_FIRST_RELEASE: Final = "0.1.0"
_BY_HAND: Final = "sudo /opt/roomprint-agent/install.sh --upgrade"
# For each kind of agent that the server cannot upgrade: why not, and what to do. None is the first release.
_ADVICE: Final[dict[RemoteUpgrades | None, tuple[str, str]]] = {
    None: (
        "its agent is too old to be upgraded from the server",
        f"run `{_BY_HAND}` on it once; if it was installed with pip, upgrade it with pip",
    ),
    "needs TLS": (
        "it takes upgrades from the server only over TLS, and it reports over plain HTTP",
        f"run `{_BY_HAND}` on it; on a network that you trust, add `--remote-upgrades always` for next time",
    ),
    "refused": ("it was told to take no upgrades from the server", f"run `{_BY_HAND}` on it"),
    "no installer": (
        "its agent was not set up by the install line",
        "upgrade it as you installed it, such as with pip, and start it again",
    ),
}


class AgentInfo(Output):
    """The agent that a monitor ran when it last reported."""

    build: str | None = Field(description="A digest of its code; null for the first release.")
    out_of_date: bool = Field(description="Its build is not the one that this server hands out.")
    problem: str | None = Field(description="Why it is out of date and the server cannot upgrade it.")
    fix: str | None


def describe(contacts: Iterable[Contact]) -> AgentInfo | None:
    """A monitor's agent, from its radios' latest contacts. None if it does not run roomprint's agent."""
    latest = max(contacts, key=lambda contact: contact.time, default=None)
    health = latest.health if latest else None
    if health is None or not (health.agent or (health.takes_orders and health.version == _FIRST_RELEASE)):
        return None
    build, remote_upgrades = (
        (health.agent.build, health.agent.remote_upgrades) if health.agent else (None, None)
    )
    out_of_date = build != agent_build()
    problem, fix = _ADVICE.get(remote_upgrades, (None, None)) if out_of_date else (None, None)
    return AgentInfo(build=build, out_of_date=out_of_date, problem=problem, fix=fix)
