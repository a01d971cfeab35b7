"""Estimated people, in the zones that have head counts: each zone's model, and the live counts with it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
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
from roomprint.science.data.fingerprints import Floats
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

# The model of each zone that its head counts calibrate, by the zone's name.
Models = Mapping[str, PeopleModel]


def among_newest(site_id: int) -> ColumnElement[bool]:
    """The condition for a head count to be among the newest of its zone."""
    rank = func.row_number().over(partition_by=HeadCount.zone_id, order_by=HeadCount.time.desc())
    ranked = select(HeadCount.id, rank.label("rank")).where(HeadCount.site_id == site_id).subquery()
    return HeadCount.id.in_(select(ranked.c.id).where(ranked.c.rank <= NEWEST_USED))


def _fitted(site: OpenSite) -> Models:
    pairs = defaultdict(list)
    columns = select(HeadCount.zone_id, HeadCount.devices, HeadCount.people)
    for zone_id, *pair in site.db.execute(columns.where(among_newest(site.row.id)).order_by(HeadCount.id)):
        pairs[zone_id].append(pair)
    if not pairs:
        return {}
    now, names, found = int(site.now // _HOUR_S) * _HOUR_S, recorded_zones.names(site), {}
    week = periods.between(site, _HOUR_S, now - _QUIET_OVER_S, now, list(pairs))
    for (zone_id, own), hours in zip(pairs.items(), week.T, strict=True):
        means = mean_devices(hours[hours["listened_s"] > 0])
        devices, people = np.transpose(own)
        if model := calibrate(devices, people, quiet_count(means) if len(means) >= _QUIET_NEEDS_HOURS else 0):
            found[names[zone_id]] = model
    return found


def mean_devices(tallies: Tallies) -> Floats:
    """Each tally's mean count, in the same shape. It is 0 for one that was not listened to."""
    device_s, listened_s = sum(tallies[kind] for kind in KINDS), tallies["listened_s"]
    return np.asarray(device_s / np.where(listened_s > 0, listened_s, 1), float)


class PeopleCache:
    """Each site's models, which are fitted again when it has changed, or another hour's counts have come."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._sites: dict[int, tuple[tuple[int, int], Models]] = {}

    def refresh(self, configs: Iterable[SiteConfig]) -> None:
        """Bring these sites' models up to date, so that a live count reads no database."""
        for config in configs:
            if self._sites.get(config.id, (None,))[0] != _version(config.revision, self._store.clock()):
                with suppress(NotFoundError), self._store.read(config.name) as site:
                    self.models(site)

    def models(self, site: OpenSite) -> Models:
        """A site's models, as of this transaction."""
        version, kept = _version(site.row.revision, site.now), self._sites.get(site.row.id)
        if kept is None or kept[0] != version:
            kept = self._sites[site.row.id] = version, _fitted(site)
        return kept[1]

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


def _version(revision: int, now: float) -> tuple[int, int]:
    return revision, int(now // _HOUR_S)
