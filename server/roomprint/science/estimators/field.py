"""What a survey says that each monitor hears from each cell.

Levels here are in dB above the site's sensitivity, the level below which its monitors hear little.
"""

from dataclasses import dataclass, replace
from typing import Final, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, heard, listening
from roomprint.science.data.grouping import numbered
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.spatial.cells import Cells, between, cell_numbers, redundant, totals
from roomprint.science.spatial.kriging import Kernel, Neighbourhoods, fitted_kernel, nearest_on_floor

SILENT_DB: Final = -7.0  # the level of a monitor that never hears a cell
SMOOTHING: Final = 0.6  # the share of a measured cell's level that comes from the Gaussian process
EXEMPLARS: Final = 8  # fingerprints kept per cell; more cost time and hardly help
# Of the prior. A device is as often between the surveyed points as at them, but less is known there.
VIRTUAL_SHARE: Final = 0.3
STRAY_CHANCE: Final = 0.01  # of being heard by a monitor that is out of range
DETECTION_WIDTH_DB: Final = 4.5  # of the logistic curve on which a monitor comes into range
NEAR_DB: Final = 4.0  # above silence; only monitors this near start to hear a louder device
KNEE_DB: Final = 8.0  # over which the readings' mean levels off, as only their loud tail gets through
SELDOM: Final = 0.2  # as an exponent: a monitor that hears 1/32 as often as usual is halfway to silence
RANGE_DB: Final = 30.0  # the least that there is between a site's loud levels and its sensitivity


@dataclass(frozen=True)
class DetectionCurve:
    """The chance that a monitor hears a device, as a function of the level."""

    sensitivity_dbm: float
    midpoint_db: float
    ceiling: float  # even a loud device is missed at times

    def chance(self, level: Levels, gain: float = 0.0) -> Levels:
        near = np.clip((level - SILENT_DB) / NEAR_DB, 0, 1)
        in_range = near * expit((level + (gain - self.midpoint_db)) / DETECTION_WIDTH_DB)
        return np.asarray(STRAY_CHANCE + (self.ceiling - STRAY_CHANCE) * in_range)

    def mean_heard(self, level: Levels) -> Levels:
        """The mean of the readings that get through, where the true mean is `level`."""
        lowest = min(self.midpoint_db, 0)
        return np.asarray(lowest + KNEE_DB * np.log1p(np.exp((level - lowest) / KNEE_DB)))


@dataclass(frozen=True, eq=False)
class SignalField:
    cells: Cells
    level: Levels  # (cells, monitors); NaN where the monitor was not listening
    exemplars: Levels  # (exemplars, monitors): some of the survey's fingerprints
    exemplar_shares: sparse.csr_array  # (cells, exemplars): how much each one speaks for each cell
    prior: Floats  # (cells,), in proportion to the ground that each stands for
    detection: DetectionCurve
    kernel: Kernel

    def without_virtual_cells(self) -> Self:
        kept = np.flatnonzero(~self.cells.virtual)
        return replace(
            self,
            cells=self.cells.take(kept),
            level=self.level[kept],
            exemplar_shares=self.exemplar_shares[kept],
            prior=self.prior[kept],
        )


def without_device_gains(survey: Survey, cell: Ints) -> Levels:
    """The levels, less how much louder each surveying device is than the others in the same cells."""
    device = numbered(survey.device)
    if not device.any():
        return survey.rssi
    row, monitor = np.nonzero(heard(survey.rssi))
    level, link = survey.rssi[row, monitor], numbered(cell[row], monitor)
    gain = np.zeros(device.max() + 1)
    # The extra count pulls a device that shares few cells with the others towards no gain.
    counts, link_counts = np.bincount(device[row]) + 50, np.bincount(link)
    for _ in range(15):
        usual = np.bincount(link, level - gain[device[row]]) / link_counts
        gain = np.bincount(device[row], level - usual[link]) / counts
        gain -= gain[device].mean()
    return np.asarray(survey.rssi - gain[device, None].astype(np.float32))


def learn_field(
    survey: Survey, layout: Layout, cell_m: float, *, interpolate: bool, kernel: Kernel | None = None
) -> SignalField:
    """Every row must have been heard and have a zone or a position, and some must be measured.

    Without a kernel, one is fitted.
    """
    cell = cell_numbers(survey, cell_m)
    cells = Cells.of(survey, cell)
    rssi = without_device_gains(survey, cell)
    sensitivity = _sensitivity(survey.rssi[~survey.virtual | survey.virtual.all()])
    above = rssi - np.float32(sensitivity)
    # A virtual row is a mean that counts silences in, and may be weaker than anything can be heard.
    above[survey.virtual[:, None] & (above < SILENT_DB / 2)] = -np.inf
    chances, hits = (totals(cell) @ mask(above).astype(np.float32) for mask in (listening, heard))
    level = _cell_levels(totals(cell) @ np.where(heard(above), above, 0), hits, chances)

    kept, shares = _exemplars(cell)
    sources = np.flatnonzero(cells.placed & ~cells.virtual)
    measured, own = cells.take(sources), level[sources]
    filled = _filled(measured, own)
    kernel = kernel or fitted_kernel(measured, filled)
    if len(sources):
        smooth = Neighbourhoods(measured, measured).weights(kernel) @ filled
        level[sources] = np.maximum(own + SMOOTHING * (smooth - own), SILENT_DB)
    detection = _fitted_detection(sensitivity, level, hits, chances)

    if interpolate and len(new := between(measured, layout, across_floors=kernel.across_floors > 0)):
        parents, weights = nearest_on_floor(measured, new, 3)
        guess = np.maximum(Neighbourhoods(measured, new).weights(kernel) @ filled, SILENT_DB)
        guess[np.isnan(own[parents[:, 0]])] = np.nan
        starts = np.arange(len(new) + 1) * parents.shape[1]
        borrowed = sparse.csr_array(
            (weights.ravel(), sources[parents].ravel(), starts), (len(new), len(cells))
        )
        cells, level = Cells.joined([cells, new]), np.vstack([level, guess])
        shares = sparse.vstack([shares, borrowed @ shares], format="csr").astype(np.float32)
    level[level < SILENT_DB + 0.3] = SILENT_DB
    level[:, ~hits.any(axis=0)] = np.nan
    # Half precision is good to 0.03 dB, and is how a map is stored.
    level, exemplars = (array.astype(np.float16).astype(np.float32) for array in (level, above[kept]))
    exemplars[:, ~hits.any(axis=0)] = np.nan
    prior = _prior(cells, np.bincount(cell), np.bincount(cell, redundant(survey)) > 0)
    return SignalField(cells, level, exemplars, shares, prior, detection, kernel)


def _sensitivity(rssi: Levels) -> float:
    """The weakest levels of the survey; where every monitor always hears, the limit lies below them."""
    levels = rssi[heard(rssi)]
    return float(min(np.percentile(levels, 2), np.percentile(levels, 98) - RANGE_DB))


def _cell_levels(sums: Levels, hits: Levels, chances: Levels) -> Levels:
    """The mean of what was heard, pulled towards silence where the monitor heard unusually seldom."""
    with np.errstate(invalid="ignore"):
        rate = hits / chances
    trust = np.minimum(rate / np.percentile(rate[hits > 0], 75), 1) ** SELDOM
    level = trust * sums / np.maximum(hits, 1) + (1 - trust) * SILENT_DB
    return np.asarray(np.maximum(level, SILENT_DB), np.float32)


def _filled(cells: Cells, level: Levels) -> Levels:
    """Where a monitor was not listening, the level of the nearest cell in which it was."""
    filled, unknown = np.nan_to_num(level, nan=SILENT_DB), np.isnan(level)
    patchy = np.flatnonzero(unknown.any(axis=0) & (filled > SILENT_DB).any(axis=0))
    for monitor in patchy:
        known, gaps = cells.take(~unknown[:, monitor]), unknown[:, monitor]
        gaps = gaps & np.isin(cells.floor, known.floor)
        if gaps.any():
            nearest = nearest_on_floor(known, cells.take(gaps), 1)[0][:, 0]
            filled[gaps, monitor] = level[~unknown[:, monitor], monitor][nearest]
    return filled


def _fitted_detection(sensitivity: float, level: Levels, hits: Levels, chances: Levels) -> DetectionCurve:
    """The most likely curve, from a grid of them."""
    near = level > SILENT_DB
    step = np.round(level[near] - SILENT_DB).astype(np.int64)
    heard_at, missed_at = np.bincount(step, hits[near]), np.bincount(step, (chances - hits)[near])
    steps = np.arange(len(heard_at), dtype=np.float32) + np.float32(SILENT_DB)

    def likelihood(detection: DetectionCurve) -> float:
        chance = detection.chance(steps)
        return float(heard_at @ np.log(chance) + missed_at @ np.log1p(-chance))

    ceilings = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
    curves = (
        DetectionCurve(sensitivity, midpoint, top) for midpoint in range(-12, 25, 2) for top in ceilings
    )
    return max(curves, key=likelihood)


def _exemplars(cell: Ints) -> tuple[Ints, sparse.csr_array]:
    """Rows spread evenly through each cell's, and the matrix that averages them by cell."""
    rows, order = np.bincount(cell), np.argsort(cell, kind="stable")
    picks = (np.cumsum(rows) - rows)[:, None] + (np.arange(EXEMPLARS) + 0.5) / EXEMPLARS * rows[:, None]
    kept = order[np.unique(picks.astype(np.int64))]
    members = totals(cell[kept])
    return kept, (members / members.sum(axis=1)[:, None]).tocsr().astype(np.float32)


def _prior(cells: Cells, rows: Ints, spare: Mask) -> Floats:
    """1 for each position. A zone without any weighs as much as the average one with them.

    `rows` and `spare` are of the survey's own cells. Spare ones, and those added to them, weigh less.
    """
    prior, spare = np.ones(len(cells)), np.pad(spare, (0, len(cells) - len(spare)), constant_values=True)
    if spare.any():
        prior[spare] = min(1, VIRTUAL_SHARE / (1 - VIRTUAL_SHARE) * (~spare).sum() / spare.sum())
    parts = np.flatnonzero(~cells.placed)
    zoned = cells.zone[cells.placed & ~cells.virtual & (cells.zone != "")]
    zone = numbered(cells.zone[parts])
    prior[parts] = rows[parts] / np.bincount(zone, rows[parts])[zone]
    prior[parts] *= len(zoned) / len(set(zoned.tolist())) if len(zoned) else 1
    return prior
