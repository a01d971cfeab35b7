import numpy as np
import pytest

from roomprint.science import Track, score_track
from roomprint.tables import read_track
from roomprint_shared.errors import BadInputError

SECONDS = np.arange(120)
ZONES = np.repeat(["a", "b"] * 3, 20)  # five moves
TRUTH = Track.of(SECONDS, "tag", ZONES)


def figures(estimates, truth=TRUTH):
    score = score_track(estimates, truth)
    return score.wrong, score.false, score.late


def test_a_late_track_is_wrong_and_late_but_not_false():
    assert figures(TRUTH) == (0, 0, 0)
    assert figures(Track.of(SECONDS + 3, "tag", ZONES)) == (18 / 120, 0, 3)


def test_an_estimate_stands_until_the_next_and_a_missed_stay_is_30_s_late():
    assert figures(Track.of([0], "tag", "a")) == (0.5, 0, 3 * 30 / 5)


@pytest.mark.parametrize(
    ("second", "zone", "false"), [(14, "b", 30), (15, "b", 0), (29, "a", 0), (30, "c", 30), (5, "", 30)]
)
def test_a_change_is_false_unless_the_device_is_there_from_10_s_before_to_5_s_after(second, zone, false):
    assert (
        score_track(Track.of(SECONDS, "tag", np.where(second == SECONDS, zone, ZONES)), TRUTH).false == false
    )


def test_an_hour_is_an_hour_however_often_the_truth_was_noted():
    shown = Track.of(SECONDS, "tag", np.where(SECONDS == 8, "c", ZONES))
    assert score_track(shown, Track.of(SECONDS[::4], "tag", ZONES[::4])).false == 30


def test_gaps_and_unlabelled_rows_are_not_judged_and_few_moves_are_not_timed():
    truth = Track.of(SECONDS, "tag", np.where(abs(SECONDS - 20) < 5, "", ZONES))
    assert figures(Track.of(SECONDS, "tag", np.where(SECONDS == 20, "c", ZONES)), truth) == (0, 0, None)


def test_devices_are_scored_apart_in_any_order_and_one_never_tracked_is_wrong():
    both = Track.of(np.tile(SECONDS, 2)[::-1], np.repeat(["tag", "other"], 120), np.tile(ZONES, 2)[::-1])
    assert figures(TRUTH, both) == (0.5, 0, 15)
    assert figures([]) == (1, 0, 30)


def test_no_position_counts_as_the_centre_of_the_truth():
    truth = Track.of([0, 1], "tag", xy=[[0, 0], [8, 0]])
    score = score_track(Track.of([1], "tag", xy=[8, 1]), truth)
    assert (score.metres, score.wrong) == (2.5, None)
    assert score_track(TRUTH, truth).metres is None


def test_times_may_be_dates():
    assert figures(Track.of(SECONDS.astype("datetime64[s]").astype("datetime64[ns]"), "tag", ZONES)) == (
        0,
        0,
        0,
    )


def test_a_truth_of_other_devices_or_another_hour_is_refused():
    with pytest.raises(BadInputError, match="the devices 'phone', and the truth 'tag'"):
        score_track(Track.of(SECONDS, "phone", ZONES), TRUTH)
    for offset_s in (-3600, 3600):
        with pytest.raises(BadInputError, match="58 minutes apart"):
            score_track(Track.of(SECONDS + offset_s, "tag", ZONES), TRUTH)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (b"time,zone\n1,a\n", "needs the columns"),
        (b"time,device,x\n1,tag,2\n", "needs the columns"),
        (b"time,device,zone\n,tag,a\n", "row 1 .* needs a time"),
    ],
)
def test_a_table_that_is_no_track_is_refused(table, cause):
    with pytest.raises(BadInputError, match=cause):
        read_track(table)
