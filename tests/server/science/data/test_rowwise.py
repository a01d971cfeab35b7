import numpy as np
import pytest
from scipy import sparse

from roomprint.science.data.grouping import sort_with_order
from roomprint.science.data.rowwise import (
    LEAST_EXPONENT,
    at_largest,
    distinct_in_rows,
    ranked,
    relative_to_best,
    sparse_product,
)
from roomprint.science.parameters import JUMP
from roomprint.science.tracking.step_table import StepTable

# One row and many take different ways through each function.
SIZES = pytest.mark.parametrize("rows", [1, 3, 700])


@SIZES
def test_rows_are_ranked_as_a_stable_sort_ranks_them(rows):
    scores = np.random.default_rng(rows).integers(-60, 3, (rows, 9)).astype(np.float32)
    before, order = scores.copy(), np.argsort(-scores, kind="stable")
    np.testing.assert_array_equal(ranked(scores, 4), order[:, :4])
    np.testing.assert_array_equal(at_largest(np.tile(np.arange(9), (rows, 1)), scores), order[:, 0])
    relative = np.maximum(scores - scores.max(axis=1, keepdims=True), LEAST_EXPONENT)
    np.testing.assert_array_equal(relative_to_best(scores), relative)
    np.testing.assert_array_equal(scores, before)


@SIZES
def test_each_row_has_its_own_distinct_values(rows):
    values = np.random.default_rng(rows).integers(1, 30, (rows, 12))
    distinct, columns = distinct_in_rows(values)
    assert [row[row > 0].tolist() for row in distinct] == [sorted(set(row)) for row in values.tolist()]
    np.testing.assert_array_equal(np.take_along_axis(distinct, columns, 1), values)


@SIZES
def test_keys_are_sorted_stably(rows):
    keys = np.random.default_rng(rows).integers(20, size=2 * rows) << 40
    found, order = sort_with_order(keys)
    np.testing.assert_array_equal(order, keys.argsort(kind="stable"))
    np.testing.assert_array_equal(found, keys[order])


@SIZES
@pytest.mark.parametrize("density", [0, 0.05, 0.6])
def test_a_sparse_product_is_the_dense_one(rows, density):
    random = np.random.default_rng(rows)
    matrix = sparse.random_array((rows, 40), density=density, format="csr", dtype=np.float32, rng=random)
    table = random.random((40, 7), np.float32)
    found = sparse_product(matrix.data, matrix.indices, matrix.indptr, table)
    np.testing.assert_allclose(found, matrix.toarray() @ table, rtol=1e-5)


@SIZES
@pytest.mark.parametrize("tiled", [False, True])
def test_a_step_table_moves_chances_as_its_matrix_does(rows, tiled):
    random, count = np.random.default_rng(rows), 150
    steps = sparse.random_array((count, count), density=0.03, format="csr", dtype=np.float32, rng=random)
    tiles = random.permutation(count).reshape(-1, 10)
    candidates = tiles[random.integers(len(tiles), size=(rows, 2))].reshape(rows, -1)
    if not tiled:
        candidates = random.permuted(candidates, axis=1)[:, :5]
    cells, chances = random.integers(count, size=(rows, 12)), random.random((rows, 12), np.float32) ** 6
    before = np.zeros((rows, count))
    np.add.at(before, (np.arange(rows)[:, None], cells), chances * (chances > JUMP))
    found = StepTable(steps, tiles if tiled else None).moved(cells, chances, candidates)
    np.testing.assert_allclose(found, np.take_along_axis(before @ steps, candidates, 1), rtol=1e-5)
