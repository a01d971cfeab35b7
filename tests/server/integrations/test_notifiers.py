"""Alerts by mail, to a real SMTP server on loopback, and by Apprise's and our own webhooks."""

import logging
import sys
from contextlib import contextmanager

import pytest

from roomprint.integrations import background, notifiers, webhooks
from tests.daemons import eventually, free_port
from tests.harness import STRANGER, TAG
from tests.peers import MailServer, Receiver

pytestmark = pytest.mark.slow

PASSWORD = "hunter2-hunter2"


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(notifiers, "POLL_S", 0.02)
    monkeypatch.setattr(notifiers, "wait_s", lambda failures: 60)
    monkeypatch.setattr(webhooks, "POLL_S", 0.02)
    monkeypatch.setattr(background, "GRACE_S", 0.2)


@contextmanager
def running(harness, module):
    with harness.http.portal.wrap_async_context_manager(module.delivering(harness.runtime)):
        yield


def test_mail_is_retried_across_a_restart_and_its_secret_is_never_shown(flat, caplog):
    caplog.set_level(logging.DEBUG)
    with MailServer(PASSWORD) as mail:
        flat.call("PUT", "", {"time_zone": "Europe/Prague"})
        assert flat.call("PUT", "/notifiers/desk", {"url": mail.url})["service"] == "E-Mail"
        flat.call("PUT", "/devices/tag", {"name": "pompe <b>é</b>"})
        flat.call("PUT", "/rules/In the hall", {"kind": "entered", "zones": ["hall"]})
        flat.call("PUT", "/rules/quiet", {"kind": "entered", "notifiers": []})
        mail.refusal = "451 try later"
        flat.hear({TAG: "hall"}, 6)
        with running(flat, notifiers):
            eventually(lambda: flat.get("/notifiers/desk")["failures"])
        failed = flat.get("/notifiers/desk")
        assert (failed["waiting"], failed["error"]) == (1, "the mail server answered 451")

        mail.refusal = None
        flat.call("POST", "/alerts/1/acknowledge")
        flat.restart()
        flat.hear({TAG: "study"}, 20, step=2)
        with running(flat, notifiers):
            eventually(lambda: not flat.get("/notifiers/desk")["waiting"])
        (message,) = mail.messages
        assert message["subject"] == "[home] In the hall (pompe <b>é</b>) and 1 other"
        assert message.get_content_type() == "text/plain"
        assert list(filter(None, message.get_content().splitlines())) == [
            "2027-01-15 13:00 CET, In the hall: pompe <b>é</b> entered hall.",
            "2027-01-15 13:00 CET, In the hall has cleared. It was: pompe <b>é</b> entered hall.",
        ]
        mail.password = "changed"
        assert flat.call("POST", "/notifiers/desk/test") == {
            "delivered": False,
            "error": "the mail server answered 535",
        }
    flat.work()
    assert PASSWORD not in caplog.text + str(flat.get("/notifiers")) + str(flat.get("/audit"))
    assert "apprise" not in sys.modules


def test_a_url_that_is_not_for_the_network_is_refused_and_not_repeated(flat, tmp_path):
    for url, cause in [
        (f"syslog://{PASSWORD}", "begins with one of"),
        (f"discord://1234/{PASSWORD}?template={tmp_path}/absent", "may have only"),
        (f"mailto://a:{PASSWORD}@127.0.0.1:9?to=a@example.org&%50GPPUB={tmp_path}/absent", "may have only"),
        (f"https://127.0.0.1:9/{PASSWORD}", "not a complete Apprise URL"),
    ]:
        message = flat.refused(422, "PUT", "/notifiers/n", {"url": url})
        assert cause in message
        assert PASSWORD not in message
    assert flat.get("/notifiers")["notifiers"] == []


def test_a_notifier_follows_no_redirect_uses_no_proxy_and_has_a_deadline(flat, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    with Receiver() as receiver:
        flat.call("PUT", "/notifiers/chat", {"url": receiver.url.replace("http", "json") + "/in"})
        assert flat.call("POST", "/notifiers/chat/test")["delivered"]
        assert receiver.events("/in")[0]["title"] == "[home] Test"
        receiver.status = 307
        assert flat.call("POST", "/notifiers/chat/test")["error"] == "the service answered 307"
        assert {post.path for post in receiver.posts} == {"/in"}
        monkeypatch.setattr(notifiers, "TIMEOUT_S", 0.01)
        assert "did not answer" in flat.call("POST", "/notifiers/chat/test")["error"]


def test_webhooks_get_the_alerts_and_moves_of_their_devices_and_zones(flat):
    flat.call("PUT", "/devices/other", {"address": STRANGER, "tags": ["bed"]})
    flat.call("PUT", "/rules/r", {"kind": "entered", "zones": ["hall"]})
    with Receiver() as receiver, running(flat, webhooks):
        hooks = {
            "tag": {"devices": ["tag"]},
            "study": {"zones": ["study"]},
            "none": {"tags": ["bed"], "zones": ["hall"]},
        }
        for name, limits in hooks.items():
            flat.call("PUT", f"/webhooks/{name}", {"url": f"{receiver.url}/{name}", **limits})
        flat.hear({TAG: "hall", STRANGER: "study"}, 6)
        eventually(lambda: not any(hook["waiting"] for hook in flat.get("/webhooks")["webhooks"]))
        told = {name: [(e["kind"], e["device"]) for e in receiver.events(f"/{name}")] for name in hooks}
        assert told == {
            "tag": [("enter", "tag"), ("alert_opened", "tag")],
            "study": [("enter", "other")],
            "none": [],
        }
        assert receiver.events("/tag")[1]["alert"] == flat.get("/alerts/1")
        assert flat.call("POST", "/webhooks/none/test") == {"delivered": True, "error": None}
        assert [event["kind"] for event in receiver.events("/none")] == ["test"]
