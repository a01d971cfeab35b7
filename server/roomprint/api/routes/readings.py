from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import unquote

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError

from roomprint.api.access import Reporter, api_router, caller_at
from roomprint_shared.wire import Batch, Receipt


class _Direct(APIRoute):
    """FastAPI describes the route, but its general way of calling one costs a third of a batch's time."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        async def handle(request: Request) -> Response:
            caller = caller_at(request, unquote(request.path_params["site"]), "monitor", "hub")
            try:
                batch = Batch.model_validate_json(await request.body())
            except ValidationError as error:
                raise RequestValidationError(error.errors(include_input=False)) from None
            receipt = await post_readings(caller, batch)
            return Response(receipt.model_dump_json(), media_type="application/json")

        return handle


router = api_router("readings")
router.route_class = _Direct


@router.post("/readings")
async def post_readings(caller: Reporter, batch: Batch) -> Receipt:
    """Acknowledged once stored; a repeat, with `accepted: 0`. An empty batch is a heartbeat."""
    config = await caller.runtime.config_cache.config(caller.site) if caller.grant.hub else None
    caller.grant.require_monitor(batch.monitor, config.hub_of_monitor.get(batch.monitor) if config else None)
    return await caller.runtime.ingest.admit(caller.site, batch)
