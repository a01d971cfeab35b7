"""The server's routes for hubs, over Home Assistant's shared HTTP session."""

import json
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, Final, Self
from urllib.parse import quote

import aiohttp
from aiohttp.http_exceptions import HttpProcessingError
from homeassistant.core import HomeAssistant
from homeassistant.exceptions import HomeAssistantError
from homeassistant.helpers.aiohttp_client import async_get_clientsession
from yarl import URL

from .state import SiteState

_REQUEST_TIMEOUT: Final = aiohttp.ClientTimeout(total=10)
# The server sends a comment every 15 s, so this is two that are missed.
_STREAM_TIMEOUT: Final = aiohttp.ClientTimeout(connect=10, sock_read=35)
# An event is one line. The 10,000 zones that a site may have fit in this.
_MAX_EVENT_BYTES: Final = 4 * 2**20


class ServerError(HomeAssistantError):
    """A request failed. The text is for people."""


class UnreachableError(ServerError):
    """The server is away or busy, or something else answered. Trying again may work."""


class TokenError(ServerError):
    """The token or join code is unknown, revoked or used up."""


class RefusedError(ServerError):
    """The server will not do this, and has said why."""


@dataclass(frozen=True)
class Connection:
    """A server's address, and what its certificate is checked against."""

    session: aiohttp.ClientSession
    url: str
    tls: ssl.SSLContext | bool

    @classmethod
    async def open(cls, hass: HomeAssistant, url: str, certificate: str | None) -> Self:
        """Raises `ssl.SSLError` if `certificate` is not in PEM format."""
        tls: ssl.SSLContext | bool = True
        if certificate:
            tls = await hass.async_add_executor_job(partial(ssl.create_default_context, cadata=certificate))
            tls.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which refuses a CA from plain `openssl req -x509`
        return cls(async_get_clientsession(hass), url, tls)

    async def call(self, method: str, path: str, token: str, body: object = None) -> Any:
        """Send JSON to a path under /api/v1, and get JSON."""
        async with self.request(method, path, token, body, _REQUEST_TIMEOUT) as response:
            return None if response.status == HTTPStatus.NO_CONTENT else await response.json()

    @asynccontextmanager
    async def request(
        self, method: str, path: str, token: str, body: object, timeout: aiohttp.ClientTimeout
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A successful response. Every failure, also while the body is read, raises a `ServerError`."""
        url, headers = URL(f"{self.url}/api/v1{path}", encoded=True), {"Authorization": f"Bearer {token}"}
        try:
            async with self.session.request(
                method, url, json=body, headers=headers, ssl=self.tls, timeout=timeout, allow_redirects=False
            ) as response:
                if response.status >= HTTPStatus.MULTIPLE_CHOICES:
                    raise await _error_of(response)
                yield response
        except (aiohttp.ContentTypeError, HttpProcessingError, json.JSONDecodeError) as error:
            raise UnreachableError(f"{self.url} is not a roomprint server") from error
        except (aiohttp.ClientError, TimeoutError) as error:
            raise UnreachableError(
                f"cannot reach {self.url}: {str(error) or 'it does not answer'}"
            ) from error


class HubClient:
    """The routes that this Home Assistant's token may call."""

    def __init__(self, connection: Connection, site: str, token: str) -> None:
        self.url = connection.url
        self._connection, self._site, self._token = connection, f"/sites/{_segment(site)}", token

    async def states(self, *, counts: bool) -> AsyncGenerator[SiteState]:
        """The state now, and after each change. It ends only by raising."""
        path = f"{self._site}/hub/stream?counts={json.dumps(counts)}"
        async with self._connection.request("GET", path, self._token, None, _STREAM_TIMEOUT) as response:
            while (line := await response.content.readline(max_line_length=_MAX_EVENT_BYTES)).endswith(b"\n"):
                if line.startswith(b"data:"):
                    yield SiteState.of(json.loads(line.removeprefix(b"data:")))
        raise UnreachableError(f"{self.url} has closed the connection")

    async def put_inventory(self, inventory: Mapping[str, Any]) -> dict[str, str]:
        """Returns the name of each scanner's monitor, by the scanner's source."""
        return dict((await self._call("PUT", "/hub/inventory", inventory))["monitors"])

    async def post_batch(self, batch: Mapping[str, Any]) -> str:
        """Returns the mode that the monitor should be in."""
        return str((await self._call("POST", "/readings", batch))["mode"])

    async def track(self, name: str, identity: Mapping[str, str], *, carried: bool) -> None:
        """Enrol a device by its address or IRK. With an empty identity, change one that is tracked."""
        await self._call("PUT", f"/hub/devices/{_segment(name)}", {**identity, "carried": carried})

    async def release(self, name: str) -> None:
        """Stop tracking a device."""
        await self._call("DELETE", f"/hub/devices/{_segment(name)}")

    async def correct(self, name: str, zone: str) -> None:
        """Say that a device is in this zone now."""
        await self._call("POST", f"/devices/{_segment(name)}/corrections", {"zone": zone})

    async def _call(self, method: str, path: str, body: object = None) -> Any:
        return await self._connection.call(method, self._site + path, self._token, body)


async def _error_of(response: aiohttp.ClientResponse) -> ServerError:
    try:
        message = (await response.json(content_type=None))["error"]["message"]
    except (ValueError, KeyError, TypeError):  # a proxy's page, and not the server's own error
        return UnreachableError(f"{response.url.origin()} answered {response.status} {response.reason}")
    if response.status == HTTPStatus.UNAUTHORIZED:
        return TokenError(message)
    is_passing = response.status >= HTTPStatus.TOO_MANY_REQUESTS
    return UnreachableError(message) if is_passing else RefusedError(message)


def _segment(name: str) -> str:
    """Dots are escaped too, or a name of `..` would climb the path."""
    return quote(name, safe="").replace(".", "%2E")
