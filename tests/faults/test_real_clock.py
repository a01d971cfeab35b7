"""A real server whose system clock is set while it runs."""

import time
from contextlib import ExitStack

import pytest

from tests.daemons import FakeTime, Server, eventually
from tests.harness import STRANGER, TAG, survey_table
from tests.traffic import Traffic, furnish

HOUR, YEAR = 3_600, 365 * 86_400


def test_the_clock_jumps_ahead_for_a_moment_then_back_for_good_and_the_server_starts_behind(tmp_path):
    clock, server = FakeTime(tmp_path / "clock"), Server(tmp_path)
    server.options["env"] |= clock.environment
    site = server.site()

    def events():
        return [(e["kind"], e["zone"]) for e in site.call("GET", "/events")["events"] if e["zone"] != "hall"]

    def logged(text):
        return eventually(lambda: text in server.log.read_text(), what=text)

    with server, ExitStack() as stack:
        furnish(site, {"tag": TAG})
        traffic = stack.enter_context(Traffic([site], {TAG: "kitchen", STRANGER: "hall"}))
        reader = server.site(token=site.call("POST", "/tokens", {"role": "read", "days": 365})["token"])
        eventually(events)

        clock.set(2 * YEAR)
        logged("jumped forward by 730 days")
        assert reader.call("GET", "/devices/tag/estimate")["state"] == "present"
        clock.set(0)
        logged("its jump was ignored")

        clock.set(-HOUR)
        traffic.places[TAG] = "study"
        logged("the server's time goes back by 60 minutes")
        eventually(lambda: ("enter", "study") in events())
        traffic.flows()
        estimate = reader.call("GET", "/devices/tag/estimate")
        assert (estimate["zone"], estimate["state"]) == ("study", "present")
        assert estimate["age_s"] >= 0
        assert site.call("GET", "/whoami")["time"] == pytest.approx(time.time() - HOUR, abs=60)

        server.stop()
        clock.set(-2 * HOUR)
        server.start()
        logged("has gone back by 60 minutes since the server last ran")
        site.request("POST", "/surveys?radio=ble", content=survey_table(device="laptop"))
        eventually(lambda: any(m["active"] and m["version"] == 2 for m in site.call("GET", "/maps")["maps"]))
        assert events() == [("enter", "kitchen"), ("leave", "kitchen"), ("enter", "study")]
    assert "Traceback" not in server.log.read_text()
