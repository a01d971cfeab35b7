from fastapi import Response

from roomprint.api.access import Admin, PathName, PlanReader, api_router
from roomprint.api.files import Upload, gives, takes
from roomprint.operations.schema import Output
from roomprint.operations.site import floors
from roomprint.operations.site.floors import FloorChange, FloorInfo
from roomprint.storage.models import Floor

router = api_router("floors")


class Floors(Output):
    """A site's floors."""

    floors: list[FloorInfo]


@router.get("/floors")
def list_floors(caller: PlanReader) -> Floors:
    """Every floor, in the order that they were made."""
    with caller.read() as site:
        return Floors(floors=floors.listed(site))


@router.get("/floors/{name}")
def get_floor(caller: PlanReader, name: PathName) -> FloorInfo:
    """One floor, with the size and scale of its plan."""
    with caller.read() as site:
        return floors.describe(site.named(Floor, name))


@router.put("/floors/{name}")
def put_floor(caller: Admin, name: PathName, change: FloorChange) -> FloorInfo:
    """Create a floor, or change the fields given."""
    with caller.edit() as site:
        return floors.put(site, name, change)


@router.delete("/floors/{name}", status_code=204)
def delete_floor(caller: Admin, name: PathName) -> None:
    """Delete a floor and its plan. It is refused while a zone, monitor or survey is on the floor."""
    with caller.edit() as site:
        floors.delete(site, name)


@router.put("/floors/{name}/plan", openapi_extra=takes("image/png", "image/jpeg"))
def put_plan(caller: Admin, name: PathName, picture: Upload) -> FloorInfo:
    """Upload a floor's plan, creating the floor if need be. The picture's metadata is not kept."""
    cleaned = floors.clean_plan(picture)
    with caller.edit() as site:
        return floors.set_plan(site, name, *cleaned)


@router.get("/floors/{name}/plan", **gives("image/png", "image/jpeg"))
def get_plan(caller: PlanReader, name: PathName) -> Response:
    """The picture of a floor's plan."""
    with caller.read() as site:
        picture, media_type = floors.plan(site, name)
    return Response(picture, media_type=media_type)


@router.delete("/floors/{name}/plan", status_code=204)
def delete_plan(caller: Admin, name: PathName) -> None:
    """Delete the picture. The floor keeps its scale, zones and monitors."""
    with caller.edit() as site:
        floors.delete_plan(site, name)
