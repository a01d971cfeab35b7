import pytest

from roomprint.cli.commands import upgrade_agents
from roomprint_shared.builds import agent_build
from roomprint_shared.errors import ConflictError


def test_status_names_old_agents_and_the_command_follows_their_upgrade(roomprint, harness, monkeypatch):
    agents = {name: {"build": "old", "remote_upgrades": "accepted"} for name in ("hall", "study")}

    def report():
        harness.post("attic", health={"mode": "capture", "version": "0.1.0"})
        for name, agent in agents.items():
            if attempt := harness.post(name, health={"mode": "capture", "agent": agent})["upgrade"]:
                failure = {"failure": {"attempt": attempt, "problem": "the disk is full"}}
                agent |= failure if name == broken else {"build": agent_build()}

    monkeypatch.setattr(upgrade_agents, "POLL_S", 15)
    harness.call("PUT", "", {})
    assert roomprint("upgrade-agents").stderr == "No agent is out of date.\n"
    report()
    harness.work()
    status = roomprint("status").stdout
    assert "! Out-of-date agents: hall, study. `roomprint upgrade-agents` upgrades them." in status
    assert "! Out-of-date agents: attic. For each, its agent is too old" in status

    roomprint.meanwhile, broken = report, "study"
    with pytest.raises(ConflictError, match="The upgrade stopped at study: the disk is full"):
        roomprint("upgrade-agents", "--at-once", 2)
    assert "! The upgrade stopped at study: the disk is full." in roomprint("status").stdout
    assert roomprint("upgrade-agents", "--stop").exit_code == 0
    assert "stopped at" not in roomprint("status").stdout

    broken = None
    finished = roomprint("upgrade-agents", "study")
    assert finished.exit_code == 0
    assert finished.stderr.endswith("study: upgraded\nStill out of date: attic. See `roomprint status`.\n")
