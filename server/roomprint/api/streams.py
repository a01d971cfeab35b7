"""Streams of server-sent events. All viewers of the same thing share one reader.

A reader polls what is stored, so a stream is the same on every replica and can be resumed. A viewer holds
only the reader's latest result, so a slow one costs no memory.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from typing import Any, Final, Generic, TypeVar

from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from roomprint.api.access import Caller
from roomprint_shared.errors import OverloadedError, RoomprintError

log = logging.getLogger(__name__)

MEDIA_TYPE: Final = "text/event-stream"
POLL_S: Final = 0.4
# Proxies close a connection that is silent for a minute, and Home Assistant's integration after 35 s.
KEEP_ALIVE_S: Final = 15.0
# A viewer whose connection has taken nothing for this long, not even those comments, loses its place.
STUCK_S: Final = 45.0

Shared = TypeVar("Shared")


class Streams(Generic[Shared]):
    """One route's open streams in this process. Used from the event loop only."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._viewers: dict[Hashable, set[_Viewer[Shared]]] = {}
        self._readers: set[asyncio.Task[None]] = set()  # the event loop holds them only weakly

    def response(
        self,
        caller: Caller,
        read: Callable[[], Awaitable[Shared]],
        unsent: Callable[[Shared], Awaitable[bytes]],
        *subject: Hashable,
    ) -> StreamingResponse:
        """A stream that lasts until its token or its site is gone.

        Viewers of the same site and `subject` share the first one's `read`. Whenever its result changes,
        each viewer's own `unsent` is asked for events to send, until it gives none.
        """
        key = caller.runtime, caller.site, subject
        return _Viewer(caller, unsent, lambda viewer: self._join(key, viewer, read))

    def _join(self, key: Hashable, viewer: "_Viewer[Shared]", read: Callable[[], Awaitable[Shared]]) -> None:
        if sum(map(len, self._viewers.values())) >= self.limit:
            raise OverloadedError(f"the server already has {self.limit} such streams open, its limit")
        if key not in self._viewers:
            self._viewers[key] = set()
            self._readers.add(reader := asyncio.create_task(self._poll(key, read)))
            reader.add_done_callback(self._readers.discard)
        self._viewers[key].add(viewer)

    async def _poll(self, key: Hashable, read: Callable[[], Awaitable[Shared]]) -> None:
        viewers = self._viewers[key]
        try:
            while waiting := list(viewers):  # one who joins during a read must not get an older state
                latest = await read()
                for viewer in waiting:
                    if not await viewer.offer(latest):
                        viewer.end()
                        viewers.remove(viewer)
                await asyncio.sleep(POLL_S)
        except RoomprintError:
            pass  # the site is gone, or the database is away; a viewer that comes back is told which
        except Exception:
            log.exception("a stream's reader failed")
        finally:
            for viewer in self._viewers.pop(key):
                viewer.end()


class _Viewer(StreamingResponse, Generic[Shared]):
    """One open stream."""

    def __init__(
        self,
        caller: Caller,
        unsent: Callable[[Shared], Awaitable[bytes]],
        join: Callable[["_Viewer[Any]"], None],
    ) -> None:
        # The second header keeps nginx from holding events back.
        headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
        super().__init__(self._chunks(), headers=headers, media_type=MEDIA_TYPE)
        self._caller, self._unsent, self._join = caller, unsent, join
        self._latest: Shared | None = None
        self._woken = asyncio.Event()
        self._ended = False
        self._sent = time.monotonic()  # when the connection last took something

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "HEAD":
            self.end()
        else:
            self._join(self)
        try:
            await super().__call__(scope, receive, send)
        finally:
            self.end()

    async def offer(self, latest: Shared) -> bool:
        """Take the reader's result. False if this viewer has left, is stuck or has lost its token."""
        if self._ended or time.monotonic() - self._sent > STUCK_S:
            return False
        try:
            await self._caller.runtime.config_cache.grant(self._caller.request.scope["token"])
        except RoomprintError:
            return False
        if latest != self._latest:
            self._latest = latest
            self._woken.set()
        return True

    def end(self) -> None:
        """Send nothing more."""
        self._ended = True
        self._woken.set()

    async def _chunks(self) -> AsyncIterator[bytes]:
        chunk = format_sse_event(comment="listening")
        while chunk:
            yield chunk
            self._sent = time.monotonic()
            try:
                chunk = await self._next_chunk()
            except RoomprintError:
                return

    async def _next_chunk(self) -> bytes:
        """Events as soon as there are any, or else a comment. Empty once the stream has ended."""
        while not self._ended:
            self._woken.clear()
            if self._latest is not None and (events := await self._unsent(self._latest)):
                return b"" if self._ended else events
            try:
                async with asyncio.timeout(self._sent + KEEP_ALIVE_S - time.monotonic()):
                    await self._woken.wait()
            except TimeoutError:
                return KEEPALIVE_COMMENT
        return b""
