"""The assignment problem, without `scipy.optimize`, whose 10 MB a server would go on holding."""

from typing import Final

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from roomprint.science.data.fingerprints import Floats, Ints

# The solver steps by differences between costs, so a tiny one could keep it busy for hours.
_RESOLUTION: Final = 0.01


def linear_sum_assignment(costs: Floats) -> tuple[Ints, Ints]:
    """The rows, and for each a column of its own, at the least total cost. An infinite cost forbids a pair.

    Costs must not be negative. They are rounded to hundredths.
    """
    # A sparse matrix takes 0 for no pair, so all the others cost 1 more.
    pairs = sparse.csr_array(np.where(np.isfinite(costs), np.rint(costs / _RESOLUTION) + 1, 0))
    rows, columns = min_weight_full_bipartite_matching(pairs)
    return np.asarray(rows, np.intp), np.asarray(columns, np.intp)
