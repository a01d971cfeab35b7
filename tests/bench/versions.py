"""The disk that many map versions take, what a rename writes, and the start-up of a server with many sites.

python -m tests.bench.versions [storage] [start]
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from roomprint.operations.maps.inputs import _PART_ROWS, MapInputs
from roomprint.operations.site import renaming
from roomprint.science import Recipe, Survey
from roomprint.science.data.layout import Layout
from roomprint.storage import arrays, map_parts
from roomprint.storage.database import DATABASE_FILE
from roomprint.storage.journal import Entry
from roomprint.storage.models import Map
from roomprint.tables import read_survey
from tests.bench.home import written_mb
from tests.harness import MONITORS, ROOMS, TAG, Harness, survey_table
from tests.reference import REFERENCE

VERSIONS = 500
CORRECTION_ROWS = 10
SITES = 200


def storage(home):
    """Each version adds a correction's rows to the campus's survey. They are stored, but not built."""
    survey = read_survey(REFERENCE / "cases/uji-campus/survey.csv.gz")
    inputs = MapInputs(survey, Layout(), Recipe(), [{"id": 1, "offset": 0}])
    (surveyed, layout), summary = inputs.packed(), inputs.summary()
    rows = survey.take(np.random.default_rng(0).integers(len(survey), size=VERSIONS * CORRECTION_ROWS))
    corrected = replace(rows, row=rows.row * 0)
    home.call("PUT", "", {})
    for number in range(1, VERSIONS + 1):
        added = replace(inputs, survey=corrected.take(slice(number * CORRECTION_ROWS)))
        with home.runtime.store.record("home") as site:
            parts = map_parts.columns(site, surveyed + packed_runs(added), layout, {})
            site.add(Map(radio="wifi", version=number, created=home.now, recipe={}, summary=summary, **parts))
    home.runtime.store.database.scrub()
    whole = sum(len(arrays.pack(Survey.joined([survey, corrected.take(slice(n))]))) for n in (0, None)) / 2
    size = (home.settings.data / DATABASE_FILE).stat().st_size
    print(f"{VERSIONS} versions: {size / 1e6:.0f} MB; with whole copies: {VERSIONS * whole / 1e6:.0f} MB")
    before = written_mb()
    with home.runtime.store.edit("home") as site:
        renaming.follow(site, Map, "floor", str(survey.floor[0]), "renamed")
    home.runtime.store.database.scrub()
    print(f"renaming a floor in all of them writes {(written_mb() - before).max():.2f} MB")


def packed_runs(inputs):
    """Only the last run, since the earlier ones are stored by now."""
    return replace(
        inputs, survey=inputs.survey.take(slice((len(inputs.survey) - 1) // _PART_ROWS * _PART_ROWS, None))
    ).packed()[0]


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
        started = time.process_time()
        home.wait(1)
        print(
            f"{count} sites: start {started - began:.2f} CPU s, a round {time.process_time() - started:.2f}"
        )


if __name__ == "__main__":
    for run in sys.argv[1:] or ("storage", "start"):
        with tempfile.TemporaryDirectory(dir=".") as folder, Harness(Path(folder)) as harness:
            {"storage": storage, "start": start}[run](harness)
