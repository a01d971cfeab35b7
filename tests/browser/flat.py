"""A made-up flat of three rooms in a row, 5 m square each, with monitors that post to a real server."""

import io
import itertools
import math
import random
import threading
from contextlib import suppress
from uuid import uuid4

from PIL import Image, ImageDraw

from roomprint_shared.client import segment
from roomprint_shared.errors import ConflictError, NotFoundError
from tests.daemons import eventually
from tests.harness import STRANGER, TAG, box

ROOMS = {"kitchen": box(0, 5), "hall": box(5, 10), "study": box(10, 15)}
MONITORS = {"pi-kitchen": (1.0, 4.0), "pi-hall": (7.5, 1.0), "pi-study": (14.0, 4.0)}
MIDDLES = {"kitchen": (2.5, 2.5), "hall": (7.5, 2.5), "study": (12.5, 2.5)}
WIDTH_PX, HEIGHT_PX, PIXELS_PER_M = 750, 250, 50


def plan_png():
    image = Image.new("RGB", (WIDTH_PX, HEIGHT_PX), "white")
    for left in (0, 250, 500):
        ImageDraw.Draw(image).rectangle((left, 0, left + 250, HEIGHT_PX), outline="black", width=4)
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def plan_svg(extra=""):
    """As drawing programs write them: a style sheet, and no size but the view box."""
    rooms = "".join(f'<rect x="{left}" width="5" height="5"/>' for left in (0, 5, 10))
    style = "<style>rect { fill: none; stroke: black; stroke-width: 0.15 }</style>"
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 15 5">{style}{rooms}{extra}</svg>'.encode()


def levels(place, noise):
    """dBm by monitor: free space, 8 dB a wall, and a little noise."""
    return {
        name: round(
            -45
            - 20 * math.log10(max(math.dist(place, at), 0.3))
            - 8 * abs(place[0] // 5 - at[0] // 5)
            + noise.gauss(0, 1),
            1,
        )
        for name, at in MONITORS.items()
    }


def survey_rows(seed, *, zones=True):
    """One visit to each room, at six points."""
    noise = random.Random(seed)
    for (room, corners), (dx, y) in itertools.product(
        ROOMS.items(), itertools.product((1, 2.5, 4), (1.5, 3.5))
    ):
        place = (
            round(corners[0][0] + dx + noise.uniform(-0.3, 0.3), 2),
            round(y + noise.uniform(-0.3, 0.3), 2),
        )
        labels = {"zone": room} if zones else {}
        yield labels | {"x": place[0], "y": place[1], "device": f"phone-{seed}"} | levels(place, noise)


def table(rows):
    rows = list(rows)
    return "".join(
        ",".join(map(str, line)) + "\n" for line in [rows[0], *(row.values() for row in rows)]
    ).encode()


def draw(site):
    """The floor, its zones and its monitors."""
    site.request("PUT", "/floors/ground/plan", content=plan_png())
    site.call("PUT", "/floors/ground", {"scale": {"metres_per_pixel": 1 / PIXELS_PER_M}})
    for name, polygon in ROOMS.items():
        site.call("PUT", f"/zones/{segment(name)}", {"floor": "ground", "polygon": polygon})
    for name, (x, y) in MONITORS.items():
        site.call("PUT", f"/monitors/{name}", {"floor": "ground", "x": x, "y": y})


def add_survey(site, rows):
    return site.request("POST", "/surveys?radio=ble", content=table(rows)).json()["id"]


def built(site):
    """The active version, once no build is waiting."""
    return eventually(
        lambda: not (now := site.call("GET"))["needs"]["ble"]["building"] and now["maps"].get("ble"),
        300,
        "the map",
    )


class Air:
    """What the radios do. `places` is {address: (x, y)}, and `laptop` where a walk is scanned from."""

    def __init__(self, site, monitors=MONITORS):
        self.site, self.clients = site, dict.fromkeys(monitors, site)
        self.places, self.laptop, self.trouble = (
            {TAG: MIDDLES["kitchen"], STRANGER: MIDDLES["hall"]},
            None,
            {},
        )
        self._beacons = {}
        self._modes, self._noise, self._stop = {}, random.Random(0), threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _run(self):
        while not self._stop.is_set():
            heard = {address: levels(place, self._noise) for address, place in dict(self.places).items()}
            for name, client in dict(self.clients).items():
                mode = self._modes.get(name, "capture")
                readings = [
                    {"address": address, "rssi": rssi[name]}
                    for address, rssi in heard.items()
                    if mode == "capture"
                ]
                readings += [
                    {
                        "address": STRANGER,
                        "beacon": beacon,
                        "rssi": levels(MONITORS[sender], self._noise)[name],
                    }
                    for sender, beacon in self._beacons.items()
                    if beacon and mode == "capture" and sender in MONITORS
                ]
                health = {
                    "mode": mode,
                    "listening": mode == "capture",
                    "frames_per_s": 12.5,
                } | self.trouble.get(name, {})
                batch = {
                    "monitor": name,
                    "radio": "ble",
                    "batch": uuid4().hex,
                    "readings": readings,
                    "health": health,
                }
                orders = client.call("POST", "/readings", batch)
                self._modes[name], self._beacons[name] = orders["mode"], orders["beacon"]
            if self.laptop:
                self._scan(self.laptop)
            self._stop.wait(0.5)

    def _scan(self, place):
        rssi = {
            name: dbm for name, dbm in levels(place, self._noise).items() if self._modes.get(name) == "beacon"
        }
        for walk in self.site.call("GET", "/walks")["walks"]:
            with suppress(ConflictError, NotFoundError):  # it has just ended
                self.site.call(
                    "POST", f"/walks/{walk['id']}/scans", {"scans": [{"id": uuid4().hex, "rssi": rssi}]}
                )
