"""Projections of fingerprints into two or three dimensions (Lopez-de-Teruel, Canovas and Garcia, 2017).

All of them start from a matrix with an entry per pair of rows, so ternary vectors are never written out.
"""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Final

import numpy as np
from scipy.linalg import eigh
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from roomprint.science.data import ternary
from roomprint.science.data.fingerprints import Floats, Ints, Levels, Names, heard, listening
from roomprint.science.data.grouping import ranks_within, stops
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.options import DiagnoseOptions, View
from roomprint_shared.errors import BadInputError

FEWEST_ROWS: Final = 8  # with fewer there are no neighbourhoods to keep, and every method gives way to PCA
GRAPH_NEIGHBOURS: Final = (15, 30, 60, 120, 240)  # for Isomap and LLE, tried in turn
COMPONENTS: Final = 100  # that Isomap and LLE start from
LDA_COMPONENTS: Final = 1000  # all that a floor has, so that it parts zones as freely as in the paper
LANCZOS_ROWS: Final = 500  # for each component; with more, iterating is much faster than a full reduction
PURITY_NEIGHBOURS: Final = 5
USUAL_PERPLEXITY: Final = 20.0  # the paper's
MOST_PERPLEXITY: Final = 50.0  # the time that t-SNE takes grows with it
EXACT_ROWS: Final = 400  # in 3-D, all pairs of this many take less time than a Barnes-Hut tree
SAME: Final = 1e-9  # a squared distance that is only rounding
FAN_RADIUS: Final = 0.2  # of the picture's width, for a disc that held every row
PACKED_NEIGHBOURS: Final = 3
PACKED_PERCENTILE: Final = 70  # of neighbouring discs start apart; the rest overlap, and are pushed apart
PULLED_WITHIN: Final = 1.5  # times the usual distance of neighbours; a further one is in another cluster
PACKING_STEPS: Final = 100
PACKING_PULL: Final = 0.1  # the share of the gap between neighbours by which each moves in a step
GOLDEN_ANGLE: Final = 2.4  # radians; successive points at this angle fill a disc evenly


@dataclass(frozen=True, eq=False)
class Embedding:
    """The coordinates of a survey's rows in one view."""

    coordinates: Floats  # (rows, dimensions)
    explained_variance: float | None = None  # of PCA
    perplexity: float | None = None  # of t-SNE
    distinct: int | None = None  # the number of different vectors, where t-SNE has placed each once


def embed(
    survey: Survey,
    view: View = View(),  # noqa: B008
    options: DiagnoseOptions = DiagnoseOptions(),  # noqa: B008
) -> Embedding:
    """Project every row of the survey. Time and memory are quadratic, so thin a large survey first."""
    linear = view.method in ("pca", "lda") or len(survey) < FEWEST_ROWS
    if view.method == "lda" and len(np.unique(survey.zone[survey.has_zone])) < 2:
        raise BadInputError("LDA needs two or more zones; the other views need none")
    if linear:
        scores, share = _principal(
            _products(survey.rssi, view, options), LDA_COMPONENTS if view.method == "lda" else 3
        )
        if view.method == "lda":
            return Embedding(_discriminants(scores, survey.zone, view.dimensions))
        explained = float(share[: view.dimensions].sum())
        return Embedding(scores[:, : view.dimensions], explained if view.method == "pca" else None)
    squared = squared_distances(survey.rssi, view, options)
    if view.method == "kernel-pca":
        width = float(np.median(squared)) or 1.0
        return Embedding(_principal(np.exp(-squared / width), view.dimensions)[0])
    if view.method == "tsne":
        return _tsne_of_distinct(squared, stops(survey), view.dimensions, options)
    return Embedding(_unfolded(_principal(-squared / 2, COMPONENTS)[0], view, options.seed))


def purity(coordinates: Floats, zone: Names) -> float | None:
    """The share of each labelled row's nearest five in the picture that are in its zone."""
    coordinates, zone = coordinates[zone != ""], zone[zone != ""]
    if len(zone) <= PURITY_NEIGHBOURS or (zone == zone[0]).all():
        return None
    nearest = np.asarray(KDTree(coordinates).query(coordinates, PURITY_NEIGHBOURS + 1)[1])
    # Among identical rows, a row need not come first in its own list.
    own_last = np.argsort(nearest == np.arange(len(zone))[:, None], axis=1, kind="stable")
    others = np.take_along_axis(nearest, own_last, axis=1)[:, :PURITY_NEIGHBOURS]
    return float((zone[others] == zone[:, None]).mean())


def squared_distances(rssi: Levels, view: View, options: DiagnoseOptions) -> Floats:
    """(rows, rows): squared distances between the fingerprints, as the view and options define them."""
    if view.vectors == "raw" or options.distance == "euclidean":
        products = _products(rssi, view, options)
    elif options.distance == "freeloc":
        products = _balanced_agreements(rssi, options.delta)
    else:
        squared = ternary.freeloc_distances(rssi, rssi, options.delta).astype(np.float64) ** 2
        np.fill_diagonal(squared, 0)
        return squared
    own = products.diagonal()
    squared = own[:, None] + own
    products *= 2
    squared -= products
    return np.asarray(np.maximum(squared, 0, out=squared))


def _balanced_agreements(rssi: Levels, delta: float) -> Floats:
    """FreeLoc's count of agreeing monitor pairs, corrected for two biases.

    It is divided by the number of pairs that the two rows could agree on, or a row that many monitors heard
    would be close to everything. Pairs in which both monitors heard the device get half of the weight, or the
    many pairs with a silent monitor would outweigh them and the order of the levels would be lost.
    """
    among_heard = np.where(heard(rssi), rssi, np.float32(np.nan))
    shares = _unit(ternary.agreements(rssi, rssi, delta).astype(np.float64))
    shares += _unit(ternary.agreements(among_heard, among_heard, delta).astype(np.float64))
    return _unit(shares)


def _unit(products: Floats) -> Floats:
    """The products as cosines, in place: each copy of the largest matrix takes 72 MB."""
    length = np.sqrt(np.maximum(products.diagonal(), 1e-12))
    products /= length[:, None]
    products /= length
    return products


def _products(rssi: Levels, view: View, options: DiagnoseOptions) -> Floats:
    if view.vectors == "ternary":
        return ternary.ternary_products(rssi, rssi, options.delta).astype(np.float64)
    raw, known = ternary.raw_vectors(rssi).astype(np.float64), listening(rssi)
    mean = raw.sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, raw - mean, 0)  # a monitor that was not listening gets its mean
    return np.asarray(centred @ centred.T)


def _principal(products: Floats, count: int) -> tuple[Floats, Floats]:
    """The scores of the first `count` components, and each one's share of the variance."""
    size = len(products)
    means = products.mean(axis=0)
    centred = products - means
    centred -= means[:, None]
    centred += means.mean()
    if size > LANCZOS_ROWS * count and centred.any():
        values, vectors = eigsh(centred, count, which="LA", v0=np.random.default_rng(0).normal(size=size))
    else:
        values, vectors = eigh(centred, subset_by_index=(max(size - count, 0), size - 1))
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1]
    # An eigenvector's sign is arbitrary; fixing it keeps pictures the same from machine to machine.
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
    missing = count - len(values)
    scores = np.pad(vectors * np.sqrt(values), ((0, 0), (0, missing)))
    return scores, np.pad(values / max(np.trace(centred), 1e-12), (0, missing))


def _discriminants(scores: Floats, zone: Names, dimensions: int) -> Floats:
    """Fisher's directions. Few zones give too few of them, and principal components make up the rest."""
    scores = scores[:, : max(np.count_nonzero(scores.std(axis=0) > 1e-6), 3)]
    known = scores[zone != ""]
    zones, which = np.unique(zone[zone != ""], return_inverse=True)
    means = np.array([known[which == index].mean(axis=0) for index in range(len(zones))])[which]
    within, between = np.cov((known - means).T), np.cov(means.T)
    ridge = 1e-6 * (np.trace(within + between) or 1) / len(within)
    directions = eigh(between, within + ridge * np.eye(len(within)))[1][:, ::-1]
    found = scores @ directions[:, : min(dimensions, len(zones) - 1)]
    rest = scores - found @ np.linalg.lstsq(found, scores)[0]
    filler = rest @ np.linalg.svd(rest, full_matrices=False)[2].T
    return np.column_stack([found, filler / (filler[:, 0].std() or 1), np.zeros((len(zone), 3))])[
        :, :dimensions
    ]


def _tsne_of_distinct(squared: Floats, stop: Ints, dimensions: int, options: DiagnoseOptions) -> Embedding:
    """A t-SNE that places each different vector once.

    Few monitors give few different ternary vectors. A row's nearest neighbours would then all be its copies,
    and each vector would become an island, whatever it lies next to.
    """
    first, vector = np.unique((squared <= SAME).argmax(axis=1), return_inverse=True)
    count = len(first)
    distinct = squared if count == len(squared) else squared[np.ix_(first, first)]
    perplexity = None
    if count < FEWEST_ROWS:
        points = _principal(-distinct / 2, dimensions)[0]
    else:
        perplexity = min(options.perplexity or _perplexity(count, int(stop.max()) + 1), (count - 2) / 3)
        points = _tsne(distinct, dimensions, perplexity, options.seed)
    coordinates = _fanned_out(points, vector, options.seed) if dimensions == 2 else points[vector]
    return Embedding(coordinates, perplexity=perplexity, distinct=count)


def _perplexity(vectors: int, stops: int) -> float:
    """The square root of the number of vectors, up to the usual value; more where a stop has many.

    A stop's rows are nearly copies, so a neighbourhood must be twice as large to reach other stops.
    """
    beyond_stop = min(2 * vectors / stops, MOST_PERPLEXITY) if stops > 1 else 0
    return float(round(max(min(vectors**0.5, USUAL_PERPLEXITY), beyond_stop)))


def _fanned_out(points: Floats, vector: Ints, seed: int) -> Floats:
    """(rows, 2): each vector's rows in a disc around its point, so that they do not hide each other."""
    shuffled = np.random.default_rng(seed).permutation(len(vector))
    turn = ranks_within(vector[shuffled])[np.argsort(shuffled)]
    if FEWEST_ROWS <= len(points) < len(vector) / 2:
        points, step = _packed(points, np.sqrt(np.bincount(vector))), 1.0
    else:  # where copies are rare, the points are close together and the discs must be small
        width = (np.ptp(points, axis=0).max() or 1) * (1 - len(points) / len(vector))
        step = FAN_RADIUS * width / np.sqrt(len(vector))
    radius, angle = step * np.sqrt(turn), GOLDEN_ANGLE * turn
    return np.asarray(points[vector] + radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]))


def _packed(points: Floats, radius: Floats) -> Floats:
    """Centres at which discs of these radii touch their neighbours, as in a Dorling cartogram.

    t-SNE gives a rare vector as much room as a common one, so a zone of many rare ones would look scattered.
    """
    distance, nearest = (
        np.asarray(each)[:, 1:] for each in KDTree(points).query(points, PACKED_NEIGHBOURS + 1)
    )
    touching = (radius[:, None] + radius[nearest]) / np.maximum(distance, SAME)
    centres = points * np.percentile(touching, PACKED_PERCENTILE)
    neighbours = np.column_stack([np.repeat(np.arange(len(points)), PACKED_NEIGHBOURS), nearest.ravel()])
    neighbours = neighbours[distance.ravel() <= PULLED_WITHIN * np.median(distance)]
    for step in range(PACKING_STEPS):
        # Only close neighbours attract, so clusters stay apart. The pull fades, so that no overlap is left.
        pull = PACKING_PULL * max(1 - 1.25 * step / PACKING_STEPS, 0)
        close = KDTree(centres).query_pairs(2 * radius.max(), output_type="ndarray")
        one, other = np.r_[neighbours, close].T
        apart = centres[other] - centres[one]
        length = np.maximum(np.linalg.norm(apart, axis=1), SAME)
        gap, count = length - radius[one] - radius[other], len(neighbours)
        move = apart * (np.r_[pull * gap[:count].clip(min=0), gap[count:].clip(max=0) / 4] / length)[:, None]
        np.add.at(centres, one, move)
        np.add.at(centres, other, -move)
    return np.asarray(centres)


def _tsne(squared: Floats, dimensions: int, perplexity: float, seed: int) -> Floats:
    from openTSNE import TSNE

    # Starting from the principal components keeps distant wings distant, whatever the seed.
    start = _principal(-squared / 2, dimensions)[0]
    start = start / (start[:, 0].std() or 1) + np.random.default_rng(seed).normal(0, 0.05, start.shape)
    exact = dimensions == 3 and len(squared) <= EXACT_ROWS
    model = TSNE(
        dimensions,
        perplexity=perplexity,
        metric="precomputed",
        initialization=start * 1e-4,
        negative_gradient_method=partial(exact_gradient, np.empty((2, *squared.shape))) if exact else "bh",
        random_state=seed,
        n_jobs=1,
    )
    return np.array(model.fit(np.sqrt(squared / (squared.mean() or 1))))


def exact_gradient(
    work: Floats, embedding: Floats, affinities: csr_matrix, **_: object
) -> tuple[float, Floats]:
    """t-SNE's gradient over all pairs, as openTSNE scales it. Nothing reads the loss, which is given as 0.

    `work` is (2, rows, rows) and is overwritten, since new arrays would cost more than the arithmetic.
    """
    points, (kernel, force) = np.asarray(embedding), work
    cdist(points, points, "sqeuclidean", out=kernel)
    kernel += 1
    np.reciprocal(kernel, out=kernel)
    np.fill_diagonal(kernel, 0)
    total = kernel.sum()
    affinities.toarray(out=force)
    force *= total
    force -= kernel
    force *= kernel
    return 0.0, (force.sum(axis=1)[:, None] * points - force @ points) / total


def _connecting_neighbours(scores: Floats) -> int:
    """Enough neighbours to make one graph, within reason: LLE shrinks each separate part to a dot."""
    from sklearn.neighbors import kneighbors_graph

    for wanted in GRAPH_NEIGHBOURS:
        count = min(wanted, len(scores) - 2)
        if connected_components(kneighbors_graph(scores, count), directed=False)[0] == 1:
            break
    return count


def _unfolded(scores: Floats, view: View, seed: int) -> Floats:
    from sklearn.manifold import Isomap, LocallyLinearEmbedding

    # Identical rows would make LLE's local systems singular.
    scores = scores + np.random.default_rng(seed).normal(0, 1e-4 * (scores[:, 0].std() or 1), scores.shape)
    settings = {"n_neighbors": _connecting_neighbours(scores), "n_components": view.dimensions}
    model = (Isomap if view.method == "isomap" else LocallyLinearEmbedding)(eigen_solver="dense", **settings)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a graph in several parts, which Isomap joins by itself
        return np.asarray(model.fit_transform(scores))
