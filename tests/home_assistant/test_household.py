"""A household's whole use of the integration, against a real server."""

import asyncio
import json
import subprocess
from importlib import import_module
from uuid import UUID

import pytest
from bluetooth_data_tools import get_cipher_for_irk
from homeassistant.components import bluetooth
from homeassistant.exceptions import HomeAssistantError, ServiceValidationError
from homeassistant.helpers import area_registry as ar
from homeassistant.helpers import device_registry as dr
from homeassistant.helpers import floor_registry as fr

from tests.daemons import environment
from tests.home_assistant.conftest import project_server, running
from tests.home_assistant.home import ROOMS, structure, until
from tests.peers import IRK, PRIVATE_ADDRESS, Mosquitto

KEYS, DOG, NEIGHBOUR = "C0:FF:EE:00:00:01", "5B:00:00:00:00:02", "D4:11:22:33:44:55"
BEACON = UUID("0f5c1e2a-7b1d-4c58-9a36-5d2e8f0b7c41")
DOGS_TAG = structure(0xFF, b"\x4c\x00\x02\x15" + BEACON.bytes + b"\x00\x01\x00\x02\xc5")
NEARBY = structure(0xFF, b"\x4c\x00\x10\x02\x0b\x00")  # what a phone of Apple's sends
PHONE, CONTROL = "sensor.phone_room", "select.phone_correct_the_room"
KITCHEN, HALL, KIDS = (f"binary_sensor.{room}_occupancy" for room in ("kitchen", "hall", "kid_s_room"))


def private_address(prand):
    made = get_cipher_for_irk(bytes.fromhex(IRK)).encryptor().update(bytes(13) + prand)
    return (prand + made[13:]).hex(":").upper()


def code(site):
    return site.call("POST", "/hubs/Home%20Assistant/join-code")["code"]


def monitors(site):
    return {monitor["name"]: monitor for monitor in site.call("GET", "/monitors")["monitors"]}


def zones(site):
    return {zone["name"]: zone["floor"] for zone in site.call("GET", "/zones")["zones"]}


async def polled(check):
    """As `until`, for a check that asks the server, and so must stay off the event loop."""
    async with asyncio.timeout(120):
        while not await asyncio.to_thread(check):
            await asyncio.sleep(0.2)


async def join(home, **fields):
    flows = home.hass.config_entries.flow
    form = await flows.async_init("roomprint", context={"source": "user"})
    result = await flows.async_configure(form["flow_id"], fields)
    if result["type"] == "form":
        flows.async_abort(form["flow_id"])
    return result


def entry_of(home):
    (entry,) = home.hass.config_entries.async_entries("roomprint")
    return entry


async def choose(home, carried=(), others=(), names=(), strangers=False):
    """Pick devices by a part of their labels, or type them. Returns the last step, and all the labels."""
    flows = home.hass.config_entries.options
    form = await flows.async_init(entry_of(home).entry_id)
    options = form["data_schema"].schema["carried"].config["options"]

    def keys(texts):
        return [next((each["value"] for each in options if text in each["label"]), text) for text in texts]

    given = {"carried": keys(carried), "others": keys(others), "strangers": strangers}
    result = await flows.async_configure(form["flow_id"], given)
    for name in names:
        result = await flows.async_configure(form["flow_id"], {"name": name})
    await home.hass.async_block_till_done()
    return result, [each["label"] for each in options]


async def move_in(home, server, site):
    """Three proxies; a phone of Private BLE Device, keys, a dog's iBeacon, and a neighbour's device."""
    for room in ROOMS:
        await home.plug_in(room)
    home.devices = {
        PRIVATE_ADDRESS.upper(): ("Kitchen", NEARBY),
        KEYS: ("Hall", structure(0x09, b"Key fob")),
        DOG: ("Kid's Room", DOGS_TAG),
        NEIGHBOUR: ("Hall", structure(0x09, b"Speaker")),
        "4A:00:00:00:00:09": ("Hall", NEARBY),
    }
    await until(lambda: bluetooth.async_address_present(home.hass, DOG, connectable=False))
    added = await home.hass.config_entries.flow.async_init(
        "private_ble_device", context={"source": "user"}, data={"irk": IRK}
    )
    assert added["type"] == "create_entry"
    assert (await join(home, url=server.url, code=code(site)))["type"] == "create_entry"
    result, labels = await choose(home, ["Private BLE"], ["Key fob", "ibeacon:"], ["Phone", "Keys", "Dog"])
    assert (result["type"], len(labels)) == ("create_entry", 4), labels
    await home.shows(
        {
            PHONE: "Kitchen",
            "sensor.keys_room": "Hall",
            "sensor.dog_room": "Kid's Room",
            "device_tracker.phone": "home",
            KITCHEN: "on",
            HALL: "off",
            KIDS: "off",
        }
    )


async def test_entities_follow_a_correction_takes_and_both_sides_restart(home, server, site):
    await move_in(home, server, site)
    assert zones(site) == dict.fromkeys(ROOMS, "Ground")
    assert [zone["devices"] - zone["enrolled"] for zone in site.call("GET", "/occupancy")["zones"]] == [0] * 3
    levels = site.call("GET", "/devices/Phone/estimate")["heard"]
    assert levels == pytest.approx({"Kitchen proxy": -50, "Hall proxy": -68, "Kid's Room proxy": -86}, abs=4)

    # The phone changes its address as it moves. Only what changes is written.
    home.changes.clear()
    written = home.hass.states.get("sensor.keys_room").last_reported
    del home.devices[PRIVATE_ADDRESS.upper()]
    home.devices[private_address(b"\x41\x02\x03")] = ("Hall", NEARBY)
    moved = {PHONE: "Hall", CONTROL: "Hall", KITCHEN: "off", HALL: "on"}
    await home.shows(moved)
    assert sorted(change for change in home.changes if "private_ble" not in change[0]) == sorted(
        moved.items()
    )
    assert home.hass.states.get("sensor.keys_room").last_reported == written

    # Corrections: by the control, and by the action to an area that has no proxy.
    call = home.hass.services.async_call
    await call(
        "select", "select_option", {"entity_id": "select.dog_correct_the_room", "option": "Hall"}, True
    )
    await home.shows({"sensor.dog_room": "Hall"})
    porch = ar.async_get(home.hass).async_create("Porch")
    with pytest.raises(ServiceValidationError, match="Kitchen, Porch"):
        await call("roomprint", "correct", {"entity_id": CONTROL, "zone": "Proch"}, True)
    await call("roomprint", "correct", {"entity_id": CONTROL, "area": porch.id}, True)
    await home.shows({PHONE: "Porch", "binary_sensor.porch_occupancy": "on", HALL: "off"})
    await until(lambda: home.hass.states.get(PHONE).attributes["area_id"] == porch.id)

    # The server is killed. What is heard meanwhile is sent when it is back.
    home.changes.clear()
    await asyncio.to_thread(server.kill)
    await home.shows(dict.fromkeys([PHONE, CONTROL, "device_tracker.phone", KITCHEN], "unavailable"))
    figures = entry_of(home).runtime_data.forwarding
    await until(lambda: all(scanner["waiting"] > 20 for scanner in figures()["scanners"]))
    await asyncio.to_thread(server.start)
    await home.shows({PHONE: "Porch", "sensor.keys_room": "Hall", KITCHEN: "off"})
    await until(lambda: all(each["waiting"] < 20 and not each["dropped"] for each in figures()["scanners"]))

    # Home Assistant restarts.
    await home.stop()
    await home.start()
    for room in ROOMS:
        await home.plug_in(room)
    home.devices[KEYS] = ("Kitchen", b"")
    await home.shows({PHONE: "Porch", "sensor.keys_room": "Kitchen", "device_tracker.keys": "home"})
    assert len(monitors(site)) == 3
    assert "not_home" not in {state for _, state in home.changes}

    diagnostics = import_module("custom_components.roomprint.diagnostics")
    text = json.dumps(await diagnostics.async_get_config_entry_diagnostics(home.hass, entry_of(home))).lower()
    private = (IRK, KEYS, str(BEACON), "a4:00", "rp_", "127.0.0.1", "kitchen", "porch", "phone")
    assert [each for each in private if each.lower() in text] == []
    assert '"connected": true' in text


async def test_changes_to_the_home_follow_by_themselves(home, server, site):
    await move_in(home, server, site)
    hass = home.hass
    ar.async_get(hass).async_update("kitchen", name="Küche / Bar")
    fr.async_get(hass).async_update("ground", name="Downstairs")
    dr.async_get(hass).async_update_device(home.proxies["Hall"].device_id, name_by_user="By the stairs")
    await home.shows({PHONE: "Küche / Bar", KITCHEN: "on"})
    assert zones(site) == dict.fromkeys(["Küche / Bar", "Hall", "Kid's Room"], "Downstairs")
    assert monitors(site)["Hall proxy"]["label"] == "By the stairs"

    # Strangers are sent only when asked for. A device that is deleted at the server stays deleted.
    site.call("DELETE", "/devices/Dog")
    await home.shows({"sensor.dog_room": None})
    result, _ = await choose(home, ["Phone", "Keys"], strangers=True)
    assert result["type"] == "create_entry"
    await home.shows({"sensor.hall_devices": "3", HALL: "on"})
    result, _ = await choose(home, ["Phone"], ["c0:ff:ee:00:00:0O"], ["Typo"])
    assert "letter O" in result["description_placeholders"]["cause"]
    await home.shows({"sensor.keys_room": None})
    await choose(home, ["Phone"])
    await home.shows({"sensor.hall_devices": None, HALL: "off"})
    assert [device["name"] for device in site.call("GET", "/devices")["devices"]] == ["Phone"]

    # A proxy dies, comes back, is moved, and is removed.
    home.unplug("Kid's Room")
    await home.shows({KIDS: "unavailable", KITCHEN: "on"})
    assert "not connected" in monitors(site)["Kid's Room proxy"]["radios"][0]["problem"]
    await home.plug_in("Kid's Room")
    await home.shows({KIDS: "off"})
    proxy = home.proxies["Kid's Room"]
    dr.async_get(hass).async_update_device(
        proxy.device_id, area_id=ar.async_get(hass).async_create("Loft").id
    )
    await home.shows({KIDS: None, "binary_sensor.loft_occupancy": "off"})
    home.unplug("Kid's Room")
    bluetooth.async_remove_scanner(hass, proxy.source)
    await polled(lambda: monitors(site).keys() == {"Kitchen proxy", "Hall proxy"})

    # A device leaves, and a correction then says why it cannot be made.
    site.call("PUT", "/devices/Phone", {"away_after_s": 10, "name": "Mobile"})
    home.devices.pop(PRIVATE_ADDRESS.upper())
    await home.shows({PHONE: "not_home", "device_tracker.phone": "not_home", KITCHEN: "off"})
    assert hass.states.get(PHONE).name == "Mobile Room"
    await choose(home, ["Mobile"], ["c0:00:00:00:00:77"], ["Wallet"])
    await home.shows({"sensor.wallet_room": "not_home"})
    with pytest.raises(HomeAssistantError, match="heard"):
        await hass.services.async_call(
            "roomprint", "correct", {"entity_id": "select.wallet_correct_the_room", "zone": "hall"}, True
        )


async def test_joining_bad_input_and_joining_again(home, server, site, tmp_path):
    command = [*server.command[:3], "home-assistant", "--zip", tmp_path / "saved.zip", "--server", server.url]
    env = environment({"token": site.http.headers["Authorization"].split()[1]})
    printed = await asyncio.to_thread(subprocess.check_output, command, env=env, text=True)
    good, flows = {"url": server.url, "code": printed.split()[-1]}, home.hass.config_entries.flow
    assert (tmp_path / "saved.zip").stat().st_size > 0
    for change, errors in [
        ({"url": "ftp://localhost"}, {"url": "invalid_url"}),
        ({"url": f"{server.url}/elsewhere"}, {"base": "failed"}),
        ({"code": "rp_unknown"}, {"code": "invalid_code"}),
        ({"code": "Join code: …"}, {"code": "invalid_code"}),
        ({"code": site.call("POST", "/monitors/pi/join-code")["code"]}, {"base": "failed"}),
        ({"certificate": "nonsense"}, {"certificate": "invalid_certificate"}),
    ]:
        assert (await join(home, **good | change))["errors"] == errors
    pasted = f" {server.url.removeprefix('http://')}/#/home/monitors"
    assert (await join(home, **good | {"url": pasted}))["type"] == "create_entry"
    assert (await join(home, url=server.url, code=code(site)))["reason"] == "already_configured"
    await home.hass.async_block_till_done()
    await home.plug_in("Hall")
    await choose(home, [KEYS], names=["Keys"])
    home.devices[KEYS] = ("Hall", b"")
    await home.shows({"sensor.keys_room": "Hall"})

    (token,) = (each for each in site.call("GET", "/tokens")["tokens"] if each["role"] == "hub")
    site.call("DELETE", f"/tokens/{token['id']}")
    await home.shows({"sensor.keys_room": "unavailable"})
    (form,) = await until(lambda: flows.async_progress_by_handler("roomprint"))
    result = await flows.async_configure(form["flow_id"], {"url": server.url, "code": code(site)})
    assert result["reason"] == "reauth_successful"
    await home.shows({"sensor.keys_room": "Hall"})

    # The server moves behind TLS, with a certificate of its own.
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=server"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    await asyncio.to_thread(subprocess.run, [*request.split(), *options], check=True, capture_output=True)
    await asyncio.to_thread(server.stop)
    moved = project_server(server.data.parent, arguments=["--tls-cert", certificate, "--tls-key", key])
    moved.is_ready = super(type(moved), moved).is_ready
    async with running(moved):
        form = await flows.async_init(
            "roomprint", context={"source": "reconfigure", "entry_id": entry_of(home).entry_id}
        )
        given = {"url": moved.url.replace("http", "https")}
        result = await flows.async_configure(form["flow_id"], given)
        assert "certificate" in result["description_placeholders"]["cause"]
        result = await flows.async_configure(
            form["flow_id"], given | {"certificate": certificate.read_text()}
        )
        assert result["reason"] == "reconfigure_successful"
        await home.shows({"sensor.keys_room": "Hall"})


async def test_home_assistants_mqtt_integration_gets_the_occupied_sensors_and_the_control(
    home, server, site, tmp_path
):
    async with running(Mosquitto(tmp_path)) as broker:
        await asyncio.to_thread(server.stop)
        settings = {"mqtt_url": broker.url, "mqtt_site": "home", "mqtt_inputs": "corrections"}
        server.options["env"] = environment(settings)
        await asyncio.to_thread(server.start)
        for room in ROOMS[:2]:
            await home.plug_in(room)
        await join(home, url=server.url, code=code(site))
        await choose(home, [KEYS], names=["Keys"])
        home.devices[KEYS] = ("Hall", b"")
        flows = home.hass.config_entries.flow
        form = await flows.async_init("mqtt", context={"source": "user"})
        added = await flows.async_configure(
            form["flow_id"],
            {
                "broker": "127.0.0.1",
                "port": broker.port,
                "other_settings": {"set_client_cert": False, "set_ca_cert": "off"},
            },
        )
        control, hall = "select.keys_correct_the_zone", "binary_sensor.home_hall_occupancy"
        await home.shows({control: "Hall", hall: "on", "binary_sensor.home_kitchen_occupancy": "off"})
        await home.hass.services.async_call(
            "select", "select_option", {"entity_id": control, "option": "Kitchen"}, True
        )
        await home.shows({control: "Kitchen", hall: "off", "binary_sensor.home_kitchen_occupancy": "on"})
        await home.hass.config_entries.async_unload(added["result"].entry_id)
