"""Stored surveys. Their rows are costly to collect, so decisions about them are kept beside them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final, Literal

from pydantic import Field, TypeAdapter, ValidationError

from roomprint.operations.jobs import job_queue
from roomprint.operations.schema import ETag, Id, Input, Output
from roomprint.operations.site import floors, monitors, renaming, zones
from roomprint.science.data import survey as science
from roomprint.storage import arrays, etags
from roomprint.storage.models import Floor, Monitor, StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite
from roomprint.tables import match_monitors, parse_survey, survey_csv
from roomprint_shared.errors import BadInputError
from roomprint_shared.wire import Name, Radio, Text

MAX_SURVEYS: Final = 10_000

# Monitors beaconed in a "walk" and a "self-survey", and captured in a "carried" one.
Source = Literal["table", "walk", "carried", "self-survey"]
_NAME: Final = TypeAdapter[str](Name)


class SurveyChange(Input):
    name: Text = ""
    enabled: bool = Field(True, description="false sets it aside: it is kept, and left out of maps.")
    excluded_rows: list[Id] = Field([], max_length=100_000, description="Left out of maps. The first is 1.")


class SurveyInfo(Output):
    id: int
    radio: Radio
    name: str
    source: Source
    created: float
    enabled: bool
    excluded_rows: list[int]
    fingerprints: int
    zones: list[str]
    monitors: list[str]
    warnings: list[str]
    etag: ETag


@dataclass(frozen=True)
class EncodedSurvey:
    """A survey ready to store. Making one is slow, and needs no transaction."""

    survey: science.Survey
    original: bytes
    packed: bytes
    warnings: list[str]

    @classmethod
    def parse(cls, data: bytes, known_monitors: Sequence[str]) -> "EncodedSurvey":
        survey, warnings = parse_survey(data)
        survey = replace(survey, monitors=match_monitors(survey.monitors, known_monitors))
        for name in {*survey.monitors, *survey.distinct("zone"), *survey.distinct("floor")}:
            try:
                _NAME.validate_python(name)
            except ValidationError as error:
                raise BadInputError(
                    f"the name {name[:40]!r} must be one line of at most 128 characters"
                ) from error
        return cls(survey, data, arrays.pack(survey), warnings)

    @classmethod
    def of(cls, survey: science.Survey) -> "EncodedSurvey":
        return cls(survey, survey_csv(survey).encode(), arrays.pack(survey), [])


def add(
    site: OpenSite, radio: Radio, table: EncodedSurvey, *, name: str = "", source: Source = "table"
) -> StoredSurvey:
    """Store a survey, with the floors, zones and monitors that it names. The same table is stored once."""
    survey, digest = table.survey, hashlib.sha256(table.original).hexdigest()
    row = site.last(StoredSurvey, StoredSurvey.radio == radio, StoredSurvey.digest == digest) or site.add(
        StoredSurvey(
            radio=radio,
            name=name,
            source=source,
            created=site.now,
            digest=digest,
            original=table.original,
            arrays=table.packed,
            summary={
                "fingerprints": len(survey),
                "zones": survey.distinct("zone"),
                "floors": survey.distinct("floor"),
                "devices": survey.distinct("device"),
                "monitors": list(survey.monitors),
                "warnings": table.warnings,
            },
        ),
        limit=MAX_SURVEYS,
    )
    row.enabled = True
    _create_named(site, renaming.of(row).survey(survey))
    job_queue.rebuild_maps(site, radio)
    return row


def describe(row: StoredSurvey) -> SurveyInfo:
    names = set(map(renaming.of(row).of_zone, row.summary["zones"]))
    columns = {key: getattr(row, key) for key in SurveyInfo.model_fields.keys() - {*row.summary, "etag"}}
    columns["etag"] = etags.of(row)
    return SurveyInfo.model_validate({**row.summary, **columns, "zones": sorted(names - {""})})


def change(site: OpenSite, number: int, request: SurveyChange) -> SurveyInfo:
    row, given = site.numbered(StoredSurvey, number), request.given()
    if "excluded_rows" in given:
        given["excluded_rows"] = sorted(set(request.excluded_rows))
        if unknown := set(request.excluded_rows) - set(arrays.unpack(row.arrays).row.tolist()):
            raise BadInputError(f"survey {number} has no fingerprint in row {min(unknown)}")
    for key, value in given.items():
        setattr(row, key, value)
    if given.keys() - {"name"}:
        job_queue.rebuild_maps(site, row.radio)
    return describe(row)


def delete(site: OpenSite, number: int) -> None:
    row = site.numbered(StoredSurvey, number)
    site.db.delete(row)
    job_queue.rebuild_maps(site, row.radio)


def rows_of(row: StoredSurvey) -> science.Survey:
    """All of its rows, under today's names."""
    return renaming.of(row).survey(arrays.unpack(row.arrays))


def _create_named(site: OpenSite, survey: science.Survey) -> None:
    for name in sorted(set(survey.distinct("floor")) - {row.name for row in site.all(Floor)}):
        floors.ensure(site, name)
    for name in sorted(set(survey.distinct("zone")) - {row.name for row in site.all(StoredZone)}):
        on_floors = survey.take(survey.zone == name).distinct("floor")
        zones.ensure(site, name).floor = on_floors[0] if len(on_floors) == 1 else None
    for name in sorted(set(survey.monitors) - {row.name for row in site.all(Monitor)}):
        site.ensure(Monitor, name, limit=monitors.MAX_MONITORS)  # as it was then, whatever became of it since
