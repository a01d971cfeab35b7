"""Two replicas and two workers on real NATS and PostgreSQL, beside one process that has the same readings."""

import itertools
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest

from roomprint_shared.builds import agent_build
from tests.daemons import Nats, Postgres, Server, Worker, eventually
from tests.harness import ROOMS
from tests.traffic import Traffic, answer, furnish, stored_batches

TAGS = {f"tag-{number}": f"c0:ff:ee:00:00:{number:02x}" for number in range(12)}
STRANGERS = [f"d4:00:00:00:00:{number:02x}" for number in range(30)]


def places(turn):
    """Everyone changes between the two ends of the flat at each turn."""
    ends = ("kitchen", "study")
    return {address: ends[(n % 3 + turn) % 2] for n, address in enumerate([*TAGS.values(), *STRANGERS])}


def shows(site, where):
    """Whether a server has every device where it is, freshly heard, and once."""
    page, occupancy = answer(site, "/estimates"), answer(site, "/occupancy")
    if not (page and occupancy):
        return False
    fresh = {e["device"]: e["zone"] for e in page["estimates"] if e["state"] == "present" and e["age_s"] < 5}
    counts = {zone["zone"]: zone["devices"] for zone in occupancy["zones"]}
    return all(fresh.get(name) == where[address] for name, address in TAGS.items()) and counts == {
        room: list(where.values()).count(room) for room in ROOMS
    }


def stays(site, name):
    """The rooms that a device's events say it has been in. They must alternate, with none told twice."""
    events = site.call("GET", "/events", device=name)["events"]
    assert [event["kind"] for event in events] == (["enter", "leave"] * len(events))[: len(events)]
    entered = [event["zone"] for event in events[::2]]
    assert [event["zone"] for event in events[1::2]] == entered[: len(events) // 2]
    return [room for room in entered if room != "hall"]  # it lies between the two


class Cluster:
    def __init__(self, folder, stack):
        self.postgres, self.nats = stack.enter_context(Postgres()), stack.enter_context(Nats(folder))
        settings = {"database_url": self.postgres.url(), "nats_url": self.nats.url}
        self.replicas = [Server(folder / f"replica-{number}", **settings) for number in range(2)]
        self.workers = [Worker(folder / f"worker-{number}.log", **settings) for number in range(2)]
        self.single = Server(folder / "single")
        everything = [*self.replicas, *self.workers, self.single]
        for daemon in everything:  # together, so that they also race to set up the schema
            stack.callback(daemon.start(wait=False).kill)
        for daemon in everything:
            daemon.wait()
        self.sites = [replica.site() for replica in self.replicas]

    def is_shared_evenly(self):
        told = (
            re.findall(r"tracking partitions \[(.*?)\]", worker.log.read_text()) for worker in self.workers
        )
        return [len(lists[-1].split()) if lists else 0 for lists in told] == [4, 4]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        running = Cluster(tmp_path_factory.mktemp("cluster"), stack)
        furnish(running.sites[0], TAGS)
        yield running


def test_it_agrees_with_one_process_and_loses_nothing_as_each_part_is_killed(cluster):
    single, (first, second) = cluster.single.site(), cluster.sites
    furnish(single, TAGS)
    eventually(cluster.is_shared_evenly)
    where, turns = places(0), itertools.count(1)

    def everyone_moves(*sites):
        began = time.monotonic()
        where.update(places(next(turns)))
        eventually(lambda: all(shows(site, where) for site in sites), what="the new rooms")
        recovered_s = time.monotonic() - began
        for site in (single, *sites):
            settled = {name: [where[address]] for name, address in TAGS.items()}
            eventually(
                lambda site=site, goal=settled: {n: stays(site, n)[-1:] for n in TAGS} == goal, what="events"
            )
        return round(recovered_s, 1)

    with Traffic(cluster.sites, where) as traffic, Traffic([single], where):
        eventually(lambda: all(stays(site, name) for site in (single, first) for name in TAGS))
        # Seconds until every replica has every device in its new room. Shown with -rP, and not judged here.
        recovery = {"nothing": everyone_moves(single, first, second)}
        assert second.call("GET", "/devices/tag-0/estimate")["heard"].keys() == {"m1", "m2", "m3"}

        cluster.workers[0].kill()
        recovery["a worker"] = everyone_moves(first, second)
        cluster.workers[0].start()
        eventually(cluster.is_shared_evenly)

        cluster.workers[1].process.send_signal(signal.SIGSTOP)
        recovery["a frozen worker"] = everyone_moves(first, second)
        cluster.workers[1].process.send_signal(signal.SIGCONT)

        for dead, alive in zip(cluster.replicas, (second, first), strict=True):
            dead.kill()
            recovery["a replica"] = everyone_moves(alive)
            dead.start()

        for name, service, end in (("NATS", cluster.nats, "kill"), ("PostgreSQL", cluster.postgres, "crash")):
            traffic.refusals.clear()
            getattr(service, end)()
            eventually(
                lambda: any("cannot be used" in refusal for refusal in traffic.refusals), what="a refusal"
            )
            service.start()
            recovery[name] = everyone_moves(first, second)
        traffic.flows()

    print("seconds to recover from losing", recovery)
    stored = stored_batches(cluster.single.data, cluster.postgres.url())
    assert traffic.acknowledged <= stored.keys()
    assert set(stored.values()) == {1}
    for name in TAGS:
        assert stays(first, name) == stays(single, name)
        assert len(stays(first, name)) == 8
        # An outage may cut a stay in two.
        stayed = [each["zone"] for each in second.call("GET", "/stays", device=name)["stays"]]
        assert [room for room, _ in itertools.groupby(stayed) if room != "hall"] == stays(first, name)
    (whole,) = second.call("GET", "/occupancy/periods", period="span", total=True)["periods"]
    assert whole["peak"] == len(where)


def test_any_replica_knows_of_a_batch_a_token_and_an_enrolment_window(cluster):
    first, second = cluster.sites
    batch = {"monitor": "m1", "radio": "ble", "batch": "once", "readings": [{"address": "held", "rssi": -20}]}
    first.call("POST", "/monitors/m1/enrolment")
    assert [site.call("POST", "/readings", batch)["accepted"] for site in cluster.sites] == [1, 0]
    window = eventually(lambda: second.call("GET", "/monitors/m1/enrolment")["candidates"])
    assert window[0]["address"] == "held"
    token = first.call("POST", "/tokens", {"role": "read"})["token"]
    assert cluster.replicas[1].site(token=token).call("GET", "/whoami")["role"] == "read"


def test_it_heals_when_nats_comes_back_empty_and_keeps_its_pseudonyms(cluster):
    def strangers():
        page = answer(cluster.sites[1], "/estimates", zone="hall") or {"estimates": []}
        return {estimate["device"] for estimate in page["estimates"] if estimate["age_s"] < 3}

    with Traffic(cluster.sites, {"lingers": "hall"}, name="healing") as traffic:
        before = eventually(strangers)
        cluster.nats.kill()
        shutil.rmtree(cluster.nats.log.parent / "jetstream")
        eventually(lambda: traffic.refusals)
        cluster.nats.start()
        traffic.flows()
        cluster.replicas[1].kill()
        cluster.replicas[1].start()
        traffic.flows()
        assert eventually(strangers) == before


def test_the_stream_holds_no_address(cluster):
    readings = [{"address": address, "rssi": -50} for address in (STRANGERS[0], TAGS["tag-0"])]
    cluster.sites[0].call(
        "POST", "/readings", {"monitor": "m1", "radio": "ble", "batch": "x", "readings": readings}
    )
    files = (path for path in (cluster.nats.log.parent / "jetstream").rglob("*") if path.is_file())
    stream = b"".join(path.read_bytes() for path in files)
    assert b'"m1"' in stream
    assert not re.search(b"d4:00:00|c0:ff:ee", stream)


def test_sessions_the_throttle_and_the_audit_log_are_shared_by_replicas(cluster):
    def request(replica, method, path, json=None, token=""):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx2.request(
            method, f"{cluster.replicas[replica].url}/api/v1{path}", json=json, headers=headers
        )

    credentials = {"name": "sam", "password": "a few unrelated words"}
    cluster.sites[0].call("POST", "/accounts", credentials | {"role": "read"})
    token = request(1, "POST", "/session", credentials).json()["token"]
    assert request(0, "GET", "/sites/home/events", token=token).status_code == 200
    eventually(lambda: cluster.sites[1].call("GET", "/audit", who="account sam", kind="read")["entries"])
    assert request(1, "DELETE", "/session", token=token).status_code == 204
    eventually(lambda: request(0, "GET", "/whoami", token=token).status_code == 401)
    wrong = credentials | {"password": "a guess"}
    with ThreadPoolExecutor(6) as guessers:
        statuses = guessers.map(lambda n: request(n % 2, "POST", "/session", wrong).status_code, range(6))
    assert sorted(statuses) == [401] * 5 + [429]


def test_a_rollout_reaches_monitors_through_either_replica(cluster):
    sites = {name: replica.site("fleet") for name, replica in zip("ab", cluster.replicas, strict=True)}
    builds = dict.fromkeys(sites, "old")

    def report(name):
        health = {"mode": "capture", "agent": {"build": builds[name], "remote_upgrades": "accepted"}}
        batch = {"monitor": name, "radio": "ble", "batch": "heartbeat", "health": health}
        return sites[name].call("POST", "/readings", batch)["upgrade"]

    def told():
        time.sleep(0.5)
        return [name for name in sites if report(name)]

    sites["a"].call("PUT", "", {})
    eventually(lambda: answer(sites["b"], ""))
    assert told() == []
    eventually(
        lambda: all(
            each["agent"] for site in sites.values() for each in site.call("GET", "/monitors")["monitors"]
        )
    )
    sites["b"].call("POST", "/rollout", {})
    assert eventually(told) == ["a"]
    builds["a"] = agent_build()
    eventually(lambda: told() == ["b"], 180)
    assert [each["state"] for each in sites["a"].call("GET", "/rollout")["upgrades"]] == [
        "upgraded",
        "upgrading",
    ]
    sites["a"].call("DELETE")
