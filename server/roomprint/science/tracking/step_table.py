"""The cell filter's prediction: where posteriors are one step later, at the cells that are candidates."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from roomprint.science.data.fingerprints import Ints
from roomprint.science.data.rowwise import picked, sparse_product
from roomprint.science.estimators.tiles import Scores
from roomprint.science.parameters import JUMP, TILE_CELLS


class StepTable:
    """A matrix of steps, stored as a dense row for each cell and each tile that it has steps into.

    Adding up such rows takes a third of the time of a product of two sparse matrices.
    """

    def __init__(self, steps: sparse.csr_array, tiles: Ints | None) -> None:
        """`tiles` has the cells in rows, if a fingerprint's candidates are always whole rows of it."""
        count, links = steps.shape[0], steps.tocoo()
        self._together = 1 if tiles is None else tiles.shape[1]
        width = TILE_CELLS if tiles is None else self._together
        place = np.arange(count) if tiles is None else np.unique(tiles, return_index=True)[1]
        self._first, self._column = place // width * count, place % width
        pairs, row = np.unique(self._first[links.col] + links.row, return_inverse=True)
        self._rows = np.zeros((1 + len(pairs), width), np.float32)  # row 0 is for a tile that is out of reach
        self._rows[1 + row, self._column[links.col]] = links.data
        self._row_of = np.zeros(self._first.max() + count, np.int32)  # by `_first` of the tile, plus the cell
        self._row_of[pairs] = 1 + np.arange(len(pairs))

    def moved(self, cells: NDArray[np.int32], chances: Scores, candidates: Ints) -> Scores:
        """(devices, candidates): the chance of each, one step after the devices had these cells' chances."""
        likely = (chances > JUMP).ravel().nonzero()[0]
        starts = likely.searchsorted(np.arange(0, chances.size + 1, chances.shape[1]))
        source, weight, counts = cells.take(likely), chances.take(likely), starts[1:] - starts[:-1]
        parts = []
        for first in candidates.T[:: self._together]:
            rows = self._row_of.take(self._first[first].repeat(counts) + source)
            tile = sparse_product(weight, rows, starts, self._rows)
            parts.append(tile if self._together > 1 else picked(tile, self._column[first, None]))
        return np.concatenate(parts, axis=1)
