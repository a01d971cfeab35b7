"""Choose a method, and add its virtual points to a survey."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.spatial import KDTree

from roomprint.science.data.bands import on_reference_band
from roomprint.science.data.fingerprints import NOT_HEARD, NOT_LISTENING, Floats, any_heard
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.interpolation.candidates import CandidateMethod, candidates
from roomprint.science.interpolation.ground import walkable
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
LEAST_STANDARD_ERRORS: Final = 2.0  # the best of six tries looks this good by luck about one time in ten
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


def densify(
    survey: Survey,
    method: str = "auto",
    layout: Layout = Layout(),  # noqa: B008
    progress: Progress = silent,
    options: DensifyOptions = DensifyOptions(),  # noqa: B008
) -> Densified:
    """Add virtual points on walkable ground, in place of any that the survey has.

    "auto" takes the method that does best on held-out points, and none unless that clearly helps.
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

    placed = on_reference_band(layout.label(placed))
    point = spots(placed, MAX_POINTS_PER_FLOOR)
    points = ReferencePoints.of(placed, point)
    tried = candidates(method, options, points)
    errors = held_out_errors(
        placed, point, points, tried, layout, options.spacing_m, options.seed, part_of(progress, 0, 0.85)
    )
    chosen, reason = _choose(tried, errors, may_decline=method == "auto")
    if chosen is None:
        return _result(measured, [], "none", reason, _trials(tried, errors))
    progress("adding virtual points", 0.85)
    virtual = [
        _virtual_rows(survey, points, floor, chosen, layout, options) for floor in np.unique(points.floor)
    ]
    return _result(measured, virtual, chosen.method, reason, _trials(tried, errors))


def _choose(
    tried: list[CandidateMethod], errors: Floats, *, may_decline: bool
) -> tuple[CandidateMethod | None, str]:
    if errors.shape[1] < FEWEST_TESTED_POINTS:
        return None if may_decline else tried[0], "The survey has too few points to test interpolation on."
    # Among those that the test cannot tell from the winner, the most trusted.
    behind = errors[1:] - errors[1 + errors[1:].mean(axis=1).argmin()]
    best = int((behind.mean(axis=1) <= _standard_error(behind)).argmax())
    before, after = errors[0], errors[1 + best]
    saved = before - after
    luck = LEAST_STANDARD_ERRORS * float(_standard_error(saved))
    figures = (
        f"On {len(saved)} held-out points, {tried[best].method} takes the mean 1-NN error "
        f"from {before.mean():.2f} m to {after.mean():.2f} m"
    )
    if saved.mean() > max(LEAST_GAIN * before.mean(), luck):
        return tried[best], f"{figures}."
    return None if may_decline else tried[best], f"{figures}, which is no clear gain."


def _standard_error(values: Floats) -> Floats:
    return np.asarray(values.std(axis=-1, ddof=1) / np.sqrt(values.shape[-1]))


def _trials(tried: list[CandidateMethod], errors: Floats) -> list[MethodScore]:
    if not errors.size:
        return []
    plain, *means = errors.mean(axis=1).tolist()
    return [MethodScore(method="none", settings="", error_m=plain, gain=0)] + [
        MethodScore(
            method=each.method, settings=each.settings, error_m=mean, gain=1 - mean / max(plain, 1e-9)
        )
        for each, mean in zip(tried, means, strict=True)
    ]


def _virtual_rows(
    survey: Survey,
    points: ReferencePoints,
    floor: str,
    chosen: CandidateMethod,
    layout: Layout,
    options: DensifyOptions,
) -> Survey:
    own = points.take(points.floor == floor)
    xy, zone = walkable(points, floor, layout, options.spacing_m)
    if len(own) < 2:
        xy, zone = xy[:0], zone[:0]
    strength = chosen.strengths_at(points, floor, xy)
    rssi = np.where(strength > 0, np.round(strength + SILENCE_DBM, 1), NOT_HEARD)
    # A monitor is no evidence where it has not been surveyed, and interpolation does not change that.
    rssi[~own.listening[KDTree(own.xy).query(xy)[1]]] = NOT_LISTENING
    # Where zones follow from polygons, they go on doing so when the polygons are redrawn.
    zone = zone if survey.has_zone.any() else np.full(len(xy), "")
    rows = Survey.of(survey.monitors, rssi, floor=floor, zone=zone, xy=xy, virtual=True, row=0)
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
