"""Some simulated weeks of office life, so that the demo has a history from its first second.

They are written straight into the server's database, since the API takes no readings from the past.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert

from roomprint.operations.history.periods import KINDS, LENGTHS_S, TALLY
from roomprint.operations.ingest.identities import DAY_S
from roomprint.operations.site import groups, recorded_zones
from roomprint.science.data.fingerprints import Ints
from roomprint.storage.database import DATABASE_FILE, Database
from roomprint.storage.models import Device, ListeningSpan, Period, StoredStay, StoredZone
from roomprint.storage.store import OpenSite, Store

DAYS: Final = 21
DAY_MINUTES: Final = 24 * 60
WORKERS: Final = 24  # each with one device that is not enrolled
# These stay in the building overnight.
EQUIPMENT: Final = ("cart", "toolbox")
# The server was off from then to then, in minutes after the first midnight, so that there is a gap to see.
OUTAGE: Final = (16 * DAY_MINUTES + 10 * 60, 16 * DAY_MINUTES + 15 * 60)


class _SimulatedStay(NamedTuple):
    start: int  # minutes after the first midnight
    end: int
    zone: int  # an index


def simulate(data: Path, site_name: str, devices: Sequence[str], seed: int = 0) -> None:
    """Add history of these enrolled devices, up to now. Call it before any monitor has reported."""
    database = Database.in_file(data / DATABASE_FILE, survives="a killed process")
    with closing(database), Store(database).record(site_name) as site:
        simulate_site(site, devices, seed)


def simulate_site(site: OpenSite, devices: Sequence[str], seed: int) -> None:
    """The same, within a transaction."""
    random, first = np.random.default_rng(seed), int(site.now // DAY_S - DAYS) * int(DAY_S)
    minutes = int(site.now - first) // 60
    zone_ids = recorded_zones.ensure(site, (zone.name for zone in site.all(StoredZone)))
    appeal = random.dirichlet(np.ones(len(zone_ids)))
    counts = np.zeros(((DAYS + 1) * DAY_MINUTES, len(zone_ids), len(KINDS)), np.int64)
    stays = {}
    for number, name in enumerate([*devices, *[""] * WORKERS]):
        own = _weeks(random, appeal, first, overnight=name in EQUIPMENT)
        stays[name] = [part for stay in own for part in _heard(stay, minutes)]
        for start, end, zone in stays[name]:
            counts[start:end, zone, 0 if name else 1 + (number % 4 > 0)] += 1
    _store_stays(site, {name: stays[name] for name in devices}, list(zone_ids.values()), first, minutes)
    _store_counts(site, counts, zone_ids, first, minutes)


def _weeks(
    random: np.random.Generator, appeal: NDArray[np.float64], first: int, *, overnight: bool
) -> Iterator[_SimulatedStay]:
    """Working days in a room of one's own, with shorter visits to others."""
    own, since = int(random.choice(len(appeal), p=appeal)), 0
    for day in range(DAYS + 1):
        is_weekend = (first // DAY_S + day + 3) % 7 >= 5  # 1970 began on a Thursday
        if random.random() > (0.05 if is_weekend else 0.85):
            continue
        arrives, leaves = (day * DAY_MINUTES + int(random.normal(60 * hour, 50)) for hour in (8.5, 17))
        now, since = arrives, since if overnight else arrives
        while (now := now + 5 + int(random.exponential(60))) < leaves:
            if (other := int(random.choice(len(appeal), p=appeal))) != own:
                yield _SimulatedStay(since, now, own)
                yield _SimulatedStay(now, since := now + 2 + int(random.exponential(20)), other)
                now = since
        if not overnight:
            yield _SimulatedStay(since, max(leaves, since + 1), own)
    if overnight:
        yield _SimulatedStay(since, (DAYS + 1) * DAY_MINUTES, own)


def _listened(minutes: int) -> list[tuple[int, int]]:
    return [(0, OUTAGE[0]), (OUTAGE[1], minutes)]


def _heard(stay: _SimulatedStay, minutes: int) -> Iterator[_SimulatedStay]:
    for since, until in _listened(minutes):
        if (start := max(stay.start, since)) < (end := min(stay.end, until)):
            yield _SimulatedStay(start, end, stay.zone)


def _store_stays(
    site: OpenSite, stays: dict[str, list[_SimulatedStay]], zone_ids: Sequence[int], first: int, minutes: int
) -> None:
    rows = []
    for name, own in stays.items():
        device_id = site.named(Device, name).id
        for stay, following in zip(own, [*own[1:], None], strict=True):
            destination = zone_ids[following.zone] if following and following.start == stay.end else None
            unheard = "outage" if stay.end in (OUTAGE[0], minutes) else "silence"
            rows.append(
                StoredStay(
                    site_id=site.row.id,
                    device_id=device_id,
                    zone_id=zone_ids[stay.zone],
                    start=first + 60 * stay.start,
                    end=first + 60 * stay.end,
                    ended_by="moved" if destination else unheard,
                    destination_id=destination,
                )
            )
    site.db.add_all(sorted(rows, key=lambda row: row.start))


def _store_counts(site: OpenSite, counts: Ints, zone_ids: dict[str, int], first: int, minutes: int) -> None:
    """`counts` has the shape (minutes, zones, kinds)."""
    seconds, names = np.zeros(len(counts)), list(zone_ids)
    for since, until in _listened(minutes):
        seconds[since:until] = 60
        for zone_id in zone_ids.values():
            site.add(ListeningSpan(zone_id=zone_id, start=first + 60 * since, end=first + 60 * until))
    members = {zone_id: [name] for name, zone_id in zone_ids.items()}
    members |= recorded_zones.totals(site, zone_ids, groups.listed(site))
    counts = np.stack(
        [counts[:, [names.index(name) for name in own]].sum(axis=1) for own in members.values()], 1
    )
    for length_s in LENGTHS_S:
        parts, weight = (
            counts.reshape(-1, length_s // 60, *counts.shape[1:]),
            seconds.reshape(-1, length_s // 60, 1),
        )
        devices, tallies = parts.sum(axis=3), np.zeros((len(parts), len(members)), TALLY)
        tallies["zone_id"], tallies["listened_s"] = list(members), weight.sum(axis=1)
        tallies["in_use_s"] = 60 * (devices > 0).sum(axis=1)
        for index, kind in enumerate(KINDS):
            tallies[kind] = 60 * parts[..., index].sum(axis=1)
        tallies["peak"], tallies["peak_after_s"] = devices.max(axis=1), 60 * devices.argmax(axis=1)
        rows = [
            {"start": start, "until": min(start + length_s, first + 60 * minutes), "tallies": own.tobytes()}
            for start, own in zip(range(first, first + 60 * len(counts), length_s), tallies, strict=True)
            if own["listened_s"][0]
        ]
        site.db.connection().execute(insert(Period).values(site_id=site.row.id, length_s=length_s), rows)
