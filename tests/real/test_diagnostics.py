"""The diagnostics and interpolation on public data."""

import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from roomprint.cli.app import app
from roomprint.science.diagnostics import find_outliers
from roomprint.science.diagnostics.embedding import purity
from roomprint.science.evaluation import evaluate
from roomprint.science.interpolation import densify, paper
from roomprint.tables import read_survey, survey_csv
from roomprint.tables.uji import read_uji
from tests.bench.advice import followed
from tests.faulty_surveys import QUICK, mislabelled
from tests.one_neighbour import one_neighbour_errors
from tests.reference import reference


def case(name, table="survey"):
    return read_survey(reference(f"cases/{name}/{table}.csv.gz"))


def test_the_command_finds_wrong_labels_and_keeps_rooms_together(tmp_path):
    wrong, rows = mislabelled(case("uji-one-floor"), seed=0)
    (tmp_path / "survey.csv").write_text(survey_csv(wrong))
    CliRunner().invoke(
        app, ["diagnose", str(tmp_path / "survey.csv"), "--out", str(tmp_path)], catch_exceptions=False
    )
    report = json.loads((tmp_path / "report.json").read_text())
    embedding = np.array(list(csv.reader((tmp_path / "embedding.csv").read_text().splitlines()))[1:], float)
    flagged = {outlier["row"] for outlier in report["outliers"]}
    assert len(flagged & rows) >= 9
    assert len(flagged - rows) <= 20
    assert purity(embedding[:, 1:], wrong.zone) >= 0.85
    assert "drop" in [advice["kind"] for advice in report["advice"]]


@pytest.mark.parametrize("name", ["uji-one-floor", "uji-rooms/b2-phone8"])
def test_wrong_labels_are_found_in_any_draw(name):
    survey = case(name)
    for seed in range(1, 11):
        wrong, rows = mislabelled(survey, seed)
        flagged = {outlier.row for outlier in find_outliers(wrong)}
        assert len(flagged & rows) >= 9
        assert len(flagged - rows) <= 20


def test_rooms_that_one_phone_visited_once_are_unjudged():
    result = evaluate(case("uji-one-floor"), QUICK)
    assert result.split == "device"
    assert result.unjudged == [zone.zone for zone in result.zones if zone.devices == 1]
    assert len(result.unjudged) == 20


@pytest.mark.parametrize("kind", ["merge", "survey", "monitor"])
def test_advice_delivers_half_of_what_it_promises(kind):
    reference("cases")
    rows = np.vstack(list(followed(kind, ["ble-power/a-to-b", "library-drift", "office-walks"]).values()))
    promised, delivered = rows.mean(axis=0)[:2]
    assert delivered >= promised / 2 > 0


def test_the_house_has_one_stretch_of_wrong_labels_and_its_fading_is_left_alone():
    # In these rows a wristband that is labelled "livingroom" is beside the monitor on the stairs.
    rows = np.array([outlier.row for outlier in find_outliers(case("house-rooms"))])
    in_stretch = (rows >= 1160) & (rows <= 1210)
    assert in_stretch.sum() >= 40
    assert (~in_stretch).sum() <= 3


def test_the_default_interpolation_cuts_the_error_of_sparse_surveys():
    queries = case("uji-sparse/draw0", "queries")
    surveys = [case(f"uji-sparse/draw{draw}") for draw in range(3)]
    before = np.mean([one_neighbour_errors(survey, queries) for survey in surveys])
    after = np.mean([one_neighbour_errors(densify(survey).survey, queries) for survey in surveys])
    assert before == pytest.approx(14.6, abs=0.1)
    assert after < 0.9 * before


def test_clustering_beats_idw_as_in_the_paper_but_no_interpolation_beats_both(monkeypatch):
    monkeypatch.setattr(paper, "SWEEPS", {})
    folder = reference("originals/ujiindoorloc")
    result = paper.reproduce(read_uji(folder), read_uji(folder / "validationData.csv.gz"))
    mean = {method: result.errors(True, method).mean() for method in paper.COMPARED}
    assert mean["auto"] < mean["none"] < mean["pca-kmeans-idw"] < 0.9 * mean["idw"]
    assert (mean["none"], mean["idw"]) == pytest.approx((10.4, 14.8), abs=0.1)
