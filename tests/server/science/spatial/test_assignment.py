import numpy as np
from scipy import optimize

from roomprint.science.spatial.assignment import linear_sum_assignment


def test_it_assigns_as_scipys_dense_solver_does():
    random = np.random.default_rng(0)
    for size in range(1, 30):
        costs = random.uniform(0, 1e5, (size, size)) * (random.random((size, size)) > 0.01)
        costs[(random.random((size, size)) < 0.6) & ~np.eye(size, dtype=bool)] = np.inf
        np.testing.assert_array_equal(linear_sum_assignment(costs), optimize.linear_sum_assignment(costs))
