"""Scanning through bleak, on a backend that remembers devices as those of macOS and Windows do."""

from functools import partial

from bleak import BleakScanner
from bleak.backends.scanner import AdvertisementData, BaseBleakScanner

from roomprint_agent.radios.ble import portable
from roomprint_shared.wire import Orders


def test_strangers_are_forgotten_within_a_minute(monkeypatch):
    backends = []

    class Remembering(BaseBleakScanner):
        def __init__(self, callback, uuids, *_, **__):
            super().__init__(callback, uuids)
            backends.append(self)

        async def start(self):
            self.seen_devices, self.scanning = {}, True

        async def stop(self):
            self.scanning = False

    monkeypatch.setattr(portable, "BleakScanner", partial(BleakScanner, backend=Remembering))
    task = portable.BleakCapture(None)
    (backend,) = backends
    for second in range(150):
        address, advert = f"c0:00:00:00:00:{second:02x}", AdvertisementData(None, {}, {}, [], None, -60, ())
        backend.call_detection_callbacks(
            backend.create_or_update_device(address, address, "", 0, advert), advert
        )
        task.check()
        assert backend.scanning
        assert len(backend.seen_devices) <= 60
    assert len(task.poll(Orders(), 0)) == 150
    task.close()
    assert not backend.scanning
