"""Every failure has a real status code and one shape."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, Final

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from roomprint_shared import errors
from roomprint_shared.memory import OUT_OF_MEMORY

RETRY_AFTER_S: Final = 2
_HEADERS: Final = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": str(RETRY_AFTER_S)},
    503: {"Retry-After": str(RETRY_AFTER_S)},
}
# Python renamed two of these phrases in 3.13, and a code must not depend on the interpreter.
_CODES: Final = {413: "too_large", 422: "bad_input", 429: "overloaded", 503: "unavailable"}


class Problem(BaseModel):
    code: str = Field(description="For programs, such as `not_found`.")
    message: str = Field(description="For people: the cause and, where there is one, the fix.")


class Failure(BaseModel):
    error: Problem


DOCUMENTED: Final[dict[int | str, dict[str, Any]]] = {
    status: {"model": Failure, "description": (error.__doc__ or "").strip()}
    for error, status in errors.STATUS_OF_ERROR.items()
}
DOCUMENTED[400] = {"model": Failure, "description": "The body cannot be read."}


def failure(status: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    code = _CODES.get(status, HTTPStatus(status).name.lower())
    printable = message.encode(errors="backslashreplace").decode()
    body = Failure(error=Problem(code=code, message=printable)).model_dump()
    return JSONResponse(body, status, headers={**_HEADERS.get(status, {}), **(headers or {})})


def response_to(error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return failure(error.status_code, error.detail, error.headers)
    if isinstance(error, ClientDisconnect):
        return failure(400, "the body was cut short")
    if isinstance(error, RequestValidationError):
        return failure(422, explain(error.errors()))
    if isinstance(error, MemoryError):
        return failure(413, OUT_OF_MEMORY)
    for kind in type(error).__mro__:
        if kind in errors.STATUS_OF_ERROR:
            return failure(errors.STATUS_OF_ERROR[kind], str(error))
    return failure(500, "a fault in roomprint; the server's log has the details")


def explain(problems: Sequence[Any]) -> str:
    """Where and what, but never the value, which may be an address or a secret."""
    told = []
    for problem in problems[:3]:
        where = ".".join(str(part)[:60] for part in problem["loc"] if part != "body") or "the body"
        what = problem["msg"].removeprefix("Value error, ")
        is_name = problem["type"] == "string_pattern_mismatch"
        told.append(f"{where}: {'must be one line, with no control characters' if is_name else what}")
    return "; ".join(told) + (f"; and {len(problems) - 3} more" if len(problems) > 3 else "")


def install(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> JSONResponse:
        return response_to(error)

    for kind in (
        errors.RoomprintError,
        HTTPException,
        RequestValidationError,
        ClientDisconnect,
        MemoryError,
        Exception,
    ):
        app.add_exception_handler(kind, handle)
