"""Taking over an interface. Its state is saved first, so that it can be restored after a crash too."""

import logging
from pathlib import Path
from typing import Final, Literal

from pydantic import BaseModel, Field, ValidationError

from roomprint_agent.radios.base import RadioError
from roomprint_agent.radios.linux import run
from roomprint_agent.radios.wifi.adapter import WifiAdapter, carries_uplink, uplink_interfaces, wifi_adapters

log = logging.getLogger(__name__)

_SUFFIX: Final = ".found.json"


class _Found(BaseModel):
    type: Literal["managed", "monitor"]
    up: bool
    address: str = Field(pattern="^[0-9a-f:]{17}$")
    network_manager: bool = False


def claim(adapter: WifiAdapter, folder: Path, server_host: str | None) -> None:
    """Save the interface's state and take it from NetworkManager. Harmless to repeat."""
    if carries_uplink(adapter, uplink_interfaces(server_host)):
        raise RadioError(
            f"{adapter.name} carries this machine's uplink, which capturing or beaconing would cut",
            "Use Ethernet for the uplink, or a second Wi-Fi adapter for the monitor.",
        )
    note = _note(adapter, folder)
    found = _read(note) or _as_found(adapter)
    managed = has_network_manager(adapter)
    found.network_manager |= managed
    draft = note.with_suffix(".draft")
    draft.write_text(found.model_dump_json())
    draft.replace(note)
    if managed:
        try:
            run("nmcli", "device", "set", adapter.name, "managed", "no")
        except RadioError as error:
            raise RadioError(
                f"NetworkManager will not let go of {adapter.name} ({error.problem})",
                f"Add unmanaged-devices=mac:{adapter.address} under [keyfile] in NetworkManager.conf.",
            ) from error


def is_claimed(adapter: WifiAdapter, folder: Path) -> bool:
    """Whether an agent has taken this interface and not yet restored it."""
    return _note(adapter, folder).exists()


def restore(folder: Path) -> list[str]:
    """Give back every interface that was claimed from this folder. Gives their names."""
    notes = set(folder.glob(f"*{_SUFFIX}"))
    restored = []
    for adapter in wifi_adapters() if notes else []:
        note = _note(adapter, folder)
        # One that has since become the uplink is left as it is.
        if (found := _read(note)) and not carries_uplink(adapter, uplink_interfaces(None)):
            try:
                _put_back(adapter, found)
                restored.append(adapter.name)
            except RadioError as error:
                log.warning("could not restore %s: %s", adapter.name, error)
                notes.discard(note)  # for the next try
    for note in notes:
        note.unlink()
    return restored


def has_network_manager(adapter: WifiAdapter) -> bool:
    """Whether NetworkManager is running and manages this interface."""
    try:
        return "unmanaged" not in run(
            "nmcli", "--get-values", "GENERAL.STATE", "device", "show", adapter.name
        )
    except RadioError:  # it is not installed, or not running
        return False


def _put_back(adapter: WifiAdapter, found: _Found) -> None:
    adapter.configure("managed", up=False, address=found.address)
    if found.network_manager:
        run("nmcli", "device", "set", adapter.name, "managed", "yes")
    else:
        adapter.configure(found.type, up=found.up)


def _as_found(adapter: WifiAdapter) -> _Found:
    interface_type = adapter.type()
    if interface_type not in ("managed", "monitor"):
        raise RadioError(
            f"another program is using {adapter.name} (its type is {interface_type})",
            "Stop that program, or name another adapter.",
        )
    return _Found(type=interface_type, up=adapter.is_up(), address=adapter.current_address)


def _note(adapter: WifiAdapter, folder: Path) -> Path:
    return folder / f"{adapter.address.replace(':', '')}{_SUFFIX}"


def _read(note: Path) -> _Found | None:
    try:
        return _Found.model_validate_json(note.read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
