"""Predicted accuracy, and places for more monitors."""

from dataclasses import replace

import numpy as np
import pytest

from roomprint.science import Layout, Placement, Zone, predict_accuracy
from roomprint.science.planning.confusion import confusion
from roomprint.science.planning.states import SCATTER_DB, States
from roomprint.science.spatial.walls import Walls
from roomprint_shared.errors import BadInputError, TooLargeError


def room(name, left, right, top=0, bottom=4, floor=""):
    return Zone(name, floor, ((left, top), (right, top), (right, bottom), (left, bottom)))


ROW = (room("a", 0, 4), room("b", 4, 8), room("c", 8, 12))


def placed(*xs, zones=ROW):
    return Layout(zones, tuple(Placement(f"m{number}", "", x, 2) for number, x in enumerate(xs)))


@pytest.mark.parametrize(
    ("zones", "open_zones", "monitor_x", "walls"),
    [
        (ROW, (), 1, 0),  # in the same spot
        (ROW, (), 6, 1),
        (ROW, (), 10, 2),
        (ROW, (), -0.2, 0),  # on the outside of the room's own wall
        (ROW, (), -3, 1),
        (ROW, ("a", "b"), 10, 1),
        ((room("a", 0, 3.9), room("b", 4.1, 8)), (), 6, 1),  # drawn up to each side of one wall
        ((room("a", 0, 4.2), room("b", 4, 8)), (), 6, 1),
        ((room("hall", -5, 9, -5, 9), room("booth", 0, 4)), (), 3, 0),
        ((room("hall", -5, 9, -5, 9), room("booth", 0, 4)), (), 6, 1),
    ],
)
def test_walls_are_counted_once_each(zones, open_zones, monitor_x, walls):
    assert Walls(zones, open_zones).crossed(np.array([[1.0, 2]]), np.array([[monitor_x, 2.0]])) == [walls]


def test_the_confusion_agrees_with_counting_hits():
    states = States(ROW, 4, 5, ())
    levels = states.levels(np.array(["", ""]), np.array([[1.0, 2], [7, 2]]))
    random = np.random.default_rng(1)
    true = random.choice(len(levels), 20_000, p=states.prior)
    heard = random.normal(levels[true], SCATTER_DB)
    likelihood = np.exp(-0.5 * (((heard[:, None] - levels) / SCATTER_DB) ** 2).sum(axis=2))
    answer = (likelihood * states.prior @ np.eye(3)[states.zone]).argmax(axis=1)
    counted = [np.bincount(answer[states.zone[true] == zone]) for zone in range(3)]
    assert confusion(states, levels) == pytest.approx(counted / np.sum(counted, axis=1)[:, None], abs=0.03)


def test_spread_monitors_beat_bunched_ones_and_walls_help():
    spread, bunched = (predict_accuracy(placed(*xs)) for xs in ((2, 6, 10), (1, 2, 3)))
    assert spread.accuracy > 0.9 > 0.8 > bunched.accuracy
    assert [zone.confused_with for zone in bunched.zones][2] == "b"
    open_plan = predict_accuracy(placed(2, 6, 10), wall_db=0)
    assert 1 - open_plan.accuracy > 0.05 > 1 - spread.accuracy
    assert predict_accuracy(placed(2, 6, 10), open_zones=["a", "b", "c"]) == open_plan


def test_a_zone_that_nothing_hears_is_never_right_and_gets_the_next_monitor():
    prediction = predict_accuracy(placed(2, 6, 10, zones=(*ROW, room("shed", 200, 204))), add=1)
    shed = prediction.zones[-1]
    assert (shed.accuracy, shed.unheard, prediction.suggestions[0].zone) == (0, 1, "shed")
    assert shed.accuracy_after > 0.95


def test_suggestions_fill_the_empty_rooms_and_keep_their_promise():
    prediction = predict_accuracy(Layout(ROW), add=3)
    assert sorted(each.zone for each in prediction.suggestions) == ["a", "b", "c"]
    assert [point.monitors for point in prediction.curve] == [0, 1, 2, 3]
    assert prediction.curve[0].accuracy == 0
    assert (np.diff([point.accuracy for point in prediction.curve]) > 0).all()
    bought = tuple(Placement(each.zone, each.floor, each.x, each.y) for each in prediction.suggestions)
    assert predict_accuracy(Layout(ROW, bought)).accuracy == prediction.curve[-1].accuracy


def test_suggestions_end_when_there_is_no_free_spot():
    cupboards = (room("a", 0, 1, 0, 1), room("b", 3, 4, 0, 1))
    assert len(predict_accuracy(Layout(cupboards), add=5).suggestions) == 2


def test_a_floor_is_guessed_only_where_there_is_one():
    ground = tuple(replace(zone, floor="ground") for zone in ROW)
    assert predict_accuracy(placed(2, zones=ground)).accuracy == predict_accuracy(placed(2)).accuracy
    with pytest.raises(BadInputError, match=r"several floors.*m0"):
        predict_accuracy(placed(2, zones=(*ground, room("loft", 0, 4, floor="top"))))


def test_what_cannot_be_predicted_is_refused():
    with pytest.raises(BadInputError, match="two drawn zones"):
        predict_accuracy(Layout(ROW[:1]))
    with pytest.raises(BadInputError, match="porch"):
        predict_accuracy(Layout(ROW), open_zones=["porch"])
    with pytest.raises(TooLargeError, match="one floor at a time"):
        predict_accuracy(Layout(tuple(room(str(x), x, x + 1) for x in range(201))))
