from typing import Final
from urllib.parse import unquote

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from pydantic import ValidationError

from roomprint.api.errors import DOCUMENTED, Failure, explain, response_to
from roomprint.integrations import find3
from roomprint.integrations.find3 import Find3Scan
from roomprint.integrations.metrics import PEER_MESSAGES
from roomprint.operations.schema import Output
from roomprint_shared.errors import BadInputError, RoomprintError

_BODY: Final = {"requestBody": {"content": {"application/json": {"schema": Find3Scan.model_json_schema()}}}}


class Find3Reply(Output):
    """The reply that FIND3's scanner expects."""

    success: bool
    message: str


# The middleware and the router answer 413 and most 404s before the route is reached, in our usual shape.
router = APIRouter(
    tags=["FIND3"],
    responses={
        **{status: DOCUMENTED[status] | {"model": Find3Reply} for status in (400, 401, 403, 429, 503)},
        404: DOCUMENTED[404] | {"model": Find3Reply | Failure},
        413: DOCUMENTED[413],
    },
)


@router.post("/find3/{token}/passive", response_model=Find3Reply, openapi_extra=_BODY)
async def post_passive(token: str, request: Request) -> JSONResponse:
    """For FIND3's scanner, with the monitor's token or an admin's. As in FIND3, a bad record gets 200."""
    runtime = request.app.state.runtime
    try:
        grant = await runtime.config_cache.grant(unquote(token))
        grant.require(grant.site, "monitor")
        try:
            scan = Find3Scan.model_validate_json(await request.body())
        except ValidationError as error:
            PEER_MESSAGES.labels(grant.site or "", "find3", "malformed").inc()
            problems = error.errors()
            return _failure(400 if problems[0]["type"] == "json_invalid" else 200, explain(problems))
        return JSONResponse({"success": True, "message": await find3.take(runtime, grant, scan)})
    except RoomprintError as error:
        return _failure(
            200 if isinstance(error, BadInputError) else response_to(error).status_code, str(error)
        )


def _failure(status: int, message: str) -> JSONResponse:
    """The scanner shows `message` whatever the status, and would show nothing of our usual shape."""
    return JSONResponse({"success": False, "message": message}, status)
