"""A monitor's installation says how far it has come, and names the next step."""

from tests.harness import TAG

DAY_S = 86_400


def installation(harness):
    return harness.get("/monitors/m1")["installation"]


def new_code(harness):
    return harness.call("POST", "/monitors/m1/join-code")["code"]


def join(harness, code):
    return harness.call("POST", "/api/v1/join", token=code)["token"]


def test_each_stage_has_its_state_and_its_next_step(harness):
    harness.call("PUT", "", {})
    harness.call("PUT", "/monitors/m1", {})
    assert installation(harness)["state"] == "not installed"
    new_code(harness)
    assert installation(harness)["state"] == "code issued"
    for _ in range(3):  # other expired tokens are deleted after a day
        harness.wait(DAY_S)
        assert installation(harness)["state"] == "code expired"
    token = join(harness, new_code(harness))
    assert installation(harness)["state"] == "joined"
    assert "journalctl" in installation(harness)["fix"]
    harness.post("m1", token=token)
    assert installation(harness).items() >= {"state": "installed", "problem": None}.items()

    harness.wait(1)
    (stored,) = harness.get("/tokens")["tokens"]
    harness.call("DELETE", f"/tokens/{stored['id']}")
    assert installation(harness)["state"] == "token revoked"
    harness.restart()
    harness.jump(-3600)
    for _ in range(12):
        harness.wait(10)
    (radio,) = harness.get("/monitors/m1")["radios"]
    assert "revoked" in radio["problem"]
    assert radio["fix"] == "get a new install line, and run it on the monitor"
    code = new_code(harness)
    assert installation(harness)["fix"] == "run its new install line on the monitor"
    token = join(harness, code)
    assert installation(harness)["state"] == "joined"
    harness.post("m1", token=token)
    assert installation(harness)["state"] == "installed"


def test_a_token_that_has_ended_is_no_problem_for_a_monitor_that_reports_without_it(harness):
    harness.call("PUT", "", {})
    harness.post("m1", token=harness.token("monitor", monitor="m1", days=1))
    harness.wait(3 * DAY_S)
    assert installation(harness)["state"] == "token expired"
    harness.post("m1")
    assert installation(harness)["state"] == "installed"


def test_a_new_code_leaves_the_earlier_ones_valid_until_one_is_used(harness):
    harness.call("PUT", "", {})
    harness.post("m1")
    copied, second = new_code(harness), new_code(harness)
    assert installation(harness).items() >= {"state": "installed", "joined": None}.items()
    join(harness, copied)
    harness.refused(401, "POST", "/api/v1/join", token=second)
    assert installation(harness)["code_expires"] is None


def test_another_makers_node_is_never_told_to_beacon(harness):
    harness.call("PUT", "", {})
    harness.post("pi", health={"mode": "capture"})
    harness.post("node", health={"mode": "capture", "takes_orders": False})
    harness.wait(1)
    assert "cannot beacon" in harness.refused(409, "PUT", "/mode", {"mode": "beacon", "monitor": "node"})
    assert harness.call("PUT", "/mode", {"mode": "beacon"}) == {"monitors": ["pi"]}
    assert [radio["mode"] for radio in harness.get("/monitors/node")["radios"]] == ["capture"]
    assert harness.call("PUT", "/mode", {"mode": "idle", "monitor": "node"}) == {"monitors": ["node"]}


def test_the_list_of_estimates_says_which_unheard_devices_are_unavailable(flat):
    flat.call("PUT", "/devices/spare", {"address": "c0:ff:ee:00:00:99"})
    flat.hear({TAG: "kitchen"})
    assert (flat.estimate("spare")["state"], flat.get("/estimates")["unavailable"]) == ("away", [])
    flat.wait(120)
    assert (flat.estimate("spare")["state"], flat.get("/estimates")["unavailable"]) == (
        "unavailable",
        ["spare"],
    )
