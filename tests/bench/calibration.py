"""Whether `radius_m` covers nine errors in ten and confidence comes true, on every real case with queries.

    python -m tests.bench.calibration

The calibration error is the mean gap between confidence and accuracy, over ten bins of confidence.
"""

import sys
from dataclasses import replace

import numpy as np

from roomprint.science.parameters import COVERAGE
from tests.fingerprint_cases import WITH_QUERIES, after_a_continuous_walk, calibration, pairs

TOLERANCE = 0.05


def main():
    cases = {name: pairs(f"cases/{name}") for name in WITH_QUERIES}
    cases["after a continuous walk"] = after_a_continuous_walk()
    cases["the same without zones"] = [
        (replace(survey, zone=np.full(len(survey), "")), queries)
        for survey, queries in after_a_continuous_walk()
    ]
    print(f"{'case':25}{'within the radius':>18}{'calibration error':>19}")
    missed = False
    for name, folds in cases.items():
        coverage, error = calibration(folds)
        missed |= (off := round(max(abs(coverage - COVERAGE), error), 3) > TOLERANCE)
        print(
            f"{name:25}{coverage:18.1%}{error:19.3f}{'  off by more than 5 points' if off else ''}",
            flush=True,
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
