"""Error messages are shown as they are in the browser and the terminal, so they must suit those readers."""

import ast
import re
from pathlib import Path

import pytest

from roomprint.settings import ServerSettings
from roomprint_agent.settings import load_settings
from roomprint_agent.survey.instructions import mark
from roomprint_shared.errors import BadInputError
from roomprint_shared.launch import launch

ROOT = Path(__file__).parents[1]
HTTP_TALK = re.compile(r"\b(GET|PUT|POST|PATCH|DELETE)\b|\{\}|/api/|\bbody of\b")


def raised_texts():
    """The literal parts of every message that the project raises."""
    for file in (
        file for package in ("server", "agent", "shared") for file in ROOT.glob(f"{package}/**/*.py")
    ):
        for call in ast.walk(ast.parse(file.read_text())):
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith(("Error", "HTTPException")):
                parts = (node.value for node in ast.walk(call) if isinstance(node, ast.Constant))
                yield from (part for part in parts if isinstance(part, str))


def test_no_message_tells_its_reader_to_make_a_request():
    texts = list(raised_texts())
    assert len(texts) > 300
    assert [text for text in texts if HTTP_TALK.search(text)] == []


INVALID = [
    ("PUT", "", {"retention": {"history_days": 0}}, "retention.history_days",
     "the number of days to keep history must be at least 1"),
    ("PUT", "", {"wifi_channels": [1, 0]}, "wifi_channels.1",
     "item 2 of the Wi-Fi channels must be at least 1"),
    ("PUT", "", {"max_devices": 1.5}, "max_devices",
     "the number of devices tracked at once must be a whole number"),
    ("PUT", "", {"retension": 1}, "retension", "'retension' is not a known setting or field"),
    ("PUT", "", [], "", "the input must be a set of named values"),
    ("PUT", "/floors/1", {"scale": {"metres_per_pixel": 0}}, "scale.metres_per_pixel",
     "the metres per pixel must be at least 0.0001"),
    ("PUT", "/zones/" + "z" * 129, {}, "name", "the name must have at most 128 characters"),
    ("PUT", "/zones/hall", {"polygon": [[0, 0]]}, "polygon", "the polygon must have 3 or more items"),
    ("PUT", "/monitors/m1", {"gains_db": {"ble": 99}}, "gains_db.ble", "the gain in dB must be at most 30"),
    ("PUT", "/monitors/m1", {"x": 1}, "", "give both x and y, or neither"),
    ("POST", "/tokens", {"role": "read", "days": 0}, "days", "the number of days must be more than 0"),
    ("POST", "/surveys?radio=lora", None, "radio", "the radio must be 'wifi' or 'ble'"),
    ("POST", "/readings", {"monitor": "m1", "radio": "ble", "batch": "1", "readings": [{"address": "a"}]},
     "readings.0.rssi", "the signal level must be given"),
]  # fmt: skip


def test_people_get_a_sentence_and_programs_the_field(harness):
    harness.call("PUT", "", {})
    for method, path, body, field, message in INVALID:
        error = harness.request(method, path, body).json()["error"]
        assert (error["message"], error["fields"][0]) == (message, {"field": field, "message": message})
    broken = harness.request("PUT", "/zones/hall", content=b'{"floor": ').json()["error"]
    assert broken["fields"] == [{"field": "", "message": "the input must be valid JSON"}]


def test_a_wrong_address_says_so(harness):
    assert "check its spelling" in harness.refused(404, "GET", "/api/v2")
    assert "check the name" in harness.refused(404, "GET", "/api/v1/sites/hmoe")


def test_a_setting_is_named_as_the_reader_gave_it(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMPRINT_PARTITIONS", "0")
    with pytest.raises(BadInputError, match=r"^ROOMPRINT_PARTITIONS must be at least 1$"):
        ServerSettings.of()
    (file := tmp_path / "agent.toml").write_text('spool_mb = "big"')
    with pytest.raises(BadInputError, match=r"^spool_mb in .*agent.toml must be a"):
        load_settings(file)
    with pytest.raises(BadInputError, match=r"^the zone must have at most 128 characters$"):
        mark("stay", zone="z" * 129)


def test_a_missing_file_is_named_without_an_error_number(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["roomprint", "upload", str(tmp_path / "walk.csv"), "--radio", "ble"])
    with pytest.raises(SystemExit, match=r"^error: /\S*walk.csv: No such file or directory$"):
        launch("roomprint.cli.app", extra="server")
