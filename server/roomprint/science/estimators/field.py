"""The radio map proper: what a survey says that each monitor hears from each cell.

Whether a monitor hears and how loudly are estimated apart, as in a hurdle model. Receivers miss loud frames
too, so counting a miss as a weak level would bias the mean. Levels are in dB above the site's sensitivity.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import spsolve

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, heard, listening
from roomprint.science.data.grouping import numbered
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.parameters import (
    AUDIBLE_HITS,
    DEVICE_GAIN_PRIOR_READINGS,
    DYNAMIC_RANGE_DB,
    EDGE_DB,
    EXEMPLARS,
    KERNEL_LENGTH_M,
    LEAST_AUDIBILITY,
    NUGGET,
    SENSITIVITY_PERCENTILE,
    SILENCE_DB,
    SMOOTHING,
    VIRTUAL_SHARE,
)
from roomprint.science.spatial.cells import (
    Cells,
    between,
    cell_numbers,
    cell_size_m,
    nearest,
    redundant,
    totals,
)
from roomprint.science.spatial.kriging import GaussianProcess

# Good to 0.03 dB, and half the memory. It is also how a map is stored.
Halves = NDArray[np.float16]


@dataclass(frozen=True, eq=False)
class SignalField:
    """Each monitor's statistics in each cell. They are NaN where it was not listening."""

    cells: Cells
    level: Halves  # (cells, monitors): the mean of the levels heard
    audibility: Halves  # (cells, monitors): from 0, for out of range, to 1
    exemplars: Halves  # (exemplars, monitors): some of the survey's fingerprints
    exemplar_shares: sparse.csr_array  # (cells, exemplars): each row sums to 1
    prior: Floats  # (cells,), in proportion to the ground that each stands for
    sensitivity_dbm: float

    def at(self, index: Any) -> tuple[Levels, Levels]:
        """The level and the audibility at an index of (cells, monitors), in single precision."""
        return self.level[index].astype(np.float32), self.audibility[index].astype(np.float32)

    def strength(self, index: Any) -> Levels:
        """The level weighted by the audibility, so that out of range is 0 dB."""
        level, audibility = self.at(index)
        return np.asarray(audibility * np.maximum(level, 0))

    def summary(self) -> dict[str, Any]:
        """Its size and sensitivity, for people to read."""
        return {
            "cells": len(self.cells),
            "virtual_cells": int(self.cells.virtual.sum()),
            "sensitivity_dbm": round(self.sensitivity_dbm, 1),
        }


def learn_field(survey: Survey, layout: Layout, *, interpolate: bool) -> SignalField:
    """Every row must have been heard.

    With `interpolate`, virtual cells are added between the measured ones.
    """
    cell = cell_numbers(survey, cell_size_m(survey))
    cells = Cells.of(survey, cell)
    sensitivity = _sensitivity(survey.rssi[~survey.virtual | survey.virtual.all()])
    above = _without_device_gains(survey, cell) - np.float32(sensitivity)
    # A virtual row is a mean that counts silences in, and may be weaker than anything can be heard.
    above[survey.virtual[:, None] & (above < SILENCE_DB)] = -np.inf
    mean, own_audibility, listened = _cell_statistics(above, cell)
    kept, shares = _exemplars(cell)

    sources = np.flatnonzero(cells.placed & ~cells.virtual)
    smoother = sparse.eye_array(len(cells), dtype=np.float32, format="csr")
    if len(sources):
        measured, own = cells.take(sources), smoother[sources]
        process = GaussianProcess(KERNEL_LENGTH_M, NUGGET).fit(
            measured.xy, (own_audibility * mean)[sources], measured.floor
        )
        smoother += SMOOTHING * own.T @ (process.weights(measured) @ own - own)
        if interpolate and len(new := between(measured, layout, across_floors=process.between_floors_ > 0)):
            parents = sources[nearest(measured.points(), new.points(measured.floor), [1])[1][:, 0]]
            cells = Cells.joined([cells, new])
            smoother = sparse.vstack([smoother, process.weights(new) @ own])
            shares = sparse.vstack([shares, shares[parents]], format="csr")
            listened = np.vstack([listened, listened[parents]])
    level, audibility = _smoothed(smoother.tocsr(), mean, own_audibility, listened)

    # A monitor that heard nothing in the whole survey was as good as not listening.
    deaf, exemplars = ~heard(above).any(axis=0), above[kept].astype(np.float16)
    level[~listened | deaf] = audibility[~listened | deaf] = exemplars[:, deaf] = np.nan
    prior = _prior(cells, np.bincount(cell), np.bincount(cell, redundant(survey)) > 0)
    return SignalField(cells, level, audibility, exemplars, shares, prior, sensitivity)


def _sensitivity(rssi: Levels) -> float:
    """The survey's weakest levels, in dBm. Where every monitor always hears, the limit lies below them."""
    weak, loud = np.percentile(rssi[heard(rssi)], [SENSITIVITY_PERCENTILE, 100 - SENSITIVITY_PERCENTILE])
    return float(min(weak, loud - DYNAMIC_RANGE_DB))


def _without_device_gains(survey: Survey, cell: Ints) -> Levels:
    """The levels, less how much louder each surveying device is than the others in the same cells."""
    device = numbered(survey.device)
    if not device.any():
        return survey.rssi
    row, monitor = np.nonzero(heard(survey.rssi))
    level, link = survey.rssi[row, monitor], cell[row] * len(survey.monitors) + monitor
    # Ridge regression of level on device, with a free mean for each pair of a cell and a monitor.
    per_link = 1 / np.bincount(link)[link]
    residual = level - np.bincount(link, level)[link] * per_link
    members = sparse.csc_array((np.sqrt(per_link), (link, device[row])), (link.max() + 1, device.max() + 1))
    readings = np.bincount(device[row], minlength=members.shape[1]) + DEVICE_GAIN_PRIOR_READINGS
    normal = sparse.diags_array(readings, dtype=float) - members.T @ members
    gain = spsolve(normal.tocsc(), np.bincount(device[row], residual, members.shape[1]))
    gain -= gain[device].mean()
    return np.asarray(survey.rssi - gain[device, None].astype(np.float32))


def _cell_statistics(level: Levels, cell: Ints) -> tuple[Levels, Levels, Mask]:
    """From each cell's own rows: the mean level heard, the audibility, and whether the monitor listened."""
    total = totals(cell)
    trials, hits = (total @ mask(level).astype(np.float32) for mask in (listening, heard))
    mean = total @ np.where(heard(level), level, 0) / np.maximum(hits, 1)
    audibility = hits / (hits + AUDIBLE_HITS) * (1 + AUDIBLE_HITS / np.maximum(trials, 1))
    return mean, audibility, trials > 0


def _smoothed(
    smoother: sparse.csr_array, mean: Levels, audibility: Levels, listened: Mask
) -> tuple[Halves, Halves]:
    """The level and audibility of every cell. The smoother is (cells, the survey's own cells).

    Kriging needs a value at every neighbour, so gaps are first filled with a weighted mean of those around,
    and of one imagined neighbour at the edge of range.
    """
    around, known = smoother[: len(mean)].maximum(0), listened[: len(mean)]
    support, excess = around @ audibility, audibility * (mean - EDGE_DB)
    excess += (1 - audibility) * (around @ excess) / (support + 1)
    if not known.all():
        audibility = np.where(known, audibility, support / (around @ known.astype(np.float32) + 1e-6))
    audibility = (smoother @ audibility).clip(max=1).astype(np.float16)
    level = (smoother @ excess + EDGE_DB).astype(np.float16)
    out_of_range = audibility < LEAST_AUDIBILITY
    level[out_of_range], audibility[out_of_range] = EDGE_DB, 0
    return level, audibility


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
