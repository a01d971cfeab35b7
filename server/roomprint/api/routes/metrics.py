import asyncio

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from roomprint.api.errors import DOCUMENTED
from roomprint.api.files import gives
from roomprint.api.middleware import bearer
from roomprint.integrations import metrics

router = APIRouter(tags=["health"], responses={status: DOCUMENTED[status] for status in (401, 403, 503)})


@router.get("/metrics", openapi_extra={"security": [{"token": []}]}, **gives("text/plain"))
async def get_metrics(request: Request) -> Response:
    """For Prometheus, with a read token. A site's token shows no other site."""
    runtime = request.app.state.runtime
    grant = await runtime.config_cache.grant(
        bearer(dict(request.scope["headers"]).get(b"authorization", b""))
    )
    grant.require(grant.site, "read")
    text = await asyncio.to_thread(metrics.exposition, runtime, grant.site)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4, headers={"Cache-Control": "no-store"})
