"""Every figure of diagnostics.md and interpolation.md in docs/reference, each beside its baseline.

python -m tests.bench.diagnostics [speed|outliers|views|spare|quick|densify|picture ...]
"""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from PIL import Image

from roomprint.science.data.grouping import points
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics import DiagnoseOptions, View, diagnose, embed, find_outliers
from roomprint.science.diagnostics.embedding import purity
from roomprint.science.diagnostics.monitors import monitor_values
from roomprint.science.evaluation import EvaluateOptions, evaluate
from roomprint.science.evaluation.scoring import run_test
from roomprint.science.interpolation import METHODS, densify
from roomprint.science.progress import silent
from roomprint.science.simulation import Building
from roomprint.tables import read_survey
from tests.faulty_surveys import QUICK, mislabelled, what_if
from tests.one_neighbour import one_neighbour_errors
from tests.reference import REFERENCE, ROOT

CASES = REFERENCE / "cases"
KNN = EvaluateOptions(estimator="knn")


def case(name, table="survey"):
    return read_survey(CASES / name / f"{table}.csv.gz")


def speed():
    for name, target_s in (("uji-one-floor", 15), ("uji-campus", 180)):
        with tempfile.TemporaryDirectory() as out:
            command = [
                sys.executable,
                "-m",
                "roomprint",
                "diagnose",
                CASES / name / "survey.csv.gz",
                "--out",
                out,
            ]
            start = time.monotonic()
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        print(
            f"{name}: {time.monotonic() - start:.1f} s (target {target_s}), "
            f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 2**20:.2f} GB"
        )


def outliers():
    print("ten far-away labels: found (mean, least), others flagged (mean, most), flagged with none planted")
    surveys = {
        name: case(name)
        for name in ("uji-one-floor", "uji-rooms/b2-phone11", "library-drift", "office-walks")
    }
    for name, survey in {**surveys, "simulated": Building().survey()}.items():
        found, others = [], []
        for seed in range(100, 130):
            wrong, rows = mislabelled(survey, seed)
            flagged = {outlier.row for outlier in find_outliers(wrong)}
            found.append(len(flagged & rows))
            others.append(len(flagged - rows))
        clean = len(find_outliers(survey))
        print(
            f"{name:22}{np.mean(found):5.1f}{min(found):3}{np.mean(others):6.1f}{max(others):3}"
            f"{clean:5} of {len(survey)}"
        )


def views():
    names = ("uji-one-floor", "uji-rooms/b2-phone11", "house-rooms")
    surveys = [case(name) for name in names]
    print("neighbour purity:", *names)
    asked = [(view, "freeloc") for view in View.every() if view.dimensions == 2]
    for view, distance in [*asked, (View(), "freeloc-plain"), (View(), "euclidean")]:
        options = DiagnoseOptions(distance=distance)
        figures = [
            f"{purity(embed(survey, view, options).coordinates, survey.zone):.2f}" for survey in surveys
        ]
        print(f"{view.name:24}{distance:15}", *figures)
    planted = [mislabelled(surveys[0], seed)[0] for seed in range(100, 110)]
    print(f"least with ten wrong labels: {min(purity(embed(s).coordinates, s.zone) for s in planted):.3f}")


def spare():
    print("mean error on the case's own queries, with every monitor and without the spare ones")
    for name in ("uji-campus", "library-drift", "uji-rooms/b1-phone14", "uji-rooms/b2-phone11"):
        survey, queries = case(name), case(name, "queries")
        kept = [value.monitor for value in monitor_values(survey, what_if(survey), silent) if not value.spare]
        errors = [evaluate(s, QUICK, test=queries).error.mean_m for s in (survey, survey.with_monitors(kept))]
        print(f"{name:22}{len(survey.monitors):4}{len(kept):4}", *np.round(errors, 2))


def quick():
    print("held-out zone accuracy and mean error: the quick model, then the default estimator")
    surveys = {name: case(name) for name in ("uji-one-floor", "house-rooms", "office-walks")}
    for name, survey in {**surveys, "simulated": Building().survey()}.items():
        results = (evaluate(survey, QUICK), evaluate(survey))
        print(
            f"{name:16}",
            *(f"{r.accuracy or np.nan:.3f} {r.error.mean_m if r.error else np.nan:.2f} m |" for r in results),
        )


def densify_():
    campus, queries = case("uji-campus"), case("uji-campus", "queries")
    point = points(campus)
    given = [case(f"uji-sparse/draw{draw}") for draw in range(3)]
    fresh = [
        campus.take((np.random.default_rng(s).random(point.max() + 1) < 0.25)[point]) for s in range(100, 106)
    ]
    for name, surveys, asked, methods in (
        ("uji-sparse", given, queries, METHODS),
        ("six more draws", fresh, queries, METHODS[:2]),
        ("uji-campus", [campus], queries, METHODS[:2]),
        *(
            (n, [case(n)], case(n, "queries"), METHODS[:2])
            for n in ("library-drift", "ble-power/a-to-b", "uji-rooms/b1-phone13")
        ),
    ):
        results = {method: [densify(survey, method) for survey in surveys] for method in methods}
        errors = {
            m: np.mean([one_neighbour_errors(r.survey, asked) for r in made]) for m, made in results.items()
        }
        for method, error in errors.items():
            chosen = sorted({result.method for result in results[method]})
            print(f"{name:22}{method:16}{error:6.2f} m {1 - error / errors['none']:6.1%}", *chosen)
    print("kNN's zone accuracy on uji-rooms: as surveyed, with auto, with idw")
    right = []
    for folder in sorted((CASES / "uji-rooms").iterdir()):
        survey, asked = case(folder), case(folder, "queries")
        dense = [densify(survey, method).survey for method in ("none", "auto", "idw")]
        right.append([run_test(each, KNN, Layout(), silent, asked).evaluation.accuracy for each in dense])
        print(f"{folder.name:22}", *(f"{share:6.1%}" for share in right[-1]))
    print(f"{'mean':22}", *(f"{share:6.1%}" for share in np.mean(right, axis=0)))


def picture():
    """docs/images/diagnosis.png: the simulated building with two monitors missing and three wrong labels."""
    from roomprint.report import canvas
    from roomprint.report.floor_maps import Ground, draw_arrows, draw_colours, draw_key
    from roomprint.report.projections import Groups, draw_projection

    building = Building()
    survey = building.survey(points=5)
    survey = survey.with_monitors(
        [name for name in survey.monitors if name not in ("pi-kitchen", "pi-storeroom")]
    )
    downstairs = mislabelled(survey.take(survey.floor == "ground"), seed=0, rows=[20, 150, 280])[0]
    survey = Survey.joined([downstairs, survey.take(survey.floor != "ground")])
    diagnosed = diagnose(survey, layout=building.layout)
    is_outlier = np.isin(diagnosed.survey.row, [outlier.row for outlier in diagnosed.diagnosis.outliers])
    plan_map = next(each for each in diagnosed.views.plan_maps if each.floor == "ground")
    ground = Ground.of(diagnosed.survey.take(np.array(plan_map.index)), building.layout, {})
    path = ROOT / "docs/images/diagnosis.png"
    with canvas.style():
        figure = canvas.new_figure(11, 6.6)
        axes = figure.subplot_mosaic("ab;ac", width_ratios=(1.2, 1))
        shafts = draw_arrows(axes["b"], ground, plan_map, is_outlier[plan_map.index])
        draw_colours(axes["c"], ground, plan_map)
        axes["b"].set_xlabel("")
        draw_key(figure, ground, arrows=True, outliers=True)
        draw_projection(axes["a"], diagnosed.views.projections[0], Groups.of(diagnosed), is_outlier)
        ground.name_zones(axes["b"], shafts)
        ground.name_zones(axes["c"])
        figure.savefig(path, dpi=115)
    Image.open(path).convert("RGB").save(path, optimize=True)
    print(
        diagnosed.diagnosis.verdict.sentence,
        *(advice.sentence for advice in diagnosed.diagnosis.advice),
        sep="\n",
    )


if __name__ == "__main__":
    parts = {f.__name__.rstrip("_"): f for f in (speed, outliers, views, spare, quick, densify_, picture)}
    for part in sys.argv[1:] or list(parts)[:-1]:
        print(f"\n{part}", flush=True)
        parts[part]()
