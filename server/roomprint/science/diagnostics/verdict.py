"""The verdict: a grade for the held-out figure of the estimator that goes live, with its range."""

from typing import Final, Literal

from roomprint.science.diagnostics.results import Verdict
from roomprint.science.evaluation.results import Evaluation
from roomprint.science.evaluation.sentences import likely_metres, likely_share, tracking_sentence

# Single fingerprints are graded, since every survey has them. Tracking over a few seconds does better.
GRADES: Final[tuple[Literal["good", "fair", "poor"], ...]] = ("good", "fair", "poor")
ACCURACY_GRADES: Final = (0.9, 0.75)
ERROR_GRADES_M: Final = (3.0, 8.0)  # within a small room, and within the next one
FEWEST_JUDGED_ROWS: Final = 10


def verdict_of(evaluation: Evaluation | None) -> Verdict:
    """Grade the zone accuracy or, for a survey without zones, the mean error to expect in use."""
    if evaluation is None:
        return _unjudged(
            "This survey has neither zones nor positions, so there is nothing to test it against."
        )
    if not evaluation.judged_rows:
        return _unjudged(
            "This map cannot be judged yet: no place was surveyed twice, so none can be held out."
        )
    if evaluation.judged_rows < FEWEST_JUDGED_ROWS:
        return _unjudged(
            f"This map cannot be judged yet: only {evaluation.judged_rows} of its rows can be tested."
        )
    measure: Literal["accuracy", "mean_error_m"]
    if evaluation.accuracy is not None:
        measure, figure, likely = "accuracy", evaluation.accuracy, evaluation.accuracy_range
        grade = GRADES[sum(round(figure, 2) < least for least in ACCURACY_GRADES)]
        finding = f"{figure:.0%} of held-out fingerprints land in the right zone{likely_share(likely)}"
    elif evaluation.expected_error_m is not None:
        measure, figure, likely = "mean_error_m", evaluation.expected_error_m, evaluation.mean_error_range_m
        grade = GRADES[sum(round(figure, 1) > most for most in ERROR_GRADES_M)]
        finding = (
            f"expect fingerprints to land {figure:.1f} m from the truth on average{likely_metres(likely)}"
        )
    else:
        return _unjudged("This survey has one zone and no positions, so there is nothing to tell apart.")

    unjudged, zones = len(evaluation.unjudged), len(evaluation.zones)
    if mostly_unjudged := 2 * unjudged > zones:
        sentence = (
            f"Most of this map cannot be judged yet: {unjudged} of its {zones} zones need a second visit. "
            f"The rest is {grade}: {finding}."
        )
    else:
        caveat = f" {unjudged} of its {zones} zones cannot be judged yet." if unjudged else ""
        sentence = f"This map is {grade}: {finding}.{caveat}"
    return Verdict(
        grade="unjudged" if mostly_unjudged else grade,
        sentence=sentence,
        measure=measure,
        figure=figure,
        range=likely,
        tracking=_tracking(evaluation),
    )


def _unjudged(sentence: str) -> Verdict:
    return Verdict(grade="unjudged", sentence=sentence)


def _tracking(evaluation: Evaluation) -> str:
    if evaluation.tracking:
        return tracking_sentence(evaluation.tracking)
    if evaluation.estimator == "quick":
        return ""
    return (
        "Tracking usually does better than single fingerprints. It could not be tested here, "
        "because the survey has too few rows with times that are a few seconds apart."
    )
