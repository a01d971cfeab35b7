"""Two versions of a map side by side: did a turn of the refinement cycle help?"""

from typing import Final, Literal, NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import Floats, Ints, Mask
from roomprint.science.data.frames import refuses_tables
from roomprint.science.data.grouping import numbered, ranks_within, stops
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.evaluation.results import (
    Comparison,
    EvaluateOptions,
    Evaluation,
    Measure,
    MeasureChange,
    ZoneComparison,
)
from roomprint.science.evaluation.scoring import Tested, cross_test, folds_for, run_test
from roomprint.science.maps.held_out import labelled_rows, usable_rows
from roomprint.science.model_selection import STRICTEST_FIRST, Folds
from roomprint.science.progress import Progress, part_of, silent
from roomprint_shared.tables.names import counted, listed

RESAMPLES: Final = 2000
FEWEST_STOPS: Final = 5  # fewer say nothing about chance
_WORDS: Final[dict[Measure, str]] = {
    "accuracy": "right zone",
    "floor_accuracy": "right floor",
    "mean_error_m": "mean error",
}


class _Side(NamedTuple):
    survey: Survey
    options: EvaluateOptions
    layout: Layout
    progress: Progress


@refuses_tables
def compare(
    before: Survey,
    after: Survey,
    options: EvaluateOptions = EvaluateOptions(),  # noqa: B008
    layout: Layout = Layout(),  # noqa: B008
    progress: Progress = silent,
    *,
    after_options: EvaluateOptions | None = None,
    after_layout: Layout | None = None,
    test: Survey | None = None,
) -> Comparison:
    """Evaluate both with the same kind of split, and say whether they differ by more than chance.

    Where a quarter or more of the tested rows are shared, the verdict rests on those alone. Otherwise
    deleting the hard rows would count as progress, and surveying a hard corner as a setback.
    The result's `before` and `after` are each survey's own figures, as `evaluate` gives them.
    """
    sides = (
        _Side(before, options, layout, part_of(progress, 0, 0.5)),
        _Side(after, after_options or options, after_layout or layout, part_of(progress, 0.5, 1)),
    )
    if test is None:
        old_labelled, new_labelled = (labelled_rows(side.survey, side.layout) for side in sides)
        common = _common_folds(old_labelled, new_labelled, options)
        (old_own, old), (new_own, new) = map(_cross_tested, sides, common)
    else:
        old, new = (run_test(*side, test) for side in sides)
        old_own, new_own = old.evaluation, new.evaluation
    old_key, new_key = _identities(old.truth, new.truth)
    shared = np.intersect1d(old_key[old.judged], new_key[new.judged])
    old_rows, new_rows = np.isin(old_key, shared), np.isin(new_key, shared)
    paired = len(shared) > 0 and 4 * old_rows.sum() >= min(old.judged.sum(), new.judged.sum())
    old_stop, new_stop = stops(old.truth), stops(new.truth)
    if paired:
        stop_of = np.zeros(max(old_key.max(), new_key.max()) + 1, np.int64)
        stop_of[old_key] = old_stop
        old_stop, new_stop = stop_of[old_key], stop_of[new_key]
    else:
        old_rows, new_rows, new_stop = old.judged, new.judged, new_stop + old_stop.max() + 1

    changes = _changes((old, old_rows, old_stop), (new, new_rows, new_stop), options.seed)
    verdicts = {change.verdict for change in changes} - {"unclear"}
    verdict: Literal["better", "worse", "mixed", "unclear"] = (
        "mixed" if len(verdicts) > 1 else verdicts.pop() if verdicts else "unclear"
    )
    basis: Literal["test survey", "shared rows", "own rows"] = (
        "test survey" if test is not None else "shared rows" if paired else "own rows"
    )
    old_zones, new_zones = ({score.zone: score for score in side.zones} for side in (old_own, new_own))
    return Comparison(
        verdict=verdict,
        summary=_summary(verdict, basis, changes, old_own, new_own),
        basis=basis,
        changes=changes,
        differences=_differences(*(usable_rows(side.survey, side.layout) for side in sides)),
        zones=[
            ZoneComparison(zone=zone, before=old_zones.get(zone), after=new_zones.get(zone))
            for zone in sorted(old_zones | new_zones)
        ],
        before=old_own,
        after=new_own,
    )


def _cross_tested(side: _Side, common: Folds | None) -> tuple[Evaluation, Tested]:
    """One side's own evaluation, and its test on the folds that it has in common with the other."""
    survey, options, layout, progress = side
    rows = labelled_rows(survey, layout)
    if common is None or (folds := folds_for(rows, options)) is None:
        tested = cross_test(rows, None, options, layout, progress)
        return tested.evaluation, tested
    if np.array_equal(folds.fold, common.fold) and np.array_equal(folds.train, common.train):
        tested = run_test(*side)
        return tested.evaluation, tested
    own = run_test(survey, options, layout, part_of(progress, 0, 0.5)).evaluation
    return own, cross_test(rows, common, options, layout, part_of(progress, 0.5, 1), whole=survey)


def _common_folds(old: Survey, new: Survey, options: EvaluateOptions) -> list[Folds | None]:
    """The same kind of split on both sides, and for a row that both have, the same fold.

    A stricter split on one side would look like a loss, and so would an unluckier choice of folds.
    """
    own = [folds_for(survey, options) for survey in (old, new)]
    units = [folds.unit for folds in own if folds and folds.judged.any()]
    if len(units) < 2:
        return own
    for unit in STRICTEST_FIRST[max(map(STRICTEST_FIRST.index, units)) :] + STRICTEST_FIRST:
        options = options.model_copy(update={"split": unit})
        if all((folds := folds_for(survey, options)) and folds.judged.any() for survey in (old, new)):
            break
    else:
        return own
    old_key, new_key = _identities(old, new)
    added = ~np.isin(new_key, old_key)
    union = folds_for(Survey.joined([old, new.take(added)]), options)
    if union is None or 2 * (~added).sum() < min(len(old), len(new)):
        return [folds_for(survey, options) for survey in (old, new)]
    row_of = np.argsort(np.r_[old_key, new_key[added]])
    return [
        Folds.of(survey, union.unit, union.fold[row_of[key]], union.train[:, row_of[key]])
        for survey, key in ((old, old_key), (new, new_key))
    ]


def _identities(old: Survey, new: Survey) -> tuple[Ints, Ints]:
    """A number from 0 for each measurement, the same on both sides whatever became of its labels."""
    both = [monitor for monitor in old.monitors if monitor in new.monitors]
    levels = np.nan_to_num(np.r_[old.levels_at(both), new.levels_at(both)], nan=1, neginf=2)
    content = np.array([row.tobytes() for row in levels], dtype=object)
    key = numbered(content, np.nan_to_num(np.r_[old.time, new.time]))
    key = numbered(
        key, np.r_[ranks_within(key[: len(old)]), ranks_within(key[len(old) :])]
    )  # equal rows pair off in order
    return key[: len(old)], key[len(old) :]


def _changes(
    old: tuple[Tested, Mask, Ints], new: tuple[Tested, Mask, Ints], seed: int
) -> list[MeasureChange]:
    """Resamples whole stops, since the rows of one are nearly copies.

    The interval is 98% wide, so that three measures together raise about one false alarm in twenty.
    """
    count = int(max(old[2].max(), new[2].max())) + 1
    draws = np.random.default_rng(seed).exponential(size=(RESAMPLES, count))
    changes = []
    for measure in _WORDS:
        sides = [_resampled(_values(side, measure), rows, stop, draws) for side, rows, stop in (old, new)]
        if sides[0] is None or sides[1] is None:
            continue
        (before, old_draws, old_stops), (after, new_draws, new_stops) = sides[0], sides[1]
        low, high = np.percentile(new_draws - old_draws, [1, 99]).tolist()
        clear = (low > 0 or high < 0) and min(old_stops, new_stops) >= FEWEST_STOPS
        helped = (after < before) == (measure == "mean_error_m")
        verdict: Literal["better", "worse", "unclear"] = (
            "unclear" if not clear else "better" if helped else "worse"
        )
        changes.append(
            MeasureChange(measure=measure, before=before, after=after, low=low, high=high, verdict=verdict)
        )
    return changes


def _values(tested: Tested, measure: Measure) -> Floats:
    misses = tested.misses
    return {"accuracy": 1 - misses.zone, "floor_accuracy": 1 - misses.floor, "mean_error_m": misses.metres}[
        measure
    ]


def _resampled(values: Floats, rows: Mask, stop: Ints, draws: Floats) -> tuple[float, Floats, int] | None:
    rows = rows & ~np.isnan(values)
    if not rows.any():
        return None
    totals = np.bincount(stop[rows], values[rows], draws.shape[1])
    sizes = np.bincount(stop[rows], minlength=draws.shape[1])
    return float(values[rows].mean()), (draws @ totals) / (draws @ sizes), int(np.count_nonzero(sizes))


def _differences(old: Survey, new: Survey) -> list[str]:
    old_key, new_key = _identities(old, new)
    found = []
    for word, one, other, gone in (
        ("added", new, old, ~np.isin(new_key, old_key)),
        ("removed", old, new, ~np.isin(old_key, new_key)),
    ):
        for noun, rows in (("row", gone & ~one.virtual), ("virtual point", gone & one.virtual)):
            if rows.any():
                found.append(f"{counted(int(rows.sum()), noun)} {word}")
        for noun, names in (
            ("monitor", set(one.monitors) - set(other.monitors)),
            ("zone", set(one.zone.tolist()) - set(other.zone.tolist()) - {""}),
        ):
            if names:
                found.append(f"{counted(len(names), noun)} {word}: {listed(sorted(names))}")
    return found


def _summary(verdict: str, basis: str, changes: list[MeasureChange], old: Evaluation, new: Evaluation) -> str:
    if new.judged_rows and not old.judged_rows:
        return "Only the newer map can be judged: in the older one, no place was surveyed twice."
    if not changes:
        return "The two cannot be compared: they have no measure that can be judged on both."
    opening = {
        "better": "The change helped",
        "worse": "The change did harm",
        "mixed": "The change helped in one way and did harm in another",
        "unclear": "There is no clear difference",
    }[verdict]
    over = {
        "test survey": "on the test survey",
        "shared rows": "on the held-out rows that both have",
        "own rows": "each on its own held-out rows",
    }[basis]
    figures = [_in_words(change, verdict) for change in changes]
    differ = old.zones and new.zones and len(old.zones) != len(new.zones)
    caveat = " The zones differ, and fewer zones are easier to tell apart." if differ else ""
    return f"{opening}: {'; '.join(figures)}, {over}.{caveat}"


def _in_words(change: MeasureChange, verdict: str) -> str:
    by = change.after - change.before
    amount = f"{by:+z.2f} m" if change.measure == "mean_error_m" else f"{100 * by:+z.1f} points"
    # Beside a change that is clear, one that chance could explain is marked as such.
    doubt = " (could be chance)" if change.verdict == "unclear" and verdict != "unclear" else ""
    return f"{_WORDS[change.measure]} {amount}{doubt}"
