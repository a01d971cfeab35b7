"""Modelled rows: what a device would sound like in the places that nobody has surveyed.

They come from the path-loss model and whatever the layout holds: monitors' zones and positions, drawn
zones, and the links of a self-survey. Measured rows calibrate the model, and replace it where they lie.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Final, Self

import numpy as np

from roomprint.science.data.fingerprints import (
    NOT_HEARD,
    NOT_LISTENING,
    Floats,
    Ints,
    Mask,
    Names,
    any_heard,
    heard,
    listening,
)
from roomprint.science.data.grouping import numbered
from roomprint.science.data.layout import Layout, Renaming
from roomprint.science.data.survey import Survey
from roomprint.science.data.walks import ENOUGH_VISITS, coverage
from roomprint.science.maps.links import SENSITIVITY_DBM, Links
from roomprint.science.parameters import EDGE_DB, GAIN_SPREAD_DB, SENSITIVITY_PERCENTILE
from roomprint.science.spatial.cells import totals
from roomprint.science.spatial.path_loss import SHADOWING_DB, PathLoss, terms_at
from roomprint.science.spatial.regions import ROOM_M, Regions, ground_of, monitors_of

# physical: against the path-loss prior, which is for a monitor's beacon. It makes a tag -59 dBm at 1 m.
DEVICE_DB: Final = -14.0
WALL_DB: Final = 5.0  # physical: between a stud wall's 3 dB and brick's 8 dB
UNKNOWN_WALLS: Final = 2.0  # physical: the usual number between two rooms that may not adjoin
# physical: how much of a link's excess loss a device near one end of it has too. Shadowing differs from
# spot to spot. Without positions, most of the excess is a distance that was guessed wrongly, which does not.
LINK_SHARES: Final = (0.5, 0.9)
# physical: a device louder than the model is heard where an ordinary one would be below the sensitivity
FAINTEST_DBM: Final = SENSITIVITY_DBM - GAIN_SPREAD_DB
ROWS_PER_ROOM: Final = 120  # budget: drawn at random for a zone that has no positions
MAX_LEVELS: Final = 2_000_000  # budget: rows times monitors, above which fewer are drawn
MAX_MONITORS: Final = 1_500  # budget: with more, even one row for each would far exceed that
NEAR_SCATTER_DB: Final = 8.0  # physical: over a room, at a monitor that is from 0.5 m to 4 m away
FAR_SCATTER_DB: Final = 2.0  # tuned: at the others. More makes the modelled parts of a room lean at random.
SECOND_MONITOR_DB: Final = 8.0  # physical: a room's other monitors are about twice as far as the nearest
MODEL_ERROR_DB: Final = 8.0  # physical: shadowing, and the walls and distances that were only guessed
# tuned: a brief visit shares its zone evenly with the model, which keeps at least and at most so many rows
VISITED_ROWS: Final = (10, 30)
ENOUGH_ROWS: Final = 300  # tuned: so many have been all over it, and leave the model nothing to add
REACH_M: Final = 1.5  # tuned: within this distance of a measured position, interpolation beats the model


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
        model = cls(monitors, places, _fitted(regions, places, rssi), np.zeros((len(monitors),) * 2))
        links = _both_ways(Links.of(monitors, layout.links))
        if (was_heard := np.isfinite(links)).any():
            # A beacon's power is not a device's, so only the differences between links are kept.
            links -= np.median((links - model.levels(places))[was_heard])
            both = Regions.joined([regions, places])
            model = replace(model, loss=_fitted(both, places, np.vstack([rssi, links])))
        # A path loses the same both ways. So what was measured in one monitor's zone, at another monitor,
        # also says what the first would hear from the zone of the second.
        of_zones = _mean_over(places.same_zone(regions), _excess(rssi, model.levels(regions)))
        found = np.stack([_excess(links, model.levels(places)), of_zones, of_zones.T])
        link_db = np.nansum(found, axis=0) / np.maximum(np.isfinite(found).sum(axis=0), 1)
        # One visit may be a loud device beside a monitor. Trusted fully, it would put weak devices outside.
        louder_db = max(model.loss.coefficients[0] - PathLoss.typical().coefficients[0], 0)
        loss = replace(model.loss, offsets_db=model.loss.offsets_db - louder_db / (1 + len(regions) ** 2))
        return cls(monitors, places, loss, link_db * ~places.same_zone(places))

    def levels(self, regions: Regions) -> Floats:
        """(regions, monitors): the mean level in dBm, whether or not it is loud enough to be heard."""
        terms, walls = _paths(regions, self.places)
        level = self.loss.levels(terms) + self.loss.offsets_db + DEVICE_DB - WALL_DB * walls
        # A device shares the obstacles of the monitors in its zone, and more so the nearer it is to them.
        near = (walls == 0) * np.exp(-0.5 * (regions.distances_m(self.places) / ROOM_M) ** 2)
        shadowing = near @ self.link_db / np.maximum(near.sum(axis=1, keepdims=True), 1)
        return np.asarray(
            level + np.where(regions.placed[:, None] & self.places.placed, *LINK_SHARES) * shadowing
        )


def modelled_rows(layout: Layout, measured: Survey | None = None, seed: int = 0) -> Survey | None:
    """Virtual rows for the ground that `measured` does not cover; None if there is none to model."""
    if not 0 < len(layout.monitor_names) <= MAX_MONITORS:
        return None
    model = SiteModel.of(layout, measured)
    most = MAX_LEVELS // len(model.monitors)
    ground = ground_of(layout, model.places, most)
    wanted, placed = _rows_wanted(ground, model, measured), ground.placed
    draws = np.clip(most // max((~placed).sum(), 1), 1, ROWS_PER_ROOM)
    count = np.minimum(wanted, np.where(placed, 1, draws))
    ground = ground.take(np.repeat(np.arange(len(ground)), count))
    level = model.levels(ground)
    own = ground.take(~ground.placed).same_zone(model.places)
    level[~ground.placed] += _scatter(own, count[~placed], seed)
    rssi = np.where(level < FAINTEST_DBM, NOT_HEARD, np.minimum(level, -1).round(1))
    rows = Survey.from_levels(
        model.monitors, rssi, zone=ground.zone, floor=ground.floor, xy=ground.xy, virtual=True
    )
    return rows.take(any_heard(rows.rssi)) if any_heard(rows.rssi).any() else None


def with_modelled_rows(survey: Survey, layout: Layout, seed: int = 0) -> Survey:
    """The survey, then modelled rows for the rest of the site. Monitors that it lacks become columns."""
    measured = survey.take(~survey.virtual)
    layout, unnamed = _with_unnamed_rooms(layout, measured)
    rows = modelled_rows(layout, measured.take(measured.has_zone | measured.has_position), seed)
    return survey if rows is None else Survey.joined([survey, unnamed.survey(rows)])


def with_model_error(survey: Survey, first: int, seed: int = 0) -> Survey:
    """A copy whose modelled rows, from `first` on, scatter and go unheard as real ones would.

    The zone model learns each level's spread from its rows. Beside a long survey, a modelled room that
    claimed to be exact would never be chosen.
    """
    measured, level = survey.rssi[~survey.virtual], survey.rssi[first:]
    if not len(level) or not len(measured):
        return survey
    level = level + np.random.default_rng(seed).normal(0, MODEL_ERROR_DB, level.shape).astype(np.float32)
    edge_dbm = np.percentile(measured[heard(measured)], SENSITIVITY_PERCENTILE) + EDGE_DB
    return replace(
        survey, rssi=np.vstack([survey.rssi[:first], np.where(level < edge_dbm, NOT_HEARD, level)])
    )


def _with_unnamed_rooms(layout: Layout, measured: Survey) -> tuple[Layout, Renaming]:
    """A room for each monitor that is in no zone and has no position, and the renaming that blanks those.

    The loudest monitor of a measured zone needs none, since the ground around it is known.
    """
    lone = {each.monitor for each in layout.monitor_zones if not each.zone}
    if not lone:
        return layout, Renaming()
    known = {each.monitor for each in layout.monitors}
    if len(measured):
        loudness = totals(numbered(measured.zone)) @ np.fmax(measured.rssi, FAINTEST_DBM)
        known |= {measured.monitors[column] for column in loudness.argmax(axis=1)}
    rooms = [each for each in layout.monitor_zones if each.zone]
    # A zone's name has no line break, so these are new.
    unnamed = [
        replace(each, zone=f"\n{each.monitor}")
        for each in layout.monitor_zones
        if each.monitor in lone - known
    ]
    return replace(layout, monitor_zones=(*rooms, *unnamed)), Renaming({each.zone: "" for each in unnamed})


def _scatter(own: Mask, counts: Ints, seed: int) -> Floats:
    """Deviations in dB for rows that stand for any spot in their room. `counts` has each room's rows.

    `own` is (rows, monitors): the monitor is in the row's room. Those take turns to be the nearest. Every
    room gets the same draws, starting from that monitor, so that chance favours none of them.
    """
    rows, monitors = own.shape
    row = np.arange(rows) - np.repeat(np.cumsum(counts) - counts, counts)
    near = own & (own.cumsum(axis=1) - 1 == (row // 2 % own.sum(axis=1))[:, None])
    half = np.random.default_rng(seed).standard_normal((ROWS_PER_ROOM, monitors))
    draws = np.stack([half, -half], axis=1).reshape(-1, monitors)
    draws = draws[row[:, None], np.arange(monitors) - near.argmax(axis=1)[:, None]]
    far = FAR_SCATTER_DB * draws - SECOND_MONITOR_DB * own
    return np.asarray(np.where(near, NEAR_SCATTER_DB * draws, far))


def _paths(regions: Regions, monitors: Regions) -> tuple[Floats, Floats]:
    """The path-loss terms, (regions, monitors, 3), and the walls on each path, (regions, monitors)."""
    apart = (regions.zone != "")[:, None] & (monitors.zone != "") & ~regions.same_zone(monitors)
    # Over a known distance, the path-loss exponent stands for all walls but the first.
    known = regions.placed[:, None] & monitors.placed
    walls = np.where(known, apart, UNKNOWN_WALLS * ~regions.same_zone(monitors))
    return terms_at(regions.distances_m(monitors), regions.other_floor(monitors)), walls


def _fitted(regions: Regions, monitors: Regions, rssi: Floats) -> PathLoss:
    terms, walls = _paths(regions, monitors)
    extra_db = DEVICE_DB - WALL_DB * walls
    loss = PathLoss.fit(terms, (rssi - extra_db).astype(np.float32))
    if not np.isfinite(rssi).any():
        return loss
    # Silence is a censored level. It counts as the faintest one heard, where the first fit expects more.
    faintest = rssi[np.isfinite(rssi)].min()
    censored = np.isneginf(rssi) & (loss.levels(terms) + extra_db > faintest)
    return PathLoss.fit(terms, (np.where(censored, faintest, rssi) - extra_db).astype(np.float32))


def _excess(rssi: Floats, expected: Floats) -> Floats:
    """How much louder each level is than expected. Silence is at most the faintest level that was heard."""
    faintest = rssi[np.isfinite(rssi)].min(initial=0)
    return np.where(np.isneginf(rssi), np.minimum(faintest - expected, 0), rssi - expected)


def _mean_over(members: Mask, values: Floats) -> Floats:
    """For each row of `members`, the mean of the known values in the rows that it marks; NaN with none."""
    counts = members * 1.0 @ np.isfinite(values)
    return np.where(counts > 0, members * 1.0 @ np.nan_to_num(values) / np.maximum(counts, 1), np.nan)


def _both_ways(links: Links) -> Floats:
    """The mean of each link's directions. It is unknown at a monitor that has no link at all."""
    was_heard = heard(links.levels)
    one_way, ways = np.where(was_heard, links.levels, 0), was_heard * 1 + was_heard.T
    level = np.where(ways > 0, (one_way + one_way.T) / np.maximum(ways, 1), NOT_HEARD)
    unlinked = ways.sum(axis=0) == 0
    level[unlinked] = level[:, unlinked] = NOT_LISTENING
    np.fill_diagonal(level, NOT_LISTENING)
    return level


def _mean_levels(measured: Survey, layout: Layout) -> tuple[Regions, Floats]:
    """The mean of what was heard in each square of half a room, or each zone without positions."""
    measured = measured.take(slice(None, None, 1 + measured.rssi.size // MAX_LEVELS))
    group = numbered(measured.floor, measured.zone, *np.round(2 * measured.xy / ROOM_M).T)
    total, was_heard = totals(group), heard(measured.rssi)
    hits, chances = total @ (was_heard * 1.0), total @ (listening(measured.rssi) * 1.0)
    mean = total @ np.where(was_heard, measured.rssi, 0) / np.maximum(hits, 1)
    first = measured.take(np.unique(group, return_index=True)[1])
    regions = Regions.of(first.floor, first.zone, total @ measured.xy / np.bincount(group)[:, None], layout)
    # Of a monitor that seldom hears, only the loud tail is known.
    return regions, np.select([chances == 0, hits < chances / 2], [NOT_LISTENING, NOT_HEARD], mean)


def _rows_wanted(ground: Regions, model: SiteModel, measured: Survey | None) -> Ints:
    """(ground,): how many rows are left to the model; none where enough was measured."""
    if measured is None or not len(measured):
        return np.full(len(ground), ROWS_PER_ROOM)
    # A row with a position covers the ground around it, and one without covers a little of all its zone.
    rows_in, unplaced_in = (
        Counter(z.tolist()) for z in (measured.zone, measured.zone[~measured.has_position])
    )
    zones = zip(ground.zone.tolist(), ground.placed, strict=True)
    rows = np.array([(unplaced_in if placed else rows_in)[zone] for zone, placed in zones])
    wanted = np.where(rows > 0, np.clip(rows, *VISITED_ROWS), ROWS_PER_ROOM) * (rows < ENOUGH_ROWS)
    # In a zone that was walked enough, modelled rows would only take measured spots from neighbours.
    walked = coverage(measured.take(~measured.has_position))
    wanted[np.isin(ground.zone, [zone for zone in walked if walked[zone].visits >= ENOUGH_VISITS])] = 0
    wanted[(rows > 0) & ~ground.placed & np.isin(ground.zone, _sharing_a_monitor(model, measured))] = 0
    points = measured.take(measured.has_position)
    wanted[ground.gap_m(points.floor, points.xy) < REACH_M] = 0
    if measured.has_zone.any():
        wanted[(ground.zone == "") & ~_far_from_survey(ground, model, measured)] = 0
    return np.asarray(wanted)


def _sharing_a_monitor(model: SiteModel, measured: Survey) -> Names:
    """The zones whose monitor is also the loudest in a measured zone that has none.

    All that their modelled rows say is that this monitor is the loudest, which is as true of the neighbour.
    """
    others = measured.take(measured.has_zone & ~np.isin(measured.zone, model.places.zone))
    if not len(others):
        return others.zone
    loudness = totals(numbered(others.zone)) @ np.fmax(others.levels_at(model.monitors), FAINTEST_DBM)
    return np.asarray(model.places.zone[loudness.argmax(axis=1)])


def _far_from_survey(ground: Regions, model: SiteModel, measured: Survey) -> Mask:
    """Ground in no zone takes devices out of the surveyed ones, so it is kept only where they cannot be.

    That is near the monitors that the survey never came close to, and only while those are the majority.
    """
    rssi = measured.levels_at(model.monitors)
    loudest = np.fmax.reduce(measured.rssi, axis=1, keepdims=True)
    visited = (rssi >= loudest - SHADOWING_DB).mean(axis=0) > 1 / (4 * len(model.monitors))
    return np.asarray(~visited[model.levels(ground).argmax(axis=1)] & (visited.mean() < 0.5))
