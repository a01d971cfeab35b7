"""Cross-validation of a whole map, from which its summary and every evaluation take their figures."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Final, Self

import numpy as np

from roomprint.science.data.bands import on_reference_band
from roomprint.science.data.fingerprints import Mask, any_heard
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.interpolation.densifying import virtual_points
from roomprint.science.maps.gaps import gap_factor
from roomprint.science.model_selection import FOLDS, Folds, Misses, Predictions, make_folds, mean_of
from roomprint.science.model_selection.folds import same_point_folds
from roomprint.science.model_selection.ranges import Range, error_range, share_range
from roomprint.science.progress import Progress, part_of
from roomprint.science.spatial.cells import with_floors
from roomprint_shared.errors import BadInputError

# Trains on the first survey, and locates the rows of the second.
Locate = Callable[[Survey, Survey, Progress], Predictions]

SAME_POINT_ROWS: Final = 6_000  # budget: of more, a sample is enough for one end of a range
NOTHING_HELD_OUT: Final[dict[str, Any]] = {
    "by": [],
    "rows": 0,
    "zone_accuracy": None,
    "mean_error_m": None,
    "expected_error_m": None,
    "accuracy_range": None,
    "mean_error_range_m": None,
}


def usable_rows(survey: Survey, layout: Layout) -> Survey:
    """The rows that a monitor heard, virtual ones too, with zones from the layout and levels on one scale."""
    return with_floors(on_reference_band(layout.label(survey.take(any_heard(survey.rssi)))), layout)


def measured_rows(survey: Survey, layout: Layout) -> Survey:
    """The usable rows that were measured in a survey."""
    return usable_rows(survey.take(_surveyed(survey)), layout)


def _surveyed(survey: Survey) -> Mask:
    """The measured rows but those of corrections, which are numbered 0, unless there are no others.

    People correct a map where it is wrong, so corrections would be an unfair sample to test it on.
    """
    measured = ~survey.virtual
    return measured & (survey.row > 0) if survey.row[measured].any() else measured


def labelled_rows(survey: Survey, layout: Layout) -> Survey:
    """The measured rows that have a zone or a position. Raises BadInputError if there is none."""
    rows = measured_rows(survey, layout)
    rows = rows.take(rows.has_zone | rows.has_position)
    if not len(rows):
        raise BadInputError("the survey has no measured fingerprint with a zone or a position to test on")
    return rows


def completed(train: Survey, survey: Survey, layout: Layout) -> Survey:
    """A fold's training rows, with all that their survey gives a map and that is never tested.

    Virtual points were interpolated from the held-out rows too, so they are made again without those.
    """
    parts, interpolated = [train], survey.virtual & survey.has_position
    tested = _surveyed(survey) & (survey.has_zone | survey.has_position)
    if (rest := ~tested & ~interpolated).any():
        parts.append(usable_rows(survey.take(rest), layout))
    if interpolated.any():
        parts.append(virtual_points(train, "gp", layout))
    return Survey.joined(parts) if len(parts) > 1 else train


def completing(locate: Locate, survey: Survey, layout: Layout) -> Locate:
    """`locate`, for folds of this survey whose training rows are `completed` first."""
    return lambda train, test, progress: locate(completed(train, survey, layout), test, progress)


def cross_locate(rows: Survey, folds: Folds, locate: Locate, progress: Progress) -> Predictions:
    """Locate each judged row with a model of its fold's training rows. The others get no prediction."""
    guesses = Predictions(np.full(len(rows), "", object), np.full(len(rows), "", object), rows.xy * np.nan)
    count, step = len(folds.train), f"locating held-out {folds.unit}s"
    for index, train in enumerate(folds.train):
        progress(step, index / count)
        if (test := (folds.fold == index) & folds.judged).any():
            building = part_of(lambda _, done: progress(step, done), index / count, (index + 1) / count)
            found = locate(rows.take(train), rows.take(test), building)
            guesses.zone[test], guesses.floor[test], guesses.xy[test] = found.zone, found.floor, found.xy
    return Predictions(guesses.zone.astype(np.str_), guesses.floor.astype(np.str_), guesses.xy)


@dataclass(frozen=True)
class Ranges:
    """The likely ranges of the zone accuracy and of the mean error in metres; None where unjudged."""

    accuracy: Range | None
    mean_error_m: Range | None

    @classmethod
    def of(cls, rows: Survey, misses: Misses) -> Self:
        """From how the misses vary between stops, devices and days."""
        return cls(share_range(1 - misses.zone, rows), error_range(misses.metres, rows))

    def widened(self, factor: float, rows: Survey, folds: Folds, locate: Locate, progress: Progress) -> Self:
        """Where points were held out, down by `gap_factor`, and as far as the map gives on those points.

        A held-out point leaves a hole, which the live map does not have. A device in use is somewhere
        between a surveyed point and the middle of such a hole.
        """
        error = self.mean_error_m and self.mean_error_m.including(factor * self.mean_error_m.low)
        if folds.unit != "point" or (halves := same_point_folds(rows)) is None:
            return type(self)(self.accuracy, error)
        sample = np.arange(len(rows)) % (1 + len(rows) // SAME_POINT_ROWS) == 0
        halves = replace(halves, judged=halves.judged & folds.judged & sample)
        misses = Misses.of(rows, cross_locate(rows, halves, locate, progress), halves.judged)
        return type(self)(
            self.accuracy and self.accuracy.including(mean_of(1 - misses.zone)),
            error and error.including(mean_of(misses.metres)),
        )


def held_out_summary(
    survey: Survey, layout: Layout, seed: int, locate: Locate, progress: Progress
) -> dict[str, Any]:
    """The figures that `evaluate` gives for the survey, rounded, as a map's summary has them."""
    rows = measured_rows(survey, layout)
    rows = rows.take(rows.has_zone | rows.has_position)
    folds = make_folds(rows, "auto", FOLDS, seed)
    if folds is None or not folds.judged.any():
        return NOTHING_HELD_OUT
    locate = completing(locate, survey, layout)
    guesses = cross_locate(rows, folds, locate, part_of(progress, 0, 0.8))
    misses = Misses.of(rows, guesses, folds.judged)
    accuracy, error_m = mean_of(1 - misses.zone), mean_of(misses.metres)
    factor = gap_factor(rows, folds)
    ranges = Ranges.of(rows, misses).widened(factor, rows, folds, locate, part_of(progress, 0.8, 1))
    return {
        "by": [folds.unit],
        "rows": int(folds.judged.sum()),
        "zone_accuracy": accuracy and round(accuracy, 3),
        "mean_error_m": error_m and round(error_m, 2),
        "expected_error_m": error_m and round(factor * error_m, 2),
        "accuracy_range": _rounded(ranges.accuracy, 3),
        "mean_error_range_m": _rounded(ranges.mean_error_m, 2),
    }


def _rounded(likely: Range | None, digits: int) -> dict[str, float] | None:
    return {"low": round(likely.low, digits), "high": round(likely.high, digits)} if likely else None
