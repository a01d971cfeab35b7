"""Ingest with everything on, beside a bare route in the same run.

python -m tests.bench.ingest [CASE ...] [--seconds 30]

The cases are sqlite, postgres, cluster, growth, crowd, campus, churn and overload.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import uvloop

from roomprint.science.data.fingerprints import NOT_HEARD
from roomprint.science.data.survey import Survey
from roomprint.tables import read_survey, survey_csv
from roomprint_shared.wire import MAX_BATCH_READINGS
from tests.bench.load import BATCH_READINGS, PROBE_EVERY_S, Load, batches_of
from tests.daemons import Daemon, Nats, Postgres, Server, Worker, eventually, free_port
from tests.reference import REFERENCE
from tests.traffic import answer

DEVICES = 5_000
CROWD = 50_000
WARM_UP_S = 5
# Of the campus's 50, as many as two cores can carry.
CAMPUS_BUILDINGS = 20


def cpu_s(daemon):
    """With its children, living or ended, which for PostgreSQL do the work."""
    pid = daemon.process.pid
    family = [pid, *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    fields = (Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split() for member in family)
    return sum(int(ticks) for own in fields for ticks in own[11:15]) / os.sysconf("SC_CLK_TCK")


def resident_mb(daemon):
    return (
        int(Path(f"/proc/{daemon.process.pid}/statm").read_text().split()[1])
        * os.sysconf("SC_PAGE_SIZE")
        / 1e6
    )


@contextmanager
def deployed(kind, folder):
    """The processes by name, the server first."""
    with ExitStack() as stack:
        others, settings = {}, {}
        if kind in ("postgres", "cluster"):
            others["PostgreSQL"] = stack.enter_context(Postgres())
            settings["database_url"] = others["PostgreSQL"].url()
        if kind == "cluster":
            others["NATS"] = stack.enter_context(Nats(folder))
            settings["nats_url"] = others["NATS"].url
            others["worker"] = stack.enter_context(Worker(folder / "worker.log", **settings))
        yield {"server": stack.enter_context(Server(folder, **settings)), **others}


def set_up(site, survey, probes):
    site.call("PUT", "", {"max_devices": 60_000})
    site.request("POST", "/surveys?radio=wifi", content=survey_csv(survey))
    for name in probes:
        site.call("PUT", f"/devices/{name}", {"address": name})
    tokens = {
        m: site.call("POST", "/tokens", {"role": "monitor", "monitor": m})["token"] for m in survey.monitors
    }
    eventually(lambda: site.call("GET")["maps"] and answer(site, "/occupancy"), 600)
    return tokens


def measure(name, daemons, load, seconds, probes=()):
    """Prints a line, and returns the readings accepted each second."""
    uvloop.run(load.run(WARM_UP_S, reads=bool(probes)))  # a route's first call prepares it
    load.statuses.clear()
    load.reads_s.clear()
    before, began = {key: cpu_s(daemon) for key, daemon in daemons.items()}, time.monotonic()
    uvloop.run(load.run(seconds, probes, reads=bool(probes)))
    rate, elapsed = load.statuses[200] * load.size / seconds, time.monotonic() - began
    cores = ", ".join(f"{key} {(cpu_s(d) - before[key]) / elapsed:.2f}" for key, d in daemons.items())
    memory = ", ".join(
        f"{key} {resident_mb(d):.0f}" for key, d in daemons.items() if key in ("server", "worker")
    )
    print(
        f"{name}: {rate:,.0f} readings/s; answers {dict(load.statuses)}; cores: {cores}; MB: {memory}",
        flush=True,
    )
    timings = {"reading to estimate": load.delays_s, **load.reads_s} if probes else {}
    for what, times in timings.items():
        median, worst = 1_000 * np.quantile(times, (0.5, 0.99), method="higher")
        print(f"    {what:24} median {median:6.0f} ms, 99th percentile {worst:6.0f} ms, of {len(times)}")
    return rate


def bare(batches, seconds):
    with tempfile.TemporaryDirectory() as folder:
        port = free_port()
        command = [
            sys.executable,
            "-m",
            "uvicorn",
            "tests.bench.bare_route:app",
            "--port",
            port,
            "--no-access-log",
        ]
        environment = {**os.environ, "BARE_DATABASE": f"{folder}/bare.db"}
        with Daemon(command, Path(folder, "log"), port, env=environment) as daemon:
            return measure("bare route", {"server": daemon}, Load([port], batches, defaultdict(str)), seconds)


def real(name, kind, survey, devices, seconds, rate=None, size=BATCH_READINGS):
    probes = [f"probe-{number}" for number in range(int(seconds / PROBE_EVERY_S))]
    with tempfile.TemporaryDirectory() as folder, deployed(kind, Path(folder)) as daemons:
        site = daemons["server"].site()
        batches, tokens = batches_of(survey, devices, size), set_up(site, survey, probes)
        load = Load([daemons["server"].port], batches, tokens, rate=rate, size=size)
        measured = measure(name, daemons, load, seconds, probes)
        placed = sum(zone["devices"] for zone in site.call("GET", "/occupancy")["zones"])
        print(f"    devices placed: {placed:,}")
        return measured


def copies(survey, count):
    """As many buildings, out of each other's earshot."""
    parts = [
        replace(
            survey,
            monitors=tuple(f"{name}-{copy}" for name in survey.monitors),
            zone=np.char.add(survey.zone, f"-{copy}"),
            floor=np.char.add(survey.floor, f"-{copy}"),
        )
        for copy in range(count)
    ]
    whole = Survey.joined(parts)
    return replace(whole, rssi=np.where(np.isnan(whole.rssi), np.float32(NOT_HEARD), whole.rssi))


def growth(survey, seconds):
    """Each device is heard twice a second: ten times the devices is ten times the work."""
    for devices, buildings in ((1_000, 1), (10_000, 1), (1_000, 10)):
        site = copies(survey, buildings)
        name = f"{devices:,} devices, {len(site.monitors)} monitors"
        real(name, "sqlite", site, devices, seconds, rate=2 * devices)


def crowd(survey, seconds):
    """The most devices that one process should carry, each heard twice a second.

    An agent sends one batch a second, however many it hears. Small batches stand for many more monitors.
    """
    as_agents_send = 2 * CROWD // len(survey.monitors)
    for devices, size in ((CROWD, as_agents_send), (CROWD // 2, BATCH_READINGS), (CROWD, BATCH_READINGS)):
        name = f"{devices:,} devices, in batches of {size:,}"
        real(name, "sqlite", survey, devices, seconds, rate=2 * devices, size=size)


def campus(survey, seconds):
    """Part of the sizing table's campus, in a cluster: ten devices a monitor, heard eight times a second."""
    site = copies(survey.take(slice(None, None, 2)), CAMPUS_BUILDINGS)
    devices = 10 * len(site.monitors)
    name = f"{devices:,} devices, {len(site.monitors)} monitors"
    real(name, "cluster", site, devices, seconds, rate=8 * devices)


def churn(survey, seconds):
    """Every address is new. Memory must level off once the device limit is reached."""
    with tempfile.TemporaryDirectory() as folder, deployed("sqlite", Path(folder)) as daemons:
        tokens = set_up(daemons["server"].site(), survey, [])
        load = Load([daemons["server"].port], batches_of(survey, DEVICES), tokens, rate=10_000, churn=True)
        for number in range(6):
            measure(f"churn, round {number + 1}", daemons, load, seconds // 2)


def overload(survey, seconds):
    """The longest batches, as fast as 80 connections can send them."""
    with tempfile.TemporaryDirectory() as folder, deployed("sqlite", Path(folder)) as daemons:
        tokens = set_up(daemons["server"].site(), survey, [])
        batches = batches_of(survey, 10 * DEVICES, size=MAX_BATCH_READINGS)
        load = Load([daemons["server"].port], batches, tokens, connections=80, size=MAX_BATCH_READINGS)
        measure("overload", daemons, load, seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=["sqlite", "postgres"])
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--rate", type=int, help="readings a second; by default, as many as it takes")
    arguments = parser.parse_args()
    survey = read_survey(REFERENCE / "cases/uji-one-floor/survey.csv.gz")
    bare_rate = partial(bare, batches_of(survey, DEVICES), arguments.seconds // 2)
    baseline = bare_rate()
    for kind in arguments.runs:
        if special := {case.__name__: case for case in (growth, crowd, campus, churn, overload)}.get(kind):
            special(survey, arguments.seconds)
        else:
            rate = real(kind, kind, survey, DEVICES, arguments.seconds, arguments.rate)
            # A shared machine's speed drifts, so the baseline is taken on both sides.
            before, baseline = baseline, bare_rate()
            print(f"    {2 * rate / (before + baseline):.2f} of the bare route's rate")


if __name__ == "__main__":
    main()
