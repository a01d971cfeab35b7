import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Final

from fastapi import Header, Query, Request
from fastapi.responses import StreamingResponse

from roomprint.api.access import Reader, api_router
from roomprint.operations.history import counts, events
from roomprint.operations.history.counts import CountPage
from roomprint.operations.history.events import EventPage, EventQuery, Span
from roomprint.operations.schema import Cursor
from roomprint_shared.errors import RoomprintError

router = api_router("history")

# The stream follows the stored events, so it is the same on every replica and can be resumed.
POLL_S: Final = 0.4
# Proxies close a connection that has been silent for a minute or so.
KEEP_ALIVE_POLLS: Final = 30


@router.get("/events")
async def list_events(caller: Reader, query: Annotated[EventQuery, Query()]) -> EventPage:
    """Enrolled devices entering and leaving zones, and monitors going down and coming back."""

    def read() -> EventPage:
        with caller.read() as site:
            return events.page(site, query)

    # Programs poll this. As a plain function it would queue behind ingest twice: to run, and to be checked.
    return await asyncio.to_thread(read)


@router.get(
    "/events/stream",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
def stream_events(
    caller: Reader, request: Request, last_event_id: Annotated[Cursor | None, Header()] = None
) -> StreamingResponse:
    """Server-sent events, from now or from after `Last-Event-ID`."""
    with caller.read() as site:
        start = events.last_id(site) if last_event_id is None else last_event_id

    async def stream() -> AsyncIterator[str]:
        after, polls = start, 0
        while True:
            if polls % KEEP_ALIVE_POLLS == 0:
                yield ": listening\n\n"
            try:
                await caller.runtime.config_cache.grant(request.scope["token"])  # it may have been revoked
                page = await list_events(caller, EventQuery(after=after))
            except RoomprintError:
                return
            for event in page.events:
                yield f"id: {event.id}\nevent: {event.kind}\ndata: {event.model_dump_json()}\n\n"
                after = event.id
            polls += 1
            await asyncio.sleep(0 if page.next else POLL_S)

    return StreamingResponse(stream(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


@router.get("/occupancy/history")
def list_counts(caller: Reader, span: Annotated[Span, Query()]) -> CountPage:
    """Each zone's count whenever it changed, at most once a minute."""
    with caller.read() as site:
        return counts.page(site, span)
