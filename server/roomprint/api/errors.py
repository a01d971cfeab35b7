"""Turns every failure into a response with a real status code and the same JSON shape."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, Final

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from pydantic_core import ErrorDetails
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from roomprint_shared import errors, validation
from roomprint_shared.memory import OUT_OF_MEMORY

RETRY_AFTER_S: Final = 2
# A batch can have thousands of bad readings, and the first few show what is wrong with them all.
MAX_PROBLEMS: Final = 3
_HEADERS: Final = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": str(RETRY_AFTER_S)},
    503: {"Retry-After": str(RETRY_AFTER_S)},
}
# Python renamed two of these phrases in 3.13, and a code must not depend on the interpreter.
_CODES: Final = {413: "too_large", 422: "bad_input", 429: "overloaded", 503: "unavailable"}
_REQUEST_PARTS: Final = ("body", "query", "path", "header")
# Any other exception is a fault of ours, and is logged.
EXPECTED: Final = (
    errors.RoomprintError,
    HTTPException,
    RequestValidationError,
    ClientDisconnect,
    MemoryError,
)


class InvalidField(BaseModel):
    """A field or parameter of the request that failed validation."""

    field: str = Field(description="Its path, such as `readings.3.rssi`. Empty for the body as a whole.")
    message: str


class Problem(BaseModel):
    """What went wrong with a request."""

    code: str = Field(description="For programs, such as `not_found`.")
    message: str = Field(description="For people: the cause and, where there is one, the fix.")
    fields: list[InvalidField] = Field([], description="The first few invalid fields. Absent if none is.")


class Failure(BaseModel):
    """The body of every error response."""

    error: Problem


DOCUMENTED: Final[dict[int | str, dict[str, Any]]] = {
    status: {"model": Failure, "description": (error.__doc__ or "").strip()}
    for error, status in errors.STATUS_OF_ERROR.items()
}
DOCUMENTED[400] = {"model": Failure, "description": "The body cannot be read."}
# The same for most routes. FastAPI would keep a validator of the model for each status of each, 15 MB in all.
_AS_FAILURE: Final = {"application/json": {"schema": {"$ref": f"#/components/schemas/{Failure.__name__}"}}}
DOCUMENTED_BY_REFERENCE: Final[dict[int | str, dict[str, Any]]] = {
    status: {"description": each["description"], "content": _AS_FAILURE}
    for status, each in DOCUMENTED.items()
}


def failure(
    status: int, message: str, headers: Mapping[str, str] | None = None, fields: Sequence[InvalidField] = ()
) -> JSONResponse:
    """An error response, with the headers that its status calls for."""
    code = _CODES.get(status, HTTPStatus(status).name.lower())
    problem = Problem(code=code, message=_encodable(message), fields=list(fields))
    body = Failure(error=problem).model_dump(exclude_defaults=True)
    return JSONResponse(body, status, headers={**_HEADERS.get(status, {}), **(headers or {})})


def response_to(error: Exception) -> JSONResponse:
    """The response for any exception. One that we do not expect gives a 500 without its details."""
    if isinstance(error, HTTPException):
        no_route = error.detail == HTTPStatus.NOT_FOUND.phrase
        message = "the server has nothing at this address; check its spelling" if no_route else error.detail
        return failure(error.status_code, message, error.headers)
    if isinstance(error, ClientDisconnect):
        return failure(400, "the body was cut short")
    if isinstance(error, RequestValidationError):
        return _invalid(error.errors())
    if isinstance(error, MemoryError):
        return failure(413, OUT_OF_MEMORY)
    for kind in type(error).__mro__:
        if kind in errors.STATUS_OF_ERROR:
            return failure(errors.STATUS_OF_ERROR[kind], str(error))
    return failure(500, "a fault in roomprint; the server's log has the details")


def explain(problems: Sequence[ErrorDetails]) -> str:
    """The first few validation errors in plain words, without their values."""
    sentences = list(dict.fromkeys(map(validation.explain, problems[:MAX_PROBLEMS])))
    if len(problems) > MAX_PROBLEMS:
        sentences.append(f"and {len(problems) - MAX_PROBLEMS} more")
    return "; ".join(sentences)


def _invalid(problems: Sequence[ErrorDetails]) -> JSONResponse:
    """The message is in plain words, since pages and commands show it. Programs get the paths in `fields`."""
    problems = [_within_request(problem) for problem in problems]
    fields = [
        InvalidField(
            field=_encodable(validation.field_path(one)), message=_encodable(validation.explain(one))
        )
        for one in problems[:MAX_PROBLEMS]
    ]
    return failure(422, explain(problems), fields=fields)


def _within_request(problem: ErrorDetails) -> ErrorDetails:
    """Drop what FastAPI adds to a location: the part of the request, and the offset of a syntax error."""
    location = () if problem["type"] == "json_invalid" else problem["loc"]
    return {**problem, "loc": location[1:] if location and location[0] in _REQUEST_PARTS else location}


def _encodable(text: str) -> str:
    """JSON can bring in lone surrogates, which UTF-8 cannot take back out."""
    return text.encode(errors="backslashreplace").decode()


def install(app: FastAPI) -> None:
    """Make the application answer every exception with `response_to`."""

    async def handle(_: Request, error: Exception) -> JSONResponse:
        return response_to(error)

    for kind in (*EXPECTED, Exception):
        app.add_exception_handler(kind, handle)
