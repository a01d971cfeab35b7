import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from roomprint.science.data import ternary
from roomprint.science.data.fingerprints import NOT_HEARD, NOT_LISTENING
from roomprint_shared.errors import TooLargeError

LEVEL = st.one_of(st.integers(-70, -60).map(float), st.sampled_from([NOT_HEARD, NOT_LISTENING]))
FINGERPRINTS = arrays(np.float32, st.tuples(st.integers(1, 6), st.just(5)), elements=LEVEL)


@pytest.mark.parametrize(("delta", "expected"), [(0, [1, -1, 1, -1, -1, 1]), (5, [1, -1, 0, -1, -1, 1])])
def test_the_papers_worked_example(delta, expected):
    assert ternary.ternary_vectors([-60, -80, -50, -62], delta).tolist() == [expected]


@pytest.mark.parametrize(
    ("pair", "delta", "expected"),
    [
        ((-60, -60), 0, 0),
        ((-60.1, -63.1), 3, 1),
        ((-63.1, -60.2), 3, 0),
        ((-99, NOT_HEARD), 5, 1),
        ((NOT_HEARD, -105), 5, -1),
        ((NOT_HEARD, NOT_HEARD), 0, 0),
        ((-50, NOT_LISTENING), 0, 0),
        ((NOT_LISTENING, NOT_HEARD), 0, 0),
    ],
)
def test_one_pair(pair, delta, expected):
    assert ternary.ternary_vectors(pair, delta).item() == expected


def test_raw_vectors_fill_only_what_was_not_heard():
    raw = ternary.raw_vectors([-60, NOT_HEARD, NOT_LISTENING])
    np.testing.assert_array_equal(raw, [[-60, -100, np.nan]])


@given(FINGERPRINTS, FINGERPRINTS, st.integers(0, 5))
def test_counts_from_levels_equal_those_from_written_out_vectors(a, b, delta):
    va, vb = (ternary.ternary_vectors(levels, delta).astype(int) for levels in (a, b))
    agreeing = (va[:, None] * vb[None] == 1).sum(axis=2)
    largest = (vb[:, None] * vb[None] == 1).sum(axis=2).max()
    np.testing.assert_array_equal(ternary.freeloc_distances(a, b, delta), largest - agreeing)
    np.testing.assert_array_equal(ternary.ternary_products(a, b, delta), va @ vb.T)


@given(FINGERPRINTS, st.integers(-20, 20))
def test_transmit_power_cancels(levels, gain):
    np.testing.assert_array_equal(ternary.ternary_vectors(levels + gain), ternary.ternary_vectors(levels))


def test_a_campus_of_vectors_is_refused_rather_than_written_out():
    with pytest.raises(TooLargeError, match="134,940 pairs"):
        ternary.ternary_vectors(np.broadcast_to(np.float32(-70), (20_000, 520)))
