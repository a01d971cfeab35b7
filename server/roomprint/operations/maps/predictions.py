"""Predicted accuracy for a site's drawing, or for one that is only being tried. Nothing is stored."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Final

from pydantic import Field

from roomprint.operations.jobs.job_queue import Outcome
from roomprint.operations.schema import Input, Output
from roomprint.operations.site import floors, zones
from roomprint.science.data.layout import Layout, Placement, Zone
from roomprint.science.maps.modelled import WALL_DB
from roomprint.science.planning import predicting
from roomprint.science.planning.predicting import CAVEAT, CurvePoint, Suggestion, ZonePrediction
from roomprint.science.progress import Progress
from roomprint.storage.models import Floor, Monitor, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.walks import Metres
from roomprint_shared.wire import Name

MAX_WALL_DB: Final = 30  # physical: reinforced concrete


class TrialZone(Input):
    """A zone's outline, with corners as [x, y] in metres."""

    name: Name
    floor: Name | None = None
    polygon: zones.Polygon


class TrialMonitor(Input):
    """A monitor's position, in metres."""

    name: Name
    floor: Name | None = None
    x: Metres
    y: Metres


class PredictionRequest(Input):
    """What to predict. By default, it is the site's drawn zones and placed monitors."""

    add: int = Field(0, ge=0, le=predicting.MAX_ADDED, description="How many more monitors to suggest.")
    wall_db: float = Field(WALL_DB, ge=0, le=MAX_WALL_DB, description="The loss at a zone's outline.")
    open_zones: list[Name] = Field(
        [], max_length=zones.MAX_ZONES, description="These have no walls between each other."
    )
    floor: Name | None = Field(None, description="Only this floor's zones and monitors.")
    zones: list[TrialZone] | None = Field(None, description="In place of all the stored zones.")
    monitors: list[TrialMonitor] | None = Field(None, description="In place of all the stored monitors.")


class PredictionInfo(Output):
    """Predicted, not measured: the share of the time in the right zone, once the site is surveyed."""

    note: str = Field(CAVEAT, description="Show it with the figures.")
    monitors: int = Field(description="How many are placed.")
    accuracy: float = Field(description="From 0 to 1: the mean over the zones.")
    zones: list[ZonePrediction]
    suggestions: list[Suggestion] = Field(description="Places for more monitors, the most useful first.")
    curve: list[CurvePoint] = Field(description="The monitors placed, and then each suggestion.")
    undrawn_zones: list[str] = Field(description="Stored zones that were left out, for want of an outline.")
    unplaced_monitors: list[str] = Field(description="Stored monitors left out, for want of a position.")


@dataclass(frozen=True)
class _Prediction:
    """The work, in a form that can be sent to another process."""

    layout: Layout
    request: PredictionRequest
    left_out: dict[str, list[str]]

    def __call__(self, progress: Progress) -> Outcome:
        asked = self.request
        found = predicting.predict_accuracy(
            self.layout, asked.add, wall_db=asked.wall_db, open_zones=asked.open_zones, progress=progress
        )
        return Outcome(asdict(found) | self.left_out)


def plan(site: OpenSite, request: PredictionRequest) -> Callable[[Progress], Outcome]:
    """Read the drawing, and return the work whose result is a `PredictionInfo`."""
    if request.floor:
        site.named(Floor, request.floor)
    # As on the Plan page, whatever names no floor is on the first.
    first = next((floor.name for floor in floors.listed(site)), "")

    def is_wanted(floor: str | None) -> bool:
        return request.floor in (None, floor or first)

    drawn = [
        z for z in (site.all(StoredZone) if request.zones is None else request.zones) if is_wanted(z.floor)
    ]
    placed = [
        m for m in (site.all(Monitor) if request.monitors is None else request.monitors) if is_wanted(m.floor)
    ]
    layout = Layout(
        tuple(
            Zone(z.name, z.floor or first, tuple((x, y) for x, y in z.polygon)) for z in drawn if z.polygon
        ),
        tuple(
            Placement(m.name, m.floor or first, m.x, m.y)
            for m in placed
            if m.x is not None and m.y is not None
        ),
    )
    left_out = {
        "undrawn_zones": [zone.name for zone in drawn if not zone.polygon],
        "unplaced_monitors": [monitor.name for monitor in placed if monitor.x is None],
    }
    return _Prediction(layout, request, left_out)
