"""What to change, each with the gain that was measured or predicted for it."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.science.data.fingerprints import Floats, Mask
from roomprint.science.data.grouping import stops
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.outliers import CLEARLY_WRONG, place_in_words, position_of
from roomprint.science.diagnostics.placement import REACH_M, best_spot
from roomprint.science.diagnostics.results import (
    Advice,
    Improvement,
    MonitorValue,
    Outlier,
    Overlap,
    ProposedZone,
    ShortZone,
)
from roomprint.science.diagnostics.what_if import WhatIf
from roomprint.science.evaluation.results import Evaluation
from roomprint.science.evaluation.scoring import mean_of
from roomprint.science.progress import Progress
from roomprint_shared.tables.names import counted

LEAST_SAVING: Final = 0.02  # a smaller share of the loss is lost in the noise of the test
LEAST_ACCURACY: Final = 0.003
MOST_MERGES: Final = 5
MOST_ZONES_TO_WALK: Final = 4
WEAK_ACCURACY: Final = 0.9


@dataclass(frozen=True)
class Ranked:
    """A piece of advice, with the score by which all pieces are ordered."""

    worth: float  # about the share of the errors that it removes
    advice: Advice


def quoted(names: list[str], most: int = 4) -> str:
    """Up to `most` names in quotation marks, as a list in a sentence."""
    shown = [f"“{name}”" for name in names[:most]] + [f"{len(names) - most} more"] * (len(names) > most)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def in_words(gain: Improvement) -> str:
    """A sentence with the measured or predicted change, in points of accuracy or in metres."""
    change = gain.after - (gain.before or 0)
    opening = gain.basis.capitalize()
    if gain.measure == "mean_error_m":
        return f"{opening}: {abs(change):.2f} m {'more' if change > 0 else 'less'} mean error."
    return f"{opening}: {100 * change:+z.1f} points of zone accuracy."


def merges(overlaps: list[Overlap], evaluation: Evaluation | None) -> list[Ranked]:
    """Advice to merge overlapping zones. Each zone is merged at most once, so that the gains add up."""
    if evaluation is None or evaluation.accuracy is None or len(evaluation.zones) < 3:
        return []
    confusion, accuracy = evaluation.confusion, evaluation.accuracy
    counts, floor_of = np.array(confusion.counts), {score.zone: score.floor for score in evaluation.zones}
    found: list[Ranked] = []
    for overlap in overlaps:
        one, other = overlap.zones
        taken = any({one, other} & set(each.advice.zones) for each in found)
        if taken or overlap.basis != "held-out" or floor_of[one] != floor_of[other]:
            continue
        a, b = confusion.zones.index(one), confusion.zones.index(other)
        saved = (counts[a, b] + counts[b, a]) / sum(score.judged_rows for score in evaluation.zones)
        gain = Improvement(measure="accuracy", before=accuracy, after=accuracy + saved, basis="measured")
        sentence = (
            f"Merge “{one}” and “{other}”, unless you need them apart: {overlap.share:.0%} of their rows are "
            f"taken for the other. {in_words(gain)}"
        )
        # A merge gains by asking an easier question, so it counts for half.
        worth = 0.5 * saved / (1 - accuracy)
        found.append(Ranked(worth, Advice(kind="merge", sentence=sentence, gain=gain, zones=[one, other])))
    return sorted(found, key=lambda each: -each.worth)[:MOST_MERGES]


def drops(outliers: list[Outlier], survey: Survey, what_if: WhatIf | None) -> list[Ranked]:
    """Advice to drop outliers. The gain is measured on the other rows, or dropping would always win."""
    if not outliers:
        return []
    rows = sorted(outlier.row for outlier in outliers)
    numbers = ", ".join(map(str, rows[:6])) + (", ..." if len(rows) > 6 else "")
    sentence = f"Drop or relabel {counted(len(rows), 'row')} whose signals do not fit the label ({numbers})."
    # Wrong labels cost nothing to mend, so they rank above what their gain alone would earn.
    clear = sum(outlier.score >= CLEARLY_WRONG for outlier in outliers)
    gain, worth = None, min(10 * clear / len(survey), 0.25)
    if what_if:
        kept = ~np.isin(what_if.tests.row, rows)
        before = mean_of(what_if.loss(what_if.misses())[kept]) or 0
        after = (
            mean_of(what_if.loss(what_if.misses_without(np.isin(what_if.references.row, rows)))[kept]) or 0
        )
        gain = what_if.gain(before, after, "measured")
        sentence += f" {in_words(gain)[:-1]} on the other rows."
        if after > before and 2 * clear < len(rows):  # hard rows that the map needs, not mistakes
            sentence, worth = sentence.replace("Drop or relabel", "Check, but do not simply drop,"), 0
        worth += max(before - after, 0) / before if before else 0
    return [Ranked(worth, Advice(kind="drop", sentence=sentence, gain=gain, rows=rows))]


def first_walks(short: list[ShortZone], evaluation: Evaluation | None) -> list[Ranked]:
    """Advice to survey the zones that were never surveyed, and those that cannot be judged."""
    found = []
    if empty := [zone.zone for zone in short if not zone.rows]:
        sentence = f"Survey {quoted(empty)}: a device is never placed in a zone that has no fingerprints."
        surveyed = len(evaluation.zones) if evaluation else 0
        share = surveyed / (surveyed + len(empty))
        gain = Improvement(measure="surveyed", before=share, after=1, basis="predicted")
        found.append(Ranked(2.0, Advice(kind="survey", sentence=sentence, gain=gain, zones=empty)))
    if evaluation and (evaluation.unjudged or not evaluation.judged_rows):
        judged = evaluation.judged_rows / evaluation.rows
        where = quoted(evaluation.unjudged) if judged else "every zone" if evaluation.zones else "the site"
        how = {"device": "with another device", "point": "at other points"}.get(
            evaluation.split or "", "at another time or with another device"
        )
        testable = f"Only {judged:.0%}" if judged else "None"
        sentence = (
            f"Survey {where} again, {how}. {testable} of the rows can be tested now; then all could be."
        )
        gain = Improvement(measure="judged", before=judged, after=1, basis="predicted")
        advice = Advice(kind="survey", sentence=sentence, gain=gain, zones=evaluation.unjudged)
        found.append(Ranked(1 - judged, advice))
    return found


def further_walks(what_if: WhatIf, seed: int) -> list[Ranked]:
    """Advice to survey where the errors are, if the learning curve says that more rows would help."""
    loss, tests = what_if.loss(what_if.misses()), what_if.tests
    total, tested = float(np.nansum(loss)), int((~np.isnan(loss)).sum())
    if not total:
        return []
    zones: list[str] = []
    position = None
    if what_if.measure == "accuracy":
        weak = [z for z in np.unique(tests.zone) if (mean_of(loss[tests.zone == z]) or 0) > 1 - WEAK_ACCURACY]
        weak.sort(key=lambda zone: -np.nansum(loss[tests.zone == zone]))
        zones = [str(zone) for zone in weak[:MOST_ZONES_TO_WALK]]
        if not zones:
            return []
        where, rows = f"in {quoted(zones)}", np.isin(tests.zone, zones)
    else:
        around = (cdist(tests.xy, tests.xy) <= REACH_M) & (tests.floor[:, None] == tests.floor)
        centre = int((around @ np.nan_to_num(loss - total / tested)).argmax())
        position = position_of(str(tests.floor[centre]), tests.xy[centre])
        where, rows = f"within {REACH_M:.0f} m of {place_in_words('', position)}", around[centre]
    saved = float(np.nansum(loss[rows])) * _saving_by_doubling(what_if, loss, seed)
    if saved < LEAST_SAVING / 2 * total:
        return []
    gain = what_if.gain(total / tested, (total - saved) / tested, "predicted")
    sentence = (
        f"Survey as much again {where}, at new points: {np.nansum(loss[rows]) / total:.0%} of the error is "
        f"there. {in_words(gain)}"
    )
    advice = Advice(kind="survey", sentence=sentence, gain=gain, zones=zones, position=position)
    return [Ranked(saved / total, advice)]


def _saving_by_doubling(what_if: WhatIf, loss: Floats, seed: int) -> float:
    """The test is run on either half of the stops. Doubling is taken to gain half of what halving loses."""
    references = what_if.references
    stop = stops(references)
    half: Mask = (np.random.default_rng(seed).permutation(stop.max() + 1) % 2 == 0)[stop]
    full = halved = 0.0
    for left_out in (half, ~half):
        own_zone = what_if.tests.zone[:, None] == references.zone
        still_known = (own_zone & what_if.allowed & ~left_out).any(axis=1)
        full += float(np.nansum(loss[still_known]))
        halved += float(np.nansum(what_if.loss(what_if.misses_without(left_out))[still_known]))
    return 1 - float(np.sqrt(full / halved)) if halved > full else 0.0


def new_monitor(
    what_if: WhatIf, monitors: list[MonitorValue], layout: Layout, seed: int, progress: Progress
) -> list[Ranked]:
    """Advice to add a monitor, or to move one that adds nothing where it is."""
    spots, best, saving = best_spot(what_if, layout, seed, progress)
    before = what_if.mean_loss(what_if.misses())
    if saving < LEAST_SAVING or (what_if.measure == "accuracy" and saving * before < LEAST_ACCURACY):
        return []
    zone, position = str(spots.zone[best]), position_of(str(spots.floor[best]), spots.xy[best])
    where = ", ".join(
        [f"in “{zone}”"] * bool(zone) + [f"near {place_in_words('', position)}"] * bool(position)
    )
    rows = what_if.references
    there = np.linalg.norm(rows.xy - spots.xy[best], axis=1) <= REACH_M if position else rows.zone == zone
    movable = (value for value in reversed(monitors) if value.spare and value.heard)
    spare = next((value for value in movable if not _is_loud(rows, value.monitor, there)), None)
    gain = what_if.gain(before, before * (1 - saving), "predicted")
    action = (
        f"Move “{spare.monitor}”, which adds nothing where it is, to a place" if spare else "Add a monitor"
    )
    advice = Advice(
        kind="move-monitor" if spare else "add-monitor",
        sentence=f"{action} {where}, and survey around it again. {in_words(gain)}",
        gain=gain,
        zones=[zone] if zone else [],
        monitor=spare.monitor if spare else None,
        position=position,
    )
    return [Ranked(saving, advice)]


def _is_loud(survey: Survey, monitor: str, rows: Mask) -> bool:
    """Whether the monitor is already near the spot, judging by where its twenty loudest rows are."""
    level = np.nan_to_num(survey.levels_at([monitor])[:, 0], nan=-np.inf)
    return bool(rows[np.argsort(-level, kind="stable")[:20]].any())


def zoning(
    proposed: list[ProposedZone], accuracy: float | None, evaluation: Evaluation | None
) -> list[Ranked]:
    """Advice to draw the proposed zones, whose held-out `accuracy` is from 0 to 1."""
    if not proposed:
        return []
    sentence = f"Draw the {len(proposed)} proposed zones, which follow the signals' own clusters."
    gain, today = None, evaluation.accuracy if evaluation else None
    if accuracy is not None:
        gain = Improvement(measure="accuracy", before=today, after=accuracy, basis="predicted")
        sentence += f" Predicted: {accuracy:.0%} of held-out rows in the right one."
    advice = Advice(kind="zones", sentence=sentence, gain=gain, zones=[zone.name for zone in proposed])
    return [Ranked(0.05, advice)]
