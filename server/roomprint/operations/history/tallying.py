"""Adding up the stored tallies of labelled parts of a span."""

from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from roomprint.operations.history import people, periods
from roomprint.operations.history.periods import LENGTHS_S, SUMS, Tallies
from roomprint.science.data.fingerprints import Floats, Ints
from roomprint.science.people import PeopleModel, PeopleRange
from roomprint.storage.store import OpenSite

# A peak and its time share one integer, so that a single maximum finds the highest and, of those, the first.
_TIMES: Final = 2**38
_QUANTITIES: Final = len(SUMS) + len(PeopleRange._fields)


class Totals(NamedTuple):
    """What the tallies of each label add up to."""

    sums: Floats  # (labels, quantities, zones): `SUMS`, then `PeopleRange` times seconds or NaN
    peaks: Ints  # (labels, zones): each with its time, or -1

    def peaks_and_times(self) -> tuple[Floats, Floats]:
        """The highest count and its first Unix second. Both are NaN if unknown, and so is a zero's time."""
        peak, rest = np.divmod(self.peaks, _TIMES)
        return np.where(peak < 0, np.nan, peak), np.where(peak < 1, np.nan, _TIMES - 1 - rest)

    def add(self, labels: Ints, sums: Floats, peaks: Ints) -> None:
        """Add each row to the totals of its label, or to none for -1. `sums` may lack the people."""
        order = np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :]
        used, firsts = np.unique(labels[order], return_index=True)
        members = csr_array(
            (np.ones(len(order)), order, np.append(firsts, len(order))), (len(used), len(labels))
        )
        self.sums[used, : sums.shape[1]] += (members @ sums.reshape(len(sums), -1)).reshape(
            -1, *sums.shape[1:]
        )
        self.peaks[used] = np.maximum(self.peaks[used], np.maximum.reduceat(peaks[order], firsts))


def add_up(
    site: OpenSite,
    divisions: Sequence[tuple[Ints, int]],
    zone_ids: Sequence[int],
    models: Sequence[PeopleModel | None],
) -> list[Totals]:
    """The totals of each division of a span, from one reading. `models` has each zone's, if it has one.

    A division is its parts, as `periods.covering` takes them, and its number of labels.
    """
    first, last = periods.recorded(site)
    coverings = [
        periods.covering(np.column_stack([parts[:, :2].clip(first, last), parts[:, 2]]))
        for parts, _ in divisions
    ]
    totals = [
        Totals(np.zeros((labels, _QUANTITIES, len(zone_ids))), np.full((labels, len(zone_ids)), -1))
        for _, labels in divisions
    ]
    for length_s in LENGTHS_S:
        needed = np.unique(np.concatenate([covering[length_s][0] for covering in coverings]))
        label_of = np.full((len(divisions), len(needed)), -1)
        for own, covering in zip(label_of, coverings, strict=True):
            own[np.searchsorted(needed, covering[length_s][0])] = covering[length_s][1]
        for starts, tallies in periods.read(site, length_s, needed, zone_ids):
            sums, peaks = _sums(tallies, models), _peaks(tallies, starts)
            for total, labels in zip(totals, label_of[:, np.searchsorted(needed, starts)], strict=True):
                total.add(labels, sums, peaks)
    for total in totals:
        total.sums[:, len(SUMS) :, [model is None for model in models]] = np.nan
    return totals


def _sums(tallies: Tallies, models: Sequence[PeopleModel | None]) -> Floats:
    sums = np.empty((len(tallies), _QUANTITIES if any(models) else len(SUMS), len(models)))
    for number, name in enumerate(SUMS):
        sums[:, number] = tallies[name]
    if any(models):
        estimates = np.zeros((len(models), len(PeopleRange._fields), len(tallies)))
        for own, model, devices in zip(estimates, models, people.mean_devices(tallies).T, strict=True):
            if model:
                own[:] = model.estimate(devices)
        sums[:, len(SUMS) :] = estimates.T * sums[:, :1]
    return sums


def _peaks(tallies: Tallies, starts: Ints) -> Ints:
    peaks = (
        tallies["peak"].astype(np.int64) * _TIMES + (_TIMES - 1 - starts[:, None]) - tallies["peak_after_s"]
    )
    return np.where(tallies["zone_id"] > 0, peaks, -1)
