"""Turning a walk into a survey: scans get their place from the marks around them in time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

import numpy as np

from roomprint.science.data.fingerprints import NOT_LISTENING, any_heard
from roomprint.science.data.grouping import visits
from roomprint.science.data.survey import Survey
from roomprint_shared.walks import Mark

# With two, one can be held out to judge the other.
ENOUGH_VISITS: Final = 2
# A mark expires after this long, because the surveyor has more likely wandered off than stood still.
LONGEST_STAY_S: Final = 15 * 60.0


@dataclass(frozen=True)
class TimedScan:
    """The levels of one scan during a walk, before the marks have given it a place. Times are seconds."""

    time: float  # when it ended
    span_s: float  # how far back its levels reach
    device: str
    rssi: Mapping[str, float]  # dBm or NOT_HEARD; a monitor left out was not taking part
    channel: int = 0


class SurveyCoverage(NamedTuple):
    """How much of a survey is in one zone."""

    fingerprints: int
    visits: int


def survey_of(marks: Sequence[tuple[float, Mark]], scans: Sequence[TimedScan]) -> Survey:
    """The scans that were made at a known place. `marks` are (time, mark), in order."""
    times = [time for time, _ in marks]
    placed = []
    for scan in scans:
        index = int(np.searchsorted(times, scan.time - scan.span_s, side="right")) - 1
        if index >= 0 and (place := _place(marks[index : index + 2], scan)):
            placed.append((scan, *place))
    monitors = sorted({name for scan, *_ in placed for name in scan.rssi})
    if not monitors:
        return Survey.from_levels(["none"], np.empty((0, 1)))
    kept, zones, floors, xy = zip(*placed, strict=True)
    survey = Survey.from_levels(
        monitors,
        [[scan.rssi.get(name, NOT_LISTENING) for name in monitors] for scan in kept],
        zone=zones,
        floor=floors,
        xy=np.round(xy, 2),
        device=[scan.device for scan in kept],
        time=[round(scan.time, 1) for scan in kept],
        channel=[scan.channel for scan in kept],
    )
    survey = survey.take(any_heard(survey.rssi))
    return replace(survey, row=np.arange(1, len(survey) + 1))


def coverage(survey: Survey) -> dict[str, SurveyCoverage]:
    """Per zone, its measured fingerprints and its separate visits. A pass over many points is one visit."""
    measured = survey.take(~survey.virtual)
    visit = visits(measured)
    rows_of = {zone: measured.zone == zone for zone in np.unique(measured.zone).tolist() if zone}
    return {
        zone: SurveyCoverage(int(rows.sum()), len(np.unique(visit[rows]))) for zone, rows in rows_of.items()
    }


def _place(around: Sequence[tuple[float, Mark]], scan: TimedScan) -> tuple[str, str, list[float]] | None:
    """Zone, floor and position, from the mark before a scan and the one after, if any."""
    start, mark = around[0]
    end, following = around[1] if len(around) > 1 else (np.inf, None)
    here = np.array([mark.x, mark.y], float)
    if mark.kind == "stay" and scan.time <= min(end, start + min(mark.seconds or np.inf, LONGEST_STAY_S)):
        return mark.zone or "", mark.floor or "", here.tolist()
    middle = scan.time - scan.span_s / 2
    if mark.kind != "move" or following is None or following.x is None or middle >= end:
        return None
    if end - start > LONGEST_STAY_S or (following.floor or mark.floor) != mark.floor:
        return None
    xy = here + (np.array([following.x, following.y], float) - here) * (middle - start) / (end - start)
    # Between marks in different zones, only the polygons know where the one ends.
    return (mark.zone if mark.zone == following.zone else None) or "", mark.floor or "", xy.tolist()
