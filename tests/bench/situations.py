"""Simulated crowds that leave, return, live next door, sleep and sit out an outage.

    python -m tests.bench.situations

Each situation gives errors by name. `tests.bench.constants` removes the tracker's parts against them.
"""

from itertools import groupby

import numpy as np

from roomprint.science import Tracker
from roomprint.science.simulation import Building
from tests.measures import some
from tests.server.science.tracking.test_situations import NAMES, SPOTS, Flat, building_map, flat_map

EACH = 12  # devices in each room
DOORS = {"kitchen": -1, "bed": -1, "study": 1, "spare": 1j, "lounge": -1j, "bath": 1j}
ROOM_OF = {f"{room}-{number}": room for room in NAMES for number in range(EACH)}
HOME = {device: SPOTS[room] for device, room in ROOM_OF.items()}
METRES_PER_S = dict(zip(ROOM_OF, np.tile(np.linspace(0.5, 3, EACH), len(NAMES)), strict=True))


def out(seconds):
    """Where each device is, so long after it began to walk out of its room's door."""
    return {
        device: HOME[device] + DOORS[room] * METRES_PER_S[device] * seconds
        for device, room in ROOM_OF.items()
    }


def afresh(flat):
    flat.shown = {device: [] for device in flat.shown}
    return flat


def changes(flat):
    """Per device."""
    return np.mean([len(list(groupby(zones))[1:]) for zones in flat.shown.values()])


def share(flat, test):
    """Of the answers for which `test(the device's own room, the zone shown)` holds."""
    return np.mean([test(ROOM_OF[device], zone) for device, zones in flat.shown.items() for zone in zones])


def leaving():
    flat = afresh(Flat(HOME).run(20, HOME))
    for second in range(60):
        flat.run(1, out(second))
    flat.run(15, {})
    yield "leaving: in another room", share(flat, lambda own, zone: zone not in (own, ""))
    yield "leaving: still inside", share(flat, lambda _, zone: zone != "")
    afresh(flat).run(15, HOME)
    yield "returning: not yet in the room", share(flat, np.not_equal)


def out_of_range():
    """Behind a thick door, the signal is gone within seconds."""
    flat = Flat(HOME).run(20, HOME)
    for db in (-8, -16, -24):
        flat.run(1, out(1), db=db)
    afresh(flat).run(60, {}, step=5)
    yield "out of range: still inside", share(flat, lambda _, zone: zone != "")


def neighbours():
    places = out(6)
    places = {device: places[device] + DOORS[room] * 4 for device, room in ROOM_OF.items()}
    flat = afresh(Flat(places).run(30, places, db=-3)).run(150, places, db=-3)
    yield "neighbours: changes", changes(flat)
    yield "neighbours: inside", share(flat, lambda _, zone: zone != "")


def weak():
    flat = Flat(HOME).run(60, HOME, db=-14)
    onward = dict(zip(NAMES, np.roll(NAMES, 3).tolist(), strict=True))
    afresh(flat).run(30, {device: SPOTS[onward[room]] for device, room in ROOM_OF.items()}, db=-14)
    yield "weak devices that move: wrong", share(flat, lambda own, zone: zone != onward[own])


def sleeping():
    """Weak phones that send a burst every five minutes, which each monitor may miss."""
    flat = Flat(HOME).run(20, HOME, db=-8)
    for number, pause_s in enumerate((300, 300, 280, 600, 300, 300)):
        flat.run(pause_s, {}, step=20).run(2, HOME, db=-8, caught=0.6)
        if number == 0:
            afresh(flat)
    yield "sleeping: in no room", share(flat, lambda _, zone: zone == "")
    flat.run(90, HOME, db=-8, step=3)
    afresh(flat).run(300, {}, step=20)
    yield "asleep again after use: in no room", share(flat, lambda _, zone: zone == "")


def bursts():
    flat = Flat(HOME)
    for _ in range(20):
        flat.run(25, {}, step=5).run(5, HOME, db=-8, caught=0.6, step=5)
    yield "a burst in 30 s: wrong", share(flat, np.not_equal)
    afresh(flat)
    outside = {device: HOME[device] + DOORS[room] * 8 for device, room in ROOM_OF.items()}
    for _ in range(6):
        flat.run(25, {}, step=5).run(5, outside, db=-8, step=5)
    yield "leaving in bursts: still inside", share(flat, lambda _, zone: zone != "")


def seldom_caught():
    flat = afresh(Flat(HOME).run(300, HOME, caught=0.2, step=3)).run(300, HOME, caught=0.2, step=3)
    yield "seldom caught: changes", changes(flat)


def rejoining():
    """In the building, whose twelve monitors return one by one after a minute."""
    building, left = Building(), []
    order = np.random.default_rng(2).permutation([at.monitor for at in building.layout.monitors]).tolist()
    tracker, crowd = Tracker(building_map()), building.crowd(60, mean_stay_s=1e9)
    tracker.keep(crowd.carriers)
    for second in range(-40, 84):
        readings = crowd.step()
        for monitor in order if second < 0 else order[: max(second // 2 - 29, 0)]:
            own = some(readings, readings.monitor == monitor)
            tracker.monitor_reported(monitor, crowd.time)
            tracker.observe(monitor, own.device.tolist(), own.rssi, own.time, crowd.time)
        left += [event for event in tracker.tick(crowd.time).events if second >= 0 and event.kind == "leave"]
    yield "monitors rejoin: changes", len(left) / len(crowd.carriers)


def situations():
    flat_map.cache_clear()  # a map keeps what it has worked out from the constants
    each = leaving, out_of_range, neighbours, weak, sleeping, bursts, seldom_caught, rejoining
    return {name: error for situation in each for name, error in situation()}


if __name__ == "__main__":
    for name, error in situations().items():
        print(f"{name:38}{error:6.3f}")
