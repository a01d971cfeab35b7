"""The web pages: static files that use nothing but the public REST API."""

import mimetypes
from typing import Final

from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_POLICY: Final = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "img-src 'self' data:",  # an uploaded SVG is drawn through an <img>, where no script runs
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses to parse any string as HTML, so a name cannot become markup even by mistake.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
HEADERS: Final = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cache-Control": "no-cache",  # or an upgrade could leave a browser with modules of two versions
    "Cross-Origin-Resource-Policy": "same-origin",
    "Permissions-Policy": "camera=(), microphone=(), geolocation=()",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}

# Some systems' own tables call it text/plain, which no browser runs as a module.
mimetypes.add_type("text/javascript", ".js")
_FILES: Final = StaticFiles(packages=[(__name__, "static")])


async def file(path: str, scope: Scope) -> Response:
    """One of the pages' files; raises Starlette's 404 for any other path."""
    response = await _FILES.get_response(path, scope)
    response.headers.update(HEADERS)
    return response
