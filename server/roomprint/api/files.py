"""Bodies and answers that are files and not JSON."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Depends, Request, Response


async def _body(request: Request) -> bytes:
    return await request.body()


# Put it after the caller among a route's parameters, so that it is read only for one who is allowed.
Upload = Annotated[bytes, Depends(_body)]


def takes(*media_types: str) -> dict[str, Any]:
    """A route's `openapi_extra`, for an `Upload`."""
    return {"requestBody": {"required": True, "content": _content(media_types)}}


def gives(*media_types: str) -> dict[str, Any]:
    """A route's keyword arguments, for a `download`."""
    return {"response_class": Response, "responses": {200: {"content": _content(media_types)}}}


def download(content: bytes | str, media_type: str, name: str) -> Response:
    """A response that a browser saves as a file called `name`."""
    plain = quote(name, safe="")
    disposition = (
        f'attachment; filename="{plain}"' if plain == name else f"attachment; filename*=UTF-8''{plain}"
    )
    return Response(content, media_type=media_type, headers={"Content-Disposition": disposition})


def _content(media_types: tuple[str, ...]) -> dict[str, Any]:
    return {kind: {"schema": {"type": "string", "format": "binary"}} for kind in media_types}
