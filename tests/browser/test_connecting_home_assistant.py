"""Getting Home Assistant's integration and join code from the Monitors page."""

import zipfile

import httpx2
from playwright.sync_api import expect

from roomprint_shared.client import SiteClient


def test_the_page_gives_the_zip_and_a_code_that_joins(server, site, visit):
    user = visit("monitors")
    user.press("Connect Home Assistant")
    with user.page.expect_download() as saved:
        user.press("Download the integration", user.dialog)
    assert "custom_components/roomprint/manifest.json" in zipfile.ZipFile(saved.value.path()).namelist()
    user.picture("home-assistant")
    code = user.dialog.get_by_text("rp_").inner_text()
    joined = httpx2.post(f"{server.url}/api/v1/hub/join", headers={"Authorization": f"Bearer {code}"}).json()
    hub = SiteClient(server.url, site.name, joined["token"])
    for name in ("Hall proxy", "By the stairs"):
        inventory = {"scanners": {"1": {"name": name, "area": "a"}}, "areas": {"a": {"name": "Hall"}}}
        hub.call("PUT", "/hub/inventory", inventory)
    hub.call("POST", "/readings", {"monitor": "Hall proxy", "radio": "ble", "batch": "1"})
    hub.close()
    user.press("Done", user.dialog)
    user.sees("By the stairs in Home Assistant")
    expect(user.button("Install line for Hall proxy")).to_have_count(0)
    user.picture("home-assistant-monitors")
