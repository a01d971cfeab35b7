"""These tests run in Home Assistant's own Python, and the server that they start runs in the project's."""

import asyncio
import io
import logging
import re
import shutil
import sys
import zipfile
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from unittest.mock import AsyncMock, Mock

import httpx2
import pytest
from aiohttp import ThreadedResolver
from bluetooth_adapters import BluetoothAdapters
from homeassistant import block_async_io

from tests.daemons import ADMIN_TOKEN, Server
from tests.home_assistant.home import Home
from tests.reference import ROOT

PYTHON = str(ROOT / ".venv/bin/python")


class NoAdapters(BluetoothAdapters):
    adapters, default_adapter = {}, "hci0"


class PlainResolver(ThreadedResolver):
    real_close = ThreadedResolver.close


@contextmanager
def detecting_blocking_calls():
    """As in a real installation, Home Assistant logs each blocking call that is made on its event loop."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(block_async_io, "_IN_TESTS", False)
        patch.setattr(block_async_io._BLOCKED_CALLS, "calls", set())
        for call in block_async_io._BLOCKING_CALLS:  # so that they are put back afterwards
            patch.setattr(call.object, call.function, call.original_func)
        block_async_io.enable()
        yield


@pytest.fixture(autouse=True)
def on_loopback_alone(monkeypatch):
    """Keep Home Assistant off this machine's own Bluetooth, USB and network."""
    monkeypatch.setattr("homeassistant.components.bluetooth.get_adapters", NoAdapters)
    monkeypatch.setattr("habluetooth.manager.MGMTBluetoothCtl.setup", AsyncMock(side_effect=PermissionError))
    monkeypatch.setattr("homeassistant.components.usb.USBDiscovery.async_setup", AsyncMock())
    monkeypatch.setattr(
        "homeassistant.components.network.util.async_get_source_ip", Mock(return_value="127.0.0.1")
    )
    monkeypatch.setattr(
        "homeassistant.helpers.aiohttp_client._async_make_resolver", lambda _: PlainResolver()
    )


@asynccontextmanager
async def running(daemon):
    """Waiting for a process sleeps, which Home Assistant forbids on its event loop."""
    try:
        yield await asyncio.to_thread(daemon.start)
    finally:
        await asyncio.to_thread(daemon.kill)


def project_server(folder, **options):
    server = Server(folder, **options)
    server.command[0] = PYTHON
    return server


@pytest.fixture
async def server(tmp_path):
    async with running(project_server(tmp_path / "server")) as started:
        yield started


@pytest.fixture
def site(server):
    with closing(server.site()) as client:
        client.call("PUT", "", {})
        yield client


@pytest.fixture
def config_folder(tmp_path, server, monkeypatch):
    """The integration is installed from the zip that the server hands out."""
    folder, headers = tmp_path / "config", {"Authorization": f"Bearer {ADMIN_TOKEN}"}
    content = httpx2.get(f"{server.url}/api/v1/home-assistant/integration", headers=headers).content
    zipfile.ZipFile(io.BytesIO(content)).extractall(folder)
    (folder / "configuration.yaml").touch()
    shutil.copytree(Path(__file__).parent / "proxy_maker", folder / "custom_components/proxy_maker")
    for module in [name for name in sys.modules if name.startswith("custom_components")]:
        del sys.modules[module]
    monkeypatch.syspath_prepend(folder)  # or the project's own custom_components would be found first
    return folder


@pytest.fixture
async def home(config_folder, caplog):
    """Afterwards, the log must have no traceback, and no complaint about the integration."""
    started = Home(config_folder)
    with detecting_blocking_calls():
        await started.start()
        yield started
        await started.stop()
    for record in (record for phase in ("setup", "call", "teardown") for record in caplog.get_records(phase)):
        is_expected = record.name == "homeassistant.loader" or record.name.startswith("custom_components")
        is_complaint = record.levelno >= logging.WARNING and re.search(
            r"[' ]roomprint\b", record.getMessage()
        )
        assert not record.exc_info, record.getMessage()
        assert is_expected or not is_complaint, record.getMessage()
