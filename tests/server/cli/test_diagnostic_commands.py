import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from roomprint.cli.app import app
from roomprint.science.simulation import Building
from roomprint.tables import csv_text, read_survey, survey_csv
from roomprint_shared.errors import BadInputError

BUILDING = Building()
FULL = BUILDING.survey(visits=2, points=3, repeats=2)
SURVEY = FULL.take(FULL.floor == "ground")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zones = [
        (zone.name, zone.floor, *corner) for zone in BUILDING.layout.zones[:7] for corner in zone.polygon
    ]
    tables = {
        "survey": survey_csv(replace(SURVEY, zone=np.where(SURVEY.zone == "kitchen", "=1+1", SURVEY.zone))),
        "bare": survey_csv(replace(SURVEY, zone=np.full(len(SURVEY), ""))),
        "floors": survey_csv(FULL),
        "zones": csv_text(("zone", "floor", "x", "y"), zones),
        "monitors": "monitor,x,y\nPI-Kitchen,14,1\n",
    }
    for name, text in tables.items():
        (tmp_path / f"{name}.csv").write_text(text)
    Image.new("L", (240, 140), 200).save("plan.png")


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False)


def table(result):
    return list(csv.DictReader(result.stdout.splitlines()))


def test_diagnose_takes_zones_monitors_and_a_plan(tmp_path):
    result = run(
        "diagnose bare.csv --out out --view pca --zones zones.csv --monitors monitors.csv "
        "--plan ground=plan.png --metres-per-pixel 0.1 --origin 2,3"
    )
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["survey"]["zones"] == 7
    assert [row["advice"] for row in table(result)] == [advice["sentence"] for advice in report["advice"]]
    assert report["verdict"]["sentence"] in result.stderr
    # The plan twice, the colours, and the key to the arrows' colours.
    assert (tmp_path / "out/plan-1.svg").read_text().count("<image") == 4


def test_rows_keep_their_numbers_when_one_is_dropped(tmp_path):
    (tmp_path / "gap.csv").write_text("device,a,b\nd,-50,-70\nd,,\nd,-70,-50\n")
    run("diagnose gap.csv --out out")
    assert [line[0] for line in (tmp_path / "out/embedding.csv").read_text().splitlines()] == list("r13")


def test_evaluate_prints_zones_with_their_confusion_and_says_how():
    result = run("evaluate survey.csv --estimator quick")
    rows = {row["name"]: row for row in table(result)}
    kitchen = rows["'=1+1"]
    assert (rows[""]["split"], rows[""]["estimator"], rows[""]["rows"]) == ("device", "quick", "84")
    assert float(kitchen["accuracy"]) == pytest.approx(int(kitchen["as =1+1"]) / 12, abs=1e-4)
    assert "Holding out whole devices, with the quick model" in result.stderr


def test_evaluate_takes_a_split_and_prints_json():
    result = json.loads(run("evaluate bare.csv --estimator knn --split point --folds 2 --json").stdout)
    assert (result["estimator"], result["split"], result["folds"], result["zones"]) == ("knn", "point", 2, [])


def test_a_floor_that_the_survey_lacks_is_pointed_out(tmp_path, caplog):
    (tmp_path / "slip.csv").write_text("zone,floor,x,y\nhall,gruond,0,0\nhall,gruond,9,9\n")
    run("evaluate bare.csv --estimator quick --zones slip.csv")
    assert "no floor 'gruond'; it has 'ground'" in caplog.text


def test_compare_shows_what_more_monitors_did(tmp_path):
    (tmp_path / "few.csv").write_text(survey_csv(FULL.with_monitors(FULL.monitors[::4])))
    rows = table(run("compare few.csv floors.csv --estimator quick --out out"))
    assert (rows[0]["measure"], rows[0]["verdict"]) == ("accuracy", "better")
    assert sum(row["scope"] == "zone" for row in rows) == 14
    assert "The change helped" in (tmp_path / "out/comparison.html").read_text()


def test_a_classifier_is_named_by_its_module():
    result = run(
        "compare survey.csv survey.csv --estimator sklearn.dummy.DummyClassifier --after-estimator knn"
    )
    assert table(result)[0]["verdict"] == "better"
    assert "Before: Holding out whole devices, with DummyClassifier" in result.stderr


def test_densify_writes_a_survey_that_reads_back(tmp_path):
    result = run("densify bare.csv --out dense.csv.gz --method pca-kmeans-idw --clusters 3")
    dense = read_survey(tmp_path / "dense.csv.gz")
    assert dense.virtual.tolist() == [False] * 84 + [True] * (len(dense) - 84)
    assert dense.virtual.any()
    assert "The default estimator, which goes live," in result.stderr
    np.testing.assert_array_equal(dense.rssi[:84], SURVEY.rssi)
    assert [row["settings"] for row in table(result)] == ["", "n 10, alpha 2, p 100, c 3"]


def test_reproduce_writes_the_table_and_both_pictures(tmp_path):
    header = [
        f"WAP{n:03}" for n in range(12)
    ] + "LONGITUDE LATITUDE FLOOR BUILDINGID SPACEID PHONEID TIMESTAMP".split()  # noqa: SIM905
    for name, part in (
        ("trainingData", SURVEY.take(slice(42))),
        ("validationData", SURVEY.take(slice(42, None))),
    ):
        levels = np.where(np.isfinite(part.rssi), part.rssi, 100).astype(int).tolist()
        rows = [
            [*rssi, *xy, 2, 0, 0, 1, 1380872703] for rssi, xy in zip(levels, part.xy.tolist(), strict=True)
        ]
        (tmp_path / f"{name}.csv").write_text(csv_text(header, rows))
    rows = table(run("reproduce . --out out"))
    assert {(row["averaged"], row["floor"]) for row in rows} == {
        (a, f) for a in "01" for f in ("b0f2", "all")
    }
    assert rows[0]["method"] == "none"
    assert (tmp_path / "out/reproduction.html").read_text().count("data:image/svg") == 2


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("diagnose survey.csv --out o --view umap", "--view: 'umap' is no view"),
        ("diagnose survey.csv --out o --perplexity 0", "--perplexity must be at least 1"),
        ("diagnose survey.csv --out o --plan plan.png", "needs --metres-per-pixel"),
        ("diagnose survey.csv --out o --plan attic=plan.png --metres-per-pixel 1", "no floor 'attic'"),
        ("diagnose survey.csv --out o --plan plan.png --metres-per-pixel 1 --origin 3", "such as 22,9"),
        ("diagnose floors.csv --out o --monitors monitors.csv", "need a column 'floor'"),
        ("densify survey.csv --out survey.csv", "never edited in place"),
        ("densify survey.csv --out o --spacing 0", "--spacing must be at least 0.1"),
        ("reproduce . --out o", "no validationData.csv"),
    ],
)
def test_mistakes_are_named(command, cause):
    with pytest.raises(BadInputError, match=cause):
        run(command)
