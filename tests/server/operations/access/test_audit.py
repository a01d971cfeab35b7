"""The audit log: complete, private, folded, and cheap to read."""

import re

import pytest
from fastapi import Request
from fastapi.responses import StreamingResponse
from fastapi.testclient import TestClient
from sqlalchemy import event, insert

from roomprint.api.access import Admin, api_router
from roomprint.api.app import create_app
from roomprint.api.audit import UNAUDITED
from roomprint.operations.access import audit
from roomprint.storage.models import AuditEntry
from roomprint_shared.errors import UnavailableError
from tests.daemons import ADMIN_TOKEN
from tests.harness import SITE, STRANGER, TAG
from tests.peers import IRK

ADMIN = "ROOMPRINT_ADMIN_TOKEN"


@pytest.fixture
def home(harness):
    harness.call("PUT", "", {})
    harness.call("PUT", "/devices/tag", {"address": TAG})
    return harness


def log(harness, path="/audit", **params):
    """The oldest first, and without the reads of the log itself."""
    entries = harness.get(path, **params)["entries"]
    return [entry for entry in reversed(entries) if entry["request"] != "GET /audit"]


def unavailable(*_):
    raise UnavailableError("the disk is full")


def test_a_change_says_who_when_and_what(home):
    issued = home.call("POST", "/tokens", {"role": "admin", "label": "laptop"})
    home.wait(5)
    home.call("PUT", "/zones/Lab%201%2F2", {"name": "lab"}, token=issued["token"])
    home.call("PUT", "", {"retention": {"history_days": 90}})
    home.call("POST", "/changes", {"changes": [{"method": "DELETE", "path": "/zones/lab"}]})
    home.refused(404, "DELETE", "/zones/none")
    home.post("m1", [{"address": STRANGER, "rssi": -50}])
    found = log(home)[2:]
    assert [(entry["who"], entry["request"], entry["details"]) for entry in found] == [
        (ADMIN, "POST /tokens", {"role": "admin", "label": "…", "token": issued["id"]}),
        (f"token {issued['id']} (laptop)", "PUT /zones/Lab 1/2", {"name": "lab"}),
        (ADMIN, "PUT /", {"retention": {"history_days": 90}}),
        (ADMIN, "POST /changes", {"changes": [{"request": "DELETE /zones/lab"}]}),
    ]
    assert (found[1]["time"], found[1]["kind"], found[1]["site"]) == (home.now, "change", "home")


def test_a_change_and_its_entry_commit_together(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(audit, "add", unavailable)
        home.refused(503, "PUT", "/zones/hall", {})
        home.refused(503, "POST", "/api/v1/tokens", {"role": "read"})
    assert (home.get("/zones")["zones"], home.get("/api/v1/tokens")["tokens"]) == ([], [])
    assert len(log(home, "/api/v1/audit")) == 2


def test_a_new_route_is_audited_without_knowing_and_a_stream_for_as_long_as_it_runs(home):
    app, router = create_app(home.runtime), api_router("new")

    @router.api_route("/visitors/{address}", methods=["GET", "POST"])
    def new_route(caller: Admin, address: str, request: Request):
        def chunks():
            yield "now"
            home.now += audit.FOLD_S
            yield "an hour later"

        return StreamingResponse(chunks()) if request.method == "GET" else {}

    app.include_router(router)
    for method in ("GET", "POST"):
        TestClient(app).request(
            method, f"{SITE}/visitors/{STRANGER}", headers={"Authorization": f"Bearer {ADMIN_TOKEN}"}
        )
    assert [(entry["kind"], entry["request"]) for entry in log(home)[2:]] == [
        ("read", "GET /visitors/{address}"),
        ("read", "GET /visitors/{address}"),
        ("change", "POST /visitors/{address}"),
    ]


def test_every_exemption_is_a_route_that_exists(harness):
    routes = {
        f"{method.upper()} {re.sub('^/api/v1(/sites/{site})?', '', path) or '/'}"
        for path, methods in harness.app.openapi()["paths"].items()
        for method in methods
    }
    assert routes >= UNAUDITED


def test_reads_of_whereabouts_and_refusals_are_logged_but_counts_and_plans_are_not(home):
    reader = home.token("read")
    for path in ("/events?device=tag", "/devices/tag/estimate", "/estimates", "/occupancy", "/zones"):
        home.call("GET", path, token=reader)
    home.refused(403, "PUT", f"/devices/{STRANGER}", {"address": STRANGER}, token=reader)
    assert [(entry["kind"], entry["request"], entry["device"]) for entry in log(home, who="token 1")] == [
        ("read", "GET /events", "tag"),
        ("read", "GET /devices/{device}/estimate", "tag"),
        ("read", "GET /estimates", None),
        ("refused", "PUT /devices/{device}", None),
    ]
    home.get("/estimates")
    assert log(home, kind="read")[-1]["details"] == {"strangers": True}
    assert len(log(home, device="tag")) == 3


def test_polling_makes_one_entry_an_hour_and_few_writes(home):
    buffer, writes = home.runtime.audit_buffer, []
    event.listen(home.runtime.store.database.engine, "commit", writes.append)
    for number in range(90):
        home.get("/events", after=number, since=home.now)
        buffer.write()
        home.now += 60
    assert len(writes) <= 2 + 90 * 60 / audit.RECOUNT_S
    home.restart()
    assert [(each["count"], each["last"] - each["time"]) for each in log(home, kind="read")] == [
        (60, 59 * 60),
        (30, 29 * 60),
    ]


def test_reads_during_an_outage_are_written_after_it(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(home.runtime.store.database, "writing", unavailable)
        home.estimate()
        assert log(home, kind="read") == []
    assert [entry["device"] for entry in log(home, kind="read")] == ["tag"]


def test_it_holds_no_secret_and_no_trace_of_a_deleted_device(home):
    home.call("PUT", "/devices/zebedee", {"address": "c0:ff:ee:00:00:77", "irk": IRK})
    home.call("PUT", "/devices/zebedee", {"name": "zebulon"})
    walk = home.call("POST", "/walks", {"radio": "ble", "device": "zebulon"})["id"]
    home.call("POST", f"/walks/{walk}/marks", {"id": "zebulon", "zone": "hall"})
    home.call("DELETE", f"/walks/{walk}/marks/zebulon")
    home.call("DELETE", f"/walks/{walk}")
    home.get("/events", device="zebulon")
    home.call("POST", "/opt-outs", {"address": STRANGER, "note": "private"})
    home.call("PUT", "/webhooks/hook", {"url": "http://127.0.0.1/private"})
    home.call("POST", "/accounts", {"name": "sam", "password": "private words", "role": "read"})
    token = home.call("POST", "/monitors/m1/join-code")["code"]
    home.call("POST", "/api/v1/join", token=token)
    assert len(log(home, device="zebulon")) == 7
    home.estimate("zebulon")  # still in memory when the device goes
    home.call("DELETE", "/devices/zebulon")
    entries = log(home)
    assert [entry["device"] for entry in entries].count("deleted-2") == 9
    assert not re.search(f"zeb|00:77|{IRK}|{STRANGER}|private|rp_", str(entries))
    home.wait(60)
    assert b"zeb" not in home.everything_stored()


def test_a_sites_log_outlives_it_and_is_not_shown_to_its_namesake(home):
    home.call("DELETE")
    home.call("PUT", "", {})
    assert [entry["action"] for entry in log(home)] == ["put site"]
    assert [entry["action"] for entry in log(home, "/api/v1/audit")] == [
        "put site",
        "put device",
        "delete site",
        "put site",
    ]


def test_a_passing_jump_of_the_clock_costs_no_entry_and_no_session(home):
    credentials = {"name": "sam", "password": "a few unrelated words"}
    home.call("POST", "/accounts", credentials | {"role": "read"})
    session = home.call("POST", "/api/v1/session", credentials)["token"]
    home.wait(58)
    for jump_s in (2 * 365 * 86_400, -2 * 365 * 86_400):
        home.jump(jump_s)
        home.wait(4)
        home.call("GET", "/events", token=session)
    assert [(entry["kind"], entry["count"]) for entry in log(home)[2:]] == [
        ("change", 1),
        ("sign-in", 1),
        ("read", 2),
    ]


def test_entries_expire(home):
    home.settings.audit_days = 1
    home.restart()
    home.wait(43_200)
    home.call("PUT", "/zones/hall", {})
    home.wait(43_300)
    assert [entry["request"] for entry in log(home)] == ["PUT /zones/hall"]


def test_a_page_costs_what_it_returns_however_long_the_log(home):
    database, steps = home.runtime.store.database, []
    if not database.is_sqlite:
        pytest.skip("it counts the steps of SQLite's virtual machine")
    same = {"count": 1, "who": "x", "kind": "read", "action": "", "request": "", "details": {}, "site_id": 1}
    with database.writing() as db:
        db.execute(insert(AuditEntry), [same | {"time": home.now + n, "last": 0} for n in range(1, 5_001)])
    for filters in (
        {},
        {"who": ADMIN},
        {"kind": "change"},
        {"device": "tag"},
        {"until": home.now + 1},
        {"after": 3},
    ):
        with home.runtime.store.read("home") as site:
            connection = site.db.connection().connection
            connection.set_progress_handler(lambda: steps.append(1), 100)
            assert audit.of_site(site, audit.SiteAuditQuery(limit=1, **filters)).entries
            connection.set_progress_handler(None, 0)
        assert len(steps) < 30, filters
