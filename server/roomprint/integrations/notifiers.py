"""Sending notifiers their messages, through Apprise.

Apprise runs in a child process for each message. So its 50 MB are given back, it can be stopped at a
deadline, and it sees none of the server's secrets or proxy settings.
"""

import asyncio
import json
import os
import ssl
import sys
from contextlib import AbstractAsyncContextManager, suppress
from functools import partial
from pathlib import Path
from typing import Final

from roomprint.integrations import background
from roomprint.integrations.metrics import NOTIFIER_EVENTS
from roomprint.integrations.sending import Sender
from roomprint.operations.delivery import notifiers
from roomprint.operations.delivery.notifiers import Notice
from roomprint.runtime.base import Runtime
from roomprint_shared.errors import BadInputError
from roomprint_shared.retrying import backoff_s

# As often as rules are evaluated.
POLL_S: Final = 2.0
# A Pi takes some seconds to start Apprise. This is within the 30 s that the pages and commands wait.
TIMEOUT_S: Final = 25.0
_PROGRAM: Final = Path(__file__).with_name("apprise_process.py")
_INHERITED: Final = ("SSL_CERT_FILE", "SSL_CERT_DIR", "PYTHONPATH", "LD_LIBRARY_PATH", "SYSTEMROOT", "HOME")


def wait_s(failures: int) -> float:
    """The seconds until the next attempt. Mail servers and chats shut out a sender that tries too often."""
    return backoff_s(failures, first_s=5, longest_s=300)


def delivering(runtime: Runtime) -> AbstractAsyncContextManager[None]:
    """The service that tells notifiers of alerts."""
    send_one = partial(_send_in_turn, asyncio.Semaphore(2))  # twenty at once would not fit in a Pi
    sender = Sender(runtime.store, notifiers.OUTBOX, send_one, wait_s, NOTIFIER_EVENTS)
    return background.running(partial(sender.run, poll_s=POLL_S))


async def service_of(url: str) -> str:
    """The name of the service that a URL is for, such as "Slack". Nothing is sent."""
    outcome = await _run({"url": url})
    if "error" in outcome:
        raise BadInputError(outcome["error"])
    return outcome["service"]


async def send(notice: Notice) -> str | None:
    """Send one message. Returns why that failed, if it did, and never with any part of the URL."""
    return (await _run(notice._asdict())).get("error")


async def _send_in_turn(turns: asyncio.Semaphore, notice: Notice) -> str | None:
    async with turns:
        return await send(notice)


async def _run(request: dict[str, str]) -> dict[str, str]:
    pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", _PROGRAM, stdin=pipe, stdout=pipe, stderr=nowhere, env=_environment()
    )
    try:
        async with asyncio.timeout(TIMEOUT_S):
            answer, _ = await process.communicate(json.dumps(request).encode())
    except TimeoutError:
        return {"error": f"the service did not answer in {TIMEOUT_S:g} s"}
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        return {"error": f"Apprise ended with the status {process.returncode}"}
    return dict(json.loads(answer))


def _environment() -> dict[str, str]:
    """Apprise uses requests, which must trust what webhooks trust, and use no proxy or stored password."""
    trusted = ssl.get_default_verify_paths()
    own = {"REQUESTS_CA_BUNDLE": trusted.cafile or trusted.capath or "", "NETRC": os.devnull, "no_proxy": "*"}
    return {name: os.environ[name] for name in _INHERITED if name in os.environ} | own
