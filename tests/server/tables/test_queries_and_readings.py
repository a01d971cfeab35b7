import numpy as np
import pytest

from roomprint.science.data.fingerprints import NOT_HEARD, NOT_LISTENING
from roomprint.tables import match_monitors, read_queries, read_readings
from roomprint_shared.errors import BadInputError

MONITORS = ("Hall Pi", "desk")


@pytest.mark.parametrize(
    "table",
    [
        "Hall Pi,desk\n-50.5,-60.5\n,-70\n",
        "DESK ;hallpi\n-60,5;-50,5\n\n-70;NA\n",
        "Queries, Monday\n\nhall pi (dBm),desk\n-50.5,-60.5\n100,-70\n",
        "zone,time,x,Hall Pi,desk\nk,soon,?,-50.5,-60.5\n,,,,\nk,,,,-70\n,,,,\n",
    ],
)
def test_queries_are_matched_by_name_and_labels_ignored(table):
    levels = read_queries(table.encode(), MONITORS).levels_at(MONITORS)
    assert levels.tolist() == [[-50.5, -60.5], [NOT_HEARD, -70]]


def test_a_query_that_heard_nothing_keeps_its_place(caplog):
    queries = read_queries(b"desk,attic\n,\n-50,\n-,-60\n42,\n,\n", MONITORS)
    np.testing.assert_array_equal(
        queries.rssi[:, 0], [NOT_HEARD, -50, NOT_LISTENING, NOT_LISTENING, NOT_HEARD]
    )
    assert "no monitor of the survey has a level in rows 1, 3, 4, 5" in caplog.text
    assert "the survey has no monitor named 'attic'" in caplog.text


def test_an_impossible_level_changes_no_other_query():
    queries = read_queries(b"desk,Hall Pi\n42,-50\n,-51\n,-52\n", MONITORS)
    np.testing.assert_array_equal(queries.rssi[:, 0], [NOT_LISTENING, NOT_HEARD, NOT_HEARD])


def test_monitors_named_by_number():
    assert read_queries(b"1,2\n100,0\n-50,-60\n").monitors == ("1", "2")


def test_tables_that_share_no_monitor_with_the_survey_are_refused():
    with pytest.raises(BadInputError, match=r"share no monitor.*'attic'.*'Hall Pi', 'desk'"):
        read_queries(b"attic\n-50\n", MONITORS)
    with pytest.raises(BadInputError, match="readings share no monitor"):
        read_readings(b"time,monitor,device,rssi\n1,attic,t,-50\n", MONITORS)


def test_two_columns_never_become_one_monitor():
    assert match_monitors(["DESK", "Desk", "hall pi"], MONITORS) == ("DESK", "Desk", "Hall Pi")


def test_readings_are_sorted_and_take_the_surveys_spelling():
    readings = read_readings(
        b"time,monitor,device,rssi,channel\n2,DESK,1,-50,6\n1,hall pi,01,-60,\n", MONITORS
    )
    assert readings.time.tolist() == [1, 2]
    assert readings.monitor.tolist() == ["Hall Pi", "desk"]
    assert readings.device.tolist() == ["01", "1"]
    assert readings.rssi.tolist() == [-60, -50]
    assert readings.channel.tolist() == [0, 6]
