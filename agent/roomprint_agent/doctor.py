"""Checks a monitor's server, permissions and adapters. It leaves each adapter as it found it."""

import ssl
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Final, Literal, NamedTuple
from urllib.parse import urlsplit
from uuid import UUID

from roomprint_agent import health_files
from roomprint_agent.frames.heard import Heard
from roomprint_agent.frames.levels import LevelCheck
from roomprint_agent.radios.base import POLL_S, Driver, RadioError, Task
from roomprint_agent.radios.linux import CAP_NET_ADMIN, CAP_NET_RAW, PRIVILEGE_FIX, find_tool, has_capability
from roomprint_agent.service import drivers, open_spool
from roomprint_agent.settings import Settings, runtime_folder
from roomprint_agent.uplink import REQUEST_TIMEOUT_S
from roomprint_shared.addresses import ibeacon
from roomprint_shared.channels import dwell_for
from roomprint_shared.errors import (
    ConflictError,
    ForbiddenError,
    RoomprintError,
    UnauthorizedError,
    UnavailableError,
)
from roomprint_shared.wire import Health, Orders, Radio

# Phones in a pocket probe far less often, so a trial counts on access points and tags.
TRIAL_S: Final = 5
# While nothing is heard it goes on, for long enough that a Bluetooth controller tries both kinds of scan.
_SILENT_TRIAL_S: Final = 15
# A trial is too short for the agent's own check of levels, which waits for more frames.
_FEW_FRAMES: Final = 3
_TRIAL_BEACON: Final = ibeacon(UUID(int=0), 0, 0)
_STOP_FIX: Final = "Stop it first: `sudo systemctl stop roomprint-agent`."

Verdict = Literal["ok", "note", "FAIL"]


class Finding(NamedTuple):
    """One line of the doctor's output. Only a "FAIL" makes the command exit with an error."""

    verdict: Verdict
    subject: str
    text: str
    # The part of the text that says what to do, and quotes nothing of this site.
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.verdict:<5} {self.subject}: {self.text}"


def examine(settings: Settings, *, listen: bool) -> Iterator[Finding]:
    """Run every check in turn. With `listen`, also capture for a few seconds on each working radio."""
    yield from check_server(settings)
    if sys.platform == "linux":
        yield _permissions()
    else:
        yield Finding(
            "note", "system", "this is not Linux: BLE capture works through bleak, and nothing else"
        )
    folder = runtime_folder()
    working = []
    for driver in drivers(settings, folder):
        findings = _radio(driver, settings)
        yield from findings
        if findings[-1].verdict == "ok" and all(finding.verdict != "FAIL" for finding in findings):
            working.append(driver)
            if folder and (health := health_files.read(folder, driver.radio)):
                yield _running(driver.radio, health)
            if driver.radio == "ble" and sys.platform == "linux":
                yield _finding("ble beacon", partial(_advertise, driver, settings, folder), "note")
    if listen:
        yield from _trials(settings, folder, working)


def _finding(subject: str, check: Callable[[], str], failing: Verdict = "FAIL") -> Finding:
    try:
        return Finding("ok", subject, check())
    except RadioError as error:
        return Finding(failing, subject, str(error), error.fix or "")
    except (RoomprintError, OSError) as error:
        return Finding(failing, subject, str(error))


def _radio(driver: Driver, settings: Settings) -> list[Finding]:
    """A finding for each adapter, and then the agent's choice. Only the chosen adapter's faults fail."""
    chosen = None
    try:
        chosen = driver.find()
        choice = Finding("ok", driver.radio, f"the agent uses {chosen}")
    except (RadioError, OSError) as error:
        choice = Finding("FAIL" if driver.expected else "note", driver.radio, str(error))
    if sys.platform != "linux":
        return [choice]
    return [*(_wifi(settings, chosen) if driver.radio == "wifi" else _ble(chosen)), choice]


def check_server(settings: Settings) -> Iterator[Finding]:
    """Check that the server answers and accepts the token, and note an unencrypted connection."""
    yield _finding("server", partial(_greet, settings))
    if settings.server and urlsplit(settings.server).scheme == "http" and not _is_local(settings.server_host):
        fix = "Use https."
        yield Finding("note", "server", f"the token and readings cross the network in the clear. {fix}", fix)


def _is_local(host: str | None) -> bool:
    return host in ("localhost", "127.0.0.1", "::1")


def _greet(settings: Settings) -> str:
    with closing(settings.client(REQUEST_TIMEOUT_S)) as client:
        try:
            me = client.call("GET", "/whoami")
        except (UnauthorizedError, ForbiddenError) as error:
            raise RadioError(str(error), "Get a new join code, and run `roomprint-agent join`.") from error
        except UnavailableError as error:
            fix = "Check the address, and that the server listens on more than its loopback."
            if _caused_by(error, ssl.SSLCertVerificationError):
                fix = "Give the certificate of the server's CA with --ca, and check this machine's date."
            raise RadioError(str(error), fix) from error
        except ValueError as error:
            raise RadioError(
                f"what answers at {client.server} is not roomprint", "Check the address."
            ) from error
    if me["role"] not in ("monitor", "admin"):
        raise RadioError(f"a {me['role']} token cannot send readings", "Join with a monitor's join code.")
    return f"{client.server} knows this token as {me['monitor'] or 'an admin'} of site {settings.site}"


def _caused_by(error: BaseException | None, kind: type[Exception]) -> bool:
    return error is not None and (
        isinstance(error, kind) or _caused_by(error.__cause__ or error.__context__, kind)
    )


def _permissions() -> Finding:
    if has_capability(CAP_NET_ADMIN) and has_capability(CAP_NET_RAW):
        return Finding("ok", "permissions", "CAP_NET_ADMIN and CAP_NET_RAW are held")
    return Finding("note", "permissions", f"Wi-Fi will not work, and BLE will scan slowly. {PRIVILEGE_FIX}")


def _wifi(settings: Settings, chosen: str | None) -> Iterator[Finding]:
    from roomprint_agent.radios.wifi.adapter import (
        ADAPTER_FIX,
        WifiAdapter,
        carries_uplink,
        uplink_interfaces,
        wifi_adapters,
    )

    def describe(adapter: WifiAdapter) -> str:
        abilities = adapter.abilities()
        if "monitor" not in abilities.modes:
            raise RadioError("it has no monitor mode", ADAPTER_FIX)
        if carries_uplink(adapter, uplink_interfaces(settings.server_host)):
            raise RadioError("it carries the uplink", "To capture Wi-Fi, add an adapter or use Ethernet.")
        adapter.ensure_unblocked()
        if adapter.is_called(settings.wifi) and not has_capability(CAP_NET_ADMIN):
            raise RadioError("not allowed to set it up", PRIVILEGE_FIX)
        way = "hostapd" if "AP" in abilities.modes and find_tool("hostapd") else "injected frames"
        return f"{adapter.address} captures on {len(abilities.channels)} channels, and beacons by {way}"

    try:
        adapters = wifi_adapters()
    except RadioError as error:
        yield Finding("FAIL", "wifi", str(error))
        return
    for adapter in adapters:
        yield _finding(adapter.name, partial(describe, adapter), "FAIL" if adapter.name == chosen else "note")


def _ble(chosen: str | None) -> Iterator[Finding]:
    from roomprint_agent.radios.ble.adapter import BleAdapter, ble_adapters

    def describe(adapter: BleAdapter) -> str:
        adapter.ensure_unblocked()
        return f"{adapter.address} scans by {'raw HCI' if has_capability(CAP_NET_RAW) else 'bleak'}"

    for adapter in ble_adapters():
        yield _finding(adapter.name, partial(describe, adapter), "FAIL" if adapter.name == chosen else "note")


def _running(radio: Radio, health: Health) -> Finding:
    """What the running agent has found, which includes faults that show only while it captures."""
    if health.problem:
        return Finding("FAIL", radio, f"the running agent reports: {RadioError(health.problem, health.fix)}")
    rate = f"{health.frames_per_s:g} frames a second{_hopping(health.tune_s, health.listening_share)}"
    return Finding("ok", radio, f"the running agent is in {health.mode} mode, with {rate}")


def _advertise(driver: Driver, settings: Settings, folder: Path | None) -> str:
    """Start an advertisement and stop it at once, since only trying shows whether the kernel takes it."""
    try:
        with closing(driver.beacon(Orders(mode="beacon", beacon=_TRIAL_BEACON))) as task:
            task.check()
    except RadioError as error:
        try:
            open_spool(settings, folder).close()
        except ConflictError:
            # Many controllers take no new random address while they scan. The agent never does both.
            raise RadioError(
                f"this could not be tried beside the running agent ({error.problem})", _STOP_FIX
            ) from error
        raise RadioError(f"this monitor cannot beacon for a survey: {error.problem}", error.fix) from error
    finally:
        driver.release()
    return "a trial advertisement was accepted, so this monitor can beacon"


def _trials(settings: Settings, folder: Path | None, working: list[Driver]) -> Iterator[Finding]:
    try:
        held = open_spool(settings, folder)
    except ConflictError:
        yield Finding("FAIL", "trial", f"the agent is running. {_STOP_FIX}")
        return
    with closing(held):
        for driver in working:
            yield _finding(driver.radio, partial(_trial, driver))


def _trial(driver: Driver) -> str:
    """Capture briefly and say what was heard. Some drivers offer monitor mode and deliver nothing."""
    try:
        with closing(driver.capture()) as task:
            heard: list[Heard] = []
            for second in range(1, _SILENT_TRIAL_S + 1):
                heard += _one_second_of(task)
                if second >= TRIAL_S and task.pulse:
                    break
    finally:
        driver.release()
    levels = LevelCheck(_FEW_FRAMES)
    levels.add(heard)
    if task.trouble:
        raise task.trouble
    if problem := levels.problem():
        raise RadioError(f"the adapter {problem}", "Try another adapter or driver.")
    if not task.pulse:
        raise RadioError(f"nothing was heard in {second} s", "Try beside a phone or tag, or another adapter.")
    devices = len({one.address for one in heard})
    readings = (
        f"{len(heard)} readings of {devices} device(s)" if heard else "no device, so no level is checked"
    )
    return (
        f"{task.pulse / second:.1f} frames a second; {readings}{_hopping(task.tune_s, task.listening_share)}"
    )


def _hopping(tune_s: float | None, listening_share: float | None) -> str:
    if tune_s is None or listening_share is None:
        return ""
    return f"; it tunes in {1000 * tune_s:.0f} ms, and listens {listening_share:.0%} of the time"


def _one_second_of(task: Task) -> list[Heard]:
    """Run a capture as the agent would, with the dwell that the server would order for it."""
    heard, end = [], time.monotonic() + 1
    while time.monotonic() < end:
        orders = Orders(dwell_s=dwell_for(task.tune_s))
        heard += task.poll(orders, time.monotonic())
        time.sleep(min(POLL_S, -time.monotonic() % orders.dwell_s))
    task.check()
    return heard
