import numpy as np
import pytest

from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.estimators.posterior import Calibration, Decoder, Posterior, tempered
from roomprint.science.spatial.cells import Cells


@pytest.mark.parametrize("zones", [2, 30, 600])
@pytest.mark.parametrize("candidates", [2, 64])
def test_the_likeliest_zones_are_found_however_many_a_map_has(zones, candidates):
    random, count = np.random.default_rng(zones), 2 * zones + candidates
    names = np.char.add("zone ", (np.arange(count) // 2 % zones).astype(str))
    survey = Survey.from_levels(["monitor"], np.full((count, 1), -60), zone=names)
    decoder = Decoder(Cells.of(survey, np.arange(count)), Layout(), Calibration())
    cells = random.integers(2 * zones, size=(50, 1)) + np.arange(candidates)
    posterior = Posterior.of(cells, random.normal(0, 2, cells.shape).astype(np.float32))
    expected = tempered(decoder.zone_chances(posterior), decoder.calibration.inverse_temperature)
    found = decoder.decode(posterior)
    np.testing.assert_array_equal(found.zones[:, 0], expected.argmax(axis=1))
    np.testing.assert_allclose(found.chances[:, :3], -np.sort(-expected)[:, :3], atol=1e-9)
