"""Checking the new labels that an admin gives to rows of a stored survey."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator

from roomprint.operations.schema import Id, Input
from roomprint.operations.site import renaming
from roomprint.science.data.relabelling import RowLabel, completed, require_rows
from roomprint.science.data.survey import Survey
from roomprint.storage.models import Floor, StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import listed
from roomprint_shared.walks import Metres
from roomprint_shared.wire import Name


class NewLabel(Input):
    """Where a row was really taken: a zone, a position or both. Its old zone and position no longer count."""

    row: Id = Field(description="The first is 1.")
    zone: Name | None = Field(None, description="Unset: the zone that is drawn around the position.")
    floor: Name | None = Field(None, description="Unset: the zone's floor, or else the row's own.")
    x: Metres | None = None
    y: Metres | None = None
    keep_position: bool = Field(False, description="true: only the zone was wrong.")

    @model_validator(mode="after")
    def _one_position(self) -> Self:
        if (self.x is None) != (self.y is None):
            raise ValueError("a position needs both x and y")
        if self.keep_position and self.x is not None:
            raise ValueError("a row either keeps its position or gets a new one")
        return self


def relabel(site: OpenSite, stored: StoredSurvey, rows: Survey, asked: Sequence[NewLabel]) -> None:
    """Replace the survey's list of new labels. `rows` are its rows as they stand now."""
    if asked and stored.source == "self-survey":
        raise BadInputError("a self-survey's rows are taken at the monitors; move those instead")
    require_rows(rows, [each.row for each in asked])
    floor_of = {zone.name: zone.floor for zone in site.all(StoredZone)}
    floors = {floor.name for floor in site.all(Floor)}
    # These were checked when they were given, and their zone may have been deleted since.
    earlier = set(renaming.row_labels(stored))
    labels = {}
    for each in asked:
        label = RowLabel(**each.model_dump(exclude={"keep_position"}))
        if each.keep_position or label not in earlier:
            if label.zone is None and label.x is None:
                raise BadInputError(f"row {label.row} needs a zone or a position; or exclude it")
            for kind, name, known in (("zone", label.zone, floor_of.keys()), ("floor", label.floor, floors)):
                if name and name not in known:
                    raise BadInputError(
                        f"the site has no {kind} {name!r}; it has {listed(sorted(known)) or 'none'}"
                    )
            label = completed(rows, label, floor_of.get(label.zone or ""), keep_position=each.keep_position)
        labels[label.row] = label
    renaming.set_row_labels(stored, [labels[row] for row in sorted(labels)])
