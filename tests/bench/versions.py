"""The disk that many map versions take, what a rename writes, and the start-up of a server with many sites.

python -m tests.bench.versions [storage] [changes] [start]
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
from sqlalchemy import func, select, text

from roomprint.operations.jobs.job_queue import Outcome
from roomprint.operations.maps import versions
from roomprint.operations.maps.inputs import MapInputs
from roomprint.operations.maps.setups import Setup
from roomprint.operations.site import renaming
from roomprint.operations.surveying.corrections import MAX_CORRECTIONS
from roomprint.storage import arrays, map_parts, map_rows
from roomprint.storage.journal import Entry
from roomprint.storage.models import Correction, Map, MapPart
from roomprint.tables import read_survey, survey_csv
from tests.bench.home import written_mb
from tests.harness import MONITORS, ROOMS, TAG, Harness, survey_table
from tests.reference import REFERENCE

VERSIONS = 500
CORRECTION_ROWS = 10
ZONE_M = 20
SITES = 200
ROUNDS_S = 30


def campus(home):
    """UJIIndoorLoc's survey, with square zones, in a first version."""
    survey = read_survey(REFERENCE / "cases/uji-campus/survey.csv.gz")
    squares = (survey.xy // ZONE_M).astype(int).tolist()
    zones = [f"{floor} {x}-{y}" for floor, (x, y) in zip(survey.floor.tolist(), squares, strict=True)]
    survey = replace(survey, zone=np.array(zones))
    home.call("PUT", "", {})
    home.call("POST", "/surveys?radio=wifi", content=survey_csv(survey))
    store_version(home)
    return survey


def store_version(home):
    """Run a real job, but for the building of the map: only a few versions keep that."""

    def unbuilt(review, *_):
        draft = {"left_out": [], "problems": [], "summary": review.inputs.summary() | {"learned": {}}}
        return Outcome({"drafts": [draft], "mistakes": []}, {"0": b"map"})

    home.call("POST", "/maps/wifi/build")
    with mock.patch.object(versions, "_build_and_check", unbuilt):
        home.runtime.jobs.drain(for_maps=True)


def correction_rows(survey, random):
    """Some of one zone's rows, taken as new ones."""
    rows = survey.take(
        random.choice(np.flatnonzero(survey.zone == random.choice(survey.zone)), CORRECTION_ROWS)
    )
    device = np.full(len(rows), f"e{random.integers(200)}")
    return replace(rows, row=rows.row * 0, xy=rows.xy * np.nan, device=device)


def disk_kb(home):
    """Of the pages in use. The import leaves free ones, which would hide the first versions."""
    with home.runtime.store.database.reading() as db:
        pages, free, size = (
            db.scalar(text(f"PRAGMA {n}")) for n in ("page_count", "freelist_count", "page_size")
        )
    return (pages - free) * size / 1e3


def storage(home):
    """Each version adds a correction, and at the limit drops the oldest. Surveys are not read each time."""
    survey, random, store = campus(home), np.random.default_rng(0), home.runtime.store
    with store.read("home") as site:
        inputs, setup = MapInputs.today(site, "wifi"), Setup.today(site).stored()
        blocks, summary = map_rows.blocks(site, inputs.survey, inputs.sources()), inputs.summary()
    zones, own_kb, sizes = setup.setdefault("correction_zones", {}), [], [disk_kb(home)]
    for number in range(1, VERSIONS + 1):
        rows, name = correction_rows(survey, random), f"correction {number}"
        zones[number] = zone = str(rows.zone[0])
        summary["coverage"][zone]["fingerprints"] += len(rows)
        summary["fingerprints"] += len(rows)
        if oldest := zones.pop(number - MAX_CORRECTIONS, None):
            del blocks[f"correction {number - MAX_CORRECTIONS}"]
            summary["coverage"][oldest]["fingerprints"] -= len(rows)
            summary["fingerprints"] -= len(rows)
        with store.record("home") as site:
            blocks |= map_rows.blocks(site, rows, {name: map_rows.Source(slice(None), 0)})
            document = map_rows.document(site, survey.monitors, blocks)
            blocks[name] = map_rows.Block(document["blocks"][-1]["part"], {})
            parts = map_parts.columns(
                site, "wifi", rows=document, layout=inputs.stored_layout(), setup=setup, summary=summary
            )
            recipe = inputs.recipe.model_dump(mode="json")
            site.add(Map(radio="wifi", version=number + 1, created=home.now, recipe=recipe, **parts))
        own_kb.append(len(arrays.pack(rows)) / 1e3)
        if number % 100 == 0:
            sizes.append(disk_kb(home))
    copies_mb = VERSIONS * len(arrays.pack(survey)) / 1e6
    print(f"{VERSIONS} versions: {(sizes[-1] - sizes[0]) / 1e3:.1f} MB; as copies: {copies_mb:.0f} MB")
    print("kB a version in each hundred:", *(f"{kb / 100:.1f}" for kb in np.diff(sizes)))
    print(f"a correction's own rows take {np.mean(own_kb):.1f} kB")
    store.database.scrub()
    before = written_mb()
    with store.edit("home") as site:
        renaming.follow(site, Map, "floor", str(survey.floor[0]), "renamed")
    store.database.scrub()
    print(f"renaming a floor in all of them writes {(written_mb() - before).max():.2f} MB")


def changes(home):
    """What the parts grow by when each kind of change is followed by its version."""
    survey, random = campus(home), np.random.default_rng(0)
    (first, second, *_), zone = survey.monitors, str(survey.zone[0])

    def correct():
        rows = correction_rows(survey, random)
        times = dict.fromkeys(("created", "since", "until"), home.now)
        flags = dict.fromkeys(("live", "made_zone", "new_to_map"), False)
        row = {"radio": "wifi", "device_id": 1, "zone": zone, "owner": "", "fingerprints": len(rows)}
        with home.runtime.store.record("home") as site:
            site.add(Correction(**row, **times, **flags, spots=[], arrays=arrays.pack(rows), in_map=True))

    def parts_kb():
        with home.runtime.store.database.reading() as db:
            return db.scalar(select(func.sum(func.length(MapPart.content)))) / 1e3

    with_new_monitor = survey_csv(replace(survey.take(slice(10)), monitors=("new", *survey.monitors[1:])))
    print(f"{'the first version':35} {parts_kb():7.1f} kB, with {len(survey.distinct('zone'))} zones")
    for name, change in {
        "a correction": correct,
        "ten rows with a new monitor": lambda: home.call(
            "POST", "/surveys?radio=wifi", content=with_new_monitor
        ),
        "a monitor is deleted": lambda: home.call("DELETE", f"/monitors/{first}"),
        "a monitor is moved": lambda: home.call("PUT", f"/monitors/{second}", {"changed": True}),
        "a row is excluded": lambda: home.call("PATCH", "/surveys/1", {"excluded_rows": [7]}),
        "a zone is renamed": lambda: home.call("PUT", f"/zones/{zone}", {"name": "a zone's longer name"}),
        "a floor is renamed": lambda: home.call("PUT", f"/floors/{survey.floor[0]}", {"name": "renamed"}),
        "the survey is set aside": lambda: home.call("PATCH", "/surveys/1", {"enabled": False}),
        "it is used again": lambda: home.call("PATCH", "/surveys/1", {"enabled": True}),
    }.items():
        before, home.now = parts_kb(), home.now + 1
        change()
        store_version(home)
        print(f"{name:35} {parts_kb() - before:7.1f} kB", flush=True)


def start(home):
    """Each site has a map, an enrolled device and three minutes of readings. Imports are not counted."""
    for count in (1, SITES):
        for number in range(len(home.runtime.config_cache.configs), count):
            site = f"/api/v1/sites/s{number}"
            home.call("PUT", site, {"recipe": {"tune": False, "interpolation": "none"}})
            home.call("POST", f"{site}/surveys?radio=ble", content=survey_table())
            home.call("PUT", f"{site}/devices/tag", {"address": TAG})
        home.runtime.jobs.drain(for_maps=True)
        home.runtime.config_cache.refresh()
        for age in range(180, 0, -10):
            entries = [
                Entry(config.id, monitor, "ble", home.now - age, os.urandom(16), readings)
                for config in home.runtime.config_cache.configs.values()
                for monitor, rssi in zip(MONITORS, ROOMS["hall"], strict=True)
                for readings in [[(config.key_of_name["tag"], rssi, 0, 0), ("s01", rssi, 0, 0)]]
            ]
            home.runtime.journal.append(entries)
        home.__exit__()
        began = time.process_time()
        home.__enter__()
        start_s, first_s = time.process_time() - began, background_s(home)
        for seconds in (600, 60):  # until the devices are away
            home.wait(seconds)
        idle_cores = background_s(home) / ROUNDS_S
        print(
            f"{count} sites: start {start_s:.2f} CPU s, the next {ROUNDS_S} s {first_s:.2f},"
            f" then idle {idle_cores:.3f} cores"
        )


def background_s(home):
    """The CPU time of all background work, each loop at its own pace."""
    began = time.process_time()
    for half_seconds in range(2 * ROUNDS_S):
        home.now += 0.5
        for loop in home._loops:
            if half_seconds % (2 * loop._period_s) == 0:
                loop.work()
    return time.process_time() - began


if __name__ == "__main__":
    for run in sys.argv[1:] or ("storage", "changes", "start"):
        with tempfile.TemporaryDirectory(dir=".") as folder, Harness(Path(folder)) as harness:
            {"storage": storage, "changes": changes, "start": start}[run](harness)
