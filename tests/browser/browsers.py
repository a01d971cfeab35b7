"""Debian's own Chromium and Firefox, driven by Playwright."""

import os
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import sync_playwright

# Marks a test to run in both. Any other runs in Chromium alone.
in_both_browsers = pytest.mark.parametrize("engine", ["chromium", "firefox"])

# Playwright's profile turns off updates and telemetry. These stop the rest of Firefox's own traffic.
_OFFLINE_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "dom.push.connection.enabled": False,
    "browser.region.update.enabled": False,
    "browser.region.network.url": "",
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


def launch_chromium(playwright):
    """Its headless shell, in which a page costs half as much as in the whole browser."""
    # Its sandbox cannot be used by root. Without the flag it emulates a GPU, at several times the cost.
    return playwright.chromium.launch(
        executable_path="/usr/bin/chromium-headless-shell",
        chromium_sandbox=os.getuid() != 0,
        args=["--disable-gpu"],
    )


def launch_firefox(playwright, downloads):
    """The channel makes Playwright speak WebDriver BiDi, and so need no patched build."""
    firefox = playwright.firefox.launch(
        downloads_path=downloads,
        channel="moz-firefox",
        executable_path="/usr/bin/firefox-esr",
        firefox_user_prefs=_OFFLINE_PREFERENCES,
        env=os.environ | {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
    )
    firefox.downloads = downloads
    return firefox


@contextmanager
def chromium():
    with sync_playwright() as playwright, closing(launch_chromium(playwright)) as browser:
        yield browser
