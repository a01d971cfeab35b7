"""A small client for one site's REST API, for command lines and tests."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx2

from roomprint_shared import errors
from roomprint_shared.tls import tls_context

# Long enough for an upload that waits for its map.
TIMEOUT_S = 300
_ERROR_OF_STATUS = {status: error for error, status in errors.STATUS_OF_ERROR.items()}


def segment(name: str) -> str:
    """A name as one segment of a URL's path. Dots are escaped too, or `..` would climb the path."""
    return quote(name, safe="").replace(".", "%2E")


def error_of(response: httpx2.Response) -> errors.RoomprintError:
    """The error that a failed response stands for."""
    try:
        message = response.json()["error"]["message"]
    except (ValueError, KeyError, TypeError):  # a proxy's page, not our error shape
        message = f"{response.url.host} answered {response.status_code} {response.reason_phrase}"
    return _ERROR_OF_STATUS.get(response.status_code, errors.UnavailableError)(message)


class SiteClient:
    """Calls routes under one site, and raises the server's errors as our own."""

    def __init__(
        self, server: str, site: str, token: str, *, ca: Path | None = None, timeout_s: float = TIMEOUT_S
    ) -> None:
        if not server.startswith(("http://", "https://")):
            raise errors.BadInputError(f"the server's address must start with http:// or https://: {server}")
        if not (token.isascii() and token.isprintable()):
            raise errors.BadInputError("the token has characters that no token has; copy it again")
        self.server = server.rstrip("/")
        self.url = f"{self.server}/api/v1/sites/{segment(site)}"
        self.http = httpx2.Client(
            headers={"Authorization": f"Bearer {token}"},
            verify=tls_context(ca) if ca else True,
            timeout=timeout_s,
        )

    def request(self, method: str, path: str = "", **options: Any) -> httpx2.Response:
        """Send one request to a path under the site. Any status but success raises."""
        try:
            request = self.http.build_request(method, self.url + path, **options)
        except ValueError as error:  # JSON has no way to write these
            raise errors.BadInputError("every number must be finite, and all text valid Unicode") from error
        try:
            response = self.http.send(request)
        except httpx2.TransportError as error:
            raise errors.UnavailableError(f"cannot reach {self.server}: {error}") from error
        if not response.is_success:
            raise error_of(response)
        return response

    def call(self, method: str, path: str = "", json: Any = None, **params: Any) -> Any:
        """Send JSON and get JSON. Keyword arguments that are not None make the query string."""
        query = {name: value for name, value in params.items() if value is not None}
        response = self.request(method, path, json=json, params=query)
        return response.json() if response.content else None

    def close(self) -> None:
        """Close the pooled connections."""
        self.http.close()
