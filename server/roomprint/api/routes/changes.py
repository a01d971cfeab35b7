"""Several requests to one site as one transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Final, Literal

from pydantic import Base64Bytes, Field, ValidationError

from roomprint.api.access import Admin, api_router
from roomprint.api.audit import summary_of_changes
from roomprint.api.conditional import Preconditions
from roomprint.api.errors import explain
from roomprint.api.files import Upload
from roomprint.api.resources import Resource
from roomprint.operations.schema import Input, Output
from roomprint.operations.site import floors, monitors, sites, zones
from roomprint.operations.site.settings import SiteSettings
from roomprint.operations.surveying import reassigning, surveys
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import BadInputError

router = api_router("sites")

# Enough to check and redraw 2,500 zones. Other writers wait meanwhile, so it cannot be unbounded.
MAX_CHANGES: Final = 5_000


class Change(Input):
    """One request, as it would be sent alone."""

    method: Literal["GET", "PUT", "PATCH", "POST", "DELETE"] = Field(
        description="GET changes nothing: it states a precondition, or asks for a tag."
    )
    path: str = Field(max_length=2_000, description="Under the site, such as `/zones/kitchen`.")
    body: dict[str, Any] = Field({}, description='For a plan, `{"picture": BASE64}`.')
    if_match: str | None = None
    if_none_match: str | None = None


class Changes(Input):
    """Requests to carry out in order."""

    changes: list[Change] = Field(min_length=1, max_length=MAX_CHANGES)


class Changed(Output):
    """The outcome of a list of changes."""

    etags: list[str | None] = Field(
        description="The tag now at each change's path; null if nothing is there."
    )


class _Picture(Input):
    picture: Base64Bytes


@dataclass(frozen=True)
class _Operation:
    run: Callable[[OpenSite, str, Any], object]  # given the name in the path, and the parsed body
    parse: Callable[[dict[str, Any]], object] = Input.model_validate


# By method, kind of resource and action.
_OPERATIONS: Final = {
    ("PUT", "site", ""): _Operation(
        lambda site, _, change: sites.configure(site, change), SiteSettings.model_validate
    ),
    ("PUT", "floor", ""): _Operation(floors.put, floors.FloorChange.model_validate),
    ("DELETE", "floor", ""): _Operation(lambda site, name, _: floors.delete(site, name)),
    ("PUT", "plan of floor", ""): _Operation(
        lambda site, name, cleaned: floors.set_plan(site, name, *cleaned),
        lambda body: floors.clean_plan(_Picture.model_validate(body).picture),
    ),
    ("DELETE", "plan of floor", ""): _Operation(lambda site, name, _: floors.delete_plan(site, name)),
    ("PUT", "zone", ""): _Operation(zones.put, zones.ZoneChange.model_validate),
    ("POST", "zone", "/merge"): _Operation(zones.merge, zones.Merge.model_validate),
    ("POST", "zone", "/reassign"): _Operation(lambda site, name, _: reassigning.reassign(site, name)),
    ("DELETE", "zone", ""): _Operation(lambda site, name, _: zones.delete(site, name)),
    ("PUT", "monitor", ""): _Operation(monitors.put, monitors.MonitorChange.model_validate),
    ("DELETE", "monitor", ""): _Operation(lambda site, name, _: monitors.delete(site, name)),
    ("PATCH", "survey", ""): _Operation(
        lambda site, number, change: surveys.change(site, int(number), change),
        surveys.SurveyChange.model_validate,
    ),
}
_CHECK_ONLY: Final = _Operation(lambda *_: None)


@dataclass(frozen=True)
class _Step:
    resource: Resource
    preconditions: Preconditions
    operation: _Operation
    body: object


_SCHEMA: Final = {
    "type": "object",
    "required": ["changes"],
    "properties": {"changes": {"type": "array", "items": Change.model_json_schema()}},
}


@router.post(
    "/changes",
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _SCHEMA}}}},
)
def make_changes(caller: Admin, body: Upload) -> Changed:
    """Change settings, floors, plans, zones, monitors and surveys: all or nothing, and one new map version.

    Every precondition is checked against the site as it is before the first change.
    """
    with _explained("the changes"):
        changes = Changes.model_validate_json(body).changes
    steps = [_parsed(change) for change in changes]  # before the transaction, as decoding a plan is slow
    made = [(change.method, change.path, change.body) for change in changes if change.method != "GET"]
    caller.audit.details |= summary_of_changes(made)
    with caller.edit() as site:
        for step in steps:
            step.preconditions.require(step.resource, step.resource.etag(site))
        for step in steps:
            step.operation.run(site, step.resource.name, step.body)
        return Changed(etags=[step.resource.etag(site) for step in steps])


def _parsed(change: Change) -> _Step:
    with _explained("a name in a path"):
        resource = Resource.at(change.path)
    operation = _operation(change.method, resource) if resource else None
    if resource is None or operation is None:
        raise BadInputError(f"{change.method} {change.path[:200]!r} cannot be one of a list of changes")
    with _explained(str(resource)):
        body = operation.parse(change.body)
    return _Step(resource, Preconditions(change.if_match, change.if_none_match), operation, body)


def _operation(method: str, resource: Resource) -> _Operation | None:
    if method == "GET" and not resource.action:
        return _CHECK_ONLY
    return _OPERATIONS.get((method, resource.kind, resource.action))


@contextmanager
def _explained(subject: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise BadInputError(f"{subject}: {explain(error.errors()).removeprefix('the body: ')}") from error
