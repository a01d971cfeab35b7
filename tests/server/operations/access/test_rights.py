"""What a role may not do through routes that it may call: follow strangers, or touch others' surveys."""

import pytest

from tests.harness import STRANGER, TAG, survey_table

PASSWORD = "a few unrelated words"


def signed_in(harness):
    return harness.call("POST", "/api/v1/session", {"name": "sam", "password": PASSWORD}, token=None)["token"]


def test_a_reader_gets_counts_of_strangers_and_never_a_pseudonym(flat):
    flat.call("PUT", "/devices/keys", {"address": "c0:ff:ee:00:00:02"})
    flat.hear(
        {TAG: "kitchen", "c0:ff:ee:00:00:02": "hall", STRANGER: "study", "5a:11:22:33:44:55": "study"}, 4
    )
    everyone, reader = flat.get("/estimates")["estimates"], flat.token("read")
    pseudonyms = [each["device"] for each in everyone if each["kind"] != "enrolled"]
    assert len(pseudonyms) == 2

    def page(**params):
        found = flat.call("GET", "/estimates", params=params, token=reader)
        return [each["device"] for each in found["estimates"]], found["next"]

    assert page() == page(limit=2) == (["tag", "keys"], None)
    assert page(limit=1, after=page(limit=1)[1]) == (["keys"], None)
    assert page(zone="study") == page(after=pseudonyms[0][:-1]) == ([], None)
    for kind in ("stable", "randomised"):
        assert "/occupancy" in flat.refused(403, "GET", f"/estimates?kind={kind}", token=reader)
    flat.refused(404, "GET", f"/devices/{pseudonyms[0]}/estimate", token=reader)
    assert flat.call("GET", "/occupancy", token=reader) == flat.get("/occupancy")
    job = flat.job("/maps/ble/preview", {"version": 1, "strangers": True})
    flat.refused(403, "GET", f"/jobs/{job['id']}", token=reader)

    paths = [path.replace("{site}", "home") for path in flat.app.openapi()["paths"] if "stream" not in path]
    for path in paths:
        url = path.replace("{name}", "m1").replace("{number}", str(job["id"]))
        text = flat.http.get(url, headers={"Authorization": f"Bearer {reader}"}).text
        assert not [each for each in (*pseudonyms, STRANGER) if each in text], path

    flat.call("POST", "/accounts", {"name": "sam", "password": PASSWORD, "role": "read", "strangers": True})
    for allowed in (flat.token("read", strangers=True), signed_in(flat)):
        assert flat.call("GET", "/estimates", token=allowed)["estimates"] == everyone
        assert flat.call("GET", f"/jobs/{job['id']}", token=allowed) == job
    flat.refused(422, "POST", "/tokens", {"role": "survey", "strangers": True})


@pytest.mark.parametrize("owner", ["admin", "survey"])
def test_a_surveyor_can_use_no_route_of_anothers_walk(harness, owner):
    harness.call("PUT", "", {})
    theirs, mine = harness.token(owner, label="phone"), harness.token("survey", label="phone")
    walk = harness.call("POST", "/walks", {"radio": "ble"}, token=theirs)["id"]
    before = harness.call("POST", f"/walks/{walk}/marks", {"id": "a", "zone": "hall"}, token=theirs)
    bodies = {"marks": {"id": "b", "zone": "study"}, "scans": {"surveyor": "laptop", "scans": []}}
    routes = {path: methods for path, methods in harness.app.openapi()["paths"].items() if "/walks/" in path}
    assert len(routes) >= 6
    for path, methods in routes.items():
        for method in methods:
            url = path.format(site="home", number=walk, mark="a")
            harness.refused(403, method, url, bodies.get(path.rpartition("/")[2]), token=mine)
    assert harness.call("GET", "/walks", token=mine) == {"walks": []}
    assert harness.get("/walks") == harness.call("GET", "/walks", token=theirs) == {"walks": [before]}
    assert "or an admin" in harness.refused(409, "POST", "/self-survey", {"radio": "ble"}, token=mine)
    harness.call("DELETE", f"/walks/{walk}")


def test_an_accounts_walk_outlasts_its_session_but_not_the_account(harness):
    harness.call("PUT", "", {})
    harness.call("POST", "/accounts", account := {"name": "sam", "password": PASSWORD, "role": "survey"})
    path = f"/walks/{harness.call('POST', '/walks', {'radio': 'ble'}, token=signed_in(harness))['id']}"
    harness.call("GET", path, token=signed_in(harness))
    harness.call("DELETE", "/accounts/sam")
    harness.call("POST", "/accounts", account)
    harness.refused(403, "GET", path, token=signed_in(harness))


def test_a_surveyors_upload_changes_no_stored_survey(flat):
    flat.call("PATCH", "/surveys/1", {"enabled": False, "name": "wrong floor", "excluded_rows": [2]})
    before, surveyor = flat.get("/surveys"), flat.token("survey")
    flat.request("POST", "/surveys?radio=ble&name=again", content=survey_table(), token=surveyor)
    flat.work()
    assert flat.get("/surveys") == before
    assert flat.get()["maps"] == {}
