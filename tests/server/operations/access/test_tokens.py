import io
import re
import zipfile

import pytest

from roomprint.operations.access import recovery
from tests.harness import SITE

ANYONE = {"GET /whoami", "GET /sites", "GET /agent/install.sh", "GET /agent/package"}
ANYONE |= {"GET /home-assistant/integration"}
# These act on the credential itself, and have tests of their own.
OWN_CREDENTIAL = {"/join", "/hub/join", "/session", "/session/password"}
PLAN = {"", "/floors", "/floors/{}", "/floors/{}/plan", "/zones", "/zones/{}", "/monitors", "/monitors/{}"}
PLAN |= {"/surveys", "/surveys/{}", "/maps", "/maps/{}", "/self-survey", "/coverage", "/whoami"}
PLAN |= {"/rollout", "/groups", "/doorways", "/coverage/zones"}
LIVE = {"/devices", "/devices/{}", "/devices/{}/estimate", "/estimates", "/occupancy", "/occupancy/history"}
LIVE |= {"/events", "/events/stream", "/surveys/{}/table", "/jobs", "/jobs/{}", "/jobs/{}/files/{}"}
LIVE |= {"/corrections", "/devices/{}/corrections"}
LIVE |= {
    "/stays",
    "/occupancy/periods",
    "/utilisation",
    "/dwell",
    "/flows",
    "/gaps",
    "/report",
    "/head-counts",
}
LIVE |= {"/rules", "/rules/{}", "/alerts", "/alerts/{}"}
SURVEYING = {
    "POST /devices/{}/corrections",
    "DELETE /corrections/{}",
    "POST /surveys",
    "POST /self-survey",
    "POST /walks",
    "GET /walks",
    "GET /walks/{}",
    "DELETE /walks/{}",
}
SURVEYING |= {
    "POST /walks/{}/marks",
    "DELETE /walks/{}/marks/{}",
    "POST /walks/{}/marks/{}/put-back",
    "POST /walks/{}/scans",
    "POST /walks/{}/finish",
}
HUBS_DEVICES = {"PUT /hub/devices/{}", "DELETE /hub/devices/{}", "POST /devices/{}/corrections"}
# Under a site, all that each role may do. Whatever is not here is for admins alone.
ALLOWED = {
    "read": {f"GET {path}" for path in PLAN | LIVE} | {"POST /locate", "POST /prediction"},
    "survey": {f"GET {path}" for path in PLAN} | SURVEYING | {"POST /prediction"},
    "monitor": {"POST /readings", "GET /whoami"},
    "hub": {"POST /readings", "GET /whoami", "PUT /hub/inventory", "GET /hub/stream"} | HUBS_DEVICES,
    "join": set(),
}


def operations(harness):
    for path, methods in harness.app.openapi()["paths"].items():
        if path.startswith("/api/"):
            yield from ((method.upper(), path) for method in methods)


def answers(harness, token, site="home"):
    """The status of every route, by a short name. Each stream is asked something that ends it."""
    found = {}
    for method, path in sorted(operations(harness), key=lambda operation: operation[0] == "DELETE"):
        url = re.sub("{.*?}", "999", path.replace("{site}", site).replace("{radio}", "ble"))
        name = re.sub("{.*?}", "{}", path.removeprefix("/api/v1").replace("/sites/{site}", "SITE"))
        if name not in OWN_CREDENTIAL:
            url += "?counts=none" * url.endswith("/hub/stream")
            response = harness.request(method, url, {}, token=token, headers={"Last-Event-ID": "none"})
            found[f"{method} {name}"] = response.status_code
    return found


def permitted(statuses):
    return {name for name, status in statuses.items() if status not in (401, 403)}


def token_of(harness, role):
    if role == "hub":
        code = harness.call("POST", "/hubs/ha/join-code")["code"]
        return harness.call("POST", "/api/v1/hub/join", token=code)["token"]
    if role == "join":
        return harness.call("POST", "/monitors/m1/join-code")["code"]
    return harness.token(role, **({"monitor": "m1"} if role == "monitor" else {}))


@pytest.mark.parametrize("token", [None, "rp_wrong"])
def test_every_route_but_health_needs_a_token(harness, token):
    harness.call("PUT", "", {})
    assert set(answers(harness, token).values()) == {401}
    assert harness.call("GET", "/healthz", token=None) == {"status": "ok"}


@pytest.mark.parametrize("role", ALLOWED)
def test_each_role_reaches_its_routes_and_no_others_and_no_other_site(harness, role):
    harness.call("PUT", "", {})
    harness.call("PUT", "/api/v1/sites/other", {})
    token = token_of(harness, role)
    assert permitted(answers(harness, token)) == ANYONE | {
        name.replace(" ", " SITE") for name in ALLOWED[role]
    }
    assert permitted(answers(harness, token, "other")) == ANYONE
    assert harness.call("GET", "/api/v1/sites", token=token) == {"sites": ["home"]}


@pytest.mark.parametrize("role", ["read", "survey"])
def test_an_account_reaches_the_routes_that_a_token_of_its_role_does(harness, role):
    credentials = {"name": "sam", "password": "a few unrelated words"}
    harness.call("PUT", "", {})
    harness.call("POST", "/accounts", credentials | {"role": role})
    session = harness.call("POST", "/api/v1/session", credentials, token=None)["token"]
    people_only = {"POST /alerts/{}/acknowledge"} if role == "read" else set()
    assert permitted(answers(harness, session)) == ANYONE | {
        name.replace(" ", " SITE") for name in ALLOWED[role] | people_only
    }
    assert "only for the site 'home'" in harness.refused(403, "GET", "/api/v1/sites/other", token=session)


def test_a_sites_admin_has_no_say_elsewhere(harness):
    harness.call("PUT", "", {})
    harness.call("PUT", "/api/v1/sites/other", {})
    token = harness.token("admin")
    assert permitted(answers(harness, token, "other")) == ANYONE
    foreign = harness.call("POST", "/api/v1/sites/other/tokens", {"role": "read"})
    harness.refused(404, "DELETE", f"/tokens/{foreign['id']}", token=token)
    assert max(answers(harness, token).values()) < 500


def test_a_monitors_token_speaks_for_it_alone(harness):
    harness.call("PUT", "", {})
    token = token_of(harness, "monitor")
    harness.post("m1", token=token)
    batch = {"monitor": "m2", "radio": "ble", "batch": "1"}
    assert "'m1' alone" in harness.refused(403, "POST", "/readings", batch, token=token)
    harness.call("DELETE", "/monitors/m1")
    harness.refused(401, "POST", "/readings", batch | {"monitor": "m1"}, token=token)


def test_tokens_are_stored_hashed_and_can_be_revoked_or_expire(harness):
    harness.call("PUT", "", {})
    issued, brief = harness.call("POST", "/api/v1/tokens", {"role": "read"}), harness.token("read", days=1)
    harness.call("GET", token=issued["token"])
    assert issued["token"].encode() not in harness.everything_stored()
    assert "token" not in harness.get("/api/v1/tokens")["tokens"][0]
    harness.call("DELETE", f"/api/v1/tokens/{issued['id']}")
    harness.refused(401, "GET", token=issued["token"])
    harness.call("GET", token=brief)
    harness.now += 86_400
    assert "expired" in harness.refused(401, "GET", token=brief)


def test_the_first_admin_token_is_made_once(harness):
    token = recovery.first_admin_token(harness.runtime.store)
    harness.call("PUT", SITE, {}, token=token)
    assert recovery.first_admin_token(harness.runtime.store) is None


def test_a_join_code_works_once_and_replaces_the_monitors_token(harness):
    harness.call("PUT", "", {})
    old, code = token_of(harness, "monitor"), token_of(harness, "join")
    harness.refused(403, "POST", "/api/v1/join", token=old)
    joined = harness.call("POST", "/api/v1/join", token=code)
    assert (joined["site"], joined["monitor"]) == ("home", "m1")
    harness.post("m1", token=joined["token"])
    harness.refused(401, "POST", "/api/v1/join", token=code)
    harness.refused(401, "GET", "/whoami", token=old)


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1:8000", "[::1]:8000"])
def test_the_install_line_never_says_localhost(harness, host):
    harness.call("PUT", "", {})
    code = harness.call("POST", "/monitors/m1/join-code", headers={"Host": host})
    assert not re.search(r"localhost|127\.|::1", code["command"])
    assert "--host 0.0.0.0" in code["warning"]
    code = harness.call("POST", "/monitors/m1/join-code", headers={"Host": "rooms.example:81"})
    assert code["command"].endswith(f"http://rooms.example:81 {code['code']}")


def test_a_phone_link_holds_a_surveyors_token(harness):
    harness.call("PUT", "", {})
    link = harness.call("POST", "/phone-link")
    assert harness.call("GET", "/whoami", token=link["link"].partition("#token=")[2])["role"] == "survey"
    assert link["qr"][0].startswith("1111111")


def test_a_phone_link_can_name_the_device_to_carry(harness):
    harness.call("PUT", "", {})
    harness.call("PUT", "/devices/A+B & co", {"address": "c0:ff:ee:00:00:01"})
    link = harness.call("POST", "/phone-link", {"device": "A+B & co"})["link"]
    assert link.endswith("&device=A%2BB%20%26%20co")
    assert "'keys'" in harness.refused(404, "POST", "/phone-link", {"device": "keys"})


def test_the_server_hands_out_its_script_and_an_agent_without_itself(harness):
    script = harness.request("GET", "/api/v1/agent/install.sh").text
    assert "\n[Service]\n" in script
    with zipfile.ZipFile(io.BytesIO(harness.request("GET", "/api/v1/agent/package").content)) as wheel:
        folders = {name.split("/")[0].split("-")[0] for name in wheel.namelist() if name.endswith(".py")}
        (about,) = (wheel.read(name).decode() for name in wheel.namelist() if name.endswith("METADATA"))
    assert folders == {"roomprint_agent", "roomprint_shared"}
    assert "scapy" in about
    assert "numpy" not in about
