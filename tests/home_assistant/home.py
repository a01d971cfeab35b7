"""The real Home Assistant core with its Bluetooth manager, in a simulated home with a proxy in each room."""

import asyncio
import itertools
import random
import time
from contextlib import suppress

from homeassistant import auth, bootstrap, config_entries, core, loader
from homeassistant.components import bluetooth
from homeassistant.const import EVENT_STATE_CHANGED
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import floor_registry as fr
from homeassistant.setup import async_setup_component

from tests.daemons import free_port

# Rooms in a row. A device is heard at -50 dBm in its own, and 18 dB fainter for each wall.
ROOMS = ("Kitchen", "Hall", "Kid's Room")
FLAGS = bytes.fromhex("020106")


def structure(kind, data):
    """One advertising structure."""
    return bytes([len(data) + 1, kind]) + data


async def until(check, seconds=120):
    """The first true value of `check`. The limit only ends a hang: it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        await asyncio.sleep(0.05)
    return value


class Proxy(bluetooth.BaseHaRemoteScanner):
    """Takes raw adverts, as ESPHome's and Shelly's scanners do."""

    def hear(self, address, rssi, data, ago_s=0):
        self._async_on_raw_advertisement(address, rssi, data, {}, bluetooth.MONOTONIC_TIME() - ago_s)


class Home:
    """`devices` has each transmitter's room and advert, by address. Tests move devices by editing it."""

    def __init__(self, folder):
        self.folder, self.devices, self.hass = folder, {}, None
        self.changes = []  # (entity id, state), across restarts
        self.proxies, self._unregister = {}, {}

    async def start(self):
        self.hass = hass = core.HomeAssistant(str(self.folder))
        hass.config.skip_pip = True
        loader.async_setup(hass)
        config = {"http": {"server_host": "127.0.0.1", "server_port": free_port()}}
        hass.config_entries = config_entries.ConfigEntries(hass, config)
        await loader.async_get_custom_components(hass)
        assert await bootstrap.async_load_base_functionality(hass)
        hass.auth = await auth.auth_manager_from_config(hass, [], [])
        hass.bus.async_listen(EVENT_STATE_CHANGED, self._changed)
        for domain in ("homeassistant", "http", "bluetooth", "roomprint"):
            assert await async_setup_component(hass, domain, config)
        await hass.async_start()
        self._radio = asyncio.create_task(self._advertise())

    async def stop(self):
        self._radio.cancel()
        for room in list(self.proxies):
            self.unplug(room)
        await self.hass.async_stop()

    async def plug_in(self, room):
        """Connect a room's proxy. It belongs to an entry and a device of its maker's integration."""
        hass, number = self.hass, ROOMS.index(room)
        source = f"A4:00:00:00:00:0{number}"
        entry = hass.config_entries.async_entry_for_domain_unique_id("proxy_maker", source)
        if entry is None:
            flow = await hass.config_entries.flow.async_init(
                "proxy_maker", context={"source": "user"}, data=source
            )
            entry = flow["result"]
        devices = dr.async_get(hass)
        device = devices.async_get_or_create(
            config_entry_id=entry.entry_id, identifiers={("proxy_maker", source)}, name=f"{room} proxy"
        )
        if device.area_id is None:
            floors = fr.async_get(hass)
            floor = floors.async_get_floor_by_name("Ground") or floors.async_create("Ground")
            area = ar.async_get(hass).async_create(room, floor_id=floor.floor_id)
            devices.async_update_device(device.id, area_id=area.id)
        self.proxies[room] = proxy = Proxy(source, f"proxy-{number}")
        proxy.device_id = device.id
        self._unregister[room] = (
            proxy.async_setup(),
            bluetooth.async_register_scanner(
                hass,
                proxy,
                source_domain="proxy_maker",
                source_config_entry_id=entry.entry_id,
                source_device_id=device.id,
            ),
        )
        await hass.async_block_till_done()

    def unplug(self, room):
        del self.proxies[room]
        for undo in self._unregister.pop(room):
            undo()

    def state(self, entity_id):
        state = self.hass.states.get(entity_id)
        return state and state.state

    async def shows(self, states):
        """Wait until these entities have these states. None stands for no such entity."""
        with suppress(AssertionError):  # the next assertion says more
            await until(lambda: all(self.state(entity) == state for entity, state in states.items()))
        shown = {state.entity_id: state.state for state in self.hass.states.async_all()}
        assert {entity: shown.get(entity) for entity in states} == states, shown

    @core.callback
    def _changed(self, event):
        if new := event.data["new_state"]:
            self.changes.append((new.entity_id, new.state))

    async def _advertise(self):
        noise = random.Random(0)
        while True:
            for (address, (at, data)), (room, proxy) in itertools.product(
                self.devices.items(), self.proxies.items()
            ):
                walls = abs(ROOMS.index(at) - ROOMS.index(room))
                proxy.hear(address, round(noise.gauss(-50 - 18 * walls, 2)), FLAGS + data)
            await asyncio.sleep(0.3)
