"""Checking a new survey against the plan and against the fingerprints that are already known."""

from collections.abc import Mapping
from typing import Final

from roomprint.science.data.bands import on_reference_band
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.maps.checks import labels, positions
from roomprint.science.maps.checks.columns import swapped_monitors
from roomprint.science.maps.checks.matching import Matches, sample
from roomprint.science.maps.checks.positions import PixelScale
from roomprint.science.maps.checks.problems import FailedCheck

_PLAN_ROWS: Final = 2_000  # enough for a median


def check_survey(
    new: Survey,
    known: Survey | None = None,
    layout: Layout = Layout(),  # noqa: B008
    pixels: Mapping[str, PixelScale] | None = None,
) -> FailedCheck | None:
    """The likeliest mistake in a new survey, or None. `pixels` has the scale of each floor's picture.

    A survey of a place where nothing is known, or by another device, is no mistake.
    """
    new = on_reference_band(new)
    matches = None if known is None else Matches.of(new, layout.label(on_reference_band(known)))
    if matches is None:
        return _in_positions(new, None, layout, pixels or {})
    if floors := labels.mislabelled(matches, "floor"):
        return floors
    zones, columns = labels.mislabelled(matches, "zone"), swapped_monitors(matches)
    if zones and columns:  # with a monitor in each room, the two mistakes look alike
        return FailedCheck(columns.kind, f"{columns.message}; or else {zones.message}")
    return zones or _in_positions(new, matches, layout, pixels or {}) or columns or labels.unrelated(matches)


def _in_positions(
    new: Survey, matches: Matches | None, layout: Layout, pixels: Mapping[str, PixelScale]
) -> FailedCheck | None:
    rows = sample(new, _PLAN_ROWS)
    if positions.in_their_zones(rows, layout):
        return None  # so if the levels disagree, the mistake is in those
    by_matches = positions.by_matches(matches) if matches else None
    by_monitors = None if by_matches and not by_matches.rough else positions.by_monitors(rows, layout)
    references = list(filter(None, (by_matches, by_monitors, positions.by_outlines(rows, layout))))
    if not references:
        return positions.off_the_plan(rows, layout, pixels)
    return next(filter(None, (positions.find_slip(each, pixels) for each in references)), None)
