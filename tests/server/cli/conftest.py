import time

import httpx2
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from roomprint.cli.app import app
from tests.daemons import ADMIN_TOKEN


@pytest.fixture
def roomprint(harness, monkeypatch):
    """While a command sleeps, the server works and `roomprint.meanwhile()` happens."""

    def sleep(seconds):
        run.meanwhile()
        harness.wait(seconds)

    def run(*arguments, token=ADMIN_TOKEN, site=None, **options):
        environment = {"ROOMPRINT_TOKEN": token, "ROOMPRINT_SITE": site, "COLUMNS": "200"}
        with monkeypatch.context() as patch:
            patch.setattr(httpx2, "Client", lambda headers, **_: TestClient(harness.app, headers=headers))
            patch.setattr(time, "sleep", sleep)
            return CliRunner().invoke(
                app, list(map(str, arguments)), env=environment, catch_exceptions=False, **options
            )

    run.meanwhile = lambda: None
    return run
