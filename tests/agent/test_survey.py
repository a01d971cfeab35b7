"""The surveyor's side, against the real server in this process. tests/radio adds the real radios."""

import httpx2
import pytest

from roomprint_agent.survey.coverage import coverage_lines, status_line
from roomprint_agent.survey.instructions import Interpreter, mark, parse_path, parse_point
from roomprint_agent.survey.outbox import Outbox
from roomprint_agent.survey.scanners import strongest
from roomprint_shared.client import SiteClient
from roomprint_shared.errors import BadInputError
from roomprint_shared.walks import Scan, Walk
from tests.harness import MONITORS, ROOMS, Harness


@pytest.mark.parametrize("text", ["3.5,-2", "3.5 -2", " 3.5, -2 ", "3,5 -2", "3,5;-2,0"])
def test_points_as_people_type_them(text):
    assert parse_point(text) == (3.5, -2)


@pytest.mark.parametrize(
    "line", ["at", "at 3", "at 3,5,2", "at nan 1", "move here", "kitchen", "zone", "done it"]
)
def test_a_line_that_is_unclear_is_refused(line):
    with pytest.raises(BadInputError):
        Interpreter(None).read(line)


def test_a_zone_s_name_is_only_text_and_the_floor_is_remembered():
    interpreter = Interpreter("ground")
    assert interpreter.read("Zone done, 2nd door\r\n").zone == "done, 2nd door"
    assert interpreter.read("floor 01") == "status"
    assert interpreter.read("at 0 0").model_dump(include={"floor", "x", "y"}) == {
        "floor": "01",
        "x": 0,
        "y": 0,
    }


def test_enter_marks_each_corner_of_a_path_and_a_corner_can_be_taken_back():
    interpreter = Interpreter(None, parse_path("0,0 10, 0  10,4.5"))
    interpreter.read("")
    interpreter.take_back(interpreter.read(""))
    marks = [interpreter.read("\n") for _ in range(2)]
    assert [(each.kind, each.x, each.y) for each in marks] == [("move", 10, 0), ("pause", 10, 4.5)]
    assert interpreter.read("") == "status"


def test_a_scan_keeps_the_strongest_possible_level():
    assert strongest([("a", -70), ("a", -61), ("a", 127), ("a", -66), ("b", -127)]) == {"a": -61}


class Surveyor:
    def __init__(self, harness):
        self.harness, self.in_range, self.answers_lost = harness, True, False
        token = harness.token("survey")
        client = SiteClient("http://server", "home", token)
        client.http = httpx2.Client(transport=httpx2.MockTransport(self._carry), headers=client.http.headers)
        walk = Walk.model_validate(client.call("POST", "/walks", {"radio": "ble"}))
        self.outbox = Outbox(client, walk, "laptop", lambda: harness.now)

    def _carry(self, request):
        if self.in_range:
            reply = self.harness.http.request(
                request.method, request.url, content=request.content, headers=request.headers
            )
            if not self.answers_lost:
                return httpx2.Response(reply.status_code, content=reply.content)
        raise httpx2.ReadTimeout("out of range")

    def visit(self, room):
        self.outbox.add(self.harness.now, mark("stay", zone=room))
        for _ in range(3):
            self.harness.now += 3
            rssi = dict(zip(MONITORS, ROOMS[room], strict=True))
            self.outbox.add(self.harness.now - 0.5, Scan(id=str(self.harness.now), rssi=rssi))
            self.outbox.exchange()

    def covered(self):
        return {zone.zone: (zone.fingerprints, zone.visits) for zone in self.outbox.walk.zones}


def test_marks_and_scans_wait_out_of_range_and_count_once_in_the_right_zone(tmp_path, caplog):
    with Harness(tmp_path) as harness:
        harness.call("PUT", "", {})
        for monitor in MONITORS:
            harness.post(monitor, health={"mode": "beacon"})
        surveyor = Surveyor(harness)
        surveyor.visit("kitchen")
        assert status_line(surveyor.outbox.walk) == "3 fingerprints; hearing m1 -45, m2 -65, m3 -80"
        surveyor.in_range = False
        surveyor.visit("study")
        surveyor.visit("hall")
        surveyor.outbox.undo()
        surveyor.in_range = surveyor.answers_lost = True
        surveyor.visit("kitchen")
        surveyor.answers_lost = False
        surveyor.outbox.exchange()

    assert caplog.text.count("recording goes on") == 1
    assert surveyor.covered() == {"kitchen": (6, 2), "study": (3, 1), "hall": (0, 0)}
    verdicts = {line.split()[0]: line.partition(": ")[2] for line in coverage_lines(surveyor.outbox.walk)}
    assert verdicts == {
        "kitchen": "enough",
        "study": "leave and come back for a second visit",
        "hall": "not surveyed",
    }
