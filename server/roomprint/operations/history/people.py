"""Estimated people, in the zones that have head counts: each zone's model, and the live counts with it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Final

import numpy as np
from sqlalchemy import ColumnElement, func, select

from roomprint.operations.history import periods
from roomprint.operations.history.periods import KINDS, LENGTHS_S, Tallies
from roomprint.operations.site import recorded_zones
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.tracking import snapshots
from roomprint.operations.tracking.snapshots import EstimateSnapshot, Occupancy
from roomprint.science.data.fingerprints import Floats, Ints
from roomprint.science.people import PeopleModel, calibrate, quiet_count
from roomprint.storage.models import HeadCount
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.errors import NotFoundError

# More add little, and older ones describe older phones.
NEWEST_USED: Final = 50
_HOUR_S: Final = LENGTHS_S[0]
_QUIET_OVER_S: Final = 7 * 24 * _HOUR_S
# Fewer may not include a night.
_QUIET_NEEDS_HOURS: Final = 24


def among_newest(site_id: int) -> ColumnElement[bool]:
    """The condition for a head count to be among the newest of its zone."""
    rank = func.row_number().over(partition_by=HeadCount.zone_id, order_by=HeadCount.time.desc())
    ranked = select(HeadCount.id, rank.label("rank")).where(HeadCount.site_id == site_id).subquery()
    return HeadCount.id.in_(select(ranked.c.id).where(ranked.c.rank <= NEWEST_USED))


def models(site: OpenSite) -> dict[int, PeopleModel]:
    """The model of each zone that its head counts calibrate, by the zone's id in history."""
    pairs = defaultdict(list)
    for row in site.all(HeadCount, among_newest(site.row.id)):
        pairs[row.zone_id].append((row.devices, row.people))
    if not pairs:
        return {}
    now = int(site.now // _HOUR_S) * _HOUR_S
    week = [tallies for tallies, _, _ in periods.read(site, [(now - _QUIET_OVER_S, now, 0)])]
    hours = np.concatenate([np.empty(0, periods.TALLY), *week])
    found = {}
    for zone_id, own in pairs.items():
        means = mean_devices(hours[(hours["zone_id"] == zone_id) & (hours["listened_s"] > 0)])
        devices, people = np.transpose(own)
        if model := calibrate(devices, people, quiet_count(means) if len(means) >= _QUIET_NEEDS_HOURS else 0):
            found[zone_id] = model
    return found


def mean_devices(tallies: Tallies) -> Floats:
    """Each tally's mean count, shape (tallies,). All must have been listened to."""
    return np.asarray(np.sum([tallies[kind] for kind in KINDS], axis=0) / tallies["listened_s"], float)


def person_seconds(tallies: Tallies, by_zone: Mapping[int, PeopleModel]) -> Iterator[tuple[Ints, Floats]]:
    """For each zone, its tallies' indices, and their `People` times their listened seconds, shape (n, 3)."""
    zone_ids = np.where(tallies["listened_s"] > 0, tallies["zone_id"], 0) if by_zone else None
    for zone_id, model in by_zone.items():
        own = tallies[rows := np.flatnonzero(zone_ids == zone_id)]
        yield rows, np.multiply(model.estimate(mean_devices(own)), own["listened_s"]).T


class PeopleCache:
    """Each site's models by zone name, so that a live count reads no database."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._sites: dict[int, tuple[tuple[int, int], dict[str, PeopleModel]]] = {}

    def refresh(self, configs: Iterable[SiteConfig]) -> None:
        """Fit a site's models again if it has changed, or if another hour's counts have come."""
        for config in configs:
            version = config.revision, int(self._store.clock() // _HOUR_S)
            if self._sites.get(config.id, (None,))[0] != version:
                with suppress(NotFoundError), self._store.read(config.name) as site:
                    by_id = models(site)
                    names = recorded_zones.names(site) if by_id else {}
                    self._sites[config.id] = version, {names[key]: model for key, model in by_id.items()}

    def occupancy(self, shown: Sequence[EstimateSnapshot], config: SiteConfig) -> Occupancy:
        """The live counts, with their people."""
        by_name = self._sites[config.id][1] if config.id in self._sites else {}
        occupancy = snapshots.occupancy(shown, config, self._store.clock())
        listened = snapshots.listened_zones(shown)
        for count in occupancy.zones:
            if count.zone in by_name and count.zone in listened:
                figures = np.round(by_name[count.zone].estimate([count.devices]), 1)
                count.people, count.people_low, count.people_high = figures.ravel().tolist()
        return occupancy
