"""Where one more monitor would help most.

The site's own monitors show how levels fall with distance, and how noisy they are. A monitor like them is
simulated at each of many spots, its levels are added to every row, and the held-out test is run again.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.science.data.fingerprints import NOT_LISTENING, Floats, Ints, Mask, Names, heard
from roomprint.science.data.grouping import numbered, points, stops
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.what_if import WhatIf, thinned
from roomprint.science.evaluation.quick import ANCHOR, NEIGHBOURS, powed
from roomprint.science.progress import Progress, silent
from roomprint.science.spatial.neighbours import Neighbours, smallest
from roomprint.science.spatial.path_loss import SAME_SPOT_M, PathLoss, path_terms

MAX_SPOTS: Final = 100
MAX_TESTS: Final = 800
SHORTLIST: Final = 80  # references per test row that a new monitor could bring to the front
DRAWS: Final = 3  # of the noise, the same for every spot
FEWEST_LEVELS: Final = 10  # for a monitor to take part in the fit of the path loss
LEAST_NOISE_DB: Final = 2.0
REACH_M: Final = 5.0  # beyond about this, a step changes a monitor's level by less than its noise


@dataclass(frozen=True, eq=False)
class Spots:
    """Places for a monitor. Without positions they are zones, and `xy` is NaN."""

    floor: Names
    zone: Names
    xy: Floats


def candidate_spots(survey: Survey) -> Spots:
    """Surveyed points, spread as widely as they can be; or, without positions, zones."""
    placed = survey.take(survey.has_position)
    if 2 * len(placed) < len(survey):
        first = np.unique(survey.zone, return_index=True)[1]
        first = first[survey.has_zone[first]][:MAX_SPOTS]
        return Spots(survey.floor[first], survey.zone[first], np.full((len(first), 2), np.nan))
    placed = placed.take(np.unique(points(placed), return_index=True)[1])
    space = np.column_stack([placed.xy, 1e6 * numbered(placed.floor)])
    chosen, away = [0], np.linalg.norm(space - space[0], axis=1)
    while len(chosen) < min(MAX_SPOTS, len(placed)):
        chosen.append(int(away.argmax()))
        away = np.minimum(away, np.linalg.norm(space - space[chosen[-1]], axis=1))
    return Spots(placed.floor[chosen], placed.zone[chosen], placed.xy[chosen])


def best_spot(
    what_if: WhatIf, layout: Layout, seed: int = 0, progress: Progress = silent
) -> tuple[Spots, int, float]:
    """The spots that were tried, the index of the best, and the share of the loss that it would remove.

    The prediction is good to about a factor of two, and overrates corners, where it has the least data.
    So of the spots within that factor of the best, this takes the one with the most error within reach.
    """
    spots = candidate_spots(what_if.references)
    savings = predicted_savings(what_if, spots, layout, seed, progress)
    for at in layout.monitors:
        beside = np.linalg.norm(spots.xy - (at.x, at.y), axis=1) < SAME_SPOT_M
        if at.monitor in what_if.references.monitors:  # a second one there would add nothing
            savings[beside & ((spots.floor == at.floor) | (not at.floor))] = 0
    best = int(savings.argmax())
    if savings[best] > 0 and not np.isnan(spots.xy).any():
        tests = what_if.tests
        within = np.exp(-0.5 * (cdist(spots.xy, tests.xy) / REACH_M) ** 2) * (
            spots.floor[:, None] == tests.floor
        )
        error = np.nansum(within * what_if.loss(what_if.misses()), axis=1)
        best = int(np.where(savings >= savings[best] / 2, error, -1).argmax())
    return spots, best, float(savings[best])


def predicted_savings(
    what_if: WhatIf, spots: Spots, layout: Layout, seed: int = 0, progress: Progress = silent
) -> Floats:
    """For each spot, the share of the held-out loss that a monitor there is predicted to remove."""
    references = what_if.references
    if np.isnan(spots.xy).any():
        mean_dbm, noise_db = _zone_levels(spots, references)
    else:
        loss = _path_loss(references, layout)
        mean_dbm = loss.levels(path_terms(spots.floor, spots.xy, references.floor, references.xy))
        noise_db = max(loss.noise_db, LEAST_NOISE_DB)
    faintest_dbm = np.percentile(references.rssi[heard(references.rssi)], 1)
    rows = thinned(what_if.tests, MAX_TESTS, seed)
    shortlist = smallest(what_if.distance[rows], SHORTLIST)
    before = what_if.mean_loss(what_if.misses(smallest(what_if.distance[rows], NEIGHBOURS), rows))
    energy = ANCHOR + (powed(references.rssi) ** 2).sum(axis=1)
    random, stop = np.random.default_rng(seed), stops(references)
    after = np.zeros(len(spots.floor))
    for draw in range(DRAWS):
        progress("trying places for another monitor", draw / DRAWS)
        # Half of the noise stays the same throughout a stop, so repeats do not average it away.
        noise = random.normal(size=stop.max() + 1)[stop] + random.normal(size=len(stop))
        for spot, level in enumerate(mean_dbm + noise * noise_db / np.sqrt(2)):
            added = powed(np.where(level >= faintest_dbm, level, -np.inf).astype(np.float32))
            neighbours = _with_monitor(shortlist, what_if.test_index[rows], energy, added.astype(float))
            after[spot] += what_if.mean_loss(what_if.misses(neighbours, rows)) / DRAWS
    return _smoothed(spots, 1 - after / before) if before else np.zeros(len(after))


def _path_loss(survey: Survey, layout: Layout) -> PathLoss:
    """Fitted on each monitor's own floor. One that the layout lacks is taken to stand where it is loudest."""
    survey, drawn = survey.take(survey.has_position), {at.monitor: at for at in layout.monitors}
    columns = np.flatnonzero(heard(survey.rssi).sum(axis=0) >= FEWEST_LEVELS)
    floors, xy = np.empty(len(columns), object), np.empty((len(columns), 2))
    for index, column in enumerate(columns):
        rows = np.flatnonzero(heard(survey.rssi[:, column]))
        loudest = rows[np.argsort(-survey.rssi[rows, column], kind="stable")[: max(3, len(rows) // 30)]]
        floors[index], xy[index] = survey.floor[loudest[0]], np.median(survey.xy[loudest], axis=0)
        if at := drawn.get(survey.monitors[column]):
            floors[index], xy[index] = at.floor or floors[index], (at.x, at.y)
    terms = path_terms(survey.floor, survey.xy, floors.astype(np.str_), xy)
    # Through a floor only the loudest frames are heard, which would hide most of its loss.
    return PathLoss.fit(terms, np.where(terms[..., 2], np.float32(NOT_LISTENING), survey.rssi[:, columns]))


def _with_monitor(shortlist: Neighbours, tests: Ints, energy: Floats, added: Floats) -> Neighbours:
    """The quick model's neighbours once every fingerprint has one more powed level."""
    own, other = tests[:, None], shortlist.index
    dot = (1 - shortlist.distance) * np.sqrt(energy[own] * energy[other]) + added[own] * added[other]
    grown = np.sqrt(energy + added**2)
    best = smallest(np.maximum(1 - dot / (grown[own] * grown[other]), 0).astype(np.float32), NEIGHBOURS)
    return Neighbours(np.take_along_axis(other, best.index, axis=1), best.distance)


def _zone_levels(spots: Spots, survey: Survey) -> tuple[Floats, float]:
    """Simulated levels without positions: a typical monitor's loudest in its zone, its second elsewhere."""
    levels = np.where(heard(survey.rssi), survey.rssi, survey.rssi[heard(survey.rssi)].min())
    by_zone = [levels[survey.zone == zone] for zone in np.unique(survey.zone[survey.has_zone])]
    means, spreads = np.array([z.mean(axis=0) for z in by_zone]), np.array([z.std(axis=0) for z in by_zone])
    next_dbm, best_dbm = np.median(np.sort(means, axis=0)[-2:], axis=1)
    noise_db = float(np.median(spreads[means.argmax(axis=0), np.arange(means.shape[1])]))
    inside: Mask = spots.zone[:, None] == survey.zone
    return np.asarray(next_dbm + inside * (best_dbm - next_dbm)), max(noise_db, LEAST_NOISE_DB)


def _smoothed(spots: Spots, savings: Floats) -> Floats:
    """Averaged with the spots close by, so that the best is a good area and not a lucky draw."""
    if np.isnan(spots.xy).any() or len(savings) < 2:
        return savings
    metres = np.where(spots.floor[:, None] == spots.floor, cdist(spots.xy, spots.xy), np.inf)
    spacing = min(float(np.median(np.sort(metres, axis=1)[:, 1])), 3.0)
    weight = np.exp(-0.5 * (metres / max(spacing, 0.1)) ** 2)
    return np.asarray(weight @ savings / weight.sum(axis=1))
