"""Operations on each row of a matrix, in the forms that are quickest for thousands of short rows."""

from typing import Final, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from roomprint.science.data.fingerprints import Ints

LEAST_EXPONENT: Final = -30  # lower ones would give subnormal numbers, which are slow
_SORTED_BELOW: Final = 500  # scores; sorting so few takes less time than a search for each rank
_DENSE_ABOVE: Final = 0.15  # with this share of a matrix filled, a dense product is as quick as a sparse one

Number = TypeVar("Number", bound=np.generic)


def picked(values: NDArray[Number], columns: Ints) -> NDArray[Number]:
    """Each row's values at its own columns, sooner than `take_along_axis` gives them."""
    return values.take(columns + np.arange(0, values.size, values.shape[1])[:, None])


def at_largest(values: NDArray[Number], scores: NDArray[np.floating]) -> NDArray[Number]:
    """Each row's value where its score is largest. Even for the score itself, this is sooner than `max`."""
    best = scores.argmax(axis=1)
    return np.asarray(
        values.take(best + np.arange(0, scores.size, scores.shape[1]) if len(best) > 1 else best)
    )


def ranked(scores: NDArray[np.floating], count: int) -> Ints:
    """The columns of each row's few largest scores, the largest first."""
    if scores.size < _SORTED_BELOW:
        return (-scores).argsort(kind="stable")[:, :count]
    left, row_starts = scores.copy(), np.arange(0, scores.size, scores.shape[1])
    columns = np.empty((len(scores), count), np.int64)
    for rank in range(count):
        best = columns[:, rank] = left.argmax(axis=1)
        left.put(best + row_starts, -np.inf)
    return columns


def distinct_in_rows(values: Ints) -> tuple[Ints, Ints]:
    """Each row's distinct values in rising order, padded with 0; and the column of each value among them."""
    order = values.argsort(axis=1)
    ordered, row = picked(values, order), np.arange(len(values))[:, None]
    ranks = (np.diff(ordered, prepend=ordered[:, :1]) > 0).cumsum(axis=1)
    distinct, columns = np.zeros((len(values), ranks.max() + 1), np.int64), np.empty_like(ranks)
    distinct[row, ranks], columns[row, order] = ordered, ranks
    return distinct, columns


def relative_to_best(log_scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each row less its largest, and at least `LEAST_EXPONENT`."""
    relative = log_scores - at_largest(log_scores, log_scores)[:, None]
    return relative.clip(LEAST_EXPONENT, 0, out=relative)


def sparse_product(
    values: NDArray[np.float32], columns: NDArray[np.integer], starts: Ints, table: NDArray[np.float32]
) -> NDArray[np.float32]:
    """A sparse matrix times a table. The matrix is in CSR form: `starts` has each row's first entry."""
    if len(starts) == 2:  # for one row, making the matrix would take ten times as long
        return np.asarray(values[None].dot(table.take(columns, axis=0)))
    matrix = sparse.csr_array((values, columns, starts), (len(starts) - 1, len(table)))
    is_dense = len(values) > _DENSE_ABOVE * matrix.shape[0] * matrix.shape[1]
    return np.asarray((matrix.toarray() if is_dense else matrix) @ table)
