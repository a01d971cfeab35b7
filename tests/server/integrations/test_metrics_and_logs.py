import json
import logging
import os
import subprocess
import sys

from roomprint.integrations.logs import JsonLines
from roomprint_shared.errors import UnavailableError
from tests.daemons import ADMIN_TOKEN
from tests.harness import STRANGER, TAG
from tests.peers import measured


def scrape(harness, token=ADMIN_TOKEN):
    return harness.http.get("/metrics", headers={"Authorization": f"Bearer {token}"} if token else {})


def test_ingest_delay_monitors_and_drops_are_measured(flat):
    flat.hear({TAG: "kitchen", STRANGER: "kitchen"}, 2)
    flat.hear({TAG: "kitchen"}, 30, step=10, monitors=("m1", "m2"))
    odd = [{"address": TAG, "rssi": 5}, {"address": TAG, "rssi": -50, "age": 500}]
    for _ in range(2):
        flat.post("m1", odd, batch="same", health={"mode": "capture", "dropped": 7})
    flat.wait(0.5)
    text = scrape(flat).text
    outcomes = {
        o: measured(text, "readings_total", outcome=o) for o in ("accepted", "repeated", "impossible")
    }
    assert outcomes == {"accepted": 12 + 6 + 1, "repeated": 1, "impossible": 2}
    assert measured(text, "late_readings_total") == 1
    assert measured(text, "estimate_delay_seconds") == 0.5
    assert [measured(text, "monitor_up", monitor=name) for name in ("m1", "m2", "m3")] == [1, 1, 0]
    assert measured(text, "monitor_dropped_readings") == 7
    assert measured(text, "zone_devices", zone="kitchen") == 2
    assert not any(word in text for word in (TAG, STRANGER, '"tag"'))


def test_metrics_need_a_read_token_and_show_only_its_site(flat):
    name = 'lab "2" \\'
    flat.http.post(f"/find3/{ADMIN_TOKEN}/passive", json={"f": name, "d": "pi", "s": {"wifi": {TAG: -50}}})
    flat.work()
    assert [scrape(flat, token).status_code for token in (None, "x", flat.token("survey"))] == [401, 401, 403]
    assert measured(scrape(flat).text, "readings_total", site=name) == 1
    own = scrape(flat, flat.token("read")).text
    assert ('site="home"' in own, 'site="lab' in own) == (True, False)


def test_an_outage_leaves_the_other_metrics(flat, monkeypatch):
    def away(_):
        raise UnavailableError("no worker")

    flat.hear({TAG: "kitchen"}, 1)
    assert measured(scrape(flat).text, "scrape_complete") == 1
    monkeypatch.setattr(flat.runtime, "snapshots", away)
    text = scrape(flat).text
    assert (measured(text, "scrape_complete"), measured(text, "monitor_up")) == (0, 3)


def test_a_record_is_one_line_of_json_whatever_it_holds():
    fields = {"msg": "%s", "args": ('a\n"b"\x1b\ud800',), "levelname": "ERROR", "site": "home"}
    line = JsonLines().format(logging.makeLogRecord({**fields, "exc_info": (KeyError, KeyError("k"), None)}))
    record = json.loads(line)
    assert line.isprintable()
    assert (record["message"], record["site"], record["level"]) == (fields["args"][0], "home", "error")
    assert "KeyError" in record["exception"]


def test_debugging_does_not_let_libraries_log_their_urls():
    script = """
import logging
from roomprint.integrations.logs import configure_logging
configure_logging()
logging.getLogger("httpx2").info("POST http://127.0.0.1/secret")
logging.getLogger("roomprint.x").debug("ours")
"""
    environment = {**os.environ, "ROOMPRINT_LOG_LEVEL": "DEBUG"}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, check=True)
    assert [json.loads(line)["message"] for line in run.stderr.splitlines()] == ["ours"]
