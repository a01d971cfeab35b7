"""Predictions through the API."""

import pytest

from roomprint.operations.jobs import runner
from tests.harness import box


@pytest.fixture
def drawn(harness):
    harness.call("PUT", "", {})
    harness.call("PUT", "/zones/kitchen", {"floor": "ground", "polygon": box(0, 5)})
    harness.call("PUT", "/zones/hall", {"polygon": box(5, 10)})
    harness.call("PUT", "/zones/porch", {})
    harness.call("PUT", "/monitors/m1", {"x": 1, "y": 1})
    harness.call("PUT", "/monitors/spare", {})
    return harness


def test_a_reader_tries_layouts_and_nothing_is_changed_or_audited(drawn):
    reader = drawn.token("read")
    drawn.work()
    before = [drawn.get(path) for path in ("/monitors", "/jobs")]
    stored = drawn.call("POST", "/prediction", {"add": 1}, token=reader)
    assert "not a measurement" in stored["note"]
    assert (stored["undrawn_zones"], stored["unplaced_monitors"]) == (["porch"], ["spare"])
    [suggested] = stored["suggestions"]
    assert (suggested["zone"], suggested["floor"]) == ("hall", "ground")
    monitors = [{"name": "m1", "x": 1, "y": 1}, {"name": "m2", "x": suggested["x"], "y": suggested["y"]}]
    tried = drawn.call("POST", "/prediction", {"monitors": monitors}, token=reader)
    assert tried["accuracy"] == suggested["accuracy"] > stored["accuracy"]
    drawn.work()
    assert [drawn.get(path) for path in ("/monitors", "/jobs")] == before
    assert not [entry for entry in drawn.get("/audit")["entries"] if "prediction" in entry["request"]]
    drawn.refused(403, "POST", "/prediction", token=drawn.token("monitor", monitor="m1"))


def test_one_floor_is_predicted_by_itself(drawn):
    alone = drawn.call("POST", "/prediction")
    drawn.call("PUT", "/zones/loft", {"floor": "top", "polygon": box(0, 5)})
    assert drawn.call("POST", "/prediction", {"floor": "ground"}) == alone
    assert "two drawn zones" in drawn.refused(422, "POST", "/prediction", {"floor": "top"})
    drawn.refused(404, "POST", "/prediction", {"floor": "cellar"})


def test_predictions_are_bounded_in_number_and_time(drawn, monkeypatch):
    jobs, refusals = drawn.runtime.jobs, []

    def meanwhile(work, progress):
        answer = drawn.request("POST", "/prediction")
        refusals.append(answer.status_code)
        drawn.post("m1")  # ingest goes on
        return work(progress)

    with monkeypatch.context() as patch:
        patch.setattr(jobs, "_runner", meanwhile)
        drawn.call("POST", "/prediction")
    assert refusals == [429, 200]
    monkeypatch.setattr(runner, "AWAITED_S", -1)
    for _ in range(runner.MAX_AWAITED + 1):
        assert "ask for less" in drawn.refused(413, "POST", "/prediction")
