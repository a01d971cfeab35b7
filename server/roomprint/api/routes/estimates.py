from typing import Annotated

from fastapi import Query, Response
from pydantic import Field
from pydantic_core import to_json

from roomprint.api.access import PathName, Reader, api_router
from roomprint.operations.ingest.identities import Kind
from roomprint.operations.schema import Input, Output
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.locating import ExplainedEstimate
from roomprint.operations.tracking.snapshots import Estimate, Occupancy
from roomprint_shared.wire import Name

router = api_router("live")


class EstimateQuery(Input):
    """Filters and paging for the list of estimates."""

    limit: int = Field(1_000, ge=1, le=50_000)
    after: str = Field("", max_length=64, description="The `next` of the page before.")
    zone: Name | None = None
    floor: Name | None = None
    kind: Kind | None = None


class EstimatePage(Output):
    """One page of estimates. `next` is null on the last."""

    estimates: list[Estimate]
    unavailable: list[str] = Field(
        description="Enrolled devices with no estimate, while no monitor listens. Others are away."
    )
    next: str | None


@router.get("/devices/{name}/estimate")
async def get_estimate(caller: Reader, name: PathName) -> ExplainedEstimate:
    """Where an enrolled device is now, with the runners-up and what each monitor heard."""
    return await caller.runtime.estimate(caller.site, name)


@router.get("/estimates", response_model=EstimatePage)
async def list_estimates(caller: Reader, query: Annotated[EstimateQuery, Query()]) -> Response:
    """List the devices that are not away.

    Strangers are listed only for an admin, or a reader with the right `strangers`. Each goes by a pseudonym
    that lasts a day.
    """
    if query.kind not in (None, "enrolled"):
        caller.grant.require_strangers()
    if caller.grant.strangers and query.kind != "enrolled":
        caller.audit.details["strangers"] = True
    else:
        query.kind = "enrolled"  # before paging, so that no cursor holds a pseudonym
    config = await caller.runtime.config_cache.config(caller.site)
    shown = caller.runtime.snapshots(config.id)
    estimates, cursor = snapshots.page(shown, config, **query.model_dump())
    page = {
        "estimates": estimates,
        "unavailable": snapshots.unavailable_unlisted(shown, config),
        "next": cursor,
    }
    # Checking thousands of estimates against their model would take longer than making them.
    return Response(to_json(page), media_type="application/json")


@router.get("/occupancy")
async def get_occupancy(caller: Reader) -> Occupancy:
    """Devices per zone, unsure ones included and fixtures left out; and people, where they are calibrated."""
    config = await caller.runtime.config_cache.config(caller.site)
    return caller.runtime.people.occupancy(caller.runtime.snapshots(config.id), config)
