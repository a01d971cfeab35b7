"""Subscribes to the adverts of the chosen devices, from every scanner that hears them."""

from collections.abc import Callable, Iterable

from homeassistant.components import bluetooth
from homeassistant.components.bluetooth import BluetoothServiceInfoBleak
from homeassistant.core import CALLBACK_TYPE, HomeAssistant, callback

from .identities import ibeacon_in, phones
from .state import DeviceState


class Subscriptions:
    """One subscription for each address that is wanted.

    Home Assistant's ordinary callbacks give only the best scanner's advert, and only when its data changes.
    A subscription to an address gives every advert, with each scanner's own level.
    """

    def __init__(
        self, hass: HomeAssistant, receive: Callable[[BluetoothServiceInfoBleak], None], *, strangers: bool
    ) -> None:
        self._hass, self._receive, self._strangers = hass, receive, strangers
        self._cancel: dict[str, CALLBACK_TYPE] = {}
        self._choice: object = None
        self._resolved: dict[str, bool] = {}  # by address: whether a chosen phone's key made it
        self.chosen: set[str] = set()  # the addresses that the chosen devices have now

    @callback
    def follow(self, devices: Iterable[DeviceState]) -> None:
        """Look for the devices among the addresses that Home Assistant has heard lately."""
        known, listed, keys = phones(self._hass), set(), []
        for device in devices:
            if device["address"]:
                listed.add(device["address"])
            if phone := known.get(device["irk_digest"] or ""):
                keys.append(phone)
        if self._choice != (listed, keys):
            self._choice, self._resolved, self.chosen = (listed, keys), {}, set()
        adverts = list(bluetooth.async_discovered_service_info(self._hass, connectable=False))
        self._resolved = {
            address: self._resolved[address]
            if address in self._resolved
            else any(k.made(address) for k in keys)
            for address in (advert.address for advert in adverts)
        }
        # An address stays chosen while it is heard, since a phone sends other adverts between its iBeacon's.
        self.chosen = {address.upper() for address in listed if not address.startswith("ibeacon:")} | {
            advert.address
            for advert in adverts
            if advert.address in self.chosen
            or self._resolved[advert.address]
            or ibeacon_in(advert.manufacturer_data) in listed
        }
        self._subscribe(self.chosen.union(self._resolved) if self._strangers else self.chosen)

    @callback
    def close(self) -> None:
        """Cancel every subscription."""
        self._subscribe(set())

    def _subscribe(self, wanted: set[str]) -> None:
        for address in self._cancel.keys() - wanted:
            self._cancel.pop(address)()
        for address in wanted - self._cancel.keys():
            self._cancel[address] = bluetooth.async_register_advertisement_callback(
                self._hass, self._receive, address
            )
