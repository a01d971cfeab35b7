"""The files for HACS and for the app. Neither HACS nor the Supervisor is run."""

import json
import tomllib
from contextlib import closing

import yaml

from roomprint_shared.client import SiteClient
from tests.daemons import Daemon, free_port
from tests.home_assistant.conftest import PYTHON
from tests.reference import ROOT

APP = ROOT / "deploy/home-assistant-app"


def test_the_integration_and_the_app_have_the_projects_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert json.loads((ROOT / "custom_components/roomprint/manifest.json").read_text())["version"] == version
    assert yaml.safe_load((APP / "config.yaml").read_text())["version"] == version


def test_the_apps_script_starts_the_server_with_its_options(tmp_path):
    options = {
        "admin_token": "a-token-for-this-test-only-0123456789",
        "public_url": "http://rooms.example:81",
    }
    assert options.keys() == yaml.safe_load((APP / "config.yaml").read_text())["schema"].keys()
    (tmp_path / "options.json").write_text(json.dumps(options))
    port = free_port()
    with (
        Daemon([PYTHON, APP / "run.py", tmp_path, "--port", port], tmp_path / "log", port),
        closing(SiteClient(f"http://127.0.0.1:{port}", "home", options["admin_token"], timeout_s=60)) as site,
    ):
        assert site.call("POST", "/hubs/ha/join-code", create_site="true")["server"] == options["public_url"]
