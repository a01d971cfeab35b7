import numpy as np
import pytest

from roomprint.science import Survey
from roomprint.science.data.bands import on_reference_band, to_reference


def test_higher_bands_are_brought_up_to_the_lowest_once():
    assert to_reference([-70] * 4, [0, 11, 36, 637]).tolist() == pytest.approx(
        [-70, -70, -63.5, -62], abs=0.1
    )
    survey = Survey.from_levels(["a", "b"], [[-70, -np.inf], [-70, np.nan]], channel=[36, 6])
    twice = on_reference_band(on_reference_band(survey))
    np.testing.assert_allclose(twice.rssi, [[-63.45, -np.inf], [-70, np.nan]], atol=0.01)
