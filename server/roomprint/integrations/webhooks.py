"""Posting events to webhooks, signed as Standard Webhooks has it. Each receiver has a task of its own."""

import asyncio
import hmac
import logging
import ssl
import time
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Final, TypeVar, TypeVarTuple

import httpx2

from roomprint.integrations import background
from roomprint.integrations.metrics import WEBHOOK_EVENTS
from roomprint.operations.history import webhooks
from roomprint.operations.history.webhooks import Delivery
from roomprint.runtime.base import Runtime
from roomprint.storage.store import Store
from roomprint_shared.errors import NotFoundError, UnavailableError
from roomprint_shared.retrying import ThrottledLog, backoff_s

log = logging.getLogger(__name__)
Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

# Small against the tracker's tick, and one indexed query each time.
POLL_S: Final = 0.25
# For a whole attempt, so that a receiver cannot hold one open by answering a byte at a time.
TIMEOUT_S: Final = 10.0
# A receiver that is back gets its events within this time.
LONGEST_WAIT_S: Final = 60.0


def wait_s(failures: int) -> float:
    """The seconds until the next attempt, after so many have failed in a row."""
    return backoff_s(failures, first_s=1, longest_s=LONGEST_WAIT_S)


def headers(delivery: Delivery, now: float) -> dict[str, str]:
    """The request's headers, signed for the Unix time `now`."""
    timestamp = str(int(now))
    digest = hmac.digest(delivery.key, f"{delivery.id}.{timestamp}.".encode() + delivery.body, "sha256")
    return {
        "content-type": "application/json",
        "user-agent": "roomprint",
        "webhook-id": delivery.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{b64encode(digest).decode()}",
    }


def delivering(runtime: Runtime) -> AbstractAsyncContextManager[None]:
    """The service that delivers webhooks."""
    return background.running(WebhookSender(runtime.store).run)


class WebhookSender:
    """Delivers each webhook's events in order, and retries those that fail."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._warnings = ThrottledLog(log)
        self._busy: dict[int, asyncio.Task[None]] = {}
        self._not_before: dict[int, float] = {}
        # Not the loop's own threads, which ingest needs while these may be waiting for the database.
        self._thread = ThreadPoolExecutor(1, "webhooks")
        self._http = httpx2.AsyncClient(
            trust_env=False,  # a proxy that was set for something else must not see who is where
            verify=ssl.create_default_context(),
            follow_redirects=False,
            timeout=None,
            limits=httpx2.Limits(max_connections=None),  # or slow receivers would hold up the others
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        )

    async def run(self, stopping: asyncio.Event) -> None:
        """Poll for undelivered events until `stopping` is set."""
        async with AsyncExitStack() as stack, self._http, asyncio.TaskGroup() as tasks:
            stack.callback(self._thread.shutdown, wait=False, cancel_futures=True)
            while await background.pause(stopping, POLL_S):
                self._busy = {number: task for number, task in self._busy.items() if not task.done()}
                for site, number in await self._due():
                    self._busy[number] = tasks.create_task(self._catch_up(site, number, stopping))

    async def _due(self) -> list[tuple[str, int]]:
        try:
            behind = await self._in_thread(webhooks.behind, self._store)
        except Exception as error:  # noqa: BLE001 - it is logged, and the next round tries again
            self._warn(error)
            return []
        now = time.monotonic()
        return [
            (site, number)
            for site, number, failures in behind
            if number not in self._busy and (not failures or now >= self._not_before.get(number, 0))
        ]

    async def _catch_up(self, site: str, number: int, stopping: asyncio.Event) -> None:
        """One event at a time, until one fails or none is left."""
        try:
            while not stopping.is_set() and (
                delivery := await self._in_thread(webhooks.next_delivery, self._store, site, number)
            ):
                if error := await self._post(delivery):
                    return await self._in_thread(self._failed, site, number, delivery, error)
                await self._in_thread(self._delivered, site, number, delivery)
        except NotFoundError:
            pass  # the webhook has been deleted
        except Exception as error:  # noqa: BLE001 - one webhook's trouble must not stop the others
            self._warn(error)
            await background.pause(stopping, TIMEOUT_S)  # a full disk must not mean four repeats a second

    async def _post(self, delivery: Delivery) -> str | None:
        """Why it failed, if it did: never with the URL, which is often a secret. No answer's body is read."""
        signed = headers(delivery, self._store.clock())
        try:
            async with (
                asyncio.timeout(TIMEOUT_S),
                self._http.stream("POST", delivery.url, content=delivery.body, headers=signed) as answer,
            ):
                note = ", and redirects are not followed" if answer.is_redirect else ""
                return None if answer.is_success else f"the receiver answered {answer.status_code}{note}"
        except TimeoutError:
            return f"the receiver did not answer in {TIMEOUT_S:g} s"
        except httpx2.ConnectError as error:
            return f"cannot connect: {error}"
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:  # these may quote what the receiver sent
            return f"the exchange failed: {type(error).__name__}"

    async def _in_thread(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    def _delivered(self, site: str, number: int, delivery: Delivery) -> None:
        with self._store.record(site) as opened:
            failures = webhooks.note_success(opened, number, delivery.event)
        WEBHOOK_EVENTS.labels(site, delivery.webhook, "delivered").inc()
        if failures:
            log.info("webhook %r works again", delivery.webhook, extra={"site": site})

    def _failed(self, site: str, number: int, delivery: Delivery, error: str) -> None:
        with self._store.record(site) as opened:
            failures, lost = webhooks.note_failure(opened, number, error, self._store.clock.trusted())
        self._not_before[number] = time.monotonic() + wait_s(failures)
        WEBHOOK_EVENTS.labels(site, delivery.webhook, "failed").inc()
        WEBHOOK_EVENTS.labels(site, delivery.webhook, "given_up").inc(lost)
        if failures == 1:
            log.warning("webhook %r will be retried: %s", delivery.webhook, error, extra={"site": site})
        if lost:
            log.warning("webhook %r gave up %d old events", delivery.webhook, lost, extra={"site": site})

    def _warn(self, error: Exception) -> None:
        self._warnings.warning(
            "webhooks are waiting: %s", error, trace=not isinstance(error, UnavailableError)
        )
