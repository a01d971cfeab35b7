"""Labels that the levels contradict: zones or floors that have changed places, or rows that have."""

from collections import Counter
from typing import Final, Literal

import numpy as np

from roomprint.science.data.grouping import points
from roomprint.science.maps.checks.matching import MIN_PLACES, MIN_ROWS, Matches
from roomprint.science.maps.checks.problems import FailedCheck, listed

# These are tuned on tests/bench/checks.py. A row contradicts its label if its best match under that label
# is worse than its best match anywhere by both this factor and this margin.
_WORSE: Final = 1.7
_WORSE_DB: Final = 3.0
_MOST: Final = 0.6  # of a label's rows; fewer are outliers, which a diagnosis finds
# Labels have nothing to do with the levels if they gain only this share of what known rows gain on chance.
_UNRELATED: Final = 0.3


def mislabelled(matches: Matches, label: Literal["zone", "floor"]) -> FailedCheck | None:
    """Zones or floors whose rows are plainly those of another, or that two have of each other."""
    given, known = getattr(matches.new, label), getattr(matches.known, label)
    best_db, likely = matches.best_db(), known[matches.distance_db.argmin(axis=1)]
    limit_db = np.maximum(np.maximum(best_db * _WORSE, best_db + _WORSE_DB), _WORSE * matches.usual_db)
    contradicts = (matches.best_db(given[:, None] == known) > limit_db) & (best_db <= matches.usual_db)
    taken_for, plain = {}, set()
    for name in set(matches.new.distinct(label)).intersection(known.tolist()):
        rows = (given == name) & np.isfinite(best_db)
        if rows.sum() < MIN_ROWS or np.mean(likely[rows] != name) < _MOST:
            continue
        if other := Counter(likely[rows & (likely != name)].tolist()).most_common(1)[0][0]:
            taken_for[name] = other
            if contradicts[rows].mean() >= _MOST:
                plain.add(name)
    # Neighbours are often taken for each other, but seldom in both directions at once.
    distinct = label == "floor" or matches.usual_share_right >= _MOST
    mutual = {
        name
        for name, other in taken_for.items()
        if taken_for.get(other) == name and (distinct or other in plain)
    }
    if not (wrong := sorted(plain | mutual)):
        return None
    evidence = listed([f"its rows in {name!r} have the levels of {taken_for[name]!r}" for name in wrong])
    return FailedCheck(
        "wrong_labels" if label == "zone" else "wrong_floors",
        f"its {label}s seem to be mislabelled: {evidence}",
    )


def unrelated(matches: Matches) -> FailedCheck | None:
    """Rows at surveyed places whose labels fit their levels hardly better than other rows' labels would."""
    new, known = matches.new, matches.known
    likely = known.zone[matches.distance_db.argmin(axis=1)]
    rows = new.has_zone & np.isin(new.zone, known.zone)
    if len(new.take(rows).distinct("zone")) >= MIN_ROWS:
        right, chance = np.mean(likely[rows] == new.zone[rows]), np.mean(likely[rows, None] == new.zone[rows])
        usual = matches.usual_share_right
        if usual - chance > _UNRELATED and right - chance < _UNRELATED * (usual - chance) and right < 0.5:
            return FailedCheck(
                "wrong_labels",
                f"its zones seem to belong to other rows: only {right:.0%} have the levels of the zone that "
                f"they name, where {usual:.0%} is usual",
            )
    xy = matches.positions()
    rows = np.asarray(matches.near().any(axis=1) & np.isfinite(xy).all(axis=1))
    if rows.mean() >= 0.6 and len(np.unique(points(new)[rows])) >= MIN_PLACES:
        apart_m = np.linalg.norm(xy[rows, None] - new.xy[rows], axis=2)
        error_m, chance_m, usual_m = np.median(np.diag(apart_m)), np.median(apart_m), matches.usual_m
        if chance_m > 1.3 * usual_m + 1 and chance_m - error_m < _UNRELATED * (chance_m - usual_m):
            return FailedCheck(
                "wrong_positions",
                f"its positions seem to belong to other rows: they are typically {error_m:.1f} m from where "
                f"the map's surveys have such levels, where {usual_m:.1f} m is usual",
            )
    return None
