import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from sklearn.metrics import adjusted_rand_score

from roomprint.science.data.layout import Layout, Placement, Zone
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics import DiagnoseOptions, diagnose, embedding, find_outliers
from roomprint.science.diagnostics.monitors import monitor_values
from roomprint.science.diagnostics.placement import least_covered
from roomprint.science.evaluation import EvaluateOptions, evaluate
from roomprint.science.evaluation.scoring import run_test
from roomprint.science.progress import silent
from roomprint.science.simulation import Building
from tests.faulty_surveys import QUICK, mislabelled, what_if

pytestmark = pytest.mark.slow

BUILDING = Building()
SURVEY = BUILDING.survey()
GROUND = SURVEY.take(SURVEY.floor == "ground")
SMALL = GROUND.take(slice(0, None, 3))
NOWHERE = {"xy": GROUND.xy * np.nan}


@pytest.fixture(autouse=True)
def fast_views(monkeypatch):
    """PCA stands in for t-SNE, which has its own tests and would take most of the time here."""
    monkeypatch.setattr(embedding, "FEWEST_ROWS", 10**6)


def diagnosis_of(survey, layout=Layout(), **options):  # noqa: B008
    return diagnose(survey, DiagnoseOptions(**options), layout).diagnosis


def advice_of(diagnosis, kind):
    return next(advice for advice in diagnosis.advice if advice.kind == kind)


def without(survey, *rooms):
    return survey.with_monitors([name for name in survey.monitors if name.removeprefix("pi-") not in rooms])


@pytest.mark.parametrize("seed", range(3))
def test_mislabelled_rows_are_found_with_where_they_belong(seed):
    survey = Building(seed).survey(seed)
    wrong, rows = mislabelled(survey, seed)
    found = {outlier.row: outlier for outlier in find_outliers(wrong)}
    assert len(rows & found.keys()) >= 9
    assert len(found.keys() - rows) <= 3
    assert sum(found[row].looks_like_zone == survey.zone[row - 1] for row in rows & found.keys()) >= 8
    assert all(f"labelled “{outlier.zone}”" in outlier.reason for outlier in found.values())


def test_rows_that_share_a_wrong_label_do_not_vouch_for_each_other():
    visit = (SURVEY.zone == "lab") & (SURVEY.device == "surveyor-2")
    wrong = replace(SURVEY, zone=np.where(visit, "storeroom", SURVEY.zone), xy=SURVEY.xy * np.nan)
    assert set(SURVEY.row[visit]) <= {outlier.row for outlier in find_outliers(wrong)}


def test_a_row_like_no_other_is_odd_even_without_labels():
    bare = Survey.of(GROUND.monitors, GROUND.rssi.copy(), row=GROUND.row + 100)
    bare.rssi[7] = np.where(np.arange(12) == 11, -20, -np.inf)
    assert [(outlier.row, outlier.kind) for outlier in find_outliers(bare)] == [(108, "odd")]


def test_a_sound_survey_is_good_and_one_with_shuffled_signals_is_poor():
    good = diagnosis_of(GROUND)
    assert (good.verdict.grade, good.outliers, good.overlaps, good.short_zones) == ("good", [], [], [])
    shuffled = replace(GROUND, rssi=np.random.default_rng(0).permutation(GROUND.rssi))
    assert diagnosis_of(shuffled).verdict.grade == "poor"


def test_wrong_labels_promise_no_gain_and_are_not_taken_for_overlap():
    wrong, rows = mislabelled(GROUND, seed=0)
    diagnosis = diagnosis_of(wrong)
    check = diagnosis.advice[-1]
    assert (check.kind, check.gain, diagnosis.overlaps) == ("drop", None, [])
    assert len(rows & set(check.rows)) >= 9


def test_a_fade_is_no_wrong_label_but_a_move_to_another_room_is():
    random = np.random.default_rng(0)
    zone = np.tile(np.repeat(["hall", "study"], 30), 2)
    rssi = np.where(zone[:, None] == "hall", [-50, -70, -90], [-88, -68, -88]) + random.normal(0, 1, (120, 3))
    rssi[10, 0] = -88  # the hall's own monitor fades, so that the row sounds like the study
    rssi[57:60] = rssi[:3] + 1  # the surveyor left the study without saying so
    survey = Survey.of(["a", "b", "c"], rssi, zone=zone, time=np.arange(120))
    assert {outlier.row for outlier in find_outliers(survey)} == {58, 59, 60}


def test_two_names_for_one_room_overlap_and_merging_gains_what_was_said():
    second = (GROUND.zone == "kitchen") & (np.arange(len(GROUND)) // 3 % 2 == 0)
    diagnosis = diagnosis_of(replace(GROUND, zone=np.where(second, "pantry", GROUND.zone)))
    merge = advice_of(diagnosis, "merge")
    assert diagnosis.overlaps[0].zones == tuple(merge.zones) == ("kitchen", "pantry")
    assert merge.gain.after == pytest.approx(evaluate(GROUND, QUICK).accuracy, abs=0.02)
    assert merge.gain.after > merge.gain.before + 0.03


def test_overlap_shows_even_in_a_single_walk():
    once = replace(GROUND, **NOWHERE).take(GROUND.device == "surveyor-1")
    twin = (once.zone == "kitchen") & (np.arange(len(once)) % 2 == 0)
    diagnosis = diagnosis_of(replace(once, zone=np.where(twin, "pantry", once.zone)))
    assert (diagnosis.verdict.grade, diagnosis.advice[0].kind) == ("unjudged", "survey")
    assert (diagnosis.overlaps[0].zones, diagnosis.overlaps[0].basis) == (("kitchen", "pantry"), "neighbours")


def test_unsurveyed_and_thin_zones_are_named():
    survey = SURVEY.take((SURVEY.zone != "lab") & ((SURVEY.zone != "kitchen") | (SURVEY.row % 12 == 0)))
    diagnosis = diagnosis_of(survey, BUILDING.layout)
    assert [(zone.zone, zone.rows) for zone in diagnosis.short_zones] == [("lab", 0), ("kitchen", 3)]
    assert (diagnosis.advice[0].kind, diagnosis.advice[0].zones) == ("survey", ["lab"])


def test_a_monitors_value_is_what_a_survey_without_it_loses():
    survey = without(
        GROUND, "office", "lab", "lounge", "library", "meeting-room", "first-corridor", "kitchen"
    )
    full = evaluate(survey, QUICK)
    for value in monitor_values(survey, what_if(survey), silent):
        rest = evaluate(without(survey, value.monitor.removeprefix("pi-")), QUICK)
        assert value.accuracy_lost == pytest.approx(full.accuracy - rest.accuracy, abs=0.005)
        assert value.error_added_m == pytest.approx(rest.error.mean_m - full.error.mean_m, abs=0.02)


def test_deaf_and_useless_monitors_are_spare_but_not_both_of_two_twins():
    base = GROUND.with_monitors(["pi-reception", "pi-storeroom", "pi-workshop", "pi-loading-bay"])
    noise = np.random.default_rng(0).normal(-65, 14, len(base))
    extra = np.column_stack([np.full(len(base), -np.inf), noise, base.rssi[:, 1]]).astype(np.float32)
    survey = replace(base, monitors=(*base.monitors, "deaf", "noise", "twin"), rssi=np.c_[base.rssi, extra])
    spare = {value.monitor for value in monitor_values(survey, what_if(survey), silent) if value.spare}
    assert {"deaf", "noise"} <= spare
    assert not {"twin", "pi-storeroom"} <= spare


def test_a_monitor_that_hears_an_unjudged_zone_is_not_spare():
    survey = replace(GROUND, **NOWHERE).take((GROUND.zone != "kitchen") | (GROUND.device == "surveyor-1"))
    only_there = np.where(survey.zone == "kitchen", -104, -np.inf).astype(np.float32)
    survey = replace(survey, monitors=(*survey.monitors, "oven"), rssi=np.c_[survey.rssi, only_there])
    oven = next(value for value in monitor_values(survey, what_if(survey), silent) if value.monitor == "oven")
    assert (oven.accuracy_lost, oven.spare) == (0, False)


def test_a_monitor_is_advised_for_a_room_that_has_none():
    survey = without(SURVEY, "kitchen", "storeroom", "library", "meeting-room")
    advice = next(advice for advice in diagnosis_of(survey).advice if advice.kind.endswith("monitor"))
    assert f"pi-{advice.zones[0].replace(' ', '-')}" not in survey.monitors
    assert advice.gain.after > advice.gain.before


def test_without_positions_a_monitor_is_advised_by_zone():
    survey = replace(without(GROUND, "kitchen", "storeroom", "library", "meeting-room"), **NOWHERE)
    advice = next(advice for advice in diagnosis_of(survey).advice if advice.kind.endswith("monitor"))
    assert advice.position is None
    assert advice.zones[0] in ("kitchen", "storeroom")


def test_no_monitor_is_advised_beside_one_that_is_there():
    survey = without(GROUND, "kitchen", "storeroom", "library", "meeting-room")
    first = survey.xy[least_covered(survey, Layout())]
    taken = Layout(monitors=(Placement("pi-lab", "ground", *first),))
    assert np.linalg.norm(survey.xy[least_covered(survey, taken)] - first) >= 1.5


def test_advice_is_in_the_order_of_its_gains_and_delivers_on_another_survey():
    few = GROUND.with_monitors(["pi-reception", "pi-workshop", "pi-loading-bay"])
    diagnosis, later = diagnosis_of(few), BUILDING.survey(seed=1)
    gains = [advice.gain.after - advice.gain.before for advice in diagnosis.advice if advice.gain]
    assert gains == sorted(gains, reverse=True)
    assert min(gains) > 0
    gain = advice_of(diagnosis, "add-monitor").gain
    assert gain.before == diagnosis.evaluation.accuracy
    before, after = (
        run_test(survey, EvaluateOptions(), Layout(), silent, later).evaluation.accuracy
        for survey in (few, GROUND.with_monitors([*few.monitors, "pi-kitchen"]))
    )
    assert after - before >= (gain.after - gain.before) / 2


def test_zones_that_are_drawn_apart_overlap_but_are_not_to_be_merged():
    second = (GROUND.zone == "kitchen") & (np.arange(len(GROUND)) // 3 % 2 == 0)
    apart = [
        Zone(name, "ground", ((x, 0), (x + 1, 0), (x, 1))) for name, x in (("kitchen", 0), ("pantry", 5))
    ]
    diagnosis = diagnosis_of(
        replace(GROUND, zone=np.where(second, "pantry", GROUND.zone)), Layout(tuple(apart))
    )
    assert (diagnosis.overlaps[0].zones, diagnosis.overlaps[0].can_merge) == (("kitchen", "pantry"), False)
    assert "merge" not in [advice.kind for advice in diagnosis.advice]


def test_proposed_zones_resemble_the_rooms_and_their_outlines_hold_their_rows():
    bare = replace(SURVEY, zone=np.full(len(SURVEY), ""))
    proposed = diagnosis_of(bare, propose_zones=14, views=["pca-raw-3d"]).proposed_zones
    zone_of = {row: zone.name for zone in proposed for row in zone.rows}
    assert len(proposed) == 14
    assert adjusted_rand_score(SURVEY.zone, [zone_of[row] for row in SURVEY.row]) > 0.45
    for zone in proposed:
        rows = SURVEY.take(np.isin(SURVEY.row, zone.rows))
        assert set(rows.floor) == {zone.floor}
        assert shapely.intersects_xy(shapely.Polygon(zone.polygon), *rows.xy.T).mean() > 0.7


def test_zones_are_proposed_with_no_labels_at_all():
    rooms = SURVEY.take(np.isin(SURVEY.zone, ["lab", "storeroom", "library"]))
    diagnosis = diagnosis_of(Survey.of(rooms.monitors, rooms.rssi, row=rooms.row))
    assert (diagnosis.verdict.grade, diagnosis.evaluation) == ("unjudged", None)
    assert sorted(len(set(SURVEY.zone[np.array(zone.rows) - 1])) for zone in diagnosis.proposed_zones) == [
        1,
        1,
        1,
    ]


HALF = np.arange(len(SMALL)) % 2 == 0
ODD_SURVEYS = {
    "one row": SMALL.take(slice(1)),
    "a handful": SMALL.take(slice(0, None, 17)),
    "one zone": SMALL.take(SMALL.zone == "kitchen"),
    "one monitor": SMALL.with_monitors(SMALL.monitors[:1]),
    "all alike": replace(SMALL, rssi=np.full_like(SMALL.rssi, -60)),
    "one point": replace(SMALL, xy=SMALL.xy * 0),
    "a line": replace(SMALL, zone=np.full(len(SMALL), ""), xy=SMALL.xy * [1, 0]),
    "a zone per row": replace(SMALL, zone=SMALL.row.astype(str)),
    "many floors": replace(
        SMALL, zone=np.full(len(SMALL), ""), floor=(np.arange(len(SMALL)) // 3).astype(str)
    ),
    "half labelled": replace(
        SMALL, zone=np.where(HALF, SMALL.zone, ""), xy=np.where(HALF[:, None], np.nan, SMALL.xy)
    ),
    "not listening": Survey.joined([SMALL.take(HALF), SMALL.take(~HALF).with_monitors(SMALL.monitors[2:])]),
    "virtual rows": replace(SMALL, virtual=HALF),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("survey", ODD_SURVEYS.values(), ids=ODD_SURVEYS)
def test_odd_surveys_get_a_whole_diagnosis(survey):
    diagnosed = diagnose(survey)
    measured = set(survey.row[~survey.virtual & np.isfinite(survey.rssi).any(axis=1)])
    json.dumps([diagnosed.diagnosis.model_dump(), diagnosed.views.model_dump()], allow_nan=False)
    assert set(diagnosed.views.rows.row) == measured
    assert diagnosed.embedding.shape == (len(measured), 2)
    assert {outlier.row for outlier in diagnosed.diagnosis.outliers} <= measured
