"""Floors, and the pictures of their plans."""

import hashlib
import io
from typing import Final

import shapely
from pydantic import Field, TypeAdapter, ValidationError
from sqlalchemy import update

from roomprint.operations.jobs import job_queue
from roomprint.operations.schema import ETag, Input, Output
from roomprint.operations.site import filters, renaming
from roomprint.report.plans import opened_picture
from roomprint.science.maps.checks import PixelScale
from roomprint.storage import etags
from roomprint.storage.models import Floor, Map, Monitor, StoredSurvey, StoredWalk, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError, ConflictError, NotFoundError
from roomprint_shared.walks import Metres
from roomprint_shared.wire import Name

MAX_FLOORS: Final = 1_000
MAX_PLAN_BYTES: Final = 20 * 2**20
_POINT: Final = TypeAdapter(list[Metres])


class Scale(Input):
    """x = (px - origin_x) * metres_per_pixel, and y likewise: downwards, unless `y_up`."""

    metres_per_pixel: float = Field(ge=1e-4, le=100)
    origin_x: Metres = Field(0, description="In pixels.")
    origin_y: Metres = Field(0, description="In pixels.")
    y_up: bool = False

    def converted(self, x: float, y: float, to: "Scale") -> list[float]:
        """The metres, at another scale, of the same spot in the picture; to the millimetre."""
        across = self.origin_x + x / self.metres_per_pixel - to.origin_x
        down = self.origin_y + (-y if self.y_up else y) / self.metres_per_pixel - to.origin_y
        return [round(pixels * to.metres_per_pixel, 3) for pixels in (across, -down if to.y_up else down)]


class FloorChange(Input):
    """The fields to set on a floor."""

    name: Name | None = Field(None, description="A new name.")
    scale: Scale | None = None
    keep_on_picture: bool = Field(
        False, description="With a new scale: give its zones and monitors the metres that keep them in place."
    )


class PlanInfo(Output):
    """The picture of a plan. Its width and height are in pixels."""

    media_type: str
    width: int
    height: int
    digest: str = Field(description="Changes when the picture does.")


class FloorInfo(Output):
    """A floor, with its plan's size and scale if it has them."""

    name: str
    plan: PlanInfo | None
    scale: Scale | None
    etag: ETag


def ensure(site: OpenSite, name: str) -> Floor:
    """Find or create a floor."""
    return site.ensure(Floor, name, limit=MAX_FLOORS)


def describe(row: Floor) -> FloorInfo:
    """A floor as the API shows it."""
    return FloorInfo.model_validate(
        {"name": row.name, "plan": row.plan_info, "scale": row.scale, "etag": etags.of(row)}
    )


def listed(site: OpenSite) -> list[FloorInfo]:
    """Every floor, in order of creation, since "first" would sort before "ground"."""
    return [describe(row) for row in sorted(site.all(Floor), key=lambda row: row.id)]


def pixel_scales(site: OpenSite) -> dict[str, PixelScale]:
    """The scale of each floor that has one, in order of creation."""
    return {
        floor.name: PixelScale(
            (to.origin_x, to.origin_y), (to.metres_per_pixel, to.metres_per_pixel * (-1 if to.y_up else 1))
        )
        for floor in listed(site)
        if (to := floor.scale)
    }


def put(site: OpenSite, name: str, change: FloorChange) -> FloorInfo:
    """Create a floor, or change the fields given. Everything on it follows a new name."""
    row = ensure(site, name)
    if change.keep_on_picture:
        if not (row.scale and change.scale):
            raise BadInputError("keep_on_picture needs a floor that has a scale, and a new scale")
        _convert_drawing(site, name, Scale.model_validate(row.scale), change.scale)
    if "scale" in change.model_fields_set:
        row.scale = change.scale.model_dump() if change.scale else None
    if change.name and change.name != name:
        site.rename(row, change.name)
        for table in (StoredZone, Monitor, StoredWalk):
            mine = (table.site_id == site.row.id, table.floor == name)
            site.db.execute(update(table).where(*mine).values(floor=change.name))
        renaming.follow(site, StoredSurvey, "floor", name, change.name)
        renaming.follow(site, Map, "floor", name, change.name)
        renaming.in_open_walks(site, "floor", name, change.name)
        filters.follow_floor(site, name, change.name)
    return describe(row)


def _convert_drawing(site: OpenSite, name: str, old: Scale, new: Scale) -> None:
    # What names no floor is shown on the first.
    here = (name, None) if listed(site)[0].name == name else (name,)

    def converted(x: float, y: float) -> list[float]:
        try:
            return _POINT.validate_python(old.converted(x, y, new))
        except ValidationError as error:
            raise BadInputError("at this scale a zone or monitor would be impossibly far away") from error

    for zone in site.all(StoredZone):
        if zone.polygon and zone.floor in here:
            zone.polygon = [converted(x, y) for x, y in zone.polygon]
            if not shapely.Polygon(zone.polygon).is_valid:
                raise BadInputError(f"at this scale the zone {zone.name!r} would shrink to nothing")
    for monitor in site.all(Monitor):
        if monitor.x is not None and monitor.y is not None and monitor.floor in here:
            monitor.x, monitor.y = converted(monitor.x, monitor.y)
    job_queue.rebuild_maps(site)


def delete(site: OpenSite, name: str) -> None:
    """Delete a floor, unless a zone, monitor or survey is on it."""
    row = site.named(Floor, name)
    users = [f"zone {zone.name!r}" for zone in site.all(StoredZone, StoredZone.floor == name)]
    users += [f"monitor {monitor.name!r}" for monitor in site.all(Monitor, Monitor.floor == name)]
    users += [
        f"survey {survey.id}"
        for survey in site.all(StoredSurvey)
        if name in renaming.names_today(survey, "floor")
    ]
    if users:
        raise ConflictError(f"floor {name!r} is in use by {', '.join(users[:5])}; move or delete those first")
    site.db.delete(row)


def clean_plan(data: bytes) -> tuple[bytes, PlanInfo]:
    """Encode the picture again, upright and without metadata or appended data."""
    image, kind = opened_picture(data, hint="; the web pages take an SVG, and draw it as a PNG")
    image.info.clear()
    out = io.BytesIO()
    image.save(out, kind, quality=92)
    digest = hashlib.sha256(out.getvalue()).hexdigest()[:16]
    return out.getvalue(), PlanInfo(
        media_type=f"image/{kind.lower()}", width=image.width, height=image.height, digest=digest
    )


def set_plan(site: OpenSite, name: str, picture: bytes, info: PlanInfo) -> FloorInfo:
    """Store a picture from `clean_plan`, creating the floor if need be."""
    row = ensure(site, name)
    row.plan, row.plan_info = picture, info.model_dump()
    return describe(row)


def plan(site: OpenSite, name: str) -> tuple[bytes, str]:
    """A floor's picture and its media type."""
    row = site.named(Floor, name)
    if row.plan is None or row.plan_info is None:
        raise NotFoundError(f"floor {name!r} has no plan")
    return row.plan, row.plan_info["media_type"]


def delete_plan(site: OpenSite, name: str) -> None:
    """Delete a floor's picture, and keep its scale."""
    row = site.named(Floor, name)
    row.plan = row.plan_info = None
