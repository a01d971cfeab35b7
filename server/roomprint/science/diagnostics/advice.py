"""What to change, each with the gain that was measured or predicted for it.

A gain is never measured on the rows that chose the advice. `tests/bench/advice.py` follows each kind of
advice on real recordings, and sets what it delivers against what it promised.
"""

from dataclasses import dataclass
from typing import Final, Literal

import numpy as np

from roomprint.science.data.fingerprints import Ints, Mask, heard
from roomprint.science.data.grouping import numbered, stops
from roomprint.science.diagnostics.outliers import CLEARLY_WRONG, place_in_words, position_of
from roomprint.science.diagnostics.placement import least_covered
from roomprint.science.diagnostics.reruns import Reruns
from roomprint.science.diagnostics.results import (
    Advice,
    Improvement,
    Outlier,
    Overlap,
    ProposedZone,
    ShortZone,
)
from roomprint.science.diagnostics.zones import OVERLAP_SHARE
from roomprint.science.evaluation.results import Evaluation
from roomprint.science.evaluation.scoring import Tested
from roomprint_shared.tables.names import counted

LEAST_SAVING: Final = 0.02  # a smaller share of the loss is lost in the noise of the test
LEAST_ACCURACY: Final = 0.003
MOST_MERGES: Final = 5
FEWEST_STOPS_TO_MERGE: Final = 3  # in each zone; an overlap between fewer seldom shows again
MOST_MONITORS: Final = 40  # among more, one monitor saves less than `LEAST_SAVING`


@dataclass(frozen=True)
class Ranked:
    """A piece of advice, with the score by which all pieces are ordered."""

    worth: float  # the share of the errors that it removes
    advice: Advice


def quoted(names: list[str], most: int = 4) -> str:
    """Up to `most` names in quotation marks, as a list in a sentence."""
    shown = [f"“{name}”" for name in names[:most]] + [f"{len(names) - most} more"] * (len(names) > most)
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def in_words(gain: Improvement) -> str:
    """A sentence with the measured or predicted change, in points of accuracy or in metres."""
    change = gain.after - (gain.before or 0)
    if gain.measure == "mean_error_m":
        return f"{gain.basis.capitalize()}: {-change:.2f} m less mean error."
    return f"{gain.basis.capitalize()}: {100 * change:+.1f} points of zone accuracy."


def _gain(
    evaluation: Evaluation, saving: float, basis: Literal["measured", "predicted"]
) -> Improvement | None:
    """The verdict's figure with this share of its loss removed; None if that is too little to advise."""
    if saving < LEAST_SAVING:
        return None
    if (accuracy := evaluation.accuracy) is not None:
        after = accuracy + saving * (1 - accuracy)
        gain = Improvement(measure="accuracy", before=accuracy, after=after, basis=basis)
        return gain if after - accuracy >= LEAST_ACCURACY else None
    before = evaluation.expected_error_m
    assert before is not None
    return Improvement(measure="mean_error_m", before=before, after=before * (1 - saving), basis=basis)


def merges(overlaps: list[Overlap], tested: Tested, trusted: Mask) -> list[Ranked]:
    """Advice to merge overlapping zones. Each zone is merged at most once, so that the gains add up."""
    if len(tested.evaluation.zones) < 3:
        return []
    stop = stops(tested.truth)
    savings = [(_merge_saving(each, tested, trusted, stop), each) for each in overlaps if each.can_merge]
    found: list[Ranked] = []
    for saving, overlap in sorted(savings, key=lambda pair: -pair[0]):
        one, other = overlap.zones
        taken = any({one, other} & set(each.advice.zones) for each in found)
        if not taken and (gain := _gain(tested.evaluation, saving, "measured")):
            sentence = (
                f"Merge “{one}” and “{other}”, unless you need them apart: {overlap.share:.0%} of their rows "
                f"are taken for the other. {in_words(gain)}"
            )
            advice = Advice(kind="merge", sentence=sentence, gain=gain, zones=[one, other])
            found.append(Ranked(saving, advice))
    return found[:MOST_MERGES]


def _merge_saving(overlap: Overlap, tested: Tested, trusted: Mask, stop: Ints) -> float:
    """The share of all errors that a merge removes, less a standard error.

    A stop's errors count only if the other stops would have called for the merge without it.
    """
    zone = tested.truth.zone
    rows = trusted & np.isin(zone, overlap.zones) & ~np.isnan(tested.misses.zone)
    mixed = rows & np.isin(tested.guesses.zone, overlap.zones) & (tested.misses.zone == 1)
    fewest = min(len(np.unique(stop[rows & (zone == name)])) for name in overlap.zones)
    if fewest < FEWEST_STOPS_TO_MERGE or not mixed.any():
        return 0.0
    own = numbered(stop[rows])
    size, errors = np.bincount(own), np.bincount(own, mixed[rows])
    saved = errors * (errors.sum() - errors >= OVERLAP_SHARE * (size.sum() - size))
    return float((saved.sum() - saved.std() * np.sqrt(len(saved))) / np.nansum(tested.misses.zone))


def label_checks(outliers: list[Outlier]) -> list[Ranked]:
    """Advice to check the outliers, if any is clearly wrong.

    It promises no gain, because on real queries a map with a few wrong labels does about as well as without.
    """
    if not any(outlier.score >= CLEARLY_WRONG for outlier in outliers):
        return []
    rows = sorted(outlier.row for outlier in outliers)
    sentence = (
        f"Check {counted(len(rows), 'outlier')} whose signals do not fit the label, and relabel or drop "
        "what is wrong. A few wrong labels hardly change a map's accuracy, "
        "but its test counts them as errors."
    )
    return [Ranked(0, Advice(kind="drop", sentence=sentence, gain=None, rows=rows))]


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


def further_walks(reruns: Reruns, evaluation: Evaluation) -> list[Ranked]:
    """Advice to survey as much again, if the learning curve says that it would help.

    It names no place, because more rows in one place alone draw estimates away from the others.
    """
    saving = reruns.saving_by_doubling()
    if not (gain := _gain(evaluation, saving, "predicted")):
        return []
    sentence = f"Survey as much again, at new points all over the site. {in_words(gain)}"
    return [Ranked(saving, Advice(kind="survey", sentence=sentence, gain=gain))]


def new_monitor(reruns: Reruns, evaluation: Evaluation) -> list[Ranked]:
    """Advice to add a monitor. Its gain is what the others are worth, wherever it is to go."""
    survey = reruns.survey
    if not 1 < heard(survey.rssi).any(axis=0).sum() <= MOST_MONITORS:
        return []
    saving = reruns.saving_by_monitor()
    if not (gain := _gain(evaluation, saving, "predicted")):
        return []
    row = least_covered(survey, reruns.layout)
    zone, position = str(survey.zone[row]), position_of(str(survey.floor[row]), survey.xy[row])
    where = [f"in “{zone}”"] * bool(zone) + [f"near {place_in_words('', position)}"] * bool(position)
    sentence = (
        f"Add a monitor, and survey again. {in_words(gain)} That is an average over all places. "
        f"The least covered one is {', '.join(where)}."
    )
    advice = Advice(
        kind="add-monitor", sentence=sentence, gain=gain, zones=[zone] * bool(zone), position=position
    )
    return [Ranked(saving, advice)]


def zoning(
    proposed: list[ProposedZone], accuracy: float | None, evaluation: Evaluation | None
) -> list[Ranked]:
    """Advice to draw the proposed zones, whose held-out `accuracy` is from 0 to 1."""
    if not proposed:
        return []
    sentence = f"Draw the {len(proposed)} proposed zones, which follow the signals' own clusters."
    gain, today = None, evaluation.accuracy if evaluation else None
    worth = 0.0 if today is not None else LEAST_SAVING
    if accuracy is not None:
        gain = Improvement(measure="accuracy", before=today, after=accuracy, basis="predicted")
        sentence += f" Predicted: {accuracy:.0%} of fingerprints in the right one"
        sentence += "." if today is None else f", against {today:.0%} in today's zones."
        worth = worth if today is None or today == 1 else (accuracy - today) / (1 - today)
    advice = Advice(kind="zones", sentence=sentence, gain=gain, zones=[zone.name for zone in proposed])
    return [Ranked(worth, advice)]
