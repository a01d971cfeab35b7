"""Choose a method, and add its virtual points to a survey."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.spatial import KDTree

from roomprint.science.data.bands import on_reference_band
from roomprint.science.data.fingerprints import NOT_HEARD, NOT_LISTENING, Floats, Ints, any_heard
from roomprint.science.data.frames import refuses_tables
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.interpolation.ground import walkable
from roomprint.science.interpolation.interpolator import Interpolator
from roomprint.science.interpolation.options import (
    METHODS,
    DensifyOptions,
    DensifySummary,
    Method,
    MethodScore,
)
from roomprint.science.interpolation.points import SILENCE_DBM, ReferencePoints, spots
from roomprint.science.interpolation.validation import held_out_errors
from roomprint.science.progress import Progress, part_of, silent
from roomprint_shared.errors import BadInputError

MAX_POINTS_PER_FLOOR: Final = 400  # a continuous walk is pooled down to this many
LEAST_GAIN: Final = 0.03  # a smaller gain does not pay for a larger map
LEAST_STANDARD_ERRORS: Final = 1.3  # luck alone gives this much about one time in ten
FEWEST_TESTED_POINTS: Final = 8


@dataclass(frozen=True, eq=False)
class Densified:
    """A survey with virtual points added, and how their method was chosen."""

    survey: Survey  # the measured rows as they came, then the virtual points
    summary: DensifySummary

    @property
    def method(self) -> Method:
        """The method that made the virtual points; "none" if there are none."""
        return self.summary.method


@refuses_tables
def densify(
    survey: Survey,
    method: str = "auto",
    layout: Layout = Layout(),  # noqa: B008
    progress: Progress = silent,
    options: DensifyOptions = DensifyOptions(),  # noqa: B008
) -> Densified:
    """Add virtual points on walkable ground, in place of any that the survey has.

    "auto" is the Gaussian process, but it adds nothing unless held-out points clearly gain.
    """
    if method not in METHODS:
        raise BadInputError(f"there is no interpolation method {method!r}; there are {', '.join(METHODS)}")
    measured = survey.take(~survey.virtual)
    placed = measured.take(measured.has_position & any_heard(measured.rssi))
    if method == "none":
        return _result(measured, [], "none", "No interpolation was asked for.", [])
    if not len(placed):
        if method != "auto":
            raise BadInputError(f"{method} needs positions, and the survey has no columns 'x' and 'y'")
        return _result(measured, [], "none", "The survey has no positions to interpolate between.", [])

    placed, point, points = _reference_points(placed, layout)
    chosen: Method = "gp" if method == "auto" else method
    interpolator = Interpolator.of(points, chosen, options)
    errors = held_out_errors(placed, point, points, chosen, layout, options, part_of(progress, 0, 0.85))
    helps, reason = _verdict(chosen, errors)
    trials = _trials(chosen, interpolator.settings, errors)
    if method == "auto" and not helps:
        return _result(measured, [], "none", reason, trials)
    progress("adding virtual points", 0.85)
    virtual = [
        _virtual_rows(survey, interpolator, floor, layout, options) for floor in np.unique(points.floor)
    ]
    return _result(measured, virtual, chosen, reason, trials)


def virtual_points(
    survey: Survey,
    method: Method,
    layout: Layout,
    options: DensifyOptions = DensifyOptions(),  # noqa: B008
) -> Survey:
    """The rows that `densify` adds with one method, without its test. Every row of `survey` is measured."""
    if not survey.has_position.any():
        return survey.take(slice(0))
    points = _reference_points(survey.take(survey.has_position), layout)[2]
    interpolator = Interpolator.of(points, method, options)
    floors = np.unique(points.floor)
    return Survey.joined([_virtual_rows(survey, interpolator, floor, layout, options) for floor in floors])


def _reference_points(placed: Survey, layout: Layout) -> tuple[Survey, Ints, ReferencePoints]:
    """The rows with their zones and on one band, the number of each one's point, and the points."""
    placed = on_reference_band(layout.label(placed))
    point = spots(placed, MAX_POINTS_PER_FLOOR)
    return placed, point, ReferencePoints.of(placed, point)


def _verdict(method: Method, errors: Floats) -> tuple[bool, str]:
    """Whether the method clearly helps the held-out points, and a sentence that says so."""
    before, after = errors
    if len(before) < FEWEST_TESTED_POINTS:
        return False, "The survey has too few points to test interpolation on."
    saved = before - after
    luck = LEAST_STANDARD_ERRORS * saved.std(ddof=1) / np.sqrt(len(saved))
    figures = (
        f"On {len(saved)} held-out points, {method} takes the mean 1-NN error "
        f"from {before.mean():.2f} m to {after.mean():.2f} m"
    )
    if saved.mean() > max(LEAST_GAIN * before.mean(), luck):
        return True, f"{figures}."
    return False, f"{figures}, which is no clear gain."


def _trials(method: Method, settings: str, errors: Floats) -> list[MethodScore]:
    if not errors.size:
        return []
    before, after = errors.mean(axis=1).tolist()
    return [
        MethodScore(method="none", settings="", error_m=before, gain=0),
        MethodScore(method=method, settings=settings, error_m=after, gain=1 - after / max(before, 1e-9)),
    ]


def _virtual_rows(
    survey: Survey, interpolator: Interpolator, floor: str, layout: Layout, options: DensifyOptions
) -> Survey:
    points = interpolator.points
    own = points.take(points.floor == floor)
    xy, zone = walkable(points, floor, layout, options.spacing_m)
    if len(own) < 2:
        xy, zone = xy[:0], zone[:0]
    strength = interpolator.strengths_at(floor, xy)
    rssi = np.where(strength > 0, np.round(strength + SILENCE_DBM, 1), NOT_HEARD)
    # A monitor is no evidence where it has not been surveyed, and interpolation does not change that.
    rssi[~own.listening[KDTree(own.xy).query(xy)[1]]] = NOT_LISTENING
    # Where zones follow from polygons, they go on doing so when the polygons are redrawn.
    zone = zone if survey.has_zone.any() else np.full(len(xy), "")
    rows = Survey.from_levels(survey.monitors, rssi, floor=floor, zone=zone, xy=xy, virtual=True, row=0)
    return rows.take(any_heard(rows.rssi))


def _result(
    measured: Survey, virtual: list[Survey], method: Method, reason: str, trials: list[MethodScore]
) -> Densified:
    summary = DensifySummary(
        method=method,
        reason=reason,
        measured_rows=len(measured),
        virtual_rows=sum(map(len, virtual)),
        trials=trials,
    )
    return Densified(Survey.joined([measured, *virtual]), summary)
