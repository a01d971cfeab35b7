from roomprint.api.access import Reporter, api_router
from roomprint_shared.wire import Batch, Receipt

router = api_router("readings")


@router.post("/readings")
async def post_readings(caller: Reporter, batch: Batch) -> Receipt:
    """Acknowledged once stored; a repeat, with `accepted: 0`. An empty batch is a heartbeat."""
    caller.grant.require_monitor(batch.monitor)
    return await caller.runtime.door.admit(caller.site, batch)
