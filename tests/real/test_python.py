"""The Python API on real recordings, which are read with pandas as a researcher would read them."""

from importlib.machinery import SourceFileLoader
from types import ModuleType

import numpy as np
import pandas as pd
import pytest

from roomprint.science import Recipe, Survey, build_map, score_track
from roomprint.tables import read_queries, read_survey, read_track
from tests.reference import reference


def test_a_frame_and_its_values_locate_as_the_files_do():
    path = reference("cases/house-rooms/survey.csv.gz")
    survey, frame = read_survey(path), pd.read_csv(path)
    monitors, radio_map = list(survey.monitors), build_map(survey, Recipe(tune=False))
    assert frame[monitors].isna().any(axis=None)
    for same in (read_survey(frame), Survey.of(monitors, frame[monitors].to_numpy(), zone=frame["zone"])):
        np.testing.assert_array_equal(same.rssi, survey.rssi)
        np.testing.assert_array_equal(same.zone, survey.zone)
    expected = radio_map.locate(read_queries(path, monitors)).zone
    for levels in (frame, frame[monitors[::-1]], frame[monitors].to_numpy(), frame[monitors].fillna(100)):
        np.testing.assert_array_equal(radio_map.locate(levels).zone, expected)


@pytest.mark.parametrize("case", ["full/sphere", "brief/house-rooms", "none/office-walks"])
def test_tracks_get_the_figures_of_the_recordings_own_scorer(case):
    scorer = ModuleType("scorer")
    scorer.__file__ = str(reference("score-tracks"))
    SourceFileLoader("scorer", scorer.__file__).exec_module(scorer)
    truth = pd.read_csv(reference(f"tracks/{case}/truth.csv.gz"), dtype=str)
    # A track that is late by up to 14 s, and lacks two rows in three.
    lag_s = np.random.default_rng(0).integers(0, 15, len(truth))
    shown = truth.assign(time=truth["time"].astype(float) + lag_s).sample(frac=1 / 3, random_state=0)
    theirs = scorer.figures(truth.to_dict("records"), shown.to_dict("records"))
    ours = score_track(read_track(shown), read_track(truth)).model_dump(exclude={"rows"}, exclude_none=True)
    assert ours == pytest.approx(theirs, rel=1e-12)
