import pytest

from roomprint.operations.site import rollouts
from roomprint_shared.builds import agent_build

pytestmark = pytest.mark.slow

NAMES = ("a", "b", "c", "d")
STEP_S = 20


class Fleet:
    """Monitors with old agents, which report every few seconds and remember what they were asked."""

    def __init__(self, harness):
        self.harness, self.asked = harness, {}
        self.agents = {name: {"build": "old", "remote_upgrades": "accepted"} for name in NAMES}
        self.faults = {}
        harness.call("PUT", "", {})
        self.run(2 * STEP_S)

    def run(self, seconds=STEP_S):
        for _ in range(0, int(seconds), STEP_S):
            for name, agent in self.agents.items():
                health = {"mode": "capture", "agent": agent} | self.faults.get(name, {})
                self.asked[name] = self.harness.post(name, health=health)["upgrade"]
            self.harness.wait(STEP_S)

    def come_back(self, *names):
        for name in names:
            self.agents[name]["build"] = agent_build()
        self.run(5 * STEP_S)

    def start(self, **request):
        self.harness.call("POST", "/rollout", request)
        self.run()

    def told(self):
        return {name for name in self.agents if self.asked[name]}

    def states(self):
        rollout = self.harness.get("/rollout")
        return rollout["state"], " ".join(each["state"] for each in rollout["upgrades"])

    def problem(self, number=0):
        return self.harness.get("/rollout")["upgrades"][number]["problem"]


@pytest.fixture
def fleet(harness):
    return Fleet(harness)


def test_one_goes_first_and_then_a_few_at_a_time_across_a_long_restart(fleet, harness):
    assert fleet.states() == ("none", "")
    fleet.start(at_once=2)
    assert fleet.told() == {"a"}
    assert "already" in harness.refused(409, "POST", "/rollout", {})
    fleet.come_back("a")
    assert fleet.told() == {"b", "c"}

    attempt = fleet.asked["b"]
    harness.now += 2 * rollouts.LIMIT_S
    harness.restart()
    harness.wait(60)  # the monitors take a while to find it
    harness.jump(3_600)
    fleet.come_back("c")
    assert fleet.states() == ("running", "upgraded upgrading upgraded waiting")
    assert fleet.asked["b"] == attempt
    fleet.come_back("b")
    fleet.come_back("d")
    assert (fleet.states(), fleet.told()) == (("finished", "upgraded upgraded upgraded upgraded"), set())
    assert harness.refused(409, "POST", "/rollout", {}) == "no agent is out of date"


def test_it_stops_at_a_failure_and_a_second_try_leaves_that_monitor_for_last(fleet, harness):
    fleet.start()
    fleet.agents["a"]["failure"] = {"attempt": fleet.asked["a"], "problem": "the disk is full"}
    fleet.run(2 * STEP_S)
    assert (fleet.states(), fleet.told()) == (("stopped", "failed skipped skipped skipped"), set())
    assert fleet.problem() == "the disk is full"
    fleet.start()
    assert [each["monitor"] for each in harness.get("/rollout")["upgrades"]] == ["b", "c", "d", "a"]
    fleet.come_back("b")
    assert fleet.told() == {"a", "c", "d"}  # its old failure is not this attempt's


def test_an_agent_that_dies_after_its_first_report_has_not_come_back(fleet, harness):
    fleet.start()
    fleet.agents["a"]["build"] = agent_build()
    fleet.run()
    del fleet.agents["a"]
    fleet.run(2 * STEP_S)
    harness.wait(rollouts.SILENT_S)
    assert fleet.states() == ("stopped", "failed skipped skipped skipped")
    assert fleet.problem() == "nothing has come from it for 5 minutes"


def test_an_agent_that_has_lost_a_radio_has_not_come_back(fleet, harness):
    fleet.start()
    fleet.faults["a"] = {"listening": False, "problem": "the adapter failed"}
    fleet.come_back("a")
    harness.now += rollouts.SILENT_S
    fleet.run()
    assert fleet.problem() == "its ble radio worked before the upgrade, and now does not"


def test_an_agent_that_stays_as_it_was_has_not_come_back(fleet, harness):
    fleet.start()
    harness.now += rollouts.LIMIT_S
    fleet.run()
    assert fleet.problem() == "it did not come back with the new agent within 30 minutes"


def test_monitors_that_refuse_or_are_down_or_deleted_hold_nobody_up(fleet, harness):
    fleet.agents["a"]["remote_upgrades"] = "needs TLS"
    fleet.run()
    assert "only over TLS" in harness.refused(409, "POST", "/rollout", {"monitors": ["a"]})
    assert "no monitor 'z'" in harness.refused(404, "POST", "/rollout", {"monitors": ["z"]})
    fleet.start()
    del fleet.agents["b"], fleet.agents["c"]
    fleet.run(4 * STEP_S)
    harness.call("DELETE", "/monitors/b")
    fleet.run(2 * STEP_S)
    assert (fleet.states(), fleet.told()) == (("running", "skipped skipped upgrading"), {"d"})
    assert fleet.problem(1) == "it is down"
    harness.call("DELETE", "/rollout")
    fleet.run()
    assert (fleet.states(), fleet.told()) == (("none", ""), set())


def test_a_server_that_is_itself_upgraded_ends_the_rollout(fleet, monkeypatch):
    fleet.start()
    monkeypatch.setattr(rollouts, "agent_build", lambda: "newer")
    fleet.run()
    assert fleet.states() == ("finished", "skipped skipped skipped skipped")


@pytest.mark.parametrize(
    ("health", "out_of_date", "fix"),
    [
        ({"agent": {"build": agent_build(), "remote_upgrades": "refused"}}, False, None),
        ({"agent": {"build": "old", "remote_upgrades": "accepted"}}, True, None),
        ({"agent": {"build": "old", "remote_upgrades": "needs TLS"}}, True, "--remote-upgrades always"),
        ({"agent": {"build": "old", "remote_upgrades": "no installer"}}, True, "pip"),
        ({"version": "0.1.0"}, True, "install.sh --upgrade"),
        ({"version": "0.1.0", "takes_orders": False}, None, None),
        ({}, None, None),
    ],
)
def test_only_our_agents_are_judged(harness, health, out_of_date, fix):
    harness.call("PUT", "", {})
    harness.post("a", health={"mode": "capture"} | health)
    agent = harness.get("/monitors/a")["agent"] or {}
    assert agent.get("out_of_date") is out_of_date
    assert fix in agent["fix"] if fix else agent.get("fix") is None
