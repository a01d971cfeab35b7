"""Importing, exporting, setting aside and deleting surveys."""

from typing import Literal

from fastapi import Response

from roomprint.api.access import Admin, PathId, PlanReader, Reader, Surveyor, api_router
from roomprint.api.files import Upload, download, gives, takes
from roomprint.operations.maps import reviews
from roomprint.operations.schema import Output
from roomprint.operations.surveying import surveys
from roomprint.operations.surveying.surveys import EncodedSurvey, ImportedSurvey, SurveyChange, SurveyInfo
from roomprint.storage.models import StoredSurvey
from roomprint.tables import survey_csv
from roomprint_shared.errors import NotFoundError
from roomprint_shared.wire import Radio, Text

router = api_router("surveys")

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_KIND_OF_MAGIC = {b"PK\x03": (_XLSX, "xlsx"), b"\x1f\x8b\x08": ("application/gzip", "csv.gz")}
_MEDIA_TYPES = ("text/csv", _XLSX, "application/gzip")


class Surveys(Output):
    """A site's surveys, oldest first."""

    surveys: list[SurveyInfo]


@router.post(
    "/surveys",
    status_code=201,
    responses={200: {"model": ImportedSurvey, "description": "The site already has these fingerprints."}},
    openapi_extra=takes(*_MEDIA_TYPES),
)
def post_survey(
    caller: Surveyor,
    radio: Radio,
    table: Upload,
    response: Response,
    name: Text = "",
) -> ImportedSurvey:
    """Store a survey table, and the zones and monitors that it names. Its map is built in the background.

    A table with the same fingerprints as a stored survey is not stored again, however it was saved.
    A likely mistake, such as positions in centimetres, is named among the warnings.
    """
    try:
        known_monitors = list(caller.config().monitors)
    except NotFoundError:
        if not caller.creates_site:
            raise
        known_monitors = []
    parsed = EncodedSurvey.parse(table, known_monitors)
    with caller.edit() as site:
        imported = surveys.import_table(site, radio, parsed, name)
    if imported.already_stored:
        response.status_code = 200
        return imported
    with caller.read() as site:
        review = reviews.review_of_import(site, radio)
    if review and (mistake := review.check(imported.id)):
        imported.warnings.append(mistake.message)
    return imported


@router.get("/surveys")
def list_surveys(caller: PlanReader) -> Surveys:
    """Every survey of the site, those set aside included."""
    with caller.read() as site:
        return Surveys(surveys=[surveys.describe(row) for row in site.all(StoredSurvey)])


@router.get("/surveys/{number}")
def get_survey(caller: PlanReader, number: PathId) -> SurveyInfo:
    """One survey's size, zones, monitors and warnings. Its rows are under `/table`."""
    with caller.read() as site:
        return surveys.describe(site.numbered(StoredSurvey, number))


@router.get("/surveys/{number}/table", **gives(*_MEDIA_TYPES))
def export_survey(
    caller: Reader, number: PathId, form: Literal["original", "clean"] = "original"
) -> Response:
    """`original`: the file as it came. `clean`: a CSV with today's labels, safe to open in a spreadsheet."""
    with caller.read() as site:
        row = site.numbered(StoredSurvey, number)
        table = row.original if form == "original" else survey_csv(surveys.rows_of(row)).encode()
    media_type, suffix = _KIND_OF_MAGIC.get(table[:3], ("text/csv", "csv"))
    return download(table, media_type, f"survey-{number}.{suffix}")


@router.patch("/surveys/{number}")
def change_survey(caller: Admin, number: PathId, change: SurveyChange) -> SurveyInfo:
    """Name it, set it aside, relabel rows or leave them out of maps. The stored rows stay as they are."""
    with caller.edit() as site:
        return surveys.change(site, number, change)


@router.delete("/surveys/{number}", status_code=204)
def delete_survey(caller: Admin, number: PathId) -> None:
    """Delete it for good. Map versions that were built from it can still be restored.

    Zones, floors and monitors that only its import created go too, unless they have been used or edited.
    """
    with caller.edit() as site:
        surveys.delete(site, number)
