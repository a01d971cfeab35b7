from fastapi import APIRouter, Request, Response

from roomprint import web
from roomprint.api.files import download
from roomprint.operations.access import installer

router = APIRouter(include_in_schema=False)


@router.api_route("/", methods=["GET", "HEAD"])
async def index(request: Request) -> Response:
    """The web interface's only HTML page."""
    return await web.file("index.html", request.scope)


@router.get("/install.sh")
def install_script() -> Response:
    """The monitors' install script. It needs no token, so that it can itself explain a code that is spent."""
    return download(installer.script(), "text/x-shellscript", "install.sh")


@router.api_route("/web/{path:path}", methods=["GET", "HEAD"])
async def asset(path: str, request: Request) -> Response:
    """A script, style sheet or picture of the web interface."""
    return await web.file(path, request.scope)
