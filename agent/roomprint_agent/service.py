"""`roomprint-agent run`: a thread for each radio and one for the uplink, watched over by the main one."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Final

from roomprint_agent.clocks import boot_id
from roomprint_agent.radios.base import AUTO, OFF, Driver
from roomprint_agent.radios.choice import driver_for
from roomprint_agent.settings import Settings, runtime_folder
from roomprint_agent.spool import Spool
from roomprint_agent.station import Station
from roomprint_agent.upgrades import Upgrades
from roomprint_agent.uplink import REQUEST_TIMEOUT_S, Uplink
from roomprint_shared.client import SiteClient
from roomprint_shared.errors import BadInputError
from roomprint_shared.uptime import uptime_s
from roomprint_shared.wire import RADIOS

log = logging.getLogger(__name__)

# Longer than the slowest normal step, a reset followed by a scan. Then systemd is left to restart us.
_STUCK_S: Final = 90.0


def run_monitor(settings: Settings) -> None:
    """Run until SIGINT or SIGTERM."""
    client = settings.client(REQUEST_TIMEOUT_S)
    monitor = settings.monitor or monitor_of_token(client)
    folder = runtime_folder()
    spool = open_spool(settings, folder)
    uplink = Uplink(client, spool, upgrades=Upgrades(client.server, folder))
    stations = []
    for driver in drivers(settings, folder):
        driver.release()  # what a crash left behind
        stations.append(Station(monitor, driver, uplink, folder))
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    log.info("monitor %s of site %s, reporting to %s", monitor, settings.site, client.server)
    try:
        serve(stations, uplink, stopping)
    finally:
        spool.close()


def monitor_of_token(client: SiteClient) -> str:
    """Ask the server which monitor the client's token belongs to."""
    if monitor := client.call("GET", "/whoami")["monitor"]:
        return str(monitor)
    raise BadInputError("this token is not a monitor's own, so give --monitor")


def open_spool(settings: Settings, folder: Path | None) -> Spool:
    """Open and lock the spool. The lock also keeps two agents off one adapter."""
    if settings.spool:
        settings.spool.mkdir(mode=0o700, parents=True, exist_ok=True)
    home = settings.spool or folder
    return Spool(home and home / "spool.sqlite", boot_id(), int(settings.spool_mb * 1e6))


def drivers(settings: Settings, folder: Path | None) -> list[Driver]:
    """A driver for each radio that is not turned off."""
    wanted = {"wifi": settings.wifi, "ble": settings.ble}
    if sys.platform != "linux" and settings.wifi == AUTO:
        wanted["wifi"] = OFF
    chosen = [
        driver_for(radio, wanted[radio], folder, settings.server_host)
        for radio in RADIOS
        if wanted[radio] != OFF
    ]
    if not chosen:
        raise BadInputError("both radios are off, so there is nothing to do")
    if len(chosen) == 1:
        chosen[0].expected = True
    return chosen


def serve(stations: Sequence[Station], uplink: Uplink, stopping: threading.Event) -> None:
    """Until `stopping` is set. An unexpected error in any thread stops them all, and is raised here."""

    def keep(station: Station) -> None:
        try:
            while not stopping.wait(station.step()):
                pass
        finally:
            station.close()

    def send() -> None:
        while not stopping.is_set():
            uplink.submitted.clear()
            uplink.submitted.wait(uplink.step())

    with ThreadPoolExecutor(len(stations) + 1) as pool:
        threads = [pool.submit(send), *(pool.submit(keep, station) for station in stations)]
        _tell_systemd("READY=1")
        try:
            while not wait(threads, timeout=1, return_when=FIRST_COMPLETED).done:
                if all(uptime_s() - station.stepped_at < _STUCK_S for station in stations):
                    # The installer waits for this status.
                    _tell_systemd("WATCHDOG=1" + "\nSTATUS=reporting" * uplink.has_reported)
        finally:
            stopping.set()
            uplink.submitted.set()
    for thread in threads:
        thread.result()


def _tell_systemd(state: str) -> None:
    """See sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            sock.sendto(state.encode(), "\0" + address[1:] if address.startswith("@") else address)
