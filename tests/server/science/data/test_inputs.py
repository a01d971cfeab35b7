"""The same data gives the same answer as a file, a DataFrame or an array, or is refused with the cause."""

import io
import pickle
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint import science
from roomprint.science import NOT_HEARD, NOT_LISTENING, Recipe, Survey, build_map
from roomprint.science.data.inputs import levels_of
from roomprint.tables import read_queries, read_readings, read_survey
from roomprint_shared.errors import BadInputError

# Monitors and zones have names that look like numbers.
TABLE = b"""zone,x,y,device,time,notes,7,10,3
101,-25,0,a,2024-03-15T14:05:00+01:00,by the door,-45,-70,
101,-24.5,1,a,2024-03-15T14:05:01+01:00,,-48,100,-90
,-30,2,,,,-60,-60,-
102,-40,0,b,2024-03-15T14:06:00+01:00,,,-50,-61.5
"""
SURVEY = read_survey(TABLE)
MONITORS = list(SURVEY.monitors)
MAP = build_map(SURVEY, Recipe(tune=False))
FRAMES = {
    "pandas": lambda: pd.read_csv(io.BytesIO(TABLE)),
    "nullable": lambda: pd.read_csv(io.BytesIO(TABLE), dtype_backend="numpy_nullable"),
    "text": lambda: pd.read_csv(io.BytesIO(TABLE), dtype=str),
    "categories": lambda: pd.read_csv(io.BytesIO(TABLE), dtype="category"),
    "dates": lambda: pd.read_csv(io.BytesIO(TABLE), parse_dates=["time"]).set_axis([9, 4, 7, 1]),
    "polars": lambda: pl.read_csv(TABLE, try_parse_dates=True),
}


def assert_same(one, other):
    for field in fields(one):
        np.testing.assert_array_equal(getattr(one, field.name), getattr(other, field.name), field.name)


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_its_values_and_its_lists_are_read_as_the_file_is(kind):
    frame = FRAMES[kind]()
    assert_same(read_survey(frame), SURVEY)
    labels = {name: frame[name] for name in ("zone", "device", "time")} | {"xy": frame[["x", "y"]]}
    values = frame[MONITORS].to_numpy()
    for levels in (frame, frame[MONITORS[::-1]], values, values.tolist()):
        assert_same(Survey.of(MONITORS, levels, **labels), SURVEY)
        assert_same(MAP.locate(levels), MAP.locate_levels(SURVEY.rssi))
        np.testing.assert_array_equal(levels_of(levels, MONITORS), SURVEY.rssi)


def test_names_are_matched_wherever_they_are_kept():
    frame, first = FRAMES["pandas"](), SURVEY.rssi[:1]
    for levels in (
        frame[MONITORS[::-1]].rename(columns=int)[:1],
        frame.iloc[0],
        FRAMES["polars"]().lazy().head(1),
        {"3": None, "10": -70, "7": -45},
        np.array([(-70, -45, np.nan)], [("10", float), ("7", float), ("3", float)]),
        SURVEY.with_monitors(MONITORS[::-1]).take([0]),
        pd.DataFrame(first),
        pl.DataFrame(first, orient="row"),
        np.ma.masked_equal([[-45, -70, -5]], -5),
    ):
        np.testing.assert_array_equal(levels_of(levels, MONITORS), first)
    assert_same(read_survey(frame.set_index("zone")), SURVEY)
    np.testing.assert_array_equal(levels_of({"Hall Pi": -50}, ["desk", "hall-pi"]), [[np.nan, -50]])


@given(
    st.lists(
        st.sampled_from(["-50", "-61.5", "-100", "", "-", "0", "100", "-200", "-inf"]), min_size=8, max_size=8
    )
)
def test_an_array_is_read_as_the_cells_of_a_file_are(cells):
    rows = [["-50", *cells[:4]], ["-60", *cells[4:]]]
    file = "\n".join(map(",".join, [list("abcde"), *rows])).encode()
    numbers = [[NOT_LISTENING if cell == "-" else float(cell or "nan") for cell in row] for row in rows]
    for levels in (rows, numbers, pd.DataFrame(numbers, columns=list("abcde"))):
        np.testing.assert_array_equal(
            levels_of(levels, list("abcde")), read_queries(file, list("abcde")).rssi
        )


def test_a_filler_is_not_heard_and_an_impossible_level_is_no_evidence():
    np.testing.assert_array_equal(levels_of([[-50, -100]] * 3), [[-50, NOT_HEARD]] * 3)
    with pytest.warns(UserWarning, match="dropped 1 impossible level, such as 17"):
        np.testing.assert_array_equal(levels_of([-50, 17]), [[-50, np.nan]])


def test_not_listening_survives_what_people_do_to_a_surveys_levels():
    ours = Survey.from_levels(["a", "b"], [[-50, np.nan]])
    for rssi in (
        ours.rssi,
        ours.with_monitors(["a"]).levels_at(["a", "b"]),
        np.array([[-50, NOT_LISTENING]]),
    ):
        for levels in (
            rssi.tolist(),
            rssi.astype(float) + 3 - 3,
            np.vstack([rssi, rssi])[[1]],
            pickle.loads(pickle.dumps(rssi)),
            pd.DataFrame(rssi, columns=["a", "b"]),
            pl.DataFrame(rssi, schema=["a", "b"], orient="row"),
        ):
            np.testing.assert_array_equal(levels_of(levels, ["a", "b"]), [[-50, np.nan]])
    assert np.isnan(read_queries(pd.DataFrame(ours.rssi, columns=["a", "b"])).rssi[0, 1])


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_what_is_given_as_a_frame_reads_back_the_same(library):
    survey = Survey.of(["x", "notes", "b"], SURVEY.rssi, zone=SURVEY.zone, xy=SURVEY.xy, time=SURVEY.time)
    assert_same(read_survey(survey.to_frame(library)), survey)
    np.testing.assert_array_equal(levels_of(survey.to_frame(library), survey.monitors), survey.rssi)
    readings = read_readings(b"time,monitor,device,rssi\n1700000000.25,7,01,-50.5\n1700000001,3,01,-60\n")
    assert_same(read_readings(readings.to_frame(library)), readings)
    found = MAP.locate([[-45, -70, None], [None] * 3]).to_frame(library)
    assert list(found.columns) == ["zone", "floor", "x", "y", "confidence", "radius_m", "outside"]
    assert found["zone"][0] == "101"
    assert all(pd.isna(found[name][1]) for name in ("zone", "x", "confidence"))


def test_the_readers_take_any_path_or_an_open_file(tmp_path):
    (path := tmp_path / "survey.csv").write_bytes(TABLE)
    for source in (str(path), io.BytesIO(TABLE), io.StringIO(TABLE.decode())):
        assert_same(read_survey(source), SURVEY)


def test_the_vectors_read_nan_and_names_in_the_same_way():
    assert science.raw_vectors([[-60, np.nan, 100]]).tolist() == [[-60, -100, -100]]
    assert science.ternary_vectors([[-60, np.nan], [-60, NOT_LISTENING]]).tolist() == [[1], [0]]
    frame = FRAMES["pandas"]()
    distances = science.freeloc_distances(frame[MONITORS[::-1]], frame)
    np.testing.assert_array_equal(distances, science.freeloc_distances(SURVEY.rssi, SURVEY.rssi))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Survey.of(["a", "b"], np.full((2, 3), -50)), "each of the 2 monitors .* have 3 columns"),
        (lambda: Survey.of(["a", "b"], [-50] * 4), "have 4 columns"),
        (lambda: Survey.of(["a", "b"], [[-50, -60], [-50]]), "differ in length"),
        (lambda: Survey.of(["a", "a"], [[-50, -60]]), "a name of its own"),
        (lambda: Survey.of("ab", [[-50, -60]]), "a list of monitors"),
        (lambda: Survey.of(["a"], [-50] * 3, zone=["hall", "den"]), r"zone needs the shape \(3,\)"),
        (lambda: Survey.of(["a"], [-50] * 3, xy=np.zeros((2, 3))), r"xy needs the shape \(3, 2\)"),
        (lambda: Survey.of(["a"], [-50], time=["soon"]), "a value of time"),
        (lambda: MAP.locate(np.full((2, 2, 3), -50)), "3 dimensions"),
        (lambda: MAP.locate([[45, 70, 90]]), "such as 45, are no levels"),
        (lambda: MAP.locate([[-1.2, 0.3, 1.1]]), "are no levels"),
        (lambda: MAP.locate(pd.DataFrame({"a": [-50]})), "share no monitor"),
        (lambda: MAP.locate(pd.DataFrame({"7": [-50, "weak"]})), "row 2, column '7': 'weak' is not a level"),
        (lambda: MAP.locate(pd.DataFrame([[-50, -60]], columns=["7", 7])), "more than one column"),
        (lambda: MAP.locate("queries.csv"), "read_queries"),
        (lambda: read_survey(SURVEY.rssi), "use Survey.of"),
        (lambda: build_map(FRAMES["pandas"]()), "read it first with read_survey"),
        (lambda: build_map("survey.csv"), "read it first with read_survey"),
        (lambda: science.track(MAP, FRAMES["polars"]()), "read_readings"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(call, cause):
    with pytest.raises(BadInputError, match=cause):
        call()


def test_a_missing_label_is_unknown_and_no_zone_named_nan():
    survey = Survey.of(["a"], [-50] * 4, zone=["hall", np.nan, None, pd.NA], floor=[1, 2, np.nan, 1])
    assert (survey.zone.tolist(), survey.floor.tolist()) == (["hall", "", "", ""], ["1", "2", "", "1"])


def test_labels_are_read_as_a_tables_are():
    labels = {"virtual": ["no", "yes"], "channel": [2437, None], "time": [1_700_000_000_000, np.nan]}
    table = b"zone,virtual,channel,time,7\nhall,no,2437,1700000000000,-50\nhall,yes,,,-60\n"
    assert_same(Survey.of([7], [-50, -60], zone="hall", **labels).with_monitors([7]), read_survey(table))


def test_a_tracker_takes_a_frames_columns_and_ignores_placeholders():
    tracker = science.Tracker(MAP)
    rows = pd.DataFrame(
        {"device": list("abcde"), "rssi": [100, 0, -200, None, -50], "time": 1.0}, range(5, 10)
    )
    tracker.observe("7", rows["device"], rows["rssi"], rows["time"], 1.0)
    assert list(tracker.tick(1.0).devices) == ["e"]


def test_neither_pandas_nor_polars_is_needed():
    code = (
        "import sys; sys.modules.update(pandas=None, polars=None); from roomprint.tables import read_survey;"
        "from roomprint.science import Survey; read_survey({'zone': ['hall'], 'a': [-50]});"
        "Survey.of(['a'], [-50])"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
