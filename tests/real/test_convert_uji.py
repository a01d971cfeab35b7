import numpy as np

from roomprint.tables import read_survey, survey_csv
from roomprint.tables.uji import read_uji
from tests.reference import reference


def test_the_published_files_convert_to_the_reference_tables():
    folder = reference("originals/ujiindoorloc")
    for source, case, zones in [(folder, "survey", 735), (folder / "validationData.csv.gz", "queries", 0)]:
        converted = read_survey(survey_csv(read_uji(source)).encode())
        expected = read_survey(reference(f"cases/uji-campus/{case}.csv.gz"))
        assert converted.monitors == expected.monitors
        for label in ("rssi", "floor", "device", "time", "row"):
            np.testing.assert_array_equal(getattr(converted, label), getattr(expected, label))
        np.testing.assert_allclose(converted.xy, expected.xy, atol=0.011)
        # A few spaces have only fingerprints that heard nothing.
        assert zones - 5 <= len(set(converted.zone) - {""}) <= zones
