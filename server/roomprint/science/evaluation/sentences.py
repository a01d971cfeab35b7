"""An evaluation in words. Commands, reports and pages all show these, so they show the same figures."""

from typing import Final

from roomprint.science.evaluation.results import ESTIMATOR_NAMES, Evaluation, Measure, Tracking
from roomprint.science.evaluation.tracks import FEWEST_MOVES
from roomprint.science.model_selection.ranges import Range
from roomprint_shared.tables.names import counted

_NOTHING_JUDGED: Final = (
    "Nothing can be judged: once a device, point or visit is held out, nothing of its place is left "
    "to train on. Survey each zone again, at another time or with another device."
)


def likely_share(likely: Range | None) -> str:
    """A range of shares to follow a figure, as in " (likely 61% to 84%)"."""
    return f" (likely {likely.low:.0%} to {likely.high:.0%})" if likely else ""


def likely_metres(likely: Range | None) -> str:
    """A range of errors to follow a figure, as in " (likely 1.7 to 3.9 m)"."""
    return f" (likely {likely.low:.1f} to {likely.high:.1f} m)" if likely else ""


def own_figure(result: Evaluation, measure: Measure) -> str:
    """One figure with its range, rounded as in the verdict; "" if it could not be judged."""
    if measure == "mean_error_m":
        metres = result.expected_error_m
        return "" if metres is None else f"{metres:.1f} m{likely_metres(result.mean_error_range_m)}"
    if measure == "floor_accuracy":
        return "" if result.floor_accuracy is None else f"{result.floor_accuracy:.0%}"
    return "" if result.accuracy is None else f"{result.accuracy:.0%}{likely_share(result.accuracy_range)}"


def in_use_sentence(result: Evaluation) -> str:
    """Why the expected error is less than the measured one; "" if they are the same once rounded."""
    if not result.error or f"{result.error.mean_m:.1f}" == f"{result.expected_error_m:.1f}":
        return ""
    return (
        "A held-out point is further from the rest of the survey than a device in use is, "
        f"so expect a mean error of {own_figure(result, 'mean_error_m')}."
    )


def tracking_sentence(tracking: Tracking) -> str:
    """What tracking gives, and on how much recording that rests."""
    if tracking.time_right is None:
        figures = f"{tracking.mean_error_m:.1f} m from the truth on average"
    else:
        rate = tracking.false_changes_per_hour
        changes = (
            f"{counted(max(round(rate), 1), 'false change')} an hour" if rate else "no false change seen"
        )
        figures = f"in the right zone {tracking.time_right:.0%} of the time, with {changes}"
    stays_put = tracking.time_right is not None and tracking.moves < FEWEST_MOVES
    return (
        f"When tracked, a device{' that stays in one zone' if stays_put else ''} is {figures} "
        f"({counted(round(tracking.seconds / 60), 'minute')} replayed)."
    )


def summary_of(result: Evaluation) -> str:
    """The figures of a whole survey with their ranges, how they were found, and what could not be judged."""
    if not result.judged_rows:
        unknown = "Nothing can be judged: the test survey has none of the survey's zones or floors."
        return unknown if result.split == "test survey" else _NOTHING_JUDGED
    figures = []
    if result.accuracy is not None:
        figures.append(f"{result.accuracy:.1%} in the right zone{likely_share(result.accuracy_range)}")
    if result.floor_accuracy is not None:
        figures.append(f"{result.floor_accuracy:.1%} on the right floor")
    in_use = in_use_sentence(result)
    if result.error:
        likely = "" if in_use else likely_metres(result.mean_error_range_m)
        figures.append(
            f"mean error {result.error.mean_m:.2f} m{likely}, nine in ten within {result.error.p90_m:.1f} m"
        )
    how = "On the test survey" if result.split == "test survey" else f"Holding out whole {result.split}s"
    estimator = ESTIMATOR_NAMES.get(result.estimator, result.estimator)
    text = (
        f"{how}, with {estimator}: {'; '.join(figures) or 'one zone, so nothing to tell apart'} "
        f"({result.judged_rows:,} of {counted(result.rows, 'row')} judged)."
    )
    if in_use:
        text += f" {in_use}"
    if result.unjudged:
        text += (
            f" Unjudged, with nothing left to train on: {len(result.unjudged)} of {len(result.zones)} zones."
        )
    return f"{text} {tracking_sentence(result.tracking)}" if result.tracking else text
