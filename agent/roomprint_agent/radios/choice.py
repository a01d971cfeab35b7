"""The driver for a radio on this system."""

import sys
from pathlib import Path

from roomprint_agent.radios.base import Driver, RadioError
from roomprint_shared.wire import Radio


def ble_driver(wanted: str) -> Driver:
    """The Linux driver for the adapter `wanted`; on other systems, one for the system's own adapter."""
    if sys.platform == "linux":
        from roomprint_agent.radios.ble.driver import BleDriver

        return BleDriver(wanted)
    from roomprint_agent.radios.ble.portable import PortableDriver

    return PortableDriver()


def driver_for(radio: Radio, wanted: str, folder: Path | None, server_host: str | None) -> Driver:
    """The driver for the adapter `wanted`. Wi-Fi notes its state in `folder`, and spares the uplink."""
    if radio == "ble":
        return ble_driver(wanted)
    if sys.platform != "linux" or folder is None:
        raise RadioError("Wi-Fi needs Linux", "Use BLE alone on this machine.")
    from roomprint_agent.radios.wifi.driver import WifiDriver

    return WifiDriver(wanted, folder, server_host)
