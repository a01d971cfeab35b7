"""Scores `roomprint locate` and `roomprint track` on the real cases, beside the best tuned baseline.

    python -m tests.bench.score [CASE ...] [--estimator NAME] [--mean-under R] [--worst-under R]

Every figure is an error, so lower is better, and the ratio is ours over the best baseline's.
"""

import argparse
import csv
import io
import json
import math
import statistics
import subprocess
import sys
import tempfile

from roomprint.science import Track
from roomprint.science.evaluation.tracks import latest_rows
from roomprint.tables import read_track
from tests.cases import folds, rows
from tests.reference import REFERENCE

LABELS = ("zone", "floor", "x", "y", "device", "time")
TIE = 0.005  # a share within half a point of the best never counts as the worst figure
SLACK = {"zone": 0.01, "floor": 0.01, "metres": 0.0}  # keeps ratios of near-zero shares meaningful


def ask(*arguments):
    done = subprocess.run([sys.executable, "-m", "roomprint", *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments[0]} failed: {done.stderr.strip()[-300:]}")
    return list(csv.DictReader(io.StringIO(done.stdout)))


def tracked(fold, options):
    """The truth, and for each of its rows the device's newest estimate that is not from the future."""
    found = ask("track", fold / "survey.csv.gz", fold / "readings.csv.gz", *options)
    shown = Track.of([float(row["time"]) for row in found], [row["device"] for row in found])
    latest = latest_rows(shown, read_track(fold / "truth.csv.gz"))
    return rows(fold / "truth.csv.gz"), [found[row] if row >= 0 else {} for row in latest]


def located(fold, options):
    """The truth, and the estimates for its fingerprints, which are asked about without their labels."""
    truth = rows(fold / "queries.csv.gz")
    with tempfile.NamedTemporaryFile("w", suffix=".csv", newline="") as blind:
        writer = csv.DictWriter(
            blind, [name for name in truth[0] if name not in LABELS], extrasaction="ignore"
        )
        writer.writeheader()
        writer.writerows(truth)
        blind.flush()
        return truth, ask("locate", fold / "survey.csv.gz", blind.name, *options)


def errors(fold, options):
    """Each sample's error by figure. No answer is a wrong label, or a guess of the survey's centre."""
    truth, estimates = (tracked if (fold / "readings.csv.gz").exists() else located)(fold, options)
    pairs, survey, found = list(zip(truth, estimates, strict=True)), rows(fold / "survey.csv.gz"), {}
    label = "zone" if "zone" in truth[0] else "floor"
    if len({row.get(label) for row in survey}) > 1:
        found[label] = [true[label] != estimate.get(label) for true, estimate in pairs]
    if "x" in truth[0]:
        centre = [statistics.fmean(float(row[axis]) for row in survey) for axis in "xy"]
        points = (
            [(float(row["x"]), float(row["y"])) if row.get("x") else centre for row in pair] for pair in pairs
        )
        found["metres"] = [math.dist(*pair) for pair in points]
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="CASE")
    parser.add_argument("--estimator", default="default")
    parser.add_argument("--mean-under", type=float, default=math.inf)
    parser.add_argument("--worst-under", type=float, default=math.inf)
    args, cases = parser.parse_args(), REFERENCE / "cases"
    if not cases.is_dir():
        sys.exit("the cases are third-party data, and ROOMPRINT_REFERENCE names no folder that has them")
    baselines = json.loads((cases / "baselines.json").read_text())
    if unknown := set(args.names) - baselines.keys():
        parser.error(f"there is no case {min(unknown)}; there are {', '.join(baselines)}")

    ratios, worst = [], 0.0
    print(f"{'case':15}{'figure':8}{'ours':>8}{'best':>8}{'ratio':>7}  best baseline")
    for name in args.names or baselines:
        by_fold = [errors(fold, ["--estimator", args.estimator]) for fold in folds(cases / name)]
        for figure in by_fold[0]:
            ours = statistics.fmean(error for fold in by_fold for error in fold[figure])
            method, best = min(baselines[name][figure].items(), key=lambda item: item[1])
            ratios.append(ratio := (ours + SLACK[figure]) / (best + SLACK[figure]))
            worst = max(worst, min(ratio, 1.0) if figure != "metres" and ours - best <= TIE else ratio)
            print(f"{name:15}{figure:8}{ours:8.3f}{best:8.3f}{ratio:7.2f}  {method}", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"error against the best baseline: geometric mean {mean:.3f}, worst {worst:.3f}")
    return int(mean > args.mean_under or worst > args.worst_under)


if __name__ == "__main__":
    sys.exit(main())
