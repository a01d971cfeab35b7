from tests.bench.people import lab, meets_targets, scores
from tests.reference import reference


def test_ten_head_counts_calibrate_the_lab_on_other_days():
    reference("tracks/brno-lab.csv.gz")
    for position, *columns in lab():
        figures = scores(*columns, trials=50)
        assert meets_targets(*figures), (position, figures)
