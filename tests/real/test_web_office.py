"""A real office in the browser: its plan, its survey, and a recorded walk played to the server."""

import csv
import gzip
import io
import math
import re
import statistics
import time
from itertools import groupby
from uuid import uuid4

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.browser.browsers import chromium
from tests.browser.flat import built
from tests.browser.user import JOB_MS, User
from tests.daemons import ADMIN_TOKEN, Server, eventually
from tests.harness import TAG
from tests.reference import reference

WALK = "straight_03"


def rows(name):
    with gzip.open(reference(f"cases/office-walks/{name}.csv.gz"), "rt") as file:
        return list(csv.DictReader(file))


def test_the_office_from_its_plan_to_a_live_walk(tmp_path):
    plan, survey = reference("originals/office-plan.png"), reference("cases/office-walks/survey.csv.gz")
    with Server(tmp_path) as server, chromium() as browser:
        site = server.site("office")
        site.call("PUT", "", {})
        user = User(browser, server.url).sign_in(ADMIN_TOKEN, "office/plan")
        line_up(user, plan)
        # The plan has a red dot at each monitor, which must now be where the data set says.
        eventually(lambda: are_red(user, [(float(row["x"]), float(row["y"])) for row in rows("monitors")]))

        user.open("Survey")
        user.upload(survey.name, survey.read_bytes(), "application/gzip")
        user.answer("Import")
        user.sees("1,620")
        built(site)
        user.open("Diagnose")
        user.press("Run a diagnosis")
        expect(user.stage("Embedding")).to_be_visible(timeout=JOB_MS)
        user.picture("office-proposed")
        user.press("Accept zones")
        user.answer("Accept")
        user.press("Arrows")
        user.picture("office-arrows")
        built(site)
        user.open("Plan")
        user.picture("office-plan")

        site.call("PUT", "/devices/tag", {"address": TAG})
        user.open("Live")
        shown, true = zip(*follow(user, site), strict=True)
        errors = [math.dist(*pair) for pair in zip(shown, true, strict=True)]
        backwards = [math.dist(*pair) for pair in zip(shown, reversed(true), strict=True)]
        print(f"pin to truth: {statistics.mean(errors):.1f} m over {len(errors)} s")
        assert statistics.mean(errors) < 4 < statistics.mean(backwards)
        assert not user.errors


def line_up(user, plan):
    """In this data set x runs down the picture and y across it: a quarter turn, with y upwards."""
    user.press("Add a floor")
    user.answer("Add floor", name="office")
    user.upload(plan.name, plan.read_bytes(), "image/png")
    user.press("Scale and origin")
    user.dialog.get_by_label("y runs up").check()
    user.answer("Set scale", size=0.0296, x=22, y=9)
    user.press("Turn the picture")
    expect(user.button("Undo turning the picture")).to_be_visible()


def are_red(user, points):
    picture = np.asarray(Image.open(io.BytesIO(user.page.screenshot())).convert("RGB"), int)
    red = np.argwhere(picture[..., 0] - picture[..., 1:].max(axis=2) > 130)[:, ::-1]
    return all(np.hypot(*(red - pixel).T).min(initial=np.inf) < 5 for pixel in user.pixels(points))


def follow(user, site):
    """Plays the walk in real time. Yields where its pin is on the plan, and where the tag really was."""
    truth = {
        int(row["time"]): (float(row["x"]), float(row["y"])) for row in rows("truth") if row["device"] == WALK
    }
    readings = [row for row in rows("readings") if row["device"] == WALK]
    monitors = [row["monitor"] for row in rows("monitors")]
    pin = user.page.get_by_role("button", name=re.compile("^tag:"))
    (left, top), (right, bottom) = user.pixels([(0, 0), (1, 1)])
    for second, group in groupby(readings, lambda row: math.ceil(float(row["time"]))):
        due, heard = time.monotonic() + 1, list(group)
        for monitor in monitors:
            own = [{"address": TAG, "rssi": float(row["rssi"])} for row in heard if row["monitor"] == monitor]
            site.call(
                "POST",
                "/readings",
                {"monitor": monitor, "radio": "ble", "batch": uuid4().hex, "readings": own},
            )
        time.sleep(max(0, due - time.monotonic()))
        if second in truth and pin.count() and (box := pin.bounding_box()):
            x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
            yield ((x - left) / (right - left), (y - top) / (bottom - top)), truth[second]
    user.picture("office-live")
