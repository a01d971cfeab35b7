"""Two versions of a map side by side: did a turn of the refinement cycle help?"""

from typing import Final, Literal

import numpy as np

from roomprint.science.evaluation.folds import visits
from roomprint.science.evaluation.results import Change, Comparison, EvaluateOptions, Measure, ZoneChange
from roomprint.science.evaluation.scoring import Tested, folds_for, labelled_rows, run_test
from roomprint.science.fingerprints import Floats, Ints, Mask
from roomprint.science.layout import Layout
from roomprint.science.progress import Progress, part_of, silent
from roomprint.science.splits import numbered
from roomprint.science.survey import Survey
from roomprint_shared.tables.names import counted, listed

RESAMPLES: Final = 1000
FEWEST_VISITS: Final = 5  # fewer say nothing about chance
_WORDS: Final[dict[Measure, str]] = {
    "accuracy": "right zone",
    "floor_accuracy": "right floor",
    "mean_error_m": "mean error",
}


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

    Where the two share most of their rows, the verdict rests on those alone. Otherwise deleting the hard
    rows would count as progress, and surveying a hard corner as a setback.
    """
    sides = [(before, options, layout), (after, after_options or options, after_layout or layout)]
    split = options.split if test is not None else _common_split(sides)
    old, new = (
        run_test(
            survey, own.model_copy(update={"split": split}), drawn, part_of(progress, at, at + 0.5), test
        )
        for at, (survey, own, drawn) in zip((0, 0.5), sides, strict=True)
    )
    old_key, new_key = _identities(old.truth, new.truth)
    shared = np.intersect1d(old_key[old.judged], new_key[new.judged])
    old_rows, new_rows = np.isin(old_key, shared), np.isin(new_key, shared)
    paired = len(shared) > 0 and 2 * old_rows.sum() >= min(old.judged.sum(), new.judged.sum())
    old_visit, new_visit = visits(old.truth), visits(new.truth)
    if paired:
        visit_of = np.zeros(max(old_key.max(), new_key.max()) + 1, np.int64)
        visit_of[old_key] = old_visit
        old_visit, new_visit = visit_of[old_key], visit_of[new_key]
    else:
        old_rows, new_rows, new_visit = old.judged, new.judged, new_visit + old_visit.max() + 1

    changes = _changes((old, old_rows, old_visit), (new, new_rows, new_visit), options.seed)
    verdicts = {change.verdict for change in changes} - {"unclear"}
    verdict: Literal["better", "worse", "mixed", "unclear"] = (
        "mixed" if len(verdicts) > 1 else verdicts.pop() if verdicts else "unclear"
    )
    basis: Literal["test survey", "shared rows", "own rows"] = (
        "test survey" if test is not None else "shared rows" if paired else "own rows"
    )
    old_zones, new_zones = ({score.zone: score for score in side.evaluation.zones} for side in (old, new))
    return Comparison(
        verdict=verdict,
        summary=_summary(verdict, basis, changes, new_zones.keys() != old_zones.keys()),
        basis=basis,
        changes=changes,
        differences=_differences(*(labelled_rows(survey, drawn) for survey, _, drawn in sides)),
        zones=[
            ZoneChange(zone=zone, before=old_zones.get(zone), after=new_zones.get(zone))
            for zone in sorted(old_zones | new_zones)
        ],
        before=old.evaluation,
        after=new.evaluation,
    )


def _common_split(sides: list[tuple[Survey, EvaluateOptions, Layout]]) -> str:
    """The kind of split that both can bear: a stricter one on one side would look like a loss."""
    asked = sides[0][1]
    if asked.split != "auto":
        return asked.split
    rows = [labelled_rows(survey, layout) for survey, _, layout in sides]
    chosen = [folds_for(survey, asked) for survey in rows]
    units = {folds.unit for folds in chosen if folds and folds.judged.any()}
    if not all(chosen) or not units:
        return "auto"
    # Visits can be held out wherever devices or points can.
    return units.pop() if len(units) == 1 else "visit"


def _identities(old: Survey, new: Survey) -> tuple[Ints, Ints]:
    """The same number for the same measurement, whatever has become of its zone and of other monitors."""
    both = [monitor for monitor in old.monitors if monitor in new.monitors]
    levels = np.nan_to_num(np.r_[old.levels_at(both), new.levels_at(both)], nan=1, neginf=2)
    content = np.array([row.tobytes() for row in levels], dtype=object)
    key = numbered(content, np.nan_to_num(np.r_[old.time, new.time]))
    return key[: len(old)], key[len(old) :]


def _changes(old: tuple[Tested, Mask, Ints], new: tuple[Tested, Mask, Ints], seed: int) -> list[Change]:
    """Resamples whole visits, since the rows of one are nearly copies."""
    count = int(max(old[2].max(), new[2].max())) + 1
    draws = np.random.default_rng(seed).exponential(size=(RESAMPLES, count)).astype(np.float32)
    changes = []
    for measure in _WORDS:
        sides = [_resampled(_values(side, measure), rows, visit, draws) for side, rows, visit in (old, new)]
        if sides[0] is None or sides[1] is None:
            continue
        (before, old_draws, old_visits), (after, new_draws, new_visits) = sides[0], sides[1]
        low, high = np.percentile(new_draws - old_draws, [5, 95]).tolist()
        clear = (low > 0 or high < 0) and min(old_visits, new_visits) >= FEWEST_VISITS
        helped = (after < before) == (measure == "mean_error_m")
        verdict: Literal["better", "worse", "unclear"] = (
            "unclear" if not clear else "better" if helped else "worse"
        )
        changes.append(
            Change(measure=measure, before=before, after=after, low=low, high=high, verdict=verdict)
        )
    return changes


def _values(tested: Tested, measure: Measure) -> Floats:
    misses = tested.misses
    return {"accuracy": 1 - misses.zone, "floor_accuracy": 1 - misses.floor, "mean_error_m": misses.metres}[
        measure
    ]


def _resampled(
    values: Floats, rows: Mask, visit: Ints, draws: "np.typing.NDArray[np.float32]"
) -> tuple[float, Floats, int] | None:
    rows = rows & ~np.isnan(values)
    if not rows.any():
        return None
    totals = np.bincount(visit[rows], values[rows], draws.shape[1])
    sizes = np.bincount(visit[rows], minlength=draws.shape[1])
    return float(values[rows].mean()), (draws @ totals) / (draws @ sizes), int(np.count_nonzero(sizes))


def _differences(old: Survey, new: Survey) -> list[str]:
    old_key, new_key = _identities(old, new)
    found = []
    for word, one, other, gone in (
        ("added", new, old, ~np.isin(new_key, old_key)),
        ("removed", old, new, ~np.isin(old_key, new_key)),
    ):
        if gone.any():
            found.append(f"{counted(int(gone.sum()), 'row')} {word}")
        for noun, names in (
            ("monitor", set(one.monitors) - set(other.monitors)),
            ("zone", set(one.zone.tolist()) - set(other.zone.tolist()) - {""}),
        ):
            if names:
                found.append(f"{counted(len(names), noun)} {word}: {listed(sorted(names))}")
    return found


def _summary(verdict: str, basis: str, changes: list[Change], zones_differ: bool) -> str:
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
    figures = [
        f"{_WORDS[c.measure]} {c.before:.2f} m to {c.after:.2f} m"
        if c.measure == "mean_error_m"
        else f"{_WORDS[c.measure]} {c.before:.1%} to {c.after:.1%}"
        for c in changes
    ]
    caveat = " The zones differ, and fewer zones are easier to tell apart." if zones_differ else ""
    return f"{opening}: {'; '.join(figures)}, {over}.{caveat}"
