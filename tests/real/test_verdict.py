"""The verdict against what maps of real buildings give on their own queries."""

import numpy as np

from roomprint.science.data.layout import Layout
from roomprint.science.diagnostics.verdict import verdict_of
from roomprint.science.evaluation import EvaluateOptions
from roomprint.science.evaluation.scoring import run_test
from roomprint.science.progress import silent
from roomprint.tables import read_survey
from tests.reference import reference


def test_the_verdict_comes_true_for_a_phone_that_took_no_part_in_the_survey():
    off, held = [], []
    for case in sorted(reference("cases/uji-rooms").iterdir()):
        survey, queries = (read_survey(case / f"{table}.csv.gz") for table in ("survey", "queries"))
        said, true = (run_test(survey, EvaluateOptions(), Layout(), silent, test) for test in (None, queries))
        verdict, accuracy = verdict_of(said.evaluation), true.evaluation.accuracy
        off.append(verdict.figure - accuracy)
        held.append(verdict.range.low <= accuracy <= verdict.range.high)
    assert abs(np.mean(off)) < 0.04
    assert sum(held) >= 6
