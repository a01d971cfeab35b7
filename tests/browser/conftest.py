import itertools
import re
from contextlib import closing
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.browser import flat
from tests.browser.browsers import launch_chromium, launch_firefox
from tests.browser.user import User
from tests.daemons import ADMIN_TOKEN, Server

_SITES = itertools.count(1)


@pytest.fixture(scope="session")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="session")
def browser(playwright):
    with closing(launch_chromium(playwright)) as opened:
        yield opened


@pytest.fixture(scope="session")
def firefox(playwright, tmp_path_factory):
    with closing(launch_firefox(playwright, tmp_path_factory.mktemp("downloads"))) as opened:
        yield opened


@pytest.fixture
def engine():
    """The browser of a test's users, unless the test has a parameter of this name."""
    return "chromium"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def site(server):
    """A site of its own with the flat drawn, and maps that build quickly."""
    with closing(server.site(name := f"flat-{next(_SITES)}")) as client:
        client.name = name
        client.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
        flat.draw(client)
        yield client
        client.call("DELETE")


@pytest.fixture
def new_user(engine, request):
    """Makes users. None may meet a console error. After a failure, test-results/ has their screenshots."""
    browser, users = request.getfixturevalue("firefox" if engine == "firefox" else "browser"), []

    def make(url, screen="desktop", **options):
        users.append(User(browser, url, screen, **options))
        return users[-1]

    failures = request.session.testsfailed
    yield make
    errors = [error for user in users for error in user.errors]
    for number, user in enumerate(users):
        if errors or request.session.testsfailed > failures:
            name = re.sub(r"\W+", "-", request.node.name)
            user.screenshot(Path(request.config.rootpath, "test-results", f"{name}-{number}.png"))
        user.context.close()
    assert not errors


@pytest.fixture
def visit(server, site, new_user):
    """Opens a page of the site, signed in."""

    def opened(page, screen="desktop", role="admin", **options):
        token = ADMIN_TOKEN if role == "admin" else site.call("POST", "/tokens", {"role": role})["token"]
        return new_user(server.url, screen, **options).sign_in(token, f"{site.name}/{page}")

    return opened
