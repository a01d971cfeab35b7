"""What tracking will give: a survey's timed rows, replayed through the tracker with a map that lacks them.

The rows are cut into clips. Each clip is played as a device of its own and all start together, since the
tracker takes hardly longer over many devices than over one.
"""

from dataclasses import replace
from typing import Final

import numpy as np

from roomprint.science.data.fingerprints import Readings, heard, listening
from roomprint.science.data.grouping import numbered
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.data.tracks import Track
from roomprint.science.evaluation.results import Tracking
from roomprint.science.evaluation.tracks import GAP_S, score_track, track_of
from roomprint.science.maps.held_out import completed
from roomprint.science.maps.radio_map import Recipe, build_map
from roomprint.science.model_selection import Folds
from roomprint.science.model_selection.folds import period_folds
from roomprint.science.progress import Progress
from roomprint.science.tracking.replay import track

CLIP_S: Final = 90.0  # budget: with the lead-in, the ticks of one replay
# A clip is played from this long before the part that is scored, since a tracker that has only just met a
# device errs more than it does in use. Where a recording begins, the first rows are the lead-in.
LEAD_IN_S: Final = 30.0
SHORTEST_LEAD_IN_S: Final = 10.0
FEWEST_SECONDS: Final = 120.0  # in less, one false change would count as more than 30 an hour
MOST_CLIPS: Final = 100  # budget: for each fold
MOST_LEVELS: Final = 10_000_000  # budget: rows times monitors in the maps of all folds, beyond the first


def replay_held_out(
    survey: Survey, rows: Survey, folds: Folds, recipe: Recipe, layout: Layout, progress: Progress
) -> Tracking | None:
    """Tracking on the survey's labelled `rows`; None if too few of them follow each other closely in time."""
    if folds.unit != "device":
        # A held-out visit or point has no move between zones in it, and a period of time has.
        folds = period_folds(rows, like=folds) or folds
    tests = [rows.take((folds.fold == index) & folds.judged) for index in range(len(folds.train))]
    clips = [_clips(test, f"{index}-", recipe.seed) for index, test in enumerate(tests)]
    clips = clips[: 1 + MOST_LEVELS // rows.rssi.size]
    if _seconds(Survey.joined(clips)) < FEWEST_SECONDS:
        return None
    tracks = []
    for index, own in enumerate(clips):
        progress("tracking held-out rows", index / len(clips))
        if len(own):
            tracks += _replayed(completed(rows.take(folds.train[index]), survey, layout), own, recipe, layout)
    return _scored(tracks, Survey.joined(clips), rows)


def replay_test(
    survey: Survey, test: Survey, recipe: Recipe, layout: Layout, progress: Progress
) -> Tracking | None:
    """Tracking on the rows of another survey, with a map of all of this one."""
    clips = _clips(test, "", recipe.seed)
    if _seconds(clips) < FEWEST_SECONDS:
        return None
    progress("tracking the test survey", 0)
    return _scored(_replayed(survey, clips, recipe, layout), clips, layout.label(survey))


def _clips(rows: Survey, prefix: str, seed: int) -> Survey:
    """Runs of rows without a gap, in order, each under its own device name. A lead-in is before time 0."""
    rows = rows.take(np.flatnonzero(~np.isnan(rows.time)))
    rows = rows.take(np.lexsort((rows.time, rows.device)))
    ends = np.flatnonzero((np.diff(rows.time) > GAP_S) | (rows.device[1:] != rows.device[:-1])) + 1
    starts = [
        (run, start)
        for run in np.split(np.arange(len(rows)), ends)
        if len(run)
        for start in np.arange(rows.time[run[0]] + SHORTEST_LEAD_IN_S, rows.time[run[-1]], CLIP_S)
    ]
    clips = [rows.take(slice(0))]
    for number in np.random.default_rng(seed).permutation(len(starts))[:MOST_CLIPS]:
        run, start = starts[number]
        clip = rows.take(run[slice(*np.searchsorted(rows.time[run], [start - LEAD_IN_S, start + CLIP_S]))])
        clips.append(replace(clip, time=clip.time - start, device=np.full(len(clip), f"{prefix}{number}")))
    return Survey.joined(clips)


def _seconds(clips: Survey) -> float:
    """How long the clips last, without their lead-ins."""
    return float(np.diff(clips.time.clip(0))[clips.device[1:] == clips.device[:-1]].sum())


def _replayed(train: Survey, clips: Survey, recipe: Recipe, layout: Layout) -> list[Track]:
    """The clips' tracks. Those to which other monitors were listening are played apart."""
    radio_map, clip = build_map(train, recipe, layout), numbered(clips.device)
    listened = np.zeros((clip.max() + 1, len(clips.monitors)), bool)
    np.logical_or.at(listened, clip, listening(clips.rssi))
    group = np.unique(listened, axis=0, return_inverse=True)[1][clip]
    return [
        track_of(track(radio_map, _readings(clips.take(group == each)), learn=False))
        for each in np.unique(group)
    ]


def _readings(clips: Survey) -> Readings:
    """A reading for each level in the rows."""
    clips = clips.take(np.argsort(clips.time, kind="stable"))
    row, monitor = np.nonzero(heard(clips.rssi))
    names = np.array(clips.monitors)[monitor]
    return Readings(clips.time[row], names, clips.device[row], clips.rssi[row, monitor], clips.channel[row])


def _scored(tracks: list[Track], clips: Survey, survey: Survey) -> Tracking | None:
    seconds, clips = _seconds(clips), clips.take(clips.time >= 0)
    columns = ("time", "device", "zone", "xy")
    estimates = Track(*(np.concatenate([getattr(each, name) for each in tracks]) for name in columns))
    # The tracker answers at whole seconds, so the truth is the last row of each second.
    second = np.ceil(clips.time)
    last = np.r_[(np.diff(second) != 0) | (clips.device[1:] != clips.device[:-1]), True]
    score = score_track(estimates, replace(clips, time=second).take(last))
    wrong = score.wrong if len(survey.distinct("zone")) > 1 else None
    if wrong is None and score.metres is None:
        return None
    return Tracking(
        seconds=seconds,
        moves=int(((clips.zone[1:] != clips.zone[:-1]) & (clips.device[1:] == clips.device[:-1])).sum()),
        time_right=None if wrong is None else 1 - wrong,
        false_changes_per_hour=None if wrong is None else score.false,
        mean_error_m=score.metres,
    )
