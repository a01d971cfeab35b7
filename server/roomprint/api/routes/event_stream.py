import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Final, NamedTuple

from fastapi import Header, Response
from fastapi.sse import format_sse_event

from roomprint.api import streams
from roomprint.api.access import Caller, Reader, api_router
from roomprint.api.files import gives
from roomprint.operations.history import events
from roomprint.operations.history.events import EventQuery
from roomprint.operations.schema import Cursor

router = api_router("history")

# With the hubs' streams, this leaves room for monitors within a process's usual limit of 1,024 open files.
MAX_STREAMS: Final = 700
# No batch waits behind these, and no live viewer behind those who catch up.
_FOLLOWING: Final = ThreadPoolExecutor(2, "event streams")
_CATCHING_UP: Final = ThreadPoolExecutor(1, "event streams catching up")


class _Run(NamedTuple):
    """All of a site's events with ids above `after` and up to `last`, ready to send."""

    after: int
    last: int
    text: bytes = b""


_STREAMS: Final = streams.Streams[_Run](MAX_STREAMS)


@router.get("/events/stream", **gives(streams.MEDIA_TYPE))
async def stream_events(caller: Reader, last_event_id: Annotated[Cursor | None, Header()] = None) -> Response:
    """Server-sent events, from now or from after `Last-Event-ID`."""
    newest = (await _run(caller, _FOLLOWING, None)).last  # this also refuses an unknown site
    sent = newest if last_event_id is None else last_event_id

    async def read() -> _Run:
        nonlocal newest
        run = await _run(caller, _FOLLOWING, newest)
        newest = run.last
        return run

    async def unsent(shared: _Run) -> bytes:
        nonlocal sent
        if sent >= shared.last:
            return b""
        run = shared if sent == shared.after else await _run(caller, _CATCHING_UP, sent)
        sent = run.last if run.text else shared.last  # the events between may have been deleted
        return run.text

    return _STREAMS.response(caller, read, unsent)


async def _run(caller: Caller, threads: ThreadPoolExecutor, after: int | None) -> _Run:
    """A page of the events after an id. With no id, the empty run that ends at the newest event."""

    def read() -> _Run:
        with caller.runtime.store.read(caller.site) as site:
            last = events.last_id(site)
            if after is None:
                return _Run(last, last)
            found = events.page(site, EventQuery(after=after)).events if last > after else []
        texts = (format_sse_event(data_str=e.model_dump_json(), event=e.kind, id=str(e.id)) for e in found)
        return _Run(after, found[-1].id if found else after, b"".join(texts))

    return await asyncio.get_running_loop().run_in_executor(threads, read)
