"""The agent's commands as processes, against a real server."""

import os
import random
import subprocess
import tomllib

import pytest
from typer.testing import CliRunner

from roomprint_agent.cli.app import app
from roomprint_agent.doctor import check_server
from roomprint_agent.settings import load_settings
from roomprint_shared.errors import UnauthorizedError
from tests.agent.replaying import AGENT, set_up, watch_replay
from tests.daemons import Server, eventually, free_port
from tests.harness import MONITORS, ROOMS, survey_table

pytestmark = pytest.mark.slow

QUICK_MAP = {"tune": False, "interpolation": "none"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as started:
        set_up(started.site(), survey_table(), [f"tag-{room}" for room in ROOMS], recipe=QUICK_MAP)
        yield started


def test_a_replayed_recording_gives_the_right_rooms_through_rest(server, tmp_path):
    noise = random.Random(0)
    rows = [
        f"{1_700_000_000 + tick / 2},{monitor},tag-{room},{level + noise.gauss(-4, 2):.0f}\n"
        for tick in range(40)
        for room, levels in ROOMS.items()
        for monitor, level in zip(MONITORS, levels, strict=True)
    ]
    (tmp_path / "readings.csv").write_text("time,monitor,device,rssi\n" + "".join(rows))
    watch_replay(server, "home", tmp_path / "readings.csv", speed=5)

    def zones():
        return [server.site().call("GET", f"/devices/tag-{room}/estimate")["zone"] for room in ROOMS]

    assert eventually(lambda: all(zones()) and zones()) == list(ROOMS)


def test_a_join_code_works_once_and_the_doctor_says_what_is_wrong(server, tmp_path):
    config = tmp_path / "new" / "agent.toml"
    code = server.site().call("POST", "/monitors/Küche/join-code")["code"]

    def join():
        arguments = ["join", server.url + "/", "--config", str(config), "--wifi", "off"]
        return CliRunner().invoke(app, arguments, input=code + "\n")

    first = join()
    saved = config.read_text(encoding="utf-8")
    assert tomllib.loads(saved).items() >= {"site": "home", "monitor": "Küche", "wifi": "off"}.items()
    assert tomllib.loads(saved)["token"] not in first.output
    assert isinstance(join().exception, UnauthorizedError)
    assert config.read_text(encoding="utf-8") == saved

    def finding(**changes):
        (found,) = check_server(load_settings(config).model_copy(update=changes))
        return f"{found.verdict} {found.text}"

    assert finding() == f"ok {server.url} knows this token as Küche of site home"
    assert finding(token="revoked").endswith("run `roomprint-agent join`.")
    assert "listens on more than its loopback" in finding(server=f"http://127.0.0.1:{free_port()}")
    assert "cannot send readings" in finding(
        token=server.site().call("POST", "/tokens", {"role": "read"})["token"]
    )


def survey(server, typed):
    token = server.site().call("POST", "/tokens", {"role": "survey"})["token"]
    command = [*AGENT, "survey", "--server", server.url, "--site", "home", "--device", "absent"]
    return subprocess.run(
        command, input=typed, env=os.environ | {"ROOMPRINT_TOKEN": token}, capture_output=True, text=True
    )


def test_a_survey_in_which_nothing_is_heard_stores_nothing_and_leaves_no_walk_open(server):
    server.site().call("PUT", "/devices/absent", {"address": "c0:00:00:00:00:09"})
    done = survey(server, "kitchen\nzone kitchen\n")
    assert "'kitchen' is not one of these" in done.stderr
    assert done.stderr.endswith("error: nothing was heard at a known place, so no survey is stored\n")
    assert done.returncode == 1
    assert server.site().call("GET", "/walks")["walks"] == []
