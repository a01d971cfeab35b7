"""Raw and ternary vectors and the FreeLoc distance (Lopez-de-Teruel, Canovas and Garcia, 2017).

A ternary vector has an entry per pair of monitors, so 520 monitors make 134,940 entries. Everything
here but `ternary_vectors` therefore works from the levels, one monitor at a time.
"""

from collections.abc import Iterator
from typing import Final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roomprint.science.data.fingerprints import Levels, Mask, heard
from roomprint_shared.errors import TooLargeError

NOT_HEARD_DBM: Final = -100.0  # the paper's stand-in for a monitor that heard nothing
DELTA_DB: Final = 3.0  # the middle of the paper's range of 0 to 5 dB
MAX_TERNARY_ENTRIES: Final = 500_000_000  # a byte each
_BLOCK_ROWS: Final = 2048  # bounds the temporary arrays of a product

Counts = NDArray[np.float32]  # whole numbers, exact up to 5,793 monitors, in the type that BLAS multiplies


def raw_vectors(rssi: ArrayLike) -> Levels:
    """The levels with -100 dBm where not heard. A monitor that was not listening stays NaN."""
    levels = _levels(rssi)
    return np.where(np.isneginf(levels), np.float32(NOT_HEARD_DBM), levels)


def ternary_vectors(rssi: ArrayLike, delta: float = DELTA_DB) -> NDArray[np.int8]:
    """For each pair of monitors i < j: +1 if i is louder by `delta` or alone in hearing, -1 if j is.

    >>> ternary_vectors([[-60, -80, -50, -62]], delta=5).tolist()
    [[1, -1, 0, -1, -1, 1]]
    """
    levels = _levels(rssi)
    rows, monitors = levels.shape
    pairs = monitors * (monitors - 1) // 2
    if rows * pairs > MAX_TERNARY_ENTRIES:
        raise TooLargeError(
            f"{rows:,} ternary vectors of {pairs:,} pairs are too large to write out; "
            "freeloc_distances and ternary_products do without them"
        )
    vectors = np.empty((rows, pairs), np.int8)
    start = 0
    for monitor in range(monitors - 1):
        own, later = levels[:, [monitor]], levels[:, monitor + 1 :]
        end = start + later.shape[1]
        vectors[:, start:end] = _beats(own, later, delta).astype(np.int8) - _beats(later, own, delta)
        start = end
    return vectors


def agreements(a: ArrayLike, b: ArrayLike, delta: float = DELTA_DB) -> Counts:
    """For each row of `a` and of `b`, the number of ternary entries whose product is +1."""
    a, b = _levels(a), _levels(b)
    counts = np.zeros((len(a), len(b)), np.float32)
    for monitor in np.flatnonzero(heard(a).any(axis=0) & heard(b).any(axis=0)).tolist():
        rows_b = np.flatnonzero(heard(b[:, monitor]))
        wins_b = _beats(b[rows_b, monitor, None], b[rows_b], delta).astype(np.float32)
        for rows_a, wins_a in _wins(a, monitor, delta):
            if len(rows_b) == len(b):
                counts[rows_a] += wins_a @ wins_b.T
            else:
                counts[np.ix_(rows_a, rows_b)] += wins_a @ wins_b.T
    return counts


def self_agreements(rssi: ArrayLike, delta: float = DELTA_DB) -> Counts:
    """Each row's agreement with itself: the number of its ternary entries that are not 0."""
    levels = _levels(rssi)
    counts = np.zeros(len(levels), np.float32)
    for monitor in range(levels.shape[1]):
        for rows, wins in _wins(levels, monitor, delta):
            counts[rows] += wins.sum(axis=1)
    return counts


def freeloc_distances(queries: ArrayLike, training: ArrayLike, delta: float = DELTA_DB) -> Counts:
    """K minus the agreement, where K is the largest agreement within `training`.

    This is no metric: a row is not at distance 0 from itself, and a query that hears more monitors
    than any training row can still be no closer than 0.
    """
    counts = agreements(queries, training, delta)
    np.subtract(self_agreements(training, delta).max(initial=0), counts, out=counts)
    return counts


def ternary_products(a: ArrayLike, b: ArrayLike, delta: float = DELTA_DB) -> Counts:
    """`ternary_vectors(a) @ ternary_vectors(b).T`, from which PCA and Euclidean distances follow."""
    a, b = _levels(a), _levels(b)
    products = agreements(a, b, delta)
    for monitor in np.flatnonzero(heard(a).any(axis=0)).tolist():
        losses_b = _beats(b, b[:, [monitor]], delta).astype(np.float32)
        for rows_a, wins_a in _wins(a, monitor, delta):
            products[rows_a] -= wins_a @ losses_b.T
    return products


def _levels(rssi: ArrayLike) -> Levels:
    return np.atleast_2d(np.asarray(rssi, dtype=np.float32))


def _beats(one: Levels, other: Levels, delta: float) -> Mask:
    # A tie is 0 even at delta 0. Two unheard monitors, or one not listening, give NaN, which beats nothing.
    with np.errstate(invalid="ignore"):
        lead = one - other
    # Levels are float32, in which -60.1 less -63.1 falls just short of 3.
    return np.asarray(lead >= max(delta - 1e-4, 1e-4))


def _wins(levels: Levels, monitor: int, delta: float) -> Iterator[tuple[NDArray[np.intp], Counts]]:
    """Blocks of the rows that hear this monitor, each with a 1 for every monitor that it beats."""
    hearing = np.flatnonzero(heard(levels[:, monitor]))
    for start in range(0, len(hearing), _BLOCK_ROWS):
        rows = hearing[start : start + _BLOCK_ROWS]
        yield rows, _beats(levels[rows, monitor, None], levels[rows], delta).astype(np.float32)
