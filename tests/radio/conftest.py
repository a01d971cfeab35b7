"""Booting is slow, so one guest serves all tests. Each test starts with every monitor listening."""

import pytest

from tests.daemons import Server
from tests.radio.flat import CARRIED, ROOMS, Flat
from tests.radio.lab.machine import boot


@pytest.fixture(scope="session")
def furnished(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"))
    server.start(wait=False)
    try:
        with boot(server.port) as machine:
            server.wait()
            flat = Flat(machine, server)
            flat.furnish()
            yield flat
    finally:
        server.kill()


@pytest.fixture
def flat(furnished):
    for walk in furnished.site.call("GET", "/walks", state="open")["walks"]:
        furnished.site.call("DELETE", f"/walks/{walk['id']}")
    furnished.site.call("PUT", "/mode", {"mode": "capture"})
    furnished.site.call("PUT", "", {"wifi_channels": []})
    for device in CARRIED.values():
        furnished.place(device, ROOMS["hall"])
    furnished.await_listening()
    yield furnished
    # Shown if the test failed.
    print(*furnished.radios().items(), sep="\n")
    for name, agent in furnished.machine.agents.items():
        print(f"--- {name}\n{agent.output[-3000:]}")
    assert all(agent.running for agent in furnished.agents.values())
