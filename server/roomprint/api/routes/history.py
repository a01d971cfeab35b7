import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any, Final, TypeVar, get_args

from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from roomprint.api.access import Caller, Reader, api_router
from roomprint.api.files import download, gives
from roomprint.api.lists import ALSO_CSV, csv_download, table_download
from roomprint.operations.history import counts, events, gaps, stays, usage_report, utilisation
from roomprint.operations.history.counts import CountPage
from roomprint.operations.history.dwell import DwellQuery, Dwells, FlowQuery, Flows, SpanStays
from roomprint.operations.history.events import EventPage, EventQuery
from roomprint.operations.history.gaps import Gaps
from roomprint.operations.history.people import Models
from roomprint.operations.history.periods import Extent
from roomprint.operations.history.spans import PagedSpan, Span
from roomprint.operations.history.stays import StayPage, StayQuery
from roomprint.operations.history.tables import AnswerTable
from roomprint.operations.history.usage_report import ReportQuery
from roomprint.operations.history.utilisation import PeriodPage, PeriodQuery, Utilisation, UtilisationQuery
from roomprint.operations.site.times import time_zone_of
from roomprint.storage.store import OpenSite

router = api_router("history")

# History has threads of its own, so that no batch waits behind it, and no page of rows behind a year's sums.
_LISTING: Final = ThreadPoolExecutor(3, "history lists")
_ADDING_UP: Final = ThreadPoolExecutor(2, "history sums")

Asked = TypeVar("Asked", bound=Span)
Question = TypeVar("Question")
Result = TypeVar("Result")


@router.get("/events", response_model=EventPage, responses=ALSO_CSV)
async def list_events(caller: Reader, query: Annotated[EventQuery, Query()]) -> Response:
    """Enrolled devices entering and leaving zones, and monitors going down and coming back."""
    return await _list(caller, query, events.page, "events")


@router.get("/stays", response_model=StayPage, responses=ALSO_CSV)
async def list_stays(caller: Reader, query: Annotated[StayQuery, Query()]) -> Response:
    """Where enrolled devices have been: each stay in a zone, from first to last heard, and why it ended."""
    return await _list(caller, query, stays.page, "stays")


@router.get("/occupancy/history", response_model=CountPage, responses=ALSO_CSV)
async def list_counts(caller: Reader, span: Annotated[PagedSpan, Query()]) -> Response:
    """Each zone's count whenever it had changed, looked at once a minute."""
    return await _list(caller, span, counts.page, "counts")


@router.get("/occupancy/periods", response_model=PeriodPage, responses=ALSO_CSV)
async def list_periods(caller: Reader, query: Annotated[PeriodQuery, Query()]) -> Response:
    """Every zone's mean and peak in every period of a span."""
    return await _list(caller, query, _with_people(caller, utilisation.by_period), "periods")


@router.get("/utilisation", response_model=Utilisation, responses=ALSO_CSV)
async def list_utilisation(caller: Reader, query: Annotated[UtilisationQuery, Query()]) -> Response:
    """Every zone's mean and peak by hour of the day and by weekday, in the site's time zone."""
    return await _list(caller, query, _with_people(caller, utilisation.by_hour_of_week), "utilisation")


@router.get("/dwell", response_model=Dwells, responses=ALSO_CSV)
async def list_dwell(caller: Reader, query: Annotated[DwellQuery, Query()]) -> Response:
    """How long enrolled devices stay, by zone and by device."""
    return await _list(caller, query, lambda site, asked: SpanStays(site, asked).dwell(asked.by), "dwell")


@router.get("/flows", response_model=Flows, responses=ALSO_CSV)
async def list_flows(caller: Reader, query: Annotated[FlowQuery, Query()]) -> Response:
    """How often enrolled devices move from one zone to another."""
    return await _list(caller, query, lambda site, asked: SpanStays(site, asked).flows(), "flows")


@router.get("/gaps", response_model=Gaps, responses=ALSO_CSV)
async def list_gaps(caller: Reader, query: Annotated[Extent, Query()]) -> Response:
    """When each zone was not listened to."""
    return await _list(caller, query, gaps.listed, "gaps")


@router.get("/report", **gives("text/html"))
async def get_report(caller: Reader, query: Annotated[ReportQuery, Query()]) -> Response:
    """How the site, a group or a zone was used in a span, as one page that can be mailed or printed."""
    page = await _read(caller, _ADDING_UP, lambda site: _with_people(caller, usage_report.html)(site, query))
    return download(page, "text/html", "report.html")


def _with_people(
    caller: Caller, answer: Callable[[OpenSite, Question, Models], Result]
) -> Callable[[OpenSite, Question], Result]:
    return lambda site, query: answer(site, query, caller.runtime.people.models(site))


async def _read(caller: Caller, threads: ThreadPoolExecutor, work: Callable[[OpenSite], Result]) -> Result:
    def read() -> Result:
        with caller.read() as site:
            return work(site)

    return await asyncio.get_running_loop().run_in_executor(threads, read)


async def _list(
    caller: Caller, query: Asked, answer: Callable[[OpenSite, Asked], BaseModel | AnswerTable[Any]], name: str
) -> Response:
    """An answer as JSON, or the rows in its field `name` as CSV: all of them, unless a limit is given."""
    threads = _ADDING_UP if isinstance(query, Extent) else _LISTING

    def as_json(site: OpenSite) -> Response:
        page = answer(site, query)
        text = page.json(name) if isinstance(page, AnswerTable) else page.model_dump_json()
        return Response(text, media_type="application/json")

    if query.format == "json":
        return await _read(caller, threads, as_json)

    def table(site: OpenSite, asked: Asked) -> tuple[Response, Asked | None]:
        page = answer(site, asked)
        if isinstance(page, AnswerTable):
            file, fields = table_download(name, page, time_zone_of(site)), page.beside
        else:
            model, fields = get_args(type(page).model_fields[name].annotation)[0], dict(page)
            file = csv_download(name, model, [*fields.get("before", ()), *fields[name]], time_zone_of(site))
        if fields.get("next") is None or "limit" in caller.request.query_params:
            return file, None
        # A span that ends now must not move between pages.
        span = {edge: fields[edge] for edge in ("since", "until") if edge in fields}
        return file, asked.model_copy(update={"after": fields["next"], **span})

    async def parts(first: Response, following: Asked | None) -> AsyncIterator[bytes]:
        yield bytes(first.body)
        while following:
            file, following = await _read(caller, threads, partial(table, asked=following))
            yield bytes(file.body).partition(b"\n")[2]

    first, following = await _read(caller, threads, partial(table, asked=query))
    headers = {"Content-Disposition": first.headers["Content-Disposition"]}
    return StreamingResponse(parts(first, following), media_type="text/csv", headers=headers)
