import asyncio
from typing import Annotated, Final

from anyio import from_thread
from fastapi import Depends, Query, Request, Response
from fastapi.sse import format_sse_event
from pydantic import Field

from roomprint.api import streams
from roomprint.api.access import API, Admin, Anyone, Hub, PathName, api_router
from roomprint.api.files import download, gives
from roomprint.operations.access import installer, tokens
from roomprint.operations.access.tokens import JoinedHub
from roomprint.operations.history import expiry
from roomprint.operations.hubs import inventory, tracked
from roomprint.operations.hubs.inventory import HubMonitors, Inventory
from roomprint.operations.hubs.state import HubReader
from roomprint.operations.hubs.tracked import TrackRequest
from roomprint.operations.schema import Output
from roomprint_shared.errors import ForbiddenError

router = api_router("Home Assistant", API)

# Apart from the event streams, so that viewers cannot keep Home Assistant out.
MAX_STREAMS: Final = 50
_STREAMS: Final = streams.Streams[bytes](MAX_STREAMS)


class HubJoinCode(Output):
    """A one-time code for a hub, and the address to give it with the code."""

    code: str
    expires: float | None
    server: str = Field(description="An address that the hub can reach; never localhost.")
    warning: str | None


def _hub_name(caller: Hub) -> str:
    if caller.grant.hub is None:
        raise ForbiddenError("only a hub's own token can speak for it")
    return caller.grant.hub


HubName = Annotated[str, Depends(_hub_name)]


@router.post("/sites/{site}/hubs/{name}/join-code", status_code=201)
def issue_hub_join_code(caller: Admin, name: PathName, request: Request) -> HubJoinCode:
    """Issue a code that works once, within a day. A hub that joins under a known name keeps what it had."""
    with caller.edit() as site:
        code = tokens.issue_hub_code(site, name)
    server, warning = installer.reachable_url(caller.runtime.settings, str(request.base_url))
    return HubJoinCode(code=code.token, expires=code.expires, server=server, warning=warning)


@router.post("/hub/join")
def join_as_hub(caller: Anyone, request: Request) -> JoinedHub:
    """Exchange a hub's join code, sent as the bearer token, for its token. Its last one is revoked."""
    if caller.grant.role != "join" or caller.grant.hub is None:
        raise ForbiddenError(
            "this is not a join code for Home Assistant; `roomprint home-assistant` prints one"
        )
    with caller.edit() as site:
        return tokens.join_as_hub(site, request.scope["token"])


@router.put("/sites/{site}/hub/inventory")
def put_hub_inventory(caller: Hub, hub: HubName, listed: Inventory) -> HubMonitors:
    """Make monitors, zones and floors of a hub's scanners, areas and floors, and follow their changes."""
    with caller.edit() as site:
        return inventory.apply(site, hub, caller.grant.owner, listed)


@router.put("/sites/{site}/hub/devices/{name}", status_code=204)
def track_hub_device(caller: Hub, hub: HubName, name: PathName, request: TrackRequest) -> None:
    """Enrol a device for the hub, share one that has this identity, or say whether one is carried."""
    with caller.edit() as site:
        device = tracked.track(site, hub, name, request)
        caller.audit.device_id, address = device.id, device.address
    if request.address and address:
        from_thread.run(caller.runtime.stop_counting_as_stranger, caller.site, address)


@router.delete("/sites/{site}/hub/devices/{name}", status_code=204)
def release_hub_device(caller: Hub, hub: HubName, name: PathName) -> None:
    """Stop tracking a device. One that this hub enrolled is deleted, with its history."""
    with caller.edit() as site:
        caller.audit.device_id = tracked.own(site, hub, name).device_id
        tracked.release(site, hub, name)
    expiry.erase(caller.runtime.store, caller.runtime.journal, seconds=1)


@router.get("/sites/{site}/hub/stream", **gives(streams.MEDIA_TYPE))
async def stream_hub_state(
    caller: Hub,
    hub: HubName,
    counts: Annotated[bool, Query(description="Also send each zone's count.")] = False,
) -> Response:
    """Server-sent events: the hub's devices and the site's zones, now and after each change."""
    runtime, reader = caller.runtime, HubReader(caller.runtime.store, hub, counts=counts)
    sent = b""

    async def read() -> bytes:
        config = await runtime.config_cache.config(caller.site)
        state = await asyncio.to_thread(reader.read, config, runtime.snapshots(config.id))
        return format_sse_event(data_str=state.model_dump_json(), event="state")

    async def unsent(latest: bytes) -> bytes:
        nonlocal sent
        before, sent = sent, latest
        return b"" if latest == before else latest

    return _STREAMS.response(caller, read, unsent, hub, counts)


@router.get("/home-assistant/integration", **gives("application/zip"))
def get_home_assistant_integration(_: Anyone) -> Response:
    """The Home Assistant integration that matches this server, to unpack in the configuration folder."""
    return download(installer.home_assistant_zip(), "application/zip", "roomprint-home-assistant.zip")
