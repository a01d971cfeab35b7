import re
from typing import Final
from urllib.parse import unquote

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from roomprint.api.access import REPORTER_ROLES, SITE, Reporter, api_router
from roomprint.api.errors import EXPECTED, response_to
from roomprint.operations.access.tokens import Grant
from roomprint.runtime.base import Runtime
from roomprint_shared.wire import Batch, Receipt

_PATH: Final = re.compile(f"{SITE}/readings".format(site="([^/]+)"))

router = api_router("readings")


@router.post("/readings")
async def post_readings(caller: Reporter, batch: Batch) -> Receipt:
    """Acknowledged once stored; a repeat, with `accepted: 0`. An empty batch is a heartbeat."""
    return await _admit(caller.runtime, caller.grant, caller.site, batch)


class BatchMiddleware:
    """Answers in place of the route above, which spares each batch FastAPI's routing and dependencies.

    Batches are therefore not audited.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer an authenticated batch, and pass any other request on."""
        if scope.get("method") != "POST" or not (path := _PATH.fullmatch(scope["path"])):
            return await self._app(scope, receive, send)
        try:
            response = await _answer(Request(scope, receive), unquote(path[1]))
        except EXPECTED as error:
            response = response_to(error)
        return await response(scope, receive, send)


async def _answer(request: Request, site: str) -> Response:
    grant: Grant = request.scope["grant"]
    grant.require(site, *REPORTER_ROLES)
    try:
        batch = Batch.model_validate_json(await request.body())
    except ValidationError as error:
        raise RequestValidationError(error.errors(include_input=False)) from None
    receipt = await _admit(request.app.state.runtime, grant, site, batch)
    return Response(receipt.model_dump_json(), media_type="application/json")


async def _admit(runtime: Runtime, grant: Grant, site: str, batch: Batch) -> Receipt:
    config = await runtime.config_cache.config(site) if grant.hub else None
    grant.require_monitor(batch.monitor, config.hub_of_monitor.get(batch.monitor) if config else None)
    return await runtime.ingest.admit(site, batch)
