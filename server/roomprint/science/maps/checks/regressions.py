"""Whether a new map has lost something that the current one has."""

from collections.abc import Collection
from typing import Final

import numpy as np

from roomprint.science.data.bands import on_reference_band
from roomprint.science.data.fingerprints import any_heard
from roomprint.science.data.survey import Survey
from roomprint.science.maps.checks.matching import sample
from roomprint.science.maps.checks.problems import FailedCheck, listed
from roomprint.science.maps.radio_map import RadioMap

# Both maps were built from the rows that they are scored on, so even a good survey makes the new one look
# worse: it fits those rows less closely. The margins, tuned on tests/bench/checks.py, allow for that.
_MORE_WRONG: Final = 0.25  # of the rows
_FURTHER: Final = 3.0  # times the mean error,
_FURTHER_M: Final = 3.0  # and this much more
_ROWS: Final = 1_000


def lost_zones(known: Survey, candidate: RadioMap, wanted: Collection[str]) -> FailedCheck | None:
    """The zones among `wanted` that known rows were measured in, and that the candidate cannot answer."""
    surveyed = known.take(~known.virtual & any_heard(known.rssi)).distinct("zone")
    if lost := sorted(set(surveyed).intersection(wanted).difference(candidate.zones)):
        names = listed(list(map(repr, lost)))
        return FailedCheck(
            "lost_zones", f"it has no fingerprints left in {names}, so nobody would be found there"
        )
    return None


def worse_on_known(known: Survey, current: RadioMap, candidate: RadioMap) -> FailedCheck | None:
    """Whether the candidate places the rows that both maps were built from clearly worse."""
    rows = sample(candidate.layout.label(on_reference_band(known)), _ROWS)
    before, after = (each.locate_levels(rows.levels_at(each.monitors)) for each in (current, candidate))
    for label in ("zone", "floor"):
        truth = getattr(rows, label)
        if (asked := truth != "").any():
            was, now = (np.mean(getattr(found, label)[asked] == truth[asked]) for found in (before, after))
            if was - now > _MORE_WRONG:
                return FailedCheck(
                    "worse",
                    f"it finds the right {label} for {now:.0%} of the fingerprints that were already known, "
                    f"against {was:.0%} before",
                )
    error_m = np.linalg.norm(np.stack([before.xy, after.xy]) - rows.xy, axis=2)
    if (placed := np.isfinite(error_m).all(axis=0)).any():
        was, now = error_m[:, placed].mean(axis=1)
        if now > max(was * _FURTHER, was + _FURTHER_M):
            return FailedCheck(
                "worse",
                f"its mean error on the fingerprints that were already known is {now:,.1f} m, "
                f"against {was:.1f} m before",
            )
    return None
