"""What monitors learn by hearing each other: the walls between them, their gains, and which have changed.

`levels[i, j]` is what monitor i hears of monitor j, in dBm, with the usual marks for not heard and not
listening. Row i is thus the fingerprint that a surveyor would record while standing at monitor i.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Final, Literal

import numpy as np

from roomprint.science.data.fingerprints import (
    NOT_HEARD,
    NOT_LISTENING,
    Floats,
    Levels,
    any_heard,
    heard,
)
from roomprint.science.data.survey import Survey

SENSITIVITY_DBM: Final = -96.0
# Fixed links repeat to 2 or 3 dB. When a quarter of a monitor's change by this much, it is no accident.
MOVED_DB: Final = 6.0
DEAF_DB: Final = 10.0
FEWEST_LINKS: Final = 2  # one link cannot say which of its ends has changed

Finding = Literal["moved", "deaf", "isolated"]


@dataclass(frozen=True, eq=False)
class Links:
    """The level in dBm of every path between two monitors, (listeners, senders)."""

    monitors: tuple[str, ...]
    levels: Levels

    @classmethod
    def of(cls, monitors: Sequence[str], readings: Sequence[tuple[str, str, float]]) -> "Links":
        """From (sender, listener, dBm). A monitor that nobody heard is taken not to have beaconed."""
        index = {name: number for number, name in enumerate(monitors)}
        samples: dict[tuple[int, int], list[float]] = {}
        for sender, listener, rssi in readings:
            if sender in index and listener in index:
                samples.setdefault((index[listener], index[sender]), []).append(rssi)
        levels = np.full((len(monitors), len(monitors)), NOT_HEARD, np.float32)
        for link, values in samples.items():
            levels[link] = np.median(values)
        levels[:, ~heard(levels).any(axis=0)] = NOT_LISTENING
        np.fill_diagonal(levels, NOT_LISTENING)
        return cls(tuple(monitors), levels)

    def readings(self) -> list[tuple[str, str, float]]:
        """One for each link that was heard: what `of` makes the same links from."""
        pairs = np.argwhere(heard(self.levels)).tolist()
        return [(self.monitors[j], self.monitors[i], round(float(self.levels[i, j]), 1)) for i, j in pairs]

    def among(self, monitors: Sequence[str]) -> "Links":
        """The links between these monitors only, in their order."""
        chosen = np.array([self.monitors.index(name) for name in monitors], np.int64)
        return Links(tuple(monitors), self.levels[np.ix_(chosen, chosen)])

    def repeat(self, earlier: "Links") -> bool:
        """Whether these are the links of the same monitors, and none has changed by more than links do."""
        if self.monitors != earlier.monitors:
            return False
        new, old = (np.fmax(links.levels, SENSITIVITY_DBM) for links in (self, earlier))
        return bool(np.abs(new - old).max() < MOVED_DB)


def gains(links: Links) -> dict[str, float]:
    """How much louder each monitor hears than it is heard, against the average monitor.

    A path loses the same both ways, so the difference between its two directions is the radios' alone,
    whatever walls lie between. It is just what separates a survey of beaconing monitors from live readings.
    """
    both = heard(links.levels) & heard(links.levels.T)
    levels = np.where(both, links.levels, 0)
    laplacian = np.diag(both.sum(axis=1)) - both
    solved = np.linalg.lstsq(laplacian, (levels - levels.T).sum(axis=1))[0]
    found = zip(links.monitors, solved.tolist(), laplacian.diagonal(), strict=True)
    return {name: round(gain, 1) for name, gain, linked in found if linked}


def as_survey(links: Links) -> Survey:
    """The form in which links are stored: a virtual row for each monitor, in the order of the columns."""
    return Survey.from_levels(links.monitors, links.levels.round(1), virtual=True)


def from_survey(survey: Survey, without: Collection[str] = ()) -> Links:
    """The links that `as_survey` stored, less those of some monitors."""
    levels = survey.rssi[: len(survey.monitors)].copy()
    np.fill_diagonal(levels, NOT_LISTENING)
    return Links(survey.monitors, levels).among([name for name in survey.monitors if name not in without])


def heard_nobody(links: Links) -> dict[str, Finding]:
    """The monitors that heard no other: deaf if they were heard themselves, and otherwise isolated."""
    hears, is_heard = any_heard(links.levels), any_heard(links.levels.T)
    return {
        name: "deaf" if was_heard else "isolated"
        for name, heard_any, was_heard in zip(links.monitors, hears, is_heard, strict=True)
        if not heard_any
    }


def findings(before: Links, after: Links) -> dict[str, Finding]:
    """The monitors that have changed. A move changes a monitor's links both ways; deafness, only one."""
    names = [name for name in after.monitors if name in before.monitors]
    old, new = (np.maximum(links.among(names).levels, SENSITIVITY_DBM) for links in (before, after))
    change = np.where((old > SENSITIVITY_DBM) | (new > SENSITIVITY_DBM), new - old, np.nan)
    found: dict[str, Finding] = {}
    while True:
        scores = [(*_suspicion(change, monitor), monitor) for monitor in range(len(names))]
        if not scores or max(scores)[0] < 1:
            return found
        _, finding, worst = max(scores)
        found[names[worst]] = finding
        change[worst] = change[:, worst] = np.nan  # or its neighbours would be blamed for it too


def comparable(before: Links) -> list[str]:
    """The monitors that `findings` can judge by these earlier links."""
    counts = heard(before.levels).sum(axis=1).tolist()
    return [name for name, count in zip(before.monitors, counts, strict=True) if count >= FEWEST_LINKS]


def _suspicion(change: Floats, monitor: int) -> tuple[float, Finding]:
    """Against a threshold of 1."""
    hears, is_heard = change[monitor], change[:, monitor]
    if np.isfinite(hears).sum() < FEWEST_LINKS:
        return 0, "moved"
    both_ways = np.isfinite(hears + is_heard)
    if not both_ways.any():
        return float(-np.nanmedian(hears)) / DEAF_DB, "deaf"
    one_way_loss = float(np.median((is_heard - hears)[both_ways]))
    if one_way_loss >= DEAF_DB and np.nanmedian(hears) <= -DEAF_DB:
        return one_way_loss / DEAF_DB + 1, "deaf"
    least = np.minimum(np.abs(hears), np.abs(is_heard))[both_ways]
    return float(np.quantile(least, 0.75, method="lower")) / MOVED_DB, "moved"
