from roomprint.api.access import Admin, PathName, PlanReader, api_router
from roomprint.operations.schema import Output
from roomprint.operations.site import groups, zones
from roomprint.operations.site.zones import Doorways, Merge, ZoneChange, ZoneInfo
from roomprint.operations.surveying import reassigning
from roomprint.storage.models import StoredZone

router = api_router("zones")


class Zones(Output):
    """A site's zones."""

    zones: list[ZoneInfo]


class ZoneGroup(Output):
    """A group of zones, or a floor."""

    name: str
    zones: list[str]


class ZoneGroups(Output):
    """A site's groups."""

    groups: list[ZoneGroup]


@router.get("/groups")
def list_groups(caller: PlanReader) -> ZoneGroups:
    """Every group that a zone is in, and every floor that has a zone, by name."""
    with caller.read() as site:
        return ZoneGroups(
            groups=[ZoneGroup(name=name, zones=own) for name, own in groups.listed(site).items()]
        )


@router.get("/doorways")
def list_doorways(caller: PlanReader) -> Doorways:
    """The pairs of zones that a door or stairs join. The site's settings change them."""
    with caller.read() as site:
        return zones.doorways(site)


@router.get("/zones")
def list_zones(caller: PlanReader) -> Zones:
    """Every zone, drawn or not, by name."""
    with caller.read() as site:
        return Zones(zones=zones.listed(site))


@router.get("/zones/{name}")
def get_zone(caller: PlanReader, name: PathName) -> ZoneInfo:
    """One zone, with its outline in metres if it is drawn."""
    with caller.read() as site:
        return zones.describe(site.named(StoredZone, name))


@router.put("/zones/{name}")
def put_zone(caller: Admin, name: PathName, change: ZoneChange) -> ZoneInfo:
    """Create a zone, or change the fields given. The map is built again."""
    with caller.edit() as site:
        return zones.put(site, name, change)


@router.post("/zones/{name}/merge")
def merge_zones(caller: Admin, name: PathName, request: Merge) -> ZoneInfo:
    """Make other zones part of this one, which may be new."""
    with caller.edit() as site:
        return zones.merge(site, name, request)


@router.post("/zones/{name}/reassign", status_code=204)
def reassign_zone(caller: Admin, name: PathName) -> None:
    """Give its survey rows to the zones drawn in its place. Unlike deleting it, this unlabels no row."""
    with caller.edit() as site:
        reassigning.reassign(site, name)


@router.delete("/zones/{name}", status_code=204)
def delete_zone(caller: Admin, name: PathName) -> None:
    """Delete a zone. Its survey rows take whichever zone is drawn around them."""
    with caller.edit() as site:
        zones.delete(site, name)
