"""Checks a monitor's server, permissions and adapters. Only a trial capture changes anything."""

import ssl
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Final, Literal, NamedTuple
from urllib.parse import urlsplit

from roomprint_agent.radios.base import AUTO, OFF, POLL_S, Driver, RadioError
from roomprint_agent.radios.linux import (
    CAP_NET_ADMIN,
    CAP_NET_RAW,
    PRIVILEGE_FIX,
    find_tool,
    has_capability,
    run,
    tool,
)
from roomprint_agent.service import drivers, open_spool
from roomprint_agent.settings import Settings, runtime_folder
from roomprint_agent.uplink import REQUEST_TIMEOUT_S
from roomprint_shared.errors import (
    ConflictError,
    ForbiddenError,
    RoomprintError,
    UnauthorizedError,
    UnavailableError,
)
from roomprint_shared.wire import Orders

# Phones in a pocket probe far less often, so a trial counts on access points and tags.
TRIAL_S: Final = 5.0

Verdict = Literal["ok", "note", "FAIL"]


class Finding(NamedTuple):
    """One line of the doctor's output. Only a "FAIL" makes the command exit with an error."""

    verdict: Verdict
    subject: str
    text: str


def examine(settings: Settings, *, listen: bool) -> Iterator[Finding]:
    """Run every check in turn. With `listen`, also capture for TRIAL_S seconds on each working radio."""
    yield from check_server(settings)
    if sys.platform == "linux":
        yield _permissions()
        if settings.wifi != OFF:
            yield from _wifi(settings)
        if settings.ble != OFF:
            yield from _ble(settings.ble)
    else:
        yield Finding(
            "note", "system", "this is not Linux: BLE capture works through bleak, and nothing else"
        )
    folder = runtime_folder()
    working = []
    for driver in drivers(settings, folder):
        finding = _finding(driver.radio, partial(_choose, driver), "FAIL" if driver.expected else "note")
        working += [driver] if finding.verdict == "ok" else []
        yield finding
    if listen:
        yield from _trials(settings, folder, working)


def _finding(subject: str, check: Callable[[], str], failing: Verdict = "FAIL") -> Finding:
    try:
        return Finding("ok", subject, check())
    except (RoomprintError, OSError) as error:
        return Finding(failing, subject, str(error))


def check_server(settings: Settings) -> Iterator[Finding]:
    """Check that the server answers and accepts the token, and note an unencrypted connection."""
    yield _finding("server", partial(_greet, settings))
    if settings.server and urlsplit(settings.server).scheme == "http" and not _is_local(settings.server_host):
        yield Finding("note", "server", "the token and readings cross the network in the clear. Use https.")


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


def _wifi(settings: Settings) -> Iterator[Finding]:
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
        named = adapter.is_called(settings.wifi)
        yield _finding(adapter.name, partial(describe, adapter), "FAIL" if named else "note")


def _ble(wanted: str) -> Iterator[Finding]:
    from roomprint_agent.radios.ble.adapter import BleAdapter, ble_adapters

    def describe(adapter: BleAdapter) -> str:
        adapter.ensure_unblocked()
        return f"{adapter.address} scans by {'raw HCI' if has_capability(CAP_NET_RAW) else 'bleak'}"

    adapters = ble_adapters()
    for adapter in adapters:
        chosen = adapter.is_called(wanted) or (wanted == AUTO and adapter is adapters[0])
        yield _finding(adapter.name, partial(describe, adapter), "FAIL" if chosen else "note")
    if adapters:
        yield _finding("bluetoothd", _bluez, "note")


def _bluez() -> str:
    tool("dbus-send")
    try:
        run(
            "dbus-send",
            "--system",
            "--print-reply",
            "--dest=org.bluez",
            "/",
            "org.freedesktop.DBus.Peer.Ping",
        )
    except RadioError as error:
        fix = "Install bluez and run `sudo systemctl enable --now bluetooth`."
        raise RadioError("it does not answer, so this monitor cannot beacon on BLE", fix) from error
    return "it answers, so this monitor can beacon on BLE"


def _choose(driver: Driver) -> str:
    return f"the agent uses {driver.find()}"


def _trials(settings: Settings, folder: Path | None, working: list[Driver]) -> Iterator[Finding]:
    try:
        held = open_spool(settings, folder)
    except ConflictError:
        yield Finding(
            "FAIL", "trial", "the agent is running. Stop it first: `sudo systemctl stop roomprint-agent`."
        )
        return
    with closing(held):
        for driver in working:
            yield _finding(driver.radio, partial(_trial, driver))


def _trial(driver: Driver) -> str:
    """Capture briefly and say what was heard. Some drivers offer monitor mode and deliver nothing."""
    try:
        with closing(driver.capture()) as task:
            heard, end = [], time.monotonic() + TRIAL_S
            while time.monotonic() < end:
                heard += task.poll(Orders(), time.monotonic())
                time.sleep(POLL_S)
            task.check()
    finally:
        driver.release()
    if task.trouble:
        raise task.trouble
    if not task.pulse:
        raise RadioError(
            f"nothing was heard in {TRIAL_S:g} s", "Try beside a phone or tag, or another adapter."
        )
    devices = len({one.address for one in heard})
    return f"{task.pulse / TRIAL_S:.1f} frames a second; {len(heard)} readings of {devices} device(s)"
