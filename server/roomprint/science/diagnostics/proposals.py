"""Zones proposed by hierarchical clustering of the embedding, which the paper leaves as future work."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Final

import numpy as np
import shapely
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from roomprint.science.data.fingerprints import Floats, Ints, Names
from roomprint.science.data.grouping import numbered
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.reruns import Reruns
from roomprint.science.diagnostics.results import ProposedZone
from roomprint.science.diagnostics.what_if import WhatIf, thinned
from roomprint.science.evaluation.quick import Voters
from roomprint.science.interpolation.ground import gap_m
from roomprint.science.interpolation.points import spots
from roomprint.science.model_selection import mean_of

WANTED_ACCURACY: Final = 0.85  # as many zones are proposed as can be told apart this well
MOST_ZONES: Final = 40
MAX_LEAVES: Final = 2000
ADJACENT_POINTS: Final = 4


def propose_zones(
    survey: Survey,
    embedding: Floats,
    what_if: WhatIf | None,
    reruns: Reruns | None,
    count: int | None,
    seed: int,
) -> tuple[list[ProposedZone], float | None]:
    """The zones, and their held-out accuracy where there are positions to hold out.

    With positions, only adjacent points are joined, so that each zone is one piece of one floor.
    The quick model chooses how many there are, and `reruns` then tests the choice.
    """
    by_position = 2 * survey.has_position.sum() > len(survey)
    rows = np.flatnonzero(survey.has_position) if by_position else np.arange(len(survey))
    placed, embedding = survey.take(rows), embedding[rows]
    if by_position:
        leaf = spots(placed, max(MAX_LEAVES // len(np.unique(placed.floor)), 10))
    else:
        leaf = cdist(embedding, embedding[thinned(placed, MAX_LEAVES, seed)]).argmin(axis=1)
        leaf = numbered(placed.floor, leaf)
    if leaf.max() < 3:
        return [], None
    cuts = {len(np.unique(cut)): cut[leaf] for cut in _cuts(placed, embedding, leaf, by_position, count)}
    hits = {
        size: _hits(what_if, len(survey), rows, cut) for size, cut in cuts.items() if by_position and what_if
    }
    if count:
        size = min(cuts, key=lambda size: abs(size - count))
    elif hits:
        good = [size for size, hit in hits.items() if (mean_of(hit) or 0) >= WANTED_ACCURACY]
        size = max(good, default=min(cuts))
    else:
        size = max(cuts, key=lambda size: _silhouette(embedding, cuts[size], seed))
    cluster, hit = cuts[size], np.full(len(rows), np.nan)
    if by_position and reruns:
        hit = 1 - reruns.misses_with_zones(_as_zones(len(survey), rows, cluster))[rows]
    outlines = _outlines(placed, leaf, cluster) if by_position else {}
    members = {number: cluster == number for number in np.unique(cluster).tolist()}
    corner = np.nan_to_num(placed.xy)
    order = sorted(members, key=lambda n: (placed.floor[members[n]][0], *corner[members[n]].mean(axis=0)))
    return [
        ProposedZone(
            name=f"zone {rank}",
            floor=str(placed.floor[members[number]][0]),
            rows=placed.row[members[number]].tolist(),
            polygon=outlines.get(number, []),
            accuracy=mean_of(hit[members[number]]),
        )
        for rank, number in enumerate(order, start=1)
    ], mean_of(hit)


def _means(values: Floats, leaf: Ints) -> Floats:
    return np.column_stack([np.bincount(leaf, column) / np.bincount(leaf) for column in values.T])


def _cuts(
    survey: Survey, embedding: Floats, leaf: Ints, by_position: bool, count: int | None
) -> Iterator[Ints]:
    """Each leaf's cluster at each of the last steps of Ward's method, down to one cluster a floor."""
    from sklearn.cluster import ward_tree

    floor = numbered(survey.floor)[np.unique(leaf, return_index=True)[1]]
    leaves, floors = len(floor), int(floor.max()) + 1
    # A floor is so far from the next that floors are joined last.
    features = np.column_stack([_means(embedding, leaf) / (embedding.std() or 1), 1e4 * floor])
    adjacent = None
    if by_position:
        space = np.column_stack([_means(survey.xy, leaf), 1e6 * floor])
        metres = cdist(space, space) + 1e-6
        reach = np.sort(metres, axis=1)[:, min(ADJACENT_POINTS, leaves - 1), None]
        adjacent = (minimum_spanning_tree(metres).toarray() > 0) | (metres <= reach)
    children = ward_tree(features, connectivity=adjacent)[0]
    fewest = min(max(floors, 2), leaves - 1)
    most = max(count or min(max(MOST_ZONES, 4 * floors), leaves // 3), fewest)
    cluster = np.arange(leaves)
    for step, (one, other) in enumerate(children[: leaves - fewest]):
        cluster[(cluster == one) | (cluster == other)] = leaves + step
        if leaves - step - 1 <= most:
            yield cluster.copy()


def _as_zones(size: int, rows: Ints, cluster: Ints) -> Names:
    """(size,): the clusters of `rows` as zones' names, and no zone for the other rows."""
    zone = np.full(size, "", dtype="U8")
    zone[rows] = cluster.astype(np.str_)
    return zone


def _hits(what_if: WhatIf, size: int, rows: Ints, cluster: Ints) -> Floats:
    """For each of `rows`, 1 if the quick model finds its cluster when it is held out; NaN if not tested."""
    zone = _as_zones(size, rows, cluster)
    references = replace(what_if.references, zone=zone[what_if.index])
    tested = what_if.index[what_if.test_index]
    hits = np.full(size, np.nan)
    hits[tested] = Voters(references).guess(what_if.neighbours).zone == zone[tested]
    return hits[rows]


def _silhouette(embedding: Floats, cluster: Ints, seed: int) -> float:
    from sklearn.metrics import silhouette_score

    rows = np.random.default_rng(seed).permutation(len(cluster))[:1000]
    distinct = len(np.unique(cluster[rows]))
    return float(silhouette_score(embedding[rows], cluster[rows])) if 1 < distinct < len(rows) else -1.0


def _outlines(survey: Survey, leaf: Ints, cluster: Ints) -> dict[int, list[tuple[float, float]]]:
    """Each zone's polygon: the Voronoi cells of its points, out to about half the survey's spacing."""
    first = np.unique(leaf, return_index=True)[1]
    xy, floor, cluster = _means(survey.xy, leaf), survey.floor[first], cluster[first]
    outlines = {}
    for name in np.unique(floor):
        on = floor == name
        sites = shapely.multipoints(xy[on])
        # Growing and shrinking again fills the holes and notches between the points.
        gap = max(gap_m(xy[on]), 1.0)
        ground = shapely.buffer(sites, 4 * gap).buffer(-3.4 * gap).simplify(0.15 * gap) | sites.buffer(0.2)
        cells = np.array([ground])
        if on.sum() > 1:
            cells = shapely.get_parts(shapely.voronoi_polygons(sites, extend_to=ground, ordered=True))
        for number in np.unique(cluster[on]).tolist():
            mine = cluster[on] == number
            territory = shapely.union_all(shapely.make_valid(cells[mine]))
            shape = territory & ground
            if not isinstance(shape, shapely.Polygon):  # its points lie in islands, which a hull joins
                shape = territory & shapely.convex_hull(shape)
            largest = max(shapely.get_parts(shape), key=lambda part: part.area)
            corners = shapely.get_coordinates(shapely.get_exterior_ring(shapely.simplify(largest, 0.1)))
            outlines[number] = [(x, y) for x, y in corners[:-1].round(2).tolist()]
    return outlines
