import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint.science.spatial.neighbours import mean_squared_distances, smallest


@given(st.integers(0, 999), st.integers(1, 14))
def test_the_smallest_are_those_of_a_full_sort_and_the_matrix_is_left_as_it_was(seed, k):
    random = np.random.default_rng(seed)
    distance = random.choice([*range(9), np.inf], (5, 12)).astype(np.float32)
    before = distance.copy()
    found = smallest(distance, k)
    assert (found.distance == np.sort(before)[:, :k]).all()
    assert (np.take_along_axis(before, found.index, 1) == found.distance)[np.isfinite(found.distance)].all()
    assert (distance == before).all()


@pytest.mark.parametrize("missing", [0, 0.2])
def test_distances_are_over_the_columns_that_both_have(missing):
    random = np.random.default_rng(0)
    a, b = (
        np.where(random.random((6, 9)) < share, np.nan, random.random((6, 9))) for share in (0.2, missing)
    )
    np.testing.assert_allclose(mean_squared_distances(a, b), np.nanmean((a[:, None] - b) ** 2, axis=2))
