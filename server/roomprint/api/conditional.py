"""Conditional requests (RFC 9110, section 13), for every route at once.

`Caller` opens each transaction through `ConditionalRequest.guarding`. A site's writers take turns, so
nothing can change between the check and the write.
"""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Final

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roomprint.api.resources import Resource
from roomprint.storage import etags
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import PreconditionFailedError

_UNDER_SITE: Final = re.compile("/api/v1/sites/[^/]+(.*)", re.DOTALL)
_ETAG: Final = re.compile(r'(?:W/)?"[^"\s]*"')
# These answer 404 for what does not exist, and that comes before any precondition (section 13.2.1).
_NEVER_CREATE: Final = ("GET", "PATCH", "DELETE")
_HEADERS: Final = {
    "If-Match": "Only if it still has this `etag`; `*` for any. Otherwise 412, and nothing changes.",
    "If-None-Match": "`*`: only if it does not exist yet. Otherwise 412, and nothing changes.",
}


@dataclass(frozen=True)
class Preconditions:
    """The values of `If-Match` and `If-None-Match`; None for a header that was not sent."""

    if_match: str | None = None
    if_none_match: str | None = None

    def require(self, resource: Resource, etag: str | None) -> None:
        """Raise unless both hold for a resource with this tag, which is None if it does not exist."""
        if self.if_match is not None and not _matches(self.if_match, etag, weakly=False):
            fate = "changed" if etag else "renamed or deleted"
            raise PreconditionFailedError(f"someone else has {fate} {resource}, so nothing was saved")
        if self.excludes(etag):
            raise PreconditionFailedError(f"{resource} already exists, so nothing was saved")

    def excludes(self, etag: str | None) -> bool:
        """Whether `If-None-Match` names this tag."""
        return self.if_none_match is not None and _matches(self.if_none_match, etag, weakly=True)


def _matches(header: str, etag: str | None, *, weakly: bool) -> bool:
    if header.strip() == "*":
        return etag is not None
    if _ETAG.sub("", header).strip(", \t"):
        raise PreconditionFailedError("a precondition is * or entity tags, each with its double quotes")
    return etag in (tag.removeprefix("W/") if weakly else tag for tag in _ETAG.findall(header))


class _NotModifiedError(Exception):
    """Ends a GET whose sender already has the answer."""


class ConditionalRequest:
    """One request's preconditions, and the tag to send with its response."""

    def __init__(self, scope: Scope) -> None:
        self.etag: str | None = None
        self._scope = scope
        self._checked = False

    @contextmanager
    def guarding(self, opening: AbstractContextManager[OpenSite], *, writes: bool) -> Iterator[OpenSite]:
        """Open a site. In a GET's first read, or another method's first write, check the preconditions."""
        with opening as site:
            if self._checked or writes == (self._scope["method"] == "GET"):
                yield site
                return
            self._checked = True
            resource = _resource_at(self._scope["path"])
            # While the row is held, the session gives the route the same one, and the tag fits the body.
            row = resource.row(site) if resource else None
            self.etag = etags.of(row) if row else None
            self._check(resource)
            yield site
            if resource is None or resource.action or self._scope["method"] == "DELETE":
                self.etag = None
            elif writes:
                self.etag = resource.etag(site)

    def _check(self, resource: Resource | None) -> None:
        method, headers = self._scope["method"], Headers(scope=self._scope)
        given = Preconditions(*(", ".join(headers.getlist(h)) if h in headers else None for h in _HEADERS))
        if resource is None:
            if method != "GET" and given.if_match not in (None, "*"):
                raise PreconditionFailedError("this address has no entity tag; send it without If-Match")
        elif self.etag is None and method in _NEVER_CREATE:
            return
        elif method != "GET":
            given.require(resource, self.etag)
        elif not resource.action:
            Preconditions(given.if_match).require(resource, self.etag)
            if resource.is_cacheable and given.excludes(self.etag):
                raise _NotModifiedError


def _resource_at(path: str) -> Resource | None:
    under_site = _UNDER_SITE.fullmatch(path)
    return Resource.at(under_site[1]) if under_site else None


class ConditionalMiddleware:
    """Puts a `ConditionalRequest` in each request's scope, and its tag in the response's `ETag` header."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Serve one request."""
        scope["conditional"] = request = ConditionalRequest(scope)

        async def tagged(message: Message) -> None:
            if message["type"] == "http.response.start" and request.etag and message["status"] < 400:
                MutableHeaders(scope=message)["ETag"] = request.etag
            await send(message)

        try:
            await self._app(scope, receive, tagged)
        except _NotModifiedError:
            await Response(status_code=304)(scope, receive, tagged)


def documented_headers(method: str, path: str) -> list[dict[str, Any]]:
    """The OpenAPI parameters for the preconditions that a route takes."""
    example = path.replace("{number}", "1").replace("{radio}", "ble")
    if method == "get" or _resource_at(example) is None:
        return []
    return [
        {"name": name, "in": "header", "description": meaning, "schema": {"type": "string"}}
        for name, meaning in _HEADERS.items()
    ]
