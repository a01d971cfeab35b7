"""The loop behind every stream of server-sent events."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Final

from fastapi.sse import ServerSentEvent

from roomprint.api.access import Caller
from roomprint_shared.errors import RoomprintError

# A stream follows what is stored, so it is the same on every replica and can be resumed.
POLL_S: Final = 0.4


async def polling(
    caller: Caller, read: Callable[[], Awaitable[list[ServerSentEvent]]]
) -> AsyncIterator[ServerSentEvent]:
    """Send what `read` gives, and wait whenever it gives nothing, until the token or the site is gone."""
    yield ServerSentEvent(comment="listening")
    while True:
        try:
            await caller.runtime.config_cache.grant(caller.request.scope["token"])  # it may have been revoked
            news = await read()
        except RoomprintError:
            return
        for event in news:
            yield event
        await asyncio.sleep(0 if news else POLL_S)
