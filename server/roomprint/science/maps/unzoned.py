"""Ground that is in no zone and has no position, which is what a deleted zone leaves behind.

The map keeps how it sounds, or a device there would be placed in the most similar zone.
"""

from dataclasses import replace

import numpy as np

from roomprint.science.data.fingerprints import Mask, heard, listening
from roomprint.science.data.survey import Survey
from roomprint.science.maps.modelled import MODEL_ERROR_DB
from roomprint.science.parameters import CELL_M, PLACE_NOISE_DB
from roomprint.science.spatial.cells import Cells, cell_numbers, totals


def superseded(survey: Survey) -> Mask:
    """(rows,): the rows of such ground that a zone has taken over, as when a room is surveyed again.

    They are the clusters that sound like one of a zone's. A map with no zones has no use for any.
    """
    unzoned = ~survey.has_zone & ~survey.has_position
    if not unzoned.any() or not survey.has_zone.any():
        return unzoned
    compared = unzoned | survey.has_zone
    rows = survey.take(compared)
    rows = replace(rows, xy=np.full_like(rows.xy, np.nan))
    cell = cell_numbers(rows, CELL_M)
    cells, total = Cells.of(rows, cell), totals(cell)
    # Silence counts as the faintest level, and monitors that hear neither cluster are left out.
    above = np.where(heard(rows.rssi), rows.rssi - rows.rssi[heard(rows.rssi)].min(), 0)
    trials = total @ (listening(rows.rssi) * 1.0)
    level = np.divide(total @ above, trials, out=np.full_like(trials, np.nan), where=trials > 0)
    zoned, alike = cells.zone != "", np.zeros(len(cells), bool)
    for number in np.flatnonzero(~zoned):
        shared = np.maximum(level[zoned], level[number]) > 0
        squares = np.where(shared, (level[zoned] - level[number]) ** 2, 0).sum(axis=1)
        within_db = np.where(cells.virtual[zoned] == cells.virtual[number], PLACE_NOISE_DB, MODEL_ERROR_DB)
        alike[number] = (squares < within_db**2 * shared.sum(axis=1)).any()
    unzoned[compared] = alike[cell]
    return unzoned
