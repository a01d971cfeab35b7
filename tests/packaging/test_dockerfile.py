"""The Dockerfile's own install, start and health commands, run without a Docker engine."""

import json
import os
import shutil
import sys
from pathlib import Path

import httpx2
import pytest

from roomprint.science.simulation import Building
from roomprint.tables import survey_csv
from tests.daemons import eventually, free_port
from tests.packaging.programs import run, started
from tests.reference import ROOT

TOKEN = "a-token-for-this-test-only-0123456789"


def instructions(keyword):
    lines = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ").splitlines()
    return [line.removeprefix(keyword).strip() for line in lines if line.startswith(f"{keyword} ")]


def copied():
    """Each path that the build takes from the project, and where it goes."""
    for *sources, target in (line.split() for line in instructions("COPY") if "--from" not in line):
        yield from (
            (source, Path(target, source) if target.endswith("/") else Path(target)) for source in sources
        )


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    source, prefix = tmp_path_factory.mktemp("src"), tmp_path_factory.mktemp("opt")
    for path, target in copied():
        run("cp", "-a", ROOT / path, source / target)  # links stay links, as with COPY
    [install] = (line for line in instructions("RUN") if "pip install" in line)
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    run("sh", "-c", install.replace("/opt/roomprint", str(prefix)), cwd=source, env=path)
    shutil.rmtree(source)  # the final stage has no sources
    return prefix / "bin"


def test_the_build_context_is_what_the_image_copies_and_no_more():
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in rules
    assert {rule[1:] for rule in rules if rule.startswith("!")} == {path for path, _ in copied()}


def test_the_server_does_not_run_as_root():
    [user] = instructions("USER")
    assert int(user) > 0
    assert any(f"useradd --uid {user} " in line for line in instructions("RUN"))


def test_the_installed_server_starts_turns_healthy_and_serves_without_opentsne(programs, tmp_path):
    port = str(free_port())

    def command(line):
        for theirs, ours in {"/data": str(tmp_path / "data"), "0.0.0.0": "127.0.0.1"}.items():
            line = line.replace(theirs, ours)
        program, *arguments = json.loads(line.replace(" 8000,", f" {port},").replace('"8000"', f'"{port}"'))
        return programs / program, *arguments

    health_check = command(instructions("HEALTHCHECK")[0].partition("CMD")[2])
    assert run(*health_check, check=False).returncode == 1

    log = tmp_path / "server.log"
    settings = {"ROOMPRINT_ADMIN_TOKEN": TOKEN, "PYTHONPROFILEIMPORTTIME": "1"}  # logs every import
    http = httpx2.Client(
        base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120
    )
    with started(*command(instructions("CMD")[0]), log=log, env=settings), http:
        eventually(lambda: run(*health_check, check=False).returncode == 0)
        assert "<html" in http.get("/", follow_redirects=True).text
        assert http.get("/api/v1/agent/install.sh").text.startswith("#!")
        site = "/api/v1/sites/home"
        http.put(site, json={}).raise_for_status()
        table = survey_csv(Building().survey(visits=2, points=2))
        http.post(
            f"{site}/surveys?radio=ble", content=table, headers={"Content-Type": "text/csv"}
        ).raise_for_status()
        eventually(lambda: http.get(site).json()["maps"] == {"ble": 1})
    imports = log.read_text()
    assert "| fastapi" in " ".join(imports.split())
    assert "openTSNE" not in imports
    run(programs / "python", "-c", "import openTSNE, psycopg")
