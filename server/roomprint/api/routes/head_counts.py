from typing import Annotated

from fastapi import Query, Response

from roomprint.api.access import Admin, PathId, Reader, api_router
from roomprint.api.lists import ALSO_CSV, csv_download
from roomprint.operations.history import head_counts
from roomprint.operations.history.head_counts import HeadCountInfo, HeadCountRequest, HeadCounts
from roomprint.operations.history.spans import Span
from roomprint.operations.site.times import time_zone_of
from roomprint.storage.models import HeadCount

router = api_router("history")


@router.post("/head-counts", status_code=201)
def add_head_count(caller: Admin, request: HeadCountRequest) -> HeadCountInfo:
    """Say how many people are, or were, in a zone. From then on its counts come with estimated people."""
    config = caller.config()
    shown = caller.runtime.snapshots(config.id)
    with caller.edit() as site:
        added = head_counts.add(site, request, shown, config)
    caller.runtime.people.refresh([caller.config()])
    return added


@router.get("/head-counts", response_model=HeadCounts, responses=ALSO_CSV)
def list_head_counts(caller: Reader, span: Annotated[Span, Query()]) -> HeadCounts | Response:
    """The head counts that have been entered, each with the devices counted at its time."""
    with caller.read() as site:
        found = head_counts.listed(site, span)
        if span.format == "csv":
            return csv_download("head-counts", HeadCountInfo, found.head_counts, time_zone_of(site))
        return found


@router.delete("/head-counts/{number}", status_code=204)
def delete_head_count(caller: Admin, number: PathId) -> None:
    """Delete a head count. A zone that has none left shows no people."""
    with caller.edit() as site:
        site.db.delete(site.numbered(HeadCount, number))
    caller.runtime.people.refresh([caller.config()])
