import hashlib
import hmac
from base64 import b64decode, b64encode
from contextlib import contextmanager

import pytest

from roomprint.integrations import background, webhooks
from roomprint.operations.delivery.receivers import GIVE_UP_AFTER_S
from roomprint.operations.delivery.webhooks import Delivery, signing_key
from tests.daemons import eventually, free_port
from tests.harness import STRANGER, TAG
from tests.peers import Receiver

pytestmark = pytest.mark.slow


@pytest.fixture
def receiver():
    with Receiver() as listening:
        yield listening


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(webhooks, "POLL_S", 0.02)
    monkeypatch.setattr(background, "GRACE_S", 0.2)


@contextmanager
def delivering(harness):
    with harness.http.portal.wrap_async_context_manager(webhooks.delivering(harness.runtime)):
        yield


def walk(harness):
    harness.hear({TAG: "kitchen", STRANGER: "hall"}, 6)
    harness.hear({TAG: "study", STRANGER: "kitchen"}, 20, step=2)
    return harness.events()


def told(receiver, path="/"):
    return [(event["kind"], event["zone"] or event["monitor"]) for event in receiver.events(path)]


def test_the_signature_is_that_of_standard_webhooks():
    """The example in that standard's own test suites."""
    key = signing_key("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
    delivery = Delivery("", key, "msg_p5jXN8AQM9LWM0D4loKWxJek", b'{"test": 2432232314}')
    signature = webhooks.headers(delivery, 1614265330)["webhook-signature"]
    assert signature == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_events_arrive_signed_in_order_and_of_the_kinds_asked_for(flat, receiver):
    secret = flat.call("PUT", "/webhooks/all", {"url": receiver.url})["secret"]
    flat.call("PUT", "/webhooks/down", {"url": f"{receiver.url}/down", "kinds": ["monitor_down"]})
    with delivering(flat):
        walk(flat)
        flat.hear({TAG: "study"}, 40, step=4, monitors=("m2", "m3"))
        flat.hear({TAG: "study"}, 4)
        stored = flat.get("/events")["events"]
        eventually(lambda: len(receiver.posts) == len(stored) + 1)
    assert receiver.events() == [{"site": "home", **event} for event in stored]
    assert told(receiver)[-2:] == [("monitor_down", "m1"), ("monitor_up", "m1")]
    assert {event["device"] for event in receiver.events()} == {"tag", None}
    assert told(receiver, "/down") == [("monitor_down", "m1")]
    for post in (post for post in receiver.posts if post.path == "/"):
        signed = "{webhook-id}.{webhook-timestamp}.".format_map(post.headers).encode() + post.body
        digest = hmac.new(b64decode(secret.removeprefix("whsec_")), signed, hashlib.sha256).digest()
        assert post.headers["webhook-signature"] == f"v1,{b64encode(digest).decode()}"


@pytest.mark.parametrize("status", [500, 307])
def test_a_failure_is_retried_with_back_off_and_across_a_restart(flat, receiver, monkeypatch, status):
    monkeypatch.setattr(webhooks, "wait_s", lambda failures: 0.1 * failures)
    flat.call("PUT", "/webhooks/all", {"url": receiver.url})
    receiver.status, stored = status, walk(flat)
    with delivering(flat):
        eventually(lambda: flat.get("/webhooks/all")["failures"] >= 3)
    assert receiver.posts[2].time - receiver.posts[1].time >= 0.2
    assert len({(post.path, post.headers["webhook-id"]) for post in receiver.posts}) == 1
    state = flat.get("/webhooks/all")
    assert (state["waiting"], str(status) in state["error"]) == (len(stored), True)
    flat.restart()
    receiver.status = 200
    with delivering(flat):
        eventually(lambda: not flat.get("/webhooks/all")["waiting"])
    assert (told(receiver), flat.get("/webhooks/all")["error"]) == (stored, None)


def test_a_slow_receiver_holds_up_nobody_else_and_is_timed_out(flat, receiver, monkeypatch):
    flat.call("PUT", "/webhooks/a", {"url": f"{receiver.url}/slow"})
    flat.call("PUT", "/webhooks/b", {"url": receiver.url})
    monkeypatch.setattr(webhooks, "TIMEOUT_S", 600)
    with delivering(flat):
        stored = walk(flat)
        eventually(lambda: told(receiver) == stored)
        assert len(receiver.events("/slow")) == 1
    monkeypatch.setattr(webhooks, "TIMEOUT_S", 0.1)
    with delivering(flat):
        assert "did not answer" in eventually(lambda: flat.get("/webhooks/a")["error"])


def test_a_corrected_url_is_tried_at_once_and_neither_url_is_logged(flat, receiver, monkeypatch, caplog):
    monkeypatch.setattr(webhooks, "wait_s", lambda _: 600)
    flat.call("PUT", "/webhooks/all", {"url": f"http://me:hunter2@127.0.0.1:{free_port()}/hush"})
    stored = walk(flat)
    with delivering(flat):
        assert "cannot connect" in eventually(lambda: flat.get("/webhooks/all")["error"])
        assert "hunter2" not in repr(flat.get("/webhooks"))
        assert flat.call("PUT", "/webhooks/all", {"url": receiver.url})["secret"] is None
        eventually(lambda: told(receiver) == stored)
    assert "will be retried" in caplog.text
    assert not any(secret in caplog.text for secret in ("hunter2", "hush"))


def test_old_events_are_given_up_and_a_deleted_devices_are_never_sent(flat, receiver):
    flat.call("PUT", "/webhooks/all", {"url": receiver.url, "kinds": ["enter"]})
    flat.hear({TAG: "kitchen"})
    flat.now += GIVE_UP_AFTER_S
    flat.call("PUT", "/devices/keys", {"address": STRANGER})
    flat.call("PUT", "/devices/fob", {"address": "fob"})
    flat.hear({STRANGER: "study", "fob": "hall"})
    flat.call("DELETE", "/devices/fob")
    receiver.status = 503
    with delivering(flat):
        eventually(lambda: flat.get("/webhooks/all")["failures"])
        receiver.status = 200
        flat.call("PUT", "/webhooks/all", {})
        eventually(lambda: not flat.get("/webhooks/all")["waiting"])
    assert [event["device"] for event in receiver.events()] == ["keys"]


def test_a_new_webhook_gets_no_history_and_its_secret_is_shown_once(flat):
    flat.hear({TAG: "kitchen"})
    made = flat.call("PUT", "/webhooks/all", {"url": "http://127.0.0.1/"})
    assert made["waiting"] == 0
    assert made["secret"] not in repr(flat.get("/webhooks"))
    assert flat.call("PUT", "/webhooks/all", {"secret": None})["secret"] not in (None, made["secret"])
    flat.call("DELETE", "/webhooks/all")
    assert flat.get("/webhooks") == {"webhooks": []}


def test_bad_webhooks_are_refused(harness):
    harness.call("PUT", "", {})
    url = {"url": "http://127.0.0.1/"}
    for change, cause in [
        ({}, "needs a url"),
        ({"url": "file:///tmp/x"}, "the URL must be"),
        (url | {"kinds": []}, "kinds"),
        (url | {"secret": "short"}, "at least 16"),
        (url | {"secret": "whsec_not base64 at all, but long"}, "secret"),
    ]:
        assert cause in harness.refused(422, "PUT", "/webhooks/x", change)
    assert harness.get("/webhooks") == {"webhooks": []}
