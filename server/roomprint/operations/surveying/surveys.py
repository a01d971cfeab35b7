"""Stored surveys. Their rows are costly to collect, so decisions about them are kept beside them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

from pydantic import Field, TypeAdapter, ValidationError

from roomprint.operations.jobs import job_queue
from roomprint.operations.schema import ETag, Id, Input, Output
from roomprint.operations.site import renaming
from roomprint.operations.surveying import created_by_survey, repeats
from roomprint.operations.surveying.relabelling import NewLabel, relabel
from roomprint.science.data import survey as science
from roomprint.science.data.relabelling import RowLabel, require_rows
from roomprint.storage import arrays, etags
from roomprint.storage.models import StoredSurvey
from roomprint.storage.store import OpenSite
from roomprint.tables import check_map_size, parse_survey, survey_csv
from roomprint_shared.errors import BadInputError
from roomprint_shared.wire import Name, Radio, Text

MAX_SURVEYS: Final = 10_000

# Monitors beaconed in a "walk" and a "self-survey", and captured in a "carried" one.
Source = Literal["table", "walk", "carried", "self-survey"]
_NAME: Final = TypeAdapter[str](Name)


class SurveyChange(Input):
    """What can be decided about a stored survey. Fields that are left out keep their values."""

    name: Text = ""
    enabled: bool = Field(True, description="false sets it aside: it is kept, and left out of maps.")
    excluded_rows: list[Id] = Field([], max_length=100_000, description="Left out of maps. The first is 1.")
    relabelled_rows: list[NewLabel] = Field(
        [], max_length=100_000, description="Maps use these labels in place of the stored ones."
    )


class SurveyInfo(Output):
    """A stored survey, without its rows. Its zones are under today's names."""

    id: int
    radio: Radio
    name: str
    source: Source
    created: float
    enabled: bool
    excluded_rows: list[int]
    relabelled_rows: list[RowLabel]
    fingerprints: int
    zones: list[str]
    monitors: list[str]
    warnings: list[str] = Field(description="About its table, and any likely mistake that the checks found.")
    etag: ETag


class ImportedSurvey(SurveyInfo):
    """The survey that holds an uploaded table's fingerprints."""

    already_stored: bool = Field(description="true: the site had these fingerprints, so none were added.")


@dataclass(frozen=True)
class EncodedSurvey:
    """A survey ready to store. Making one is slow, and needs no transaction."""

    survey: science.Survey
    original: bytes
    packed: bytes
    digest: str  # of the original
    checksum: int  # of the levels
    warnings: list[str]

    @classmethod
    def parse(cls, data: bytes, known_monitors: Sequence[str]) -> "EncodedSurvey":
        """From an uploaded table, whose columns take the spelling of the site's monitors."""
        survey, warnings = parse_survey(data, known_monitors=known_monitors)
        for name in {*survey.monitors, *survey.distinct("zone"), *survey.distinct("floor")}:
            try:
                _NAME.validate_python(name)
            except ValidationError as error:
                raise BadInputError(
                    f"the name {name[:40]!r} must be one line of at most 128 characters"
                ) from error
        return cls._encoded(survey, data, warnings)

    @classmethod
    def of(cls, survey: science.Survey) -> "EncodedSurvey":
        """From fingerprints that the server recorded itself."""
        return cls._encoded(survey, survey_csv(survey).encode(), [])

    @classmethod
    def _encoded(cls, survey: science.Survey, original: bytes, warnings: list[str]) -> "EncodedSurvey":
        digest = hashlib.sha256(original).hexdigest()
        return cls(survey, original, arrays.pack(survey), digest, repeats.checksum(survey), warnings)


def import_table(site: OpenSite, radio: Radio, table: EncodedSurvey, name: str) -> ImportedSurvey:
    """Store an uploaded table, unless the site has its fingerprints already, in any form."""
    repeated = _with_digest(site, radio, table) or repeats.find(site, radio, table.survey, table.checksum)
    if repeated is None:
        _check_room(site, radio, table.survey)
    elif repeated.enabled:  # one that was set aside stays so
        named = rows_of(repeated).with_monitors(table.survey.monitors)
        if created_by_survey.create(site, repeated, named):
            job_queue.rebuild_maps(site, radio)
    row = repeated or add(site, radio, table, name=name)
    return ImportedSurvey(**dict(describe(row)), already_stored=repeated is not None)


def add(
    site: OpenSite, radio: Radio, table: EncodedSurvey, *, name: str = "", source: Source = "table"
) -> StoredSurvey:
    """Store a survey, with the floors, zones and monitors that it names. The same table is stored once."""
    survey = table.survey
    row = _with_digest(site, radio, table) or site.add(
        StoredSurvey(
            radio=radio,
            name=name,
            source=source,
            created=(created := site.now_in_sequence()),
            digest=table.digest,
            original=table.original,
            arrays=table.packed,
            summary={
                "fingerprints": len(survey),
                "zones": survey.distinct("zone"),
                "floors": survey.distinct("floor"),
                "devices": survey.distinct("device"),
                "monitors": list(survey.monitors),
                "warnings": table.warnings,
                "checksum": table.checksum,
                "clock_was_behind": source != "table" and created > site.now,
            },
        ),
        limit=MAX_SURVEYS,
    )
    created_by_survey.create(site, row, renaming.rows_today(row, survey))
    job_queue.rebuild_maps(site, radio)
    return row


def describe(row: StoredSurvey) -> SurveyInfo:
    """What the API says of a survey. It reads neither the original nor the arrays."""
    fields = row.summary | {
        "etag": etags.of(row),
        "warnings": [*row.summary["warnings"], *filter(None, [row.summary.get("mistake")])],
        "zones": sorted(renaming.names_today(row, "zone")),
        "relabelled_rows": renaming.row_labels(row),
    }
    columns = {key: getattr(row, key) for key in SurveyInfo.model_fields.keys() - fields.keys()}
    return SurveyInfo.model_validate(fields | columns)


def note_mistake(row: StoredSurvey, mistake: str | None) -> None:
    """Keep a check's result among a survey's warnings. None: it passed, or an admin has accepted it."""
    if row.summary.get("mistake") != mistake:
        row.summary = {**row.summary, "mistake": mistake}


def change(site: OpenSite, number: int, request: SurveyChange) -> SurveyInfo:
    """Apply the fields that are given, and rebuild the map unless only the name changed."""
    row, given = site.numbered(StoredSurvey, number), request.given()
    if "excluded_rows" in given:
        given["excluded_rows"] = sorted(set(request.excluded_rows))
        require_rows(arrays.unpack(row.arrays), request.excluded_rows)
    if "relabelled_rows" in given:
        relabel(site, row, rows_of(row), request.relabelled_rows)
    for key in given.keys() - {"relabelled_rows"}:
        setattr(row, key, given[key])
    if given.keys() - {"name"}:
        job_queue.rebuild_maps(site, row.radio)
    return describe(row)


def delete(site: OpenSite, number: int) -> None:
    """Delete a survey, and whatever only it created that nobody has used or edited since."""
    row = site.numbered(StoredSurvey, number)
    created_by_survey.remove_unused(site, row)
    site.db.delete(row)
    job_queue.rebuild_maps(site, row.radio)


def rows_of(row: StoredSurvey) -> science.Survey:
    """All of its rows, under today's names and with any new labels."""
    return renaming.rows_today(row, arrays.unpack(row.arrays))


def _with_digest(site: OpenSite, radio: Radio, table: EncodedSurvey) -> StoredSurvey | None:
    return site.last(StoredSurvey, StoredSurvey.radio == radio, StoredSurvey.digest == table.digest)


def _check_room(site: OpenSite, radio: Radio, survey: science.Survey) -> None:
    """A map has a cell for every survey's rows at every survey's monitors, so two that fit alone may not."""
    in_map = [
        row.summary for row in site.all(StoredSurvey, StoredSurvey.radio == radio, StoredSurvey.enabled)
    ]
    check_map_size(
        "a map of this survey and the site's others",
        len(survey) + sum(summary["fingerprints"] for summary in in_map),
        len(set(survey.monitors).union(*(summary["monitors"] for summary in in_map))),
    )
