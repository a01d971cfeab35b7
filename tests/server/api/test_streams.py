"""Many viewers of the event stream, served by the application itself with no socket between."""

import asyncio
import re

import pytest

from roomprint.api import streams
from roomprint.api.routes import event_stream
from roomprint.operations.history import events
from roomprint.storage.models import Event
from tests.daemons import ADMIN_TOKEN
from tests.harness import SITE


class Viewer:
    def __init__(self, home, token=ADMIN_TOKEN, after=None, method="GET", route="/events/stream"):
        self.status, self.text, self.reading, self.leaving = None, b"", asyncio.Event(), asyncio.Event()
        self.reading.set()
        headers = {"authorization": f"Bearer {token}"} | ({} if after is None else {"last-event-id": after})
        path = SITE + route
        scope = {"type": "http", "method": method, "path": path, "raw_path": path.encode()}
        scope |= {"query_string": b"", "headers": [(k.encode(), v.encode()) for k, v in headers.items()]}
        self.task = asyncio.create_task(home.app(scope, self._receive, self._send))

    @property
    def ids(self):
        return list(map(int, re.findall(rb"id: (\d+)", self.text)))

    async def _receive(self):
        await self.leaving.wait()
        return {"type": "http.disconnect"}

    async def _send(self, message):
        await self.reading.wait()
        self.status = message.get("status", self.status)
        self.text += message.get("body", b"")


@pytest.fixture
def home(harness, monkeypatch):
    monkeypatch.setattr(streams, "POLL_S", 0.005)
    harness.call("PUT", "", {})
    return harness


def happen(home, *keys):
    with home.runtime.store.record("home") as site:
        for key in keys:
            site.add(Event(key=str(key), time=home.now, kind="monitor_up", radio="ble", monitor="m1"))


async def until(check):
    async with asyncio.timeout(60):
        while not check():
            await asyncio.sleep(0.005)


async def joined(home, **options):
    viewer = Viewer(home, **options)
    await until(lambda: viewer.text)
    return viewer


def test_viewers_share_one_read_and_a_late_or_slow_one_misses_nothing(home, monkeypatch):
    pages, page = [], events.page
    monkeypatch.setattr(events, "page", lambda *given: pages.append(given) or page(*given))

    async def run():
        slow, *others = [await joined(home) for _ in range(10)]
        await asyncio.sleep(0.05)
        happen(home, 1, 2)
        await until(lambda: all(viewer.ids == [1, 2] for viewer in (slow, *others)))
        assert len(pages) == 1
        slow.reading.clear()
        for number in (3, 4, 5):
            happen(home, number)
            await until(lambda: others[0].ids[-1] == number)  # noqa: B023
        slow.reading.set()
        late, new = await joined(home, after="1"), await joined(home)
        happen(home, 6)
        await until(lambda: all(6 in viewer.ids for viewer in (slow, late, new)))
        assert (slow.ids, late.ids, new.ids) == ([1, 2, 3, 4, 5, 6], [2, 3, 4, 5, 6], [6])

    asyncio.run(run())


def test_the_limit_is_stated_and_one_who_leaves_or_is_stuck_frees_a_place(home, monkeypatch):
    monkeypatch.setattr(event_stream._STREAMS, "limit", 2)
    open_streams = event_stream._STREAMS._viewers

    async def run():
        leaving, stuck, refused = [await joined(home) for _ in range(3)]
        assert (refused.status, b"already has 2" in refused.text) == (429, True)
        leaving.leaving.set()
        await until(lambda: sum(map(len, open_streams.values())) == 1)
        stuck.reading.clear()
        happen(home, 1)
        monkeypatch.setattr(streams, "STUCK_S", 0.05)
        await until(lambda: not open_streams)
        stuck.reading.set()
        await until(stuck.task.done)

    asyncio.run(run())


def test_a_stream_is_kept_alive_and_ends_with_its_token_or_its_site(home, monkeypatch):
    monkeypatch.setattr(streams, "KEEP_ALIVE_S", 0.01)
    token = home.call("POST", "/tokens", {"role": "read"})

    async def run():
        await until(Viewer(home, method="HEAD").task.done)
        revoked, admin = await joined(home, token=token["token"]), await joined(home)
        home.call("DELETE", f"/tokens/{token['id']}")
        happen(home, 1)
        await until(lambda: revoked.task.done() and admin.ids and b": ping" in admin.text)
        assert (revoked.ids, admin.task.done()) == ([], False)
        home.call("DELETE", "")
        await until(admin.task.done)

    asyncio.run(run())


def test_a_hub_is_sent_its_state_at_once_and_again_only_when_it_changes(home):
    code = home.call("POST", "/hubs/ha/join-code")["code"]
    token = home.call("POST", "/api/v1/hub/join", token=code)["token"]

    async def run():
        first = await joined(home, token=token, route="/hub/stream")
        await until(lambda: b"event: state" in first.text)
        home.call("PUT", "/zones/attic", {})
        second = await joined(home, token=token, route="/hub/stream")
        await until(lambda: b"attic" in first.text and b"attic" in second.text)
        await asyncio.sleep(0.05)
        assert [viewer.text.count(b"event: state\ndata: {") for viewer in (first, second)] == [2, 1]

    asyncio.run(run())
