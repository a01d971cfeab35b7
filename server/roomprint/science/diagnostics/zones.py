"""Zones that overlap, and zones that are short of samples."""

from typing import Final, Literal

import numpy as np

from roomprint.science.data.fingerprints import Floats, Mask
from roomprint.science.data.layout import Layout, joined_outline
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.results import Overlap, ShortZone
from roomprint.science.evaluation.quick import distance_blocks
from roomprint.science.evaluation.results import Evaluation
from roomprint.science.evaluation.scoring import Tested
from roomprint.science.spatial.neighbours import smallest
from roomprint_shared.tables.names import counted

OVERLAP_SHARE: Final = 0.15  # two zones that cannot be told apart at all reach a half
FEWEST_MIXED_ROWS: Final = 3
ENOUGH_ROWS: Final = 10
MIXING_NEIGHBOURS: Final = 3


def find_overlaps(tested: Tested, trusted: Mask, layout: Layout) -> list[Overlap]:
    """Pairs of zones that overlap, the worst first. Rows that are not `trusted` are left out."""
    survey = tested.truth
    zones = np.unique(survey.zone[survey.has_zone])
    rows = trusted & survey.has_zone
    judged = rows & tested.judged & np.isin(tested.guesses.zone, zones)
    confusion = np.zeros((len(zones), len(zones)))
    true, guessed = (np.searchsorted(zones, names[judged]) for names in (survey.zone, tested.guesses.zone))
    np.add.at(confusion, (true, guessed), 1)
    is_judged = confusion.any(axis=1)
    both_judged = np.outer(is_judged, is_judged)
    found = _pairs(zones.tolist(), confusion, both_judged, "held-out")
    if not is_judged.all() and rows.sum() > MIXING_NEIGHBOURS:
        # Neighbours from a row's own visit understate the overlap, so any that shows is real.
        found += _pairs(
            zones.tolist(), _mixing(survey.take(rows), zones.tolist()), ~both_judged, "neighbours"
        )
    for overlap in found:
        drawn = [zone for zone in layout.zones if zone.name in overlap.zones]
        floors = {score.floor for score in tested.evaluation.zones if score.zone in overlap.zones}
        adjoin = len(drawn) < 2 or joined_outline([zone.shape for zone in drawn]) is not None
        overlap.can_merge = adjoin and len(floors - {""}) < 2
    return sorted(found, key=lambda overlap: (-overlap.share, overlap.zones))


def _mixing(survey: Survey, zones: list[str]) -> Floats:
    zone = np.searchsorted(zones, survey.zone)
    mixing = np.zeros((len(zones), len(zones)))
    for rows, distance in distance_blocks(survey.rssi, survey.rssi):
        distance[np.arange(len(rows)), rows] = np.inf
        nearest = smallest(distance, MIXING_NEIGHBOURS).index
        np.add.at(mixing, (zone[rows, None], zone[nearest]), 1 / MIXING_NEIGHBOURS)
    return mixing


def _pairs(
    zones: list[str], confusion: Floats, wanted: Mask, basis: Literal["held-out", "neighbours"]
) -> list[Overlap]:
    mixed, sizes = confusion + confusion.T, confusion.sum(axis=1)
    share = mixed / np.maximum(sizes[:, None] + sizes, 1)
    pairs = np.argwhere(np.triu(wanted & (share >= OVERLAP_SHARE) & (mixed >= FEWEST_MIXED_ROWS), 1))
    return [
        Overlap(zones=(zones[a], zones[b]), share=share[a, b], rows=round(mixed[a, b]), basis=basis)
        for a, b in pairs
    ]


def find_short_zones(evaluation: Evaluation | None, layout: Layout) -> list[ShortZone]:
    """Zones with too few rows or visits, the emptiest first."""
    scores = evaluation.zones if evaluation else []
    short = [
        ShortZone(zone=name, rows=0, visits=0, reason="It is drawn, but was never surveyed.")
        for name in sorted({zone.name for zone in layout.zones} - {score.zone for score in scores})
    ]
    for score in scores:
        lacks = []
        if score.rows < ENOUGH_ROWS:
            lacks.append(f"It has only {counted(score.rows, 'row')}.")
        if score.visits == 1 and not score.judged_rows:
            lacks.append("It was visited once, so nothing is left to train on when that is held out.")
        elif not score.judged_rows:
            lacks.append("All its rows are held out together, so it cannot be judged.")
        if lacks:
            short.append(
                ShortZone(zone=score.zone, rows=score.rows, visits=score.visits, reason=" ".join(lacks))
            )
    return sorted(short, key=lambda zone: (zone.rows, zone.zone))
