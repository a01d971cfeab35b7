"""Groups of zones, such as a ward. A group exists while a zone names it, and each floor is one too."""

from roomprint.storage.models import StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import NotFoundError


def listed(site: OpenSite) -> dict[str, list[str]]:
    """Every group's zones, by name. A group that has a floor's name includes that floor's zones."""
    members: dict[str, list[str]] = {}
    for zone in site.all(StoredZone):
        for group in {zone.floor, *zone.groups}:
            if group:
                members.setdefault(group, []).append(zone.name)
    return dict(sorted(members.items()))


def zones_in(site: OpenSite, group: str) -> list[str]:
    """The names of a group's or a floor's zones. Raises `NotFoundError` if it has none."""
    if (zones := listed(site).get(group)) is None:
        raise NotFoundError(f"no zone of site {site.row.name!r} is in a group or on a floor {group!r}")
    return zones
