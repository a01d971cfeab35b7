"""The measure by which interpolation is judged: the nearest neighbour's error, each floor alone."""

import numpy as np

from roomprint.science.data.grouping import numbered
from roomprint.science.interpolation.points import ReferencePoints, strengths
from roomprint.science.spatial.neighbours import mean_squared_distances


def one_neighbour_errors(survey, queries):
    """In metres for each query, against one mean fingerprint per point; NaN on a floor without a survey."""
    queries, errors = queries.with_monitors(survey.monitors), np.full(len(queries), np.nan)
    for floor in np.intersect1d(survey.floor, queries.floor):
        own, on = survey.take(survey.floor == floor), queries.floor == floor
        points = ReferencePoints.of(own, numbered(*own.xy.T))
        nearest = mean_squared_distances(strengths(queries.rssi[on]), points.strength).argmin(axis=1)
        errors[on] = np.linalg.norm(points.xy[nearest] - queries.xy[on], axis=1)
    return errors
