"""Posting events to webhooks, signed as Standard Webhooks has it."""

import asyncio
import hmac
from base64 import b64encode
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TYPE_CHECKING, Final

from roomprint.integrations import background
from roomprint.integrations.metrics import WEBHOOK_EVENTS
from roomprint.integrations.sending import Sender
from roomprint.operations.delivery import webhooks
from roomprint.operations.delivery.webhooks import Delivery
from roomprint.runtime.base import Runtime
from roomprint.storage.clock import Clock
from roomprint_shared.retrying import backoff_s
from roomprint_shared.tls import tls_context

if TYPE_CHECKING:
    import httpx2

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

    async def run(stopping: asyncio.Event) -> None:
        async with AsyncExitStack() as stack:

            @cache
            def client() -> "httpx2.AsyncClient":
                """Made for the first delivery: with the system's certificates, it takes some megabytes."""
                stack.push_async_callback((http := _client()).aclose)
                return http

            async def post(delivery: Delivery) -> str | None:
                return await _post(client(), runtime.store.clock, delivery)

            await Sender(runtime.store, webhooks.OUTBOX, post, wait_s, WEBHOOK_EVENTS).run(stopping, POLL_S)

    return background.running(run)


async def send(clock: Clock, delivery: Delivery) -> str | None:
    """Make one attempt, outside any webhook's order. Returns why it failed, if it did."""
    async with _client() as http:
        return await _post(http, clock, delivery)


def _client() -> "httpx2.AsyncClient":
    import httpx2

    return httpx2.AsyncClient(
        trust_env=False,  # a proxy that was set for something else must not see who is where
        verify=tls_context(),
        follow_redirects=False,
        timeout=None,
        limits=httpx2.Limits(max_connections=None),  # or slow receivers would hold up the others
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


async def _post(http: "httpx2.AsyncClient", clock: Clock, delivery: Delivery) -> str | None:
    """Why it failed, if it did: never with the URL, which is often a secret. No answer's body is read."""
    import httpx2

    signed = headers(delivery, clock())
    try:
        async with (
            asyncio.timeout(TIMEOUT_S),
            http.stream("POST", delivery.url, content=delivery.body, headers=signed) as answer,
        ):
            note = ", and redirects are not followed" if answer.is_redirect else ""
            return None if answer.is_success else f"the receiver answered {answer.status_code}{note}"
    except TimeoutError:
        return f"the receiver did not answer in {TIMEOUT_S:g} s"
    except httpx2.ConnectError as error:
        return f"cannot connect: {error}"
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:  # these may quote what the receiver sent
        return f"the exchange failed: {type(error).__name__}"
