"""Recognising a table as a survey that is already stored, however it was saved since."""

import re
import zlib
from itertools import compress
from typing import Any, Final

import numpy as np

from roomprint.operations.site import renaming
from roomprint.science.data.fingerprints import NOT_HEARD, heard
from roomprint.science.data.survey import Survey
from roomprint.storage import arrays
from roomprint.storage.models import StoredSurvey
from roomprint.storage.store import OpenSite
from roomprint_shared.tables.names import folded
from roomprint_shared.wire import Radio

# A spreadsheet keeps 15 digits of a number, and may save a time without its fraction.
_POSITION_DECIMALS: Final = 3
_TIME_TOLERANCE_S: Final = 1.0
_DELETED_DEVICE: Final = re.compile(r"deleted-\d+")


def checksum(survey: Survey) -> int:
    """Equal for repeats, whatever their names and order. It saves unpacking most surveys to compare them."""
    return zlib.crc32(np.sort(survey.rssi[heard(survey.rssi)]).tobytes())


def find(site: OpenSite, radio: Radio, survey: Survey, its_checksum: int) -> StoredSurvey | None:
    """The stored survey with the same fingerprints, under the names that it had or has been given since."""
    for row in site.all(StoredSurvey, StoredSurvey.radio == radio):
        # Surveys of format 1 have no checksum.
        if row.summary["fingerprints"] == len(survey) and row.summary.get("checksum") in (None, its_checksum):
            stored = arrays.unpack(row.arrays)
            if checksum(stored) == its_checksum and _is_repeat(survey, stored, row):
                return row
    return None


def _is_repeat(survey: Survey, stored: Survey, row: StoredSurvey) -> bool:
    ignored = {"device"} if any(map(_DELETED_DEVICE.fullmatch, row.summary["devices"])) else set()
    if _same_rows(survey, stored, ignored):
        return True
    today = renaming.rows_today(row, stored)
    for kind in ("zone", "floor"):
        # An export from between two renames has names that are known only to have been in use.
        if (set(survey.distinct(kind)) - set(today.distinct(kind))) & row.renamed.get(kind, {}).keys():
            ignored.add(kind)
    return _same_rows(survey, today, ignored)


def _same_rows(one: Survey, other: Survey, ignored: set[str]) -> bool:
    (monitors, rows), (other_monitors, other_rows) = _in_order(one, ignored), _in_order(other, ignored)
    return monitors == other_monitors and all(
        # An unknown time compares with nothing, so it matches any.
        row == other_row and not abs(time - other_time) > _TIME_TOLERANCE_S
        for (row, time), (other_row, other_time) in zip(rows, other_rows, strict=True)
    )


def _in_order(survey: Survey, ignored: set[str]) -> tuple[list[str], list[tuple[tuple[Any, ...], float]]]:
    """The monitors that heard anything, and each row but for its `ignored` names with its time, sorted.

    Only levels that were heard count, since format 1 stored a filler such as -200 as not listening.
    """
    ever_heard = compress(survey.monitors, np.asarray(heard(survey.rssi).any(axis=0)))
    monitors = sorted(ever_heard, key=lambda name: (folded(name), name))
    levels = np.fmax(survey.levels_at(monitors), NOT_HEARD)
    xy = np.nan_to_num(survey.xy.round(_POSITION_DECIMALS), nan=np.inf)
    names = (getattr(survey, kind) for kind in ("zone", "floor", "device") if kind not in ignored)
    labels = (*names, xy, survey.channel, survey.virtual)
    rows = zip(map(np.ndarray.tobytes, levels), *(label.tolist() for label in labels), strict=True)
    return list(map(folded, monitors)), sorted(zip(rows, survey.time.tolist(), strict=True))
