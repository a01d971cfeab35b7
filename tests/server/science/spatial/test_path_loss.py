import numpy as np
import pytest

from roomprint.science.spatial.path_loss import PathLoss, path_terms


def test_the_fit_recovers_a_sites_slope_floor_loss_offsets_and_noise():
    random = np.random.default_rng(0)
    floors = random.choice(["0", "1"], 600)
    terms = path_terms(floors, random.uniform(0, 30, (600, 2)), floors[:6], random.uniform(0, 30, (6, 2)))
    offsets = np.array([2, -2, 1, -1, 0, 0])
    loss = PathLoss.fit(terms, terms @ [-52, -21, -9] + offsets + random.normal(0, 3, (600, 6)))
    assert loss.coefficients == pytest.approx([-52, -21, -9], abs=1)
    assert loss.offsets_db == pytest.approx(offsets, abs=0.5)
    assert loss.noise_db == pytest.approx(3, abs=0.2)
