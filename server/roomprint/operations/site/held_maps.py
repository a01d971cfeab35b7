"""Map versions that a check has held back, and why."""

from pydantic import Field

from roomprint.operations.schema import Output
from roomprint.science.maps.checks.problems import Kind
from roomprint.storage.models import Map, StoredSurvey
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Radio


class MapProblem(Output):
    """One reason why a version did not go live by itself."""

    kind: Kind
    message: str
    surveys: list[int] = Field(description="Those that caused it, which the active version leaves out.")


class Waiting(Output):
    """The newest version, which an admin must accept, or remove the cause of."""

    version: int
    problems: list[MapProblem]


def waiting(site: OpenSite, radio: Radio) -> Waiting | None:
    """The newest version, if it is held back for a reason that still stands."""
    newest = site.last(Map, Map.radio == radio)
    if not (newest and newest.problems and site.count(Map, Map.radio == radio, Map.active)):
        return None
    in_use = {row.id for row in site.all(StoredSurvey, StoredSurvey.radio == radio, StoredSurvey.enabled)}
    problems = map(MapProblem.model_validate, newest.problems)
    standing = [each for each in problems if not each.surveys or in_use.intersection(each.surveys)]
    return Waiting(version=newest.version, problems=standing) if standing else None
