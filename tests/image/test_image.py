"""deploy/Dockerfile, built and then run as its own user against PostgreSQL."""

import uuid
from pathlib import Path

import httpx2
import pytest

from roomprint.science.simulation import Building
from roomprint.tables import survey_csv
from roomprint_shared.client import SiteClient
from tests.daemons import Postgres, eventually, free_port
from tests.image.buildah import SERVER_IMAGE
from tests.packaging.programs import run, started

TAG = "c0:ff:ee:00:00:01"
LAYER_LIMIT_MB = 450


@pytest.fixture(scope="module")
def container(images):
    return images("from", "--pull-never", SERVER_IMAGE)


@pytest.fixture(scope="module")
def installed(images, container):
    return Path(images("mount", container)) / "opt/roomprint"


def test_it_runs_as_a_user_who_can_write_its_data_and_not_its_code(images, container):
    assert run(*images.inside(container, "id", "-u")).stdout.strip() == "10001"
    run(*images.inside(container, "test", "-w", "/data"))
    assert run(*images.inside(container, "test", "-w", "/opt/roomprint/bin"), check=False).returncode


def test_our_layer_stays_small(installed):
    megabytes = sum(path.lstat().st_size for path in installed.rglob("*")) / 1e6
    print(f"/opt/roomprint holds {megabytes:.0f} MB")
    assert megabytes < LAYER_LIMIT_MB


def test_opentsne_uses_no_instruction_that_an_older_processor_lacks(installed):
    modules = list(installed.glob("lib/*/site-packages/openTSNE/**/*.so"))
    assert modules
    for module in modules:
        code = run("objdump", "--disassemble", module).stdout
        assert not [sign for sign in ("%ymm", "%zmm", "\tvfmadd", "\tvmovs") if sign in code], module.name


def test_a_first_start_signs_in_builds_a_map_places_a_tag_and_diagnoses(images, container, tmp_path):
    port, config = free_port(), images.config(SERVER_IMAGE)

    def on_loopback(command):
        return [word.replace("8000", str(port)).replace("0.0.0.0", "127.0.0.1") for word in command]

    health_check = images.inside(container, *on_loopback(config["Healthcheck"]["Test"][1:]))
    assert run(*health_check, check=False).returncode == 1

    log, url = tmp_path / "server.log", f"http://127.0.0.1:{port}"
    with Postgres() as postgres:
        settings = {"ROOMPRINT_DATABASE_URL": postgres.new_database()}
        with started(*images.inside(container, *on_loopback(config["Cmd"]), env=settings), log=log, env={}):
            eventually(lambda: run(*health_check, check=False).returncode == 0, 300)
            token = log.read_text().partition(f"{url}/#token=")[2].split()[0]
            assert "<html" in httpx2.get(url, follow_redirects=True).text
            site = SiteClient(url, "home", token)
            assert site.http.get(f"{url}/api/v1/agent/install.sh").text.startswith("#!")
            place_a_tag(site)
            diagnose(site)
    assert "Traceback" not in log.read_text()


def place_a_tag(site):
    survey = Building().survey(visits=2, points=2)
    site.call("PUT", json={})
    site.request(
        "POST", "/surveys?radio=ble", content=survey_csv(survey), headers={"Content-Type": "text/csv"}
    )
    eventually(lambda: site.call("GET")["maps"] == {"ble": 1}, 300)
    site.call("PUT", "/devices/keys", {"address": TAG})

    def placed():
        for monitor, level in zip(survey.monitors, survey.rssi[0].tolist(), strict=True):
            readings = [{"address": TAG, "rssi": round(level), "age": 0}] if level > -200 else []
            batch = {"monitor": monitor, "radio": "ble", "batch": uuid.uuid4().hex, "readings": readings}
            site.call("POST", "/readings", batch)
        return site.call("GET", "/devices/keys/estimate")["zone"] == survey.zone[0]

    eventually(placed)


def diagnose(site):
    job = f"/jobs/{site.call('POST', '/maps/ble/diagnose')['id']}"
    eventually(lambda: site.call("GET", job)["state"] not in ("queued", "running"), 300)
    assert site.call("GET", job)["error"] is None
    assert "<img" in site.request("GET", f"{job}/files/report.html").text
