"""Giving single rows of a survey another place."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from roomprint.science.data.survey import Survey
from roomprint_shared.errors import BadInputError


@dataclass(frozen=True)
class RowLabel:
    """Where one row was really taken. It replaces the row's zone, floor and position together."""

    row: int  # `Survey.row`
    zone: str | None = None
    floor: str | None = None
    x: float | None = None  # metres
    y: float | None = None

    def renamed(self, of_zone: Callable[[str], str], of_floor: Callable[[str], str]) -> "RowLabel":
        """A copy with new names for its zone and floor. An empty name removes one."""
        zone, floor = self.zone and of_zone(self.zone), self.floor and of_floor(self.floor)
        return replace(self, zone=zone or None, floor=floor or None)


def relabelled(survey: Survey, labels: Iterable[RowLabel]) -> Survey:
    """A copy of the survey with these labels. Raises BadInputError if it lacks one of their rows.

    >>> survey = Survey.of(["pi"], [[-50], [-70]], zone="hall", xy=[1, 2])
    >>> fixed = relabelled(survey, [RowLabel(2, "study")])
    >>> fixed.zone.tolist(), fixed.has_position.tolist()
    (['hall', 'study'], [True, False])
    """
    if not (by_row := {label.row: label for label in labels}):
        return survey
    require_rows(survey, by_row)
    zone, floor, xy = survey.zone.astype(object), survey.floor.astype(object), survey.xy.copy()
    for index in np.flatnonzero(np.isin(survey.row, list(by_row))):
        label = by_row[int(survey.row[index])]
        zone[index], floor[index] = label.zone or "", label.floor or ""
        xy[index] = np.array([label.x, label.y], float)
    return replace(survey, zone=zone.astype(np.str_), floor=floor.astype(np.str_), xy=xy)


def completed(survey: Survey, label: RowLabel, zone_floor: str | None, *, keep_position: bool) -> RowLabel:
    """The label with a floor, and with the row's present position if `keep_position` is set.

    `zone_floor` is the floor of the label's zone, if that is known. Without it the row stays on its floor.
    The survey must have the label's row.
    """
    index = int((survey.row == label.row).argmax())
    own_floor = str(survey.floor[index]) or None
    if zone_floor and label.floor not in (None, zone_floor):
        raise BadInputError(f"the zone {label.zone!r} is on the floor {zone_floor!r}, not {label.floor!r}")
    label = replace(label, floor=label.floor or zone_floor or own_floor)
    if not keep_position or np.isnan(survey.xy[index]).any():
        return label
    if own_floor not in (None, label.floor):
        raise BadInputError(f"row {label.row} cannot keep its position, which is on the floor {own_floor!r}")
    x, y = survey.xy[index].tolist()
    return replace(label, x=x, y=y)


def require_rows(survey: Survey, rows: Iterable[int]) -> None:
    """Raise BadInputError unless the survey has a fingerprint with each of these row numbers."""
    if unknown := np.setdiff1d(list(rows), survey.row).tolist():
        raise BadInputError(f"the survey has no fingerprint in row {unknown[0]}")
