"""The zone model: a hidden Markov model with several states in each zone, learned from a survey.

A state is a part of a zone that sounds alike, such as the sofa or the doorway. A timed survey also shows
which states follow which, and how long people stay in each.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from threadpoolctl import ThreadpoolController

from roomprint.science.data.fingerprints import Floats, Ints, Levels, Mask, Names, heard, listening
from roomprint.science.data.grouping import numbered
from roomprint.science.data.layout import Renaming
from roomprint.science.data.survey import Survey
from roomprint.science.parameters import (
    BRIEF_ROWS,
    CLUSTERING_WINDOWS_S,
    LEAST_DETECTION,
    MAX_STATE_LINKS,
    MAX_STATES,
    MAX_STATES_PER_ZONE,
    STATE_NOISE_DB,
    STATES_PER_ROOT_ROW,
    STEP_GAP_S,
    SURVEYED_VARIANCE,
)
from roomprint.science.spatial.cells import spots_visited, totals

_PREFIX = "state_"  # of its arrays in a stored map
_CLUSTERED_ROWS = 3_000  # of one zone; more take longer and give the same clusters


@dataclass(frozen=True, eq=False)
class ZoneModel:
    """What each monitor hears from each state, and the moves between states that the survey recorded."""

    zone: Names  # (states,); "" for ground that is in no zone
    level: Levels  # (states, monitors): the mean of what was heard, in dBm
    spread: Levels  # (states, monitors): the scale of the levels about that mean, in dB
    detection: Levels  # (states, monitors): the chance of being heard
    known: Mask  # (states, monitors): the monitor was listening there; otherwise the above are guesses
    rows: Floats  # (states,): measured fingerprints
    moves: Floats  # (states, states): how often the survey went from each to each
    seconds: Floats  # (states,): how long it was timed in each

    @property
    def usual_rows(self) -> float:
        """The measured fingerprints of the median zone."""
        return float(np.median(np.bincount(numbered(self.zone), self.rows)))

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The model as a stored map holds it."""
        return {_PREFIX + field.name: getattr(self, field.name) for field in fields(self)}

    def take(self, states: Mask) -> Self:
        """Some of the states."""
        columns = {field.name: getattr(self, field.name)[states] for field in fields(self)}
        return type(self)(**columns | {"moves": columns["moves"][:, states]})

    @classmethod
    def joined(cls, models: Sequence["ZoneModel"]) -> Self:
        """The states of all, which must have the same monitors."""
        columns = {
            field.name: np.concatenate([getattr(model, field.name) for model in models])
            for field in fields(cls)
            if field.name != "moves"
        }
        return cls(**columns, moves=block_diag(*(model.moves for model in models)))

    @classmethod
    def stored(cls, arrays: Mapping[str, NDArray[Any]], renaming: Renaming) -> Self | None:
        """The model among a stored map's arrays, if it has one, with its zones renamed."""
        if _PREFIX + "zone" not in arrays:
            return None
        zone, *others = (arrays[_PREFIX + field.name] for field in fields(cls))
        return cls(np.array([renaming.of_zone(name) for name in zone.tolist()], np.str_), *others)


def state_budget(monitors: int) -> int:
    """The most states that are tracked at a site with so many monitors."""
    return min(MAX_STATES, MAX_STATE_LINKS // monitors)


def learn_zone_model(survey: Survey, seed: int, most_states: int = MAX_STATES) -> ZoneModel | None:
    """None for a survey with no zones, or with too many for their states to be tracked densely."""
    budget = min(most_states, state_budget(len(survey.monitors)))
    if not survey.has_zone.any() or len(np.unique(survey.zone)) > budget:
        return None
    survey = survey.take(np.lexsort((survey.time, survey.device)))
    gap_s = np.diff(survey.time)
    follows = (gap_s > 0) & (gap_s <= STEP_GAP_S) & (survey.device[1:] == survey.device[:-1])
    follows &= ~survey.virtual[1:] & ~survey.virtual[:-1]
    zone = numbered(survey.zone)
    parts = np.clip(
        STATES_PER_ROOT_ROW * np.sqrt(np.bincount(zone, ~survey.virtual)), 1, MAX_STATES_PER_ZONE
    ).astype(int)
    # Separate visits show a few spots, and not how a zone is lived in: one state a zone fits them better.
    if (follows & (np.diff(zone) != 0)).sum() < len(parts):
        parts[:] = 1
    # In a brief survey, though, the mean of two corners would sound like neither.
    if (brief := np.bincount(zone) <= BRIEF_ROWS).any():
        parts = np.maximum(parts, spots_visited(survey, zone) * brief)
    # Short and long averages cut a zone up differently, and both sets of states together beat either.
    both = parts.max() > 1 and len(CLUSTERING_WINDOWS_S) * len(parts) < budget / 2
    windows_s = CLUSTERING_WINDOWS_S if both else CLUSTERING_WINDOWS_S[:1]
    spare = budget // len(windows_s) - len(parts)
    parts = 1 + ((parts - 1) * min(1, spare / max((parts - 1).sum(), 1))).astype(int)
    gap_s = np.where(follows, gap_s, np.inf)
    sets = [_states(_smoothed(survey.rssi, gap_s, window_s), zone, parts, seed) for window_s in windows_s]
    return ZoneModel.joined([_counted(survey, state, gap_s, 1 / len(sets)) for state in sets])


def _counted(survey: Survey, state: Ints, gap_s: Floats, share: float) -> ZoneModel:
    """The model with these states, in which each row counts for `share` of one."""
    follows, count = np.isfinite(gap_s), state.max() + 1
    start, end = state[:-1][follows], state[1:][follows]
    moves = np.zeros((count, count))
    np.add.at(moves, (start, end), start != end)
    rows = np.bincount(state, share * ~survey.virtual).astype(float)
    telling = ~survey.virtual | (rows[state] == 0)
    return ZoneModel(
        survey.zone[np.unique(state, return_index=True)[1]],
        *_emissions(survey.rssi, state),
        totals(state) @ (listening(survey.rssi) & telling[:, None]).astype(float) > 0,
        rows,
        share * moves,
        np.bincount(start, share * gap_s[follows], count).astype(float),
    )


def _smoothed(rssi: Levels, gap_s: Floats, window_s: float) -> Floats:
    """Each row's mean with those just before it, where silence counts as the faintest level."""
    levels = np.fmax(rssi, rssi[heard(rssi)].min())
    clock = np.append(0, np.minimum(gap_s, 2 * window_s).cumsum())
    first = np.searchsorted(clock, clock - window_s, side="right")
    sums = np.vstack([np.zeros(levels.shape[1]), levels.cumsum(axis=0, dtype=float)])
    return np.asarray((sums[1:] - sums[first]) / (np.arange(1, len(levels) + 1) - first)[:, None])


def _states(levels: Floats, zone: Ints, parts: Ints, seed: int) -> Ints:
    """Each row's state: one of its zone's k-means clusters, of which `parts` has the number."""
    cluster = np.zeros(len(zone), np.int64)
    for number in np.flatnonzero(parts > 1):
        cluster[zone == number] = _clusters(levels[zone == number], parts[number], seed)
    return numbered(zone, cluster)


def _clusters(levels: Floats, most: int, seed: int) -> Ints:
    from sklearn import config_context
    from sklearn.cluster import KMeans

    sample = levels[:: 1 + len(levels) // _CLUSTERED_ROWS]
    k_means = KMeans(min(most, len(set(map(bytes, sample.round(1))))), n_init=1, random_state=seed)
    # With so few rows, threads mostly wait for each other, above all on a busy machine.
    with (
        _thread_pools().limit(limits=1, user_api="openmp"),
        config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        k_means.fit(sample)
        return np.asarray(
            k_means.labels_ if len(sample) == len(levels) else k_means.predict(levels), np.int64
        )


@cache
def _thread_pools() -> ThreadpoolController:
    """Those of the libraries that are loaded by now. Finding them scans every loaded library."""
    return ThreadpoolController()


def detection_of(hits: Floats, trials: Floats) -> Floats:
    """The chance of being heard, for a monitor that heard so many of so many rows."""
    return np.asarray(np.clip((hits + 0.5) / (trials + 1), LEAST_DETECTION, 1 - LEAST_DETECTION))


def _emissions(rssi: Levels, state: Ints) -> tuple[Levels, Levels, Levels]:
    """Each state's level, spread and detection chance at each monitor."""
    by_state, was_heard = totals(state), heard(rssi)
    levels = np.where(was_heard, rssi, 0).astype(float)
    hits, chances = by_state @ was_heard.astype(float), by_state @ listening(rssi).astype(float)
    level = np.where(hits > 0, by_state @ levels / np.maximum(hits, 1), rssi[was_heard].min())
    variance = by_state @ (was_heard * (levels - level[state]) ** 2) / np.maximum(hits, 1)
    spread = np.sqrt(SURVEYED_VARIANCE * variance + STATE_NOISE_DB**2)
    detection = detection_of(hits, chances)

    # Where a monitor was not listening, anything that it hears elsewhere is possible.
    known = chances > 0
    states = np.maximum(known.sum(axis=0), 1)
    usual = (level * known).sum(axis=0) / states
    widest = np.sqrt((known * (level - usual) ** 2).sum(axis=0) / states + STATE_NOISE_DB**2)
    level, spread = np.where(known, level, usual), np.where(known, spread, widest)
    return level.astype(np.float32), spread.astype(np.float32), detection.astype(np.float32)
