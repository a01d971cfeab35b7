import asyncio
from collections.abc import AsyncIterator
from typing import Annotated, Final

from fastapi import Depends, Header, Query, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from roomprint.api.access import Reader, api_router
from roomprint.operations.history import counts, events
from roomprint.operations.history.counts import CountPage
from roomprint.operations.history.events import EventPage, EventQuery, Span
from roomprint.operations.schema import Cursor
from roomprint_shared.errors import RoomprintError

router = api_router("history")

# The stream follows the stored events, so it is the same on every replica and can be resumed.
POLL_S: Final = 0.4


@router.get("/events")
async def list_events(caller: Reader, query: Annotated[EventQuery, Query()]) -> EventPage:
    """Enrolled devices entering and leaving zones, and monitors going down and coming back."""

    def read() -> EventPage:
        with caller.read() as site:
            return events.page(site, query)

    # Programs poll this. As a plain function it would queue behind ingest twice: to run, and to be checked.
    return await asyncio.to_thread(read)


def _stream_start(caller: Reader, last_event_id: Annotated[Cursor | None, Header()] = None) -> int:
    """A dependency, so that an unknown site is refused before the stream's headers are sent."""
    with caller.read() as site:
        return events.last_id(site) if last_event_id is None else last_event_id


@router.get("/events/stream", response_class=EventSourceResponse)
async def stream_events(
    caller: Reader, request: Request, after: Annotated[int, Depends(_stream_start)]
) -> AsyncIterator[ServerSentEvent]:
    """Server-sent events, from now or from after `Last-Event-ID`."""
    yield ServerSentEvent(comment="listening")
    while True:
        try:
            await caller.runtime.config_cache.grant(request.scope["token"])  # it may have been revoked
            page = await list_events(caller, EventQuery(after=after))
        except RoomprintError:
            return
        for event in page.events:
            yield ServerSentEvent(id=str(event.id), event=event.kind, data=event)
            after = event.id
        await asyncio.sleep(0 if page.next else POLL_S)


@router.get("/occupancy/history")
def list_counts(caller: Reader, span: Annotated[Span, Query()]) -> CountPage:
    """Each zone's count whenever it changed, at most once a minute."""
    with caller.read() as site:
        return counts.page(site, span)
