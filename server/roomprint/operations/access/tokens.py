"""Tokens. Only a digest is stored; a token is 256 random bits, so a plain hash cannot be searched."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Annotated, Final, Literal, Self, cast

from pydantic import Field, model_validator
from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from roomprint.operations.schema import Input, Output
from roomprint.operations.site import monitors
from roomprint.storage.models import Monitor, Token
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import (
    BadInputError,
    ConflictError,
    ForbiddenError,
    NotFoundError,
    UnauthorizedError,
)
from roomprint_shared.wire import Joined, Name, Text

Role = Literal["admin", "read", "survey", "monitor", "hub", "join"]
# Time enough to prepare a batch of monitors one day and mount them the next.
JOIN_CODE_LIFE_S: Final = 24 * 3600
WAY_BACK: Final = "run `roomprint admin-token` where the server runs"

Strangers = Annotated[
    bool, Field(description="Sees strangers' single estimates, as admins always do. Others get counts.")
]


@dataclass(frozen=True)
class Grant:
    """What a token or a session allows, and whose it is."""

    role: Role
    owner: str  # of the walks that it starts; it outlasts a session, and is never given to another
    who: str  # as the audit log has it
    site: str | None = None  # None: every site
    monitor: str | None = None
    expires: float | None = None
    account: str | None = None  # None: it is a token
    strangers: bool = False
    hub: str | None = None

    @property
    def noun(self) -> str:
        """What messages call it."""
        return "account" if self.account else "token"

    def require(self, site: str | None, *roles: Role) -> None:
        """Pass if this is an admin's or has one of the roles, and covers the site (None: the server)."""
        if self.site not in (None, site):
            raise ForbiddenError(f"this {self.noun} is only for the site {self.site!r}")
        if self.role != "admin" and self.role not in roles:
            needed = " or ".join(("admin", *roles))
            raise ForbiddenError(
                f"this needs the role {needed}, and your {self.noun} has the role {self.role}"
            )

    def require_strangers(self) -> None:
        """Raise unless this grant may see strangers one by one."""
        if not self.strangers:
            raise ForbiddenError(
                f"strangers' single estimates need an admin, or a read {self.noun} with the right "
                "`strangers`; /occupancy has their counts"
            )

    def require_monitor(self, monitor: str, hub: str | None = None) -> None:
        """Raise unless this is an admin's grant, that monitor's own, or that of the `hub` that it is in."""
        if self.role == "hub":
            if hub != self.hub:
                raise ForbiddenError(f"{self.hub} speaks for its own scanners alone, and not {monitor!r}")
        elif self.role != "admin" and self.monitor != monitor:
            raise ForbiddenError(f"this token speaks for the monitor {self.monitor!r} alone, not {monitor!r}")


class TokenRequest(Input):
    """What a new token may do, and for how long."""

    role: Literal["admin", "read", "survey", "monitor"]
    monitor: Name | None = Field(None, description="For a monitor's token. It replaces that monitor's last.")
    label: Text = ""
    days: float | None = Field(None, gt=0, le=36_500, description="Until it expires. Unset: until revoked.")
    strangers: Strangers = False

    @model_validator(mode="after")
    def _fields_go_with_the_role(self) -> Self:
        if (self.role == "monitor") != (self.monitor is not None):
            raise ValueError("name a monitor for the role 'monitor', and for no other")
        check_strangers(self.role, self.strangers)
        return self


class TokenInfo(Output):
    """A token without its secret. With no `site`, it is for every site."""

    id: int
    role: Role
    site: str | None
    monitor: str | None
    hub: str | None
    label: str
    strangers: Strangers
    created: float
    expires: float | None


class NewToken(TokenInfo):
    """A token that was just issued, with its secret."""

    token: str = Field(description="Shown this once.")


class JoinedHub(Output):
    """What a hub's join code is exchanged for."""

    site: str
    uuid: str = Field(description="The site's. It tells this site from one of its name on another server.")
    hub: str
    token: str


def check_strangers(role: str, strangers: bool) -> None:
    """Raise if the right to see strangers is asked for a role that sees no estimates."""
    if strangers and role not in ("read", "admin"):
        raise BadInputError(f"the role {role!r} sees no estimates; only a reader can be allowed strangers")


def new_secret(prefix: str) -> str:
    """256 random bits in hex, so that a double click selects it all and no shell takes it for an option."""
    return f"{prefix}_{secrets.token_hex(32)}"


def digest(token: str) -> str:
    """The SHA-256 of a token in hex, by which it is stored and looked up."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def grants(db: Session) -> dict[str, Grant]:
    """Every stored token's grant, by digest."""
    return {row.digest: _grant(_info(row)) for row in db.scalars(select(Token))}


def issue(db: Session, now: float, request: TokenRequest) -> NewToken:
    """A token for every site."""
    if request.role == "monitor":
        raise ConflictError("a monitor belongs to a site; ask for its token under that site's address")
    return _issue(
        db, now, Token(role=request.role, label=request.label, strangers=request.strangers), request.days
    )


def issue_for_site(site: OpenSite, request: TokenRequest) -> NewToken:
    """Issue a token for one site. A monitor's token revokes that monitor's last."""
    row = Token(role=request.role, label=request.label, strangers=request.strangers, site=site.row)
    if request.monitor:
        row.monitor = monitors.ensure(site, request.monitor)
        row.monitor.token_revoked = None
        _revoke_of(site.db, row.monitor, Token.role == "monitor")
    return _issue(site.db, site.now, row, request.days)


def issue_join_code(site: OpenSite, monitor: str) -> NewToken:
    """Issue a monitor's join code. Its earlier ones stay valid. The monitor is created if need be."""
    joining = monitors.ensure(site, monitor)
    _revoke_of(site.db, joining, (Token.role == "join") & (Token.expires <= site.now))
    row = Token(role="join", label="", site=site.row, monitor=joining)
    return _issue(site.db, site.now, row, JOIN_CODE_LIFE_S / 86_400)


def join(site: OpenSite, code: str) -> Joined:
    """Spend a join code on its monitor's token. That monitor's other codes are spent with it."""
    monitor = _join_code(site, code).monitor
    if monitor is None:
        raise ForbiddenError("this join code is for Home Assistant, and not for a monitor")
    _revoke_of(site.db, monitor, Token.role == "join")
    token = issue_for_site(site, TokenRequest(role="monitor", monitor=monitor.name)).token
    return Joined(site=site.row.name, monitor=monitor.name, token=token)


def issue_hub_code(site: OpenSite, hub: str) -> NewToken:
    """Issue a hub's join code. Its earlier ones still work."""
    row = Token(role="join", label=hub, site=site.row, hub=hub)
    return _issue(site.db, site.now, row, JOIN_CODE_LIFE_S / 86_400)


def join_as_hub(site: OpenSite, code: str) -> JoinedHub:
    """Spend a hub's join code on its token, and revoke its last token and its other codes."""
    hub = _join_code(site, code).hub
    assert hub is not None
    site.db.execute(delete(Token).filter_by(site_id=site.row.id, hub=hub))
    token = _issue(site.db, site.now, Token(role="hub", label=hub, site=site.row, hub=hub), None).token
    return JoinedHub(site=site.row.name, uuid=site.row.uuid, hub=hub, token=token)


def listed(db: Session, site_id: int | None) -> list[TokenInfo]:
    """The tokens of one site, or with None those that are for every site."""
    return [
        _info(row) for row in db.scalars(select(Token).where(Token.site_id == site_id).order_by(Token.id))
    ]


def revoke(db: Session, now: float, site_id: int | None, token_id: int) -> None:
    """Delete a token of one site, or with None one that is for every site."""
    row = db.scalar(select(Token).where(Token.site_id == site_id, Token.id == token_id))
    if row is None:
        raise NotFoundError(f"there is no token {token_id}")
    if row.role == "monitor" and row.monitor:
        row.monitor.token_revoked = now
    db.delete(row)


def _join_code(site: OpenSite, code: str) -> Token:
    row = site.db.scalar(select(Token).filter_by(digest=digest(code), role="join"))
    if row is None:
        raise UnauthorizedError("this join code has been used; ask for another")
    return row


def _revoke_of(db: Session, monitor: Monitor, which: ColumnElement[bool]) -> None:
    with db.no_autoflush:
        db.execute(delete(Token).where(Token.monitor_id == monitor.id, which))


def _issue(db: Session, now: float, row: Token, days: float | None) -> NewToken:
    token = new_secret("rp")
    row.digest, row.created, row.expires = digest(token), now, None if days is None else now + days * 86_400
    db.add(row)
    db.flush()
    return NewToken(**_info(row).model_dump(), token=token)


def _grant(token: TokenInfo) -> Grant:
    owner, label = f"token {token.id}", token.monitor or token.label
    who = f"{owner} ({label})" if label else owner
    return Grant(
        token.role,
        owner,
        who,
        token.site,
        token.monitor,
        token.expires,
        strangers=token.strangers,
        hub=token.hub,
    )


def _info(row: Token) -> TokenInfo:
    return TokenInfo(
        id=row.id,
        role=cast(Role, row.role),
        site=row.site.name if row.site else None,
        monitor=row.monitor.name if row.monitor else None,
        hub=row.hub,
        label=row.label,
        strangers=row.strangers or row.role == "admin",
        created=row.created,
        expires=row.expires,
    )
