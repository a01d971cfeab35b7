"""Scoring a track against the truth: time in the wrong zone, false changes, delay and position error.

Any one of the first three is easy to win alone, so they are read together.
"""

from collections.abc import Iterable
from typing import Final

import numpy as np
from pydantic import BaseModel, Field

from roomprint.science.data.fingerprints import Floats, Ints, Names
from roomprint.science.data.frames import refuses_tables
from roomprint.science.data.survey import Survey
from roomprint.science.data.tracks import Track
from roomprint.science.tracking.ticks import Tick
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import listed

GAP_S: Final = 5.0  # a longer gap in the truth ends a stay
# A change to a zone that the device is in within this span is not false. It is early or late.
BEHIND_S: Final = 10.0
AHEAD_S: Final = 5.0
SHORTEST_STAY_S: Final = 15.0  # a shorter stay is a walk through the zone, and is not timed
LONGEST_DELAY_S: Final = 30.0  # also the delay of a stay that was missed
FEWEST_MOVES: Final = 5  # the mean delay of fewer says little
_MOST_APART_S: Final = 900.0  # if one ends this long before the other begins, a clock is off


class TrackScore(BaseModel):
    """How far a track is from the truth. Each figure is an error, and None where it cannot be judged."""

    rows: int = Field(description="Rows of the truth.")
    wrong: float | None = Field(description="The share of the time in the wrong zone, or in none.")
    false: float | None = Field(description="Changes an hour to a zone that the device was not in.")
    late: float | None = Field(description="Mean seconds from a true move until it shows.")
    metres: float | None = Field(description="Mean position error.")


@refuses_tables
def score_track(estimates: Track | Iterable[Tick], truth: Track | Survey) -> TrackScore:
    """Compare each row of the truth with that device's newest estimate that is not from the future.

    >>> truth = Track.of(range(4), "tag", ["hall", "hall", "desk", "desk"])
    >>> score_track(Track.of([0, 3], "tag", ["hall", "desk"]), truth).wrong
    0.25
    """
    shown = estimates if isinstance(estimates, Track) else track_of(estimates)
    latest = latest_rows(shown, truth)
    _check_same_recording(shown, truth)
    # Row -1, where there is no estimate yet, is the empty one that is added here.
    zone, xy = np.append(shown.zone, "")[latest], np.vstack([shown.xy, [np.nan, np.nan]])[latest]

    labelled = np.flatnonzero(truth.zone != "")
    false, steps_s, delays_s = 0, list[float](), list[float]()
    for rows in _by_device(truth, labelled).values():
        time = truth.time[rows]
        false += _false_changes(time, truth.zone[rows], zone[rows])
        delays_s += _delays_s(time, truth.zone[rows], zone[rows])
        steps_s += [step for step in np.diff(time).tolist() if 0 < step <= GAP_S]
    return TrackScore(
        rows=len(truth),
        wrong=float(np.mean(zone[labelled] != truth.zone[labelled])) if len(labelled) else None,
        # Each row of the truth stands for its usual step, which is a second in most recordings.
        false=false * 3600 / (len(labelled) * float(np.median(steps_s))) if steps_s else None,
        late=float(np.mean(delays_s)) if len(delays_s) >= FEWEST_MOVES else None,
        metres=_mean_error_m(truth.xy, xy),
    )


def track_of(ticks: Iterable[Tick]) -> Track:
    """The rows of all the ticks, as one track."""
    time, device, zone, xy = list[float](), list[str](), list[str](), [np.empty((0, 2))]
    for tick in ticks:
        time += [tick.time] * len(tick.devices)
        device += tick.devices
        zone += tick.estimates.zone.tolist()
        xy.append(tick.estimates.xy)
    return Track.of(time, device, zone, np.vstack(xy))


def latest_rows(estimates: Track, truth: Track | Survey) -> Ints:
    """(truth's rows,): the row of the device's newest estimate up to then, or -1 if it has none yet."""
    latest = np.full(len(truth), -1)
    estimated = _by_device(estimates, np.arange(len(estimates)))
    for device, rows in _by_device(truth, np.arange(len(truth))).items():
        if (own := estimated.get(device)) is not None:
            count = np.searchsorted(estimates.time[own], truth.time[rows], side="right")
            latest[rows] = np.append(-1, own)[count]
    return latest


def _check_same_recording(estimates: Track, truth: Track | Survey) -> None:
    """Refuses the slips that would otherwise pass for a very bad track. An empty track is just that."""
    if np.isnan(truth.time).any():
        raise BadInputError("each row of the truth needs a time")
    if not len(estimates) or not len(truth):
        return
    tracked, true = (np.unique(each.device).tolist() for each in (estimates, truth))
    if set(tracked).isdisjoint(true):
        raise BadInputError(f"the track has the devices {listed(tracked)}, and the truth {listed(true)}")
    apart_s = max(estimates.time.min() - truth.time.max(), truth.time.min() - estimates.time.max())
    if apart_s > _MOST_APART_S:
        raise BadInputError(
            f"the track and the truth are {apart_s / 60:,.0f} minutes apart; are their time zones the same?"
        )


def _by_device(track: Track | Survey, rows: Ints) -> dict[str, Ints]:
    """These rows for each device, in order of time."""
    rows = rows[np.lexsort((track.time[rows], track.device[rows]))]
    devices, starts = np.unique(track.device[rows], return_index=True)
    return dict(zip(devices.tolist(), np.split(rows, starts)[1:], strict=True))


def _false_changes(time: Floats, true: Names, shown: Names) -> int:
    changes = np.flatnonzero((shown[1:] != shown[:-1]) & (np.diff(time) <= GAP_S)) + 1
    starts = np.searchsorted(time, time[changes] - BEHIND_S)
    ends = np.searchsorted(time, time[changes] + AHEAD_S, side="right")
    return sum(
        shown[row] not in true[start:end] for row, start, end in zip(changes, starts, ends, strict=True)
    )


def _delays_s(time: Floats, true: Names, shown: Names) -> list[float]:
    """For each stay that is long enough and begins with a labelled move, the seconds until it shows."""
    gap = np.diff(time) > GAP_S
    starts = np.flatnonzero((true[1:] != true[:-1]) | gap) + 1
    return [
        float((time[stay][shown[stay] == true[stay]] - time[stay[0]]).min(initial=LONGEST_DELAY_S))
        for stay in np.split(np.arange(len(time)), starts)[1:]
        if not gap[stay[0] - 1] and time[stay[-1]] - time[stay[0]] >= SHORTEST_STAY_S
    ]


def _mean_error_m(true: Floats, shown: Floats) -> float | None:
    """No position counts as a guess of the truth's centre. A track with no positions at all has no figure."""
    placed = np.isfinite(true).all(axis=1)
    true, shown = true[placed], shown[placed]
    if np.isnan(shown).all():
        return None
    return float(np.linalg.norm(np.where(np.isnan(shown), true.mean(axis=0), shown) - true, axis=1).mean())
