from urllib.parse import quote

import segno
from fastapi import Request, Response
from pydantic import Field

from roomprint.api.access import API, Admin, Anyone, PathName, api_router
from roomprint.api.files import download, gives
from roomprint.operations.access import installer, tokens
from roomprint.operations.schema import Input, Output
from roomprint.storage.models import Device
from roomprint_shared.errors import ForbiddenError
from roomprint_shared.wire import Joined, Name

router = api_router("bringing in monitors and phones", API)


class JoinCode(Output):
    """A one-time code for a new monitor, and the install command that uses it."""

    code: str
    expires: float | None
    server: str = Field(description="An address that the monitor can reach; never localhost.")
    command: str = Field(description="To run on the monitor.")
    warning: str | None


class PhoneLinkRequest(Input):
    """What a phone's link tells its surveyor."""

    device: Name | None = Field(None, description="The enrolled device that they will carry.")


class PhoneLink(Output):
    """A link that signs a phone in with a survey token."""

    link: str
    expires: float | None
    warning: str | None
    qr: list[str] = Field(description="The link as a QR code: its rows, with 1 for a dark square.")


@router.post("/sites/{site}/monitors/{name}/join-code", status_code=201)
def issue_join_code(caller: Admin, name: PathName, request: Request) -> JoinCode:
    """Issue a code that works once, within a day. The monitor is created if need be.

    Its earlier codes stay valid until one of them is used.
    """
    with caller.edit() as site:
        code = tokens.issue_join_code(site, name)
    server, warning = installer.reachable_url(caller.runtime.settings, str(request.base_url))
    command = installer.command(server, code.token)
    return JoinCode(code=code.token, expires=code.expires, server=server, command=command, warning=warning)


@router.post("/sites/{site}/phone-link", status_code=201)
def issue_phone_link(caller: Admin, request: Request, wanted: PhoneLinkRequest | None = None) -> PhoneLink:
    """Issue a link and QR code that sign a phone in as a surveyor, for a day."""
    carried = ""
    with caller.edit() as site:
        if wanted and wanted.device:
            carried = f"&device={quote(site.named(Device, wanted.device).name, safe='')}"
        token = tokens.issue_for_site(site, tokens.TokenRequest(role="survey", label="phone", days=1))
    server, warning = installer.reachable_url(caller.runtime.settings, str(request.base_url))
    link = f"{server}/#token={token.token}{carried}"
    rows = ["".join(map(str, row)) for row in segno.make_qr(link).matrix]
    return PhoneLink(link=link, expires=token.expires, warning=warning, qr=rows)


@router.post("/join")
def join(caller: Anyone, request: Request) -> Joined:
    """Exchange a join code, sent as the bearer token, for the monitor's token. Its last one is revoked."""
    if caller.grant.role != "join":
        raise ForbiddenError("only a join code can join")
    with caller.edit() as site:
        return tokens.join(site, request.scope["token"])


@router.get("/agent/install.sh", **gives("text/x-shellscript"))
def get_install_script(_: Anyone) -> Response:
    """The shell script that installs the agent on a monitor."""
    return download(installer.script(), "text/x-shellscript", "install.sh")


@router.get("/agent/package", **gives("application/zip"))
def get_agent_package(_: Anyone) -> Response:
    """A wheel of the agent that matches this server."""
    name, wheel = installer.agent_wheel()
    return download(wheel, "application/zip", name)
