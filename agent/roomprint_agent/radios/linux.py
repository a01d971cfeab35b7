"""System tools, capabilities and rfkill."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Final, Literal

from roomprint_agent.radios.base import HungError, RadioError

CAP_NET_ADMIN, CAP_NET_RAW = 12, 13
PRIVILEGE_FIX: Final = "Use sudo, or the service, which has CAP_NET_ADMIN and CAP_NET_RAW."
_SOFT_BLOCKED, _HARD_BLOCKED = "0", "2"
_PACKAGE_OF_TOOL: Final = {"ip": "iproute2", "setpriv": "util-linux"}
# A passive scan of every channel, the slowest thing asked of a tool, takes about ten seconds.
_TOOL_TIMEOUT_S: Final = 30


def find_tool(name: str) -> str | None:
    """The path of a system tool, or None if it is not installed."""
    # Users' paths often lack sbin.
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/sbin")


def tool(name: str) -> str:
    """The path of a system tool. Raises RadioError, naming its package, if it is not installed."""
    if path := find_tool(name):
        return path
    raise RadioError(
        f"{name} is not installed", f"Run `sudo apt install {_PACKAGE_OF_TOOL.get(name, name)}`."
    )


def run(name: str, *arguments: object) -> str:
    """What a system tool prints."""
    words = [str(argument) for argument in arguments]
    command = " ".join([name, *words])
    try:
        done = subprocess.run(
            [tool(name), *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_TOOL_TIMEOUT_S,
            env={**os.environ, "LC_ALL": "C"},
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise HungError(f"`{command}` did not finish") from error
    if done.returncode:
        fix = PRIVILEGE_FIX if "not permitted" in done.stderr else None
        raise RadioError(f"`{command}` failed: {done.stderr.strip()}", fix)
    return done.stdout


def has_capability(number: int) -> bool:
    """Whether this process has the Linux capability in its effective set; False on other systems."""
    if sys.platform != "linux":
        return False
    effective = Path("/proc/self/status").read_text().partition("CapEff:")[2].split()[0]
    return bool(int(effective, 16) >> number & 1)


def country_fix() -> str:
    """How to set the Wi-Fi country so that it outlasts a reboot, which `iw reg set` alone does not."""
    if find_tool("raspi-config"):
        command = "`sudo raspi-config nonint do_wifi_country XX`"
    else:
        keep = "echo options cfg80211 ieee80211_regdom=XX | sudo tee /etc/modprobe.d/wifi-country.conf"
        command = f"`sudo iw reg set XX` and `{keep}`"
    return f"set the country: run {command}, where XX is its code in capitals, such as GB or US."


def ensure_unblocked(adapter: str, device: Path, kind: Literal["wifi", "bluetooth"]) -> None:
    """Raise RadioError if rfkill blocks the device with this sysfs folder.

    The agent never lifts a block, as it may be deliberate or regulatory.
    """
    states = {state.read_text().strip() for state in device.glob("rfkill*/state")}
    if _HARD_BLOCKED in states:
        fix = "Turn on the machine's wireless switch, or enable the radio in its firmware settings."
    elif _SOFT_BLOCKED not in states:
        return
    elif kind == "wifi" and find_tool("raspi-config"):
        fix = f"To unblock it for good, {country_fix()}"
    elif kind == "wifi" and find_tool("nmcli"):
        # NetworkManager remembers that Wi-Fi was off, and blocks it again when it starts.
        fix = "Run `sudo rfkill unblock wifi` and, so that it outlasts a reboot, `sudo nmcli radio wifi on`."
    else:
        fix = f"Run `sudo rfkill unblock {kind}`."
    raise RadioError(f"{adapter} is blocked by rfkill", fix)
