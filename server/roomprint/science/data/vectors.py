"""The public forms of the raw and ternary vectors, which take levels as `inputs` reads them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from roomprint.science.data import ternary
from roomprint.science.data.fingerprints import Levels
from roomprint.science.data.inputs import in_dbm, levels_of, numbers_of
from roomprint_shared.errors import BadInputError


def raw_vectors(rssi: Any) -> Levels:
    """(fingerprints, monitors), with -100 dBm where not heard. `NOT_LISTENING` stays as it is."""
    return ternary.raw_vectors(levels_of(rssi))


def ternary_vectors(rssi: Any, delta: float = ternary.DELTA_DB) -> NDArray[np.int8]:
    """(fingerprints, pairs of monitors): +1 where the first is `delta` dB louder, -1 where the second is."""
    return ternary.ternary_vectors(levels_of(rssi), delta)


def freeloc_distances(queries: Any, training: Any, delta: float = ternary.DELTA_DB) -> ternary.Counts:
    """(queries, training rows): the largest agreement within `training`, less that of each pair."""
    monitors, values = numbers_of(training)
    known = np.atleast_2d(in_dbm(values))
    asked = levels_of(queries, monitors) if monitors else levels_of(queries)
    if asked.shape[1] != known.shape[1]:
        raise BadInputError(
            f"the queries have {asked.shape[1]} monitors, and the training rows {known.shape[1]}"
        )
    return ternary.freeloc_distances(asked, known, delta)
