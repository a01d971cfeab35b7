"""What a new monitor is given: an install line, the script, and an agent that matches this server.

Home Assistant is given its integration in the same way.
The script and the unit in this folder are links to those in deploy/.
"""

import base64
import hashlib
import io
import ipaddress
import shlex
import zipfile
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import metadata, resources
from typing import Final
from urllib.parse import urlsplit

import ifaddr

from roomprint.settings import ServerSettings
from roomprint_shared.builds import agent_files, files_under

# The wheel carries custom_components/ in this folder; see pyproject.toml.
_INTEGRATION: Final = "roomprint_home_assistant"
_BRIDGES: Final = ("docker", "br-", "veth", "virbr")


def command(server: str, code: str) -> str:
    """The shell line that installs a monitor and joins it to the server."""
    fetch = ["curl", "-fsS", f"{server}/install.sh"]
    return f"{shlex.join(fetch)} | sudo sh -s -- {shlex.join([server, code])}"


def reachable_url(settings: ServerSettings, asked_at: str) -> tuple[str, str | None]:
    """An address for the server that another machine can use, and what may still stand in its way."""
    if settings.public_url:
        return str(settings.public_url).rstrip("/"), None
    url = urlsplit(asked_at)
    if not _is_local(url.hostname or ""):
        return f"{url.scheme}://{url.netloc}", None
    host = next(_lan_addresses(), "SERVER-ADDRESS")
    warning = (
        "The server listens on this machine only. Start it with --host 0.0.0.0 for others to reach it."
        if _is_local(settings.host) and settings.host != "0.0.0.0"
        else f"{host} is the server's own idea of its address. In a container, set ROOMPRINT_PUBLIC_URL."
    )
    return f"{url.scheme}://{host}{f':{url.port}' if url.port else ''}", warning


def script() -> str:
    """The install script, with the systemd unit filled in."""
    here = resources.files(__name__)
    unit = (here / "roomprint-agent.service").read_text("utf-8").strip()
    return (here / "install-monitor.sh").read_text("utf-8").replace("\n@UNIT@\n", f"\n{unit}\n")


@cache
def agent_wheel() -> tuple[str, bytes]:
    """A wheel, and its file name, made from the agent's code as it is installed here."""
    version = metadata.version("roomprint")
    needs = [
        need for need in metadata.requires("roomprint") or [] if "extra ==" not in need or "agent" in need
    ]
    about = [
        "Metadata-Version: 2.1",
        "Name: roomprint",
        f"Version: {version}",
        f"Requires-Python: {metadata.metadata('roomprint')['Requires-Python']}",
        "Provides-Extra: agent",
        *(f"Requires-Dist: {need}" for need in needs),
    ]
    info = f"roomprint-{version}.dist-info"
    files = agent_files() | {
        f"{info}/METADATA": "\n".join([*about, ""]).encode(),
        f"{info}/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": b"[console_scripts]\nroomprint-agent = roomprint_agent.__main__:main\n",
    }
    record = [f"{path},sha256={_digest(data)},{len(data)}\n" for path, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    return f"roomprint-{version}-py3-none-any.whl", _zipped(files)


@cache
def home_assistant_zip() -> bytes:
    """The Home Assistant integration, laid out as in Home Assistant's configuration folder."""
    return _zipped(
        dict(files_under(resources.files(_INTEGRATION) / "roomprint", "custom_components/roomprint"))
    )


def _zipped(files: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, data in files.items():
            archive.writestr(path, data)
    return content.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def _is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.split(".")[-1] == "localhost"
    return address.is_loopback or address.is_unspecified


def _lan_addresses() -> Iterator[str]:
    for adapter in ifaddr.get_adapters():
        if not adapter.name.startswith(_BRIDGES):
            found = (str(address.ip) for address in adapter.ips if address.is_IPv4)
            yield from (
                ip for ip in found if not _is_local(ip) and not ipaddress.ip_address(ip).is_link_local
            )
