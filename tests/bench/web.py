"""How smoothly the live view and a diagnosis pan when they are full, against the same pages nearly empty.

    python -m tests.bench.web

Each page is panned at every frame, in Chromium with no GPU, against a real server on a simulated building.
The page's own thread is timed in CPU time, which other work on the machine does not inflate; the frame
rate is by the clock, and includes Chromium's drawing in software.
"""

import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import numpy as np

from roomprint.demo.site import set_up
from roomprint.science.simulation import Building
from roomprint.science.simulation.plan import ROOMS
from roomprint.tables import survey_csv
from tests.browser.browsers import chromium
from tests.browser.flat import built
from tests.browser.user import User
from tests.daemons import ADMIN_TOKEN, Server, eventually

FRAME_MS = 1000 / 60
SECONDS = 8
PAN = """async ([label, seconds]) => {
    const stage = document.querySelector(`[aria-label="${label}"]`), gaps = [], start = performance.now();
    for (let last = start; last - start < seconds * 1000; last += gaps.at(-1)) {
        const key = gaps.length % 40 < 20 ? "ArrowLeft" : "ArrowRight";
        stage.dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey: true }));
        await new Promise(requestAnimationFrame);
        gaps.push(performance.now() - last);
    }
    return gaps;
}"""


def pan(user, what, label):
    """Prints a line, and returns the CPU milliseconds of a frame."""
    session = user.context.new_cdp_session(user.page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_s():
        return next(
            each["value"]
            for each in session.send("Performance.getMetrics")["metrics"]
            if each["name"] == "TaskDuration"
        )

    user.page.evaluate(PAN, [label, 1])
    before = busy_s()
    gaps = user.page.evaluate(PAN, [label, SECONDS])
    cpu_ms = 1000 * (busy_s() - before) / len(gaps)
    print(
        f"{what:<36}{cpu_ms:>12.1f}{len(gaps) / SECONDS:>10.0f}{np.percentile(gaps, 95):>14.0f}", flush=True
    )
    return cpu_ms


@contextmanager
def crowd(site, building, devices):
    """All on the ground floor, so that every one is drawn. Fresh levels every 3 s keep the dots moving."""
    random, stop = np.random.default_rng(0), threading.Event()
    rooms = [room for room in ROOMS.values() if room.floor == "ground"]
    places = [rooms[number % len(rooms)].anywhere(random) for number in range(devices)]

    def report():
        while not stop.is_set():
            for monitor, levels in zip(
                building.monitors, building.fingerprints(places, random).T.tolist(), strict=True
            ):
                readings = [
                    {"address": f"tag-{at}", "rssi": dbm} for at, dbm in enumerate(levels) if dbm > -120
                ]
                site.call(
                    "POST",
                    "/readings",
                    {"monitor": monitor, "radio": "ble", "batch": uuid4().hex, "readings": readings},
                )
            stop.wait(3)

    (thread := threading.Thread(target=report)).start()
    try:
        eventually(lambda: len(site.call("GET", "/estimates", limit=5000)["estimates"]) >= devices)
        yield
    finally:
        stop.set()
        thread.join()


def diagnose(site):
    """By PCA, which is quick: the page draws every projection alike."""
    built(site)
    job = site.call("POST", "/maps/ble/diagnose", {"options": {"views": ["pca"], "max_rows": 6000}})["id"]
    return eventually(lambda: site.call("GET", f"/jobs/{job}")["result"], 1800)["survey"]["rows"]


def main():
    building, costs = Building(), []
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server, chromium() as browser:
        site = server.site("bench")
        site.call("PUT", "", {"recipe": {"tune": False, "interpolation": "none"}})
        set_up(site, building, surveyed=True)
        print(f"{'':<36}{'CPU ms/frame':>12}{'frames/s':>10}{'p95 gap, ms':>14}")
        for devices in (20, 2000):
            with crowd(site, building, devices):
                user = User(browser, server.url).sign_in(ADMIN_TOKEN, "bench/live?floor=ground")
                user.sees("Devices in zones")
                costs.append(pan(user, f"live, {devices:,} devices", "Floor plan"))
                user.picture(f"bench-live-{devices}")
                user.context.close()
        for added in (0, 4500):
            if added:
                survey = building.survey(seed=1, points=220, repeats=1)
                survey = survey.take(np.flatnonzero(survey.floor == "ground")[:added])
                site.request("POST", "/surveys?radio=ble", content=survey_csv(survey))
            rows = diagnose(site)
            user = User(browser, server.url).sign_in(ADMIN_TOKEN, "bench/diagnose?floor=ground")
            user.sees("Purity")
            costs += [
                pan(user, f"{label.lower()}, {rows:,} rows", label) for label in ("Embedding", "Floor plan")
            ]
            user.picture(f"bench-diagnose-{rows}")
            user.context.close()
    print(f"The dearest frame takes {max(costs):.1f} ms of the {FRAME_MS:.1f} ms that 60 a second allow.")
    return max(costs) > FRAME_MS


if __name__ == "__main__":
    sys.exit(main())
