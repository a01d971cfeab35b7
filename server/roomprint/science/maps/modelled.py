"""Modelled rows: what a device would sound like in the places that nobody has surveyed.

They come from the path-loss model and whatever the layout holds: monitors' zones and positions, drawn
zones, and the links of a self-survey. Measured rows calibrate the model, and replace it where they lie.
"""

from dataclasses import dataclass, replace
from typing import Final, Self

import numpy as np

from roomprint.science.data.fingerprints import NOT_HEARD, Floats, any_heard, heard
from roomprint.science.data.grouping import numbered
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.maps.links import SENSITIVITY_DBM, Links
from roomprint.science.spatial.cells import totals
from roomprint.science.spatial.path_loss import SHADOWING_DB, PathLoss, terms_at
from roomprint.science.spatial.regions import ROOM_M, Regions, ground_of, monitors_of

# physical: a worn or pocketed device against the path-loss prior, which is for a monitor's own beacon
DEVICE_DB: Final = -10.0
WALL_DB: Final = 5.0  # physical: between a stud wall's 3 dB and brick's 8 dB
# physical: the correlation of a device's shadowing with that of a monitor in its room
LINK_SHARE: Final = 0.6
ROWS_PER_ROOM: Final = 120  # budget: drawn at random for a zone that has no positions
MAX_LEVELS: Final = 2_000_000  # budget: rows times monitors, above which fewer are drawn
# tuned: so many measured rows have been all over a room, and leave the model nothing to add
ENOUGH_ROWS: Final = 300


@dataclass(frozen=True, eq=False)
class SiteModel:
    """The level that each monitor is expected to hear from any region of a site."""

    monitors: tuple[str, ...]
    places: Regions  # of the monitors
    loss: PathLoss
    link_db: Floats  # (monitors, monitors): how much louder each link is than the model

    @classmethod
    def of(cls, layout: Layout, measured: Survey | None = None) -> Self:
        """For the monitors whose zone or position is known. `measured` rows calibrate it."""
        monitors, places = monitors_of(layout)
        regions, rssi = places.take(slice(0)), np.empty((0, len(monitors)))
        if measured is not None and len(measured):
            regions, rssi = _mean_levels(measured.with_monitors(monitors), layout)
        terms, walls = _paths(regions, places)
        loss = PathLoss.fit(terms, (rssi + WALL_DB * walls - DEVICE_DB).astype(np.float32))
        model = cls(monitors, places, loss, np.zeros((len(monitors),) * 2))
        return replace(model, link_db=model._link_residuals(Links.of(monitors, layout.links)))

    def levels(self, regions: Regions) -> Floats:
        """(regions, monitors): the mean level in dBm, whether or not it is loud enough to be heard."""
        terms, walls = _paths(regions, self.places)
        near = regions.same_zone(self.places) * 1.0
        shadowing = near @ self.link_db / np.maximum(near.sum(axis=1, keepdims=True), 1)
        level = self.loss.levels(terms) + self.loss.offsets_db + DEVICE_DB - WALL_DB * walls
        return np.asarray(level + LINK_SHARE * shadowing * walls)

    def _link_residuals(self, links: Links) -> Floats:
        """A beacon's power is not a device's, so only the differences between links are kept."""
        was_heard = heard(links.levels)
        if not was_heard.any():
            return self.link_db
        one_way = np.where(was_heard, links.levels, 0)
        ways = was_heard * 1 + was_heard.T
        level, expected = (one_way + one_way.T) / np.maximum(ways, 1), self.levels(self.places)
        power_db = np.median((level - expected)[ways > 0])
        # Two monitors that hear others but not each other are at most as loud as the weakest link.
        linked = ways.sum(axis=0) > 0
        silent = np.outer(linked, linked) * (1 - np.eye(len(ways)))
        at_most = np.minimum(level[ways > 0].min() - power_db - expected, 0)
        return np.asarray(np.where(ways > 0, level - power_db - expected, silent * at_most))


def modelled_rows(layout: Layout, measured: Survey | None = None, seed: int = 0) -> Survey | None:
    """Virtual rows for the ground that `measured` does not cover; None if there is none to model."""
    model = SiteModel.of(layout, measured)
    if not model.monitors:
        return None
    ground, random = ground_of(layout, model.places), np.random.default_rng(seed)
    share = _unmeasured_share(ground, measured)
    rooms = max(int((~ground.placed).sum()), 1)
    draws = np.clip(MAX_LEVELS // (rooms * len(model.monitors)), 1, ROWS_PER_ROOM)
    count = np.where(ground.placed, share > 0, np.ceil(share * draws)).astype(int)
    ground = ground.take(np.repeat(np.arange(len(ground)), count))
    level = model.levels(ground)
    # A row with no position stands for any spot in its room, in any home.
    level += ~ground.placed[:, None] * random.normal(0, SHADOWING_DB, level.shape)
    rssi = np.where(level < SENSITIVITY_DBM, NOT_HEARD, np.minimum(level, -1).round(1))
    rows = Survey.of(model.monitors, rssi, zone=ground.zone, floor=ground.floor, xy=ground.xy, virtual=True)
    return rows.take(any_heard(rows.rssi)) if any_heard(rows.rssi).any() else None


def with_modelled_rows(survey: Survey, layout: Layout, seed: int = 0) -> Survey:
    """The survey, then modelled rows for the rest of the site. Monitors that it lacks become columns."""
    rows = modelled_rows(layout, survey.take(~survey.virtual), seed)
    return survey if rows is None else Survey.joined([survey, rows])


def _paths(regions: Regions, monitors: Regions) -> tuple[Floats, Floats]:
    """The path-loss terms, (regions, monitors, 3), and the walls on each path, (regions, monitors)."""
    zoned = (regions.zone != "")[:, None] & (monitors.zone != "")
    walls = zoned & ~regions.same_zone(monitors)
    return terms_at(regions.distances_m(monitors), regions.other_floor(monitors)), walls * 1.0


def _mean_levels(measured: Survey, layout: Layout) -> tuple[Regions, Floats]:
    """The mean of what was heard in each room-sized square, or each zone without positions."""
    group = numbered(measured.floor, measured.zone, *np.round(2 * measured.xy / ROOM_M).T)
    total, was_heard = totals(group), heard(measured.rssi)
    hits, rows = total @ (was_heard * 1.0), np.bincount(group)[:, None]
    mean = total @ np.where(was_heard, measured.rssi, 0) / np.maximum(hits, 1)
    first = measured.take(np.unique(group, return_index=True)[1])
    regions = Regions.of(first.floor, first.zone, total @ measured.xy / rows, layout)
    # Of a monitor that seldom hears, only the loud tail is known.
    return regions, np.where(hits >= rows / 2, mean, np.nan)


def _unmeasured_share(ground: Regions, measured: Survey | None) -> Floats:
    """(ground,): how much is left to the model, from 1 where nothing was measured to 0."""
    if measured is None or not len(measured):
        return np.ones(len(ground))
    zones, counts = np.unique(measured.zone[measured.has_zone], return_counts=True)
    rows_in = dict(zip(zones.tolist(), counts.tolist(), strict=True))
    rows = np.array([rows_in.get(zone, 0) for zone in ground.zone.tolist()])
    share = np.maximum(1 - rows / ENOUGH_ROWS, 0)
    placed = measured.take(measured.has_position)
    share[ground.gap_m(placed.floor, placed.xy) < ROOM_M / 2] = 0
    if len(zones):  # ground in no zone would only take devices out of the surveyed ones
        share[ground.zone == ""] = 0
    return np.asarray(share)
