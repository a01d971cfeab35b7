import numpy as np
from scipy.stats import rankdata

from roomprint.science.estimators.tiles import column_ranks


def test_ranks_are_those_of_scipy():
    values = np.random.default_rng(0).integers(5, size=(12, 30)).astype(np.float32)
    np.testing.assert_array_equal(column_ranks(values), rankdata(values, axis=0))
