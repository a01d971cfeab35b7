"""What every request meets before a route does: the token check and the limit on its body."""

import re
from typing import Final
from urllib.parse import unquote

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roomprint.api.errors import response_to
from roomprint.operations.site.floors import MAX_PLAN_BYTES
from roomprint_shared.errors import RoomprintError, UnauthorizedError
from roomprint_shared.tables.files import MAX_BYTES as MAX_TABLE_BYTES

# The longest batch, with every optional field, fits with room to spare.
MAX_JSON_BYTES: Final = 2 * 2**20
# The only API route that takes no token, and so reads a body from anyone.
_SIGN_IN: Final = ("POST", "/api/v1/session")
MAX_SIGN_IN_BYTES: Final = 2**17
_UPLOADS: Final = {
    re.compile(r"/api/v1/sites/[^/]+/surveys"): MAX_TABLE_BYTES,
    re.compile(r"/api/v1/sites/[^/]+/floors/[^/]+/plan"): MAX_PLAN_BYTES,
    re.compile(r"/api/v1/sites/[^/]+/changes"): MAX_JSON_BYTES + MAX_PLAN_BYTES * 4 // 3,  # a plan in base64
}
# Answers hold people's whereabouts, and some hold files that users sent: nothing may keep or run them.
_API_HEADERS: Final = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"content-security-policy", b"sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"),
]


class AuthMiddleware:
    """Authenticates API requests before their bodies are read. Each route checks the role itself."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Put the request's token and grant in its scope, or answer with an error."""
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope["path"] = _routable(scope)
        headers = dict(scope["headers"])
        limit = next(
            (most for path, most in _UPLOADS.items() if path.fullmatch(scope["path"])), MAX_JSON_BYTES
        )
        try:
            if scope["path"].startswith("/api/"):
                if (scope["method"], scope["path"]) == _SIGN_IN:
                    limit = MAX_SIGN_IN_BYTES
                else:
                    scope["token"] = bearer(headers.get(b"authorization", b""))
                    scope["grant"] = await scope["app"].state.runtime.config_cache.grant(scope["token"])
                send = _with_api_headers(send)
            if int(headers.get(b"content-length", 0)) > limit:
                raise _too_large(limit)
        except (RoomprintError, HTTPException) as error:
            return await response_to(error)(scope, receive, send)
        # `curl -d` calls everything a form. No browser adds a bearer token by itself, so this opens nothing.
        headers[b"content-type"] = b"application/json"
        scope["headers"] = list(headers.items())
        return await self._app(scope, _limited(receive, limit), send)


def _routable(scope: Scope) -> str:
    """The path with slashes inside names still escaped, so that a zone may be called "Lab 1/2"."""
    raw = scope["raw_path"].partition(b"?")[0].decode("latin-1")
    if "%" not in raw:
        return str(scope["path"])
    return "/".join(unquote(part).replace("%", "%25").replace("/", "%2F") for part in raw.split("/"))


def bearer(header: bytes) -> str:
    """The token in the value of an `Authorization` header."""
    scheme, _, token = header.decode("latin-1").partition(" ")
    if scheme.lower() != "bearer" or not token.strip():
        raise UnauthorizedError("send a token, as the header 'Authorization: Bearer TOKEN'")
    return token.strip()


def _too_large(limit: int) -> HTTPException:
    # FastAPI turns any other kind of error that it meets while reading a body into a 400.
    return HTTPException(413, f"this is too large to send; the limit is {limit / 2**20:g} MiB")


def _limited(receive: Receive, limit: int) -> Receive:
    received = 0

    async def counted() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise _too_large(limit)
        return message

    return counted


def _with_api_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *_API_HEADERS]
        await send(message)

    return sending
