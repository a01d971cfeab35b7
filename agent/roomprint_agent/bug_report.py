"""The file that `doctor --report` writes: the system and the findings, without addresses or secrets."""

import platform
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Final
from urllib.parse import urlsplit

from roomprint_agent.doctor import Finding
from roomprint_agent.radios.base import RadioError
from roomprint_agent.radios.linux import run
from roomprint_agent.settings import Settings
from roomprint_agent.station import VERSION

_BOARD: Final = Path("/sys/firmware/devicetree/base/model")
_ADAPTERS: Final = ("net/*/phy80211", "bluetooth/hci*")
_ADDRESS: Final = re.compile(
    r"""(?:[0-9a-f]{2}[:-]){5}[0-9a-f]{2}  # MAC
    | [0-9a-f]{12}  # a MAC address in an interface's name, such as wlx00c0ca123456
    | \b(?:\d{1,3}\.){3}\d{1,3}\b  # IPv4
    | (?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{1,4}\b  # IPv6
    """,
    re.VERBOSE | re.IGNORECASE,
)


def report(settings: Settings, findings: Iterable[Finding]) -> str:
    """Plain text that is safe to attach to a public bug report."""
    scheme = urlsplit(settings.server or "").scheme
    lines = [
        *_system(),
        f"Settings: wifi {settings.wifi}, ble {settings.ble}",
        f"Server: {scheme if scheme in ('http', 'https') else 'not set'}{', private CA' * bool(settings.ca)}",
        "",
        *map(_public, findings),
        *_radios(),
    ]
    return _ADDRESS.sub("[address]", "\n".join(lines).replace(f"{Path.home()}/", "~/")) + "\n"


def _public(finding: Finding) -> str:
    """What is said of the server names it, the site and the monitor, so only the advice is kept."""
    if finding.subject == "server":
        finding = finding._replace(text=finding.advice or "(the details are left out)")
    return str(finding)


def _system() -> Iterator[str]:
    yield f"roomprint-agent {VERSION}, Python {platform.python_version()}"
    yield f"System: {platform.system()} {platform.release()} on {platform.machine()}"
    with suppress(OSError):
        yield f"Distribution: {platform.freedesktop_os_release()['PRETTY_NAME']}"
    with suppress(OSError):
        yield "Board: " + _BOARD.read_text().rstrip("\0")


def _radios() -> Iterator[str]:
    """Each adapter's driver and its USB, SDIO or PCI id, and what `iw` says that they can do."""
    if sys.platform != "linux":
        return
    for pattern in _ADAPTERS:
        for folder in sorted(Path("/sys/class").glob(pattern)):
            with suppress(OSError):  # a virtual adapter has no device
                about = (folder / "device" / "uevent").read_text()
                ids = re.findall(
                    r"^(?:DRIVER|PRODUCT|SDIO_ID|PCI_ID|OF_COMPATIBLE_0)=.*", about, re.MULTILINE
                )
                yield f"\n{folder.parts[4]}: {', '.join(ids)}"
    for arguments in (["reg", "get"], ["phy"]):
        with suppress(RadioError):
            yield f"\n$ iw {' '.join(arguments)}\n{run('iw', *arguments).rstrip()}"
