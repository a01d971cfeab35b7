"""Tokens. Only a digest is stored; a token is 256 random bits, so a plain hash cannot be searched."""

import hashlib
import secrets
from dataclasses import dataclass
from typing import Final, Literal, Self, cast

from pydantic import Field, model_validator
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from roomprint.operations.schema import Input, Output
from roomprint.operations.site import monitors
from roomprint.storage.models import Monitor, Token
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.errors import ConflictError, ForbiddenError, NotFoundError, UnauthorizedError
from roomprint_shared.wire import Joined, Name, Text

Role = Literal["admin", "read", "survey", "monitor", "join"]
# Time enough to prepare a batch of monitors one day and mount them the next.
JOIN_CODE_LIFE_S: Final = 24 * 3600


@dataclass(frozen=True)
class Grant:
    """What a token allows."""

    role: Role
    site: str | None = None  # None: every site
    monitor: str | None = None
    expires: float | None = None

    def require(self, site: str | None, *roles: Role) -> None:
        """Pass if this is an admin's or has one of the roles, and covers the site (None: the server)."""
        if self.site not in (None, site):
            raise ForbiddenError(f"this token is only for the site {self.site!r}")
        if self.role != "admin" and self.role not in roles:
            needed = " or ".join(("admin", *roles))
            raise ForbiddenError(f"this is a {self.role} token, and the request needs one of role {needed}")

    def require_monitor(self, monitor: str) -> None:
        """Raise unless this is an admin's grant or that monitor's own."""
        if self.role != "admin" and self.monitor != monitor:
            raise ForbiddenError(f"this token speaks for the monitor {self.monitor!r} alone, not {monitor!r}")


class TokenRequest(Input):
    """What a new token may do, and for how long."""

    role: Literal["admin", "read", "survey", "monitor"]
    monitor: Name | None = Field(None, description="For a monitor's token. It replaces that monitor's last.")
    label: Text = ""
    days: float | None = Field(None, gt=0, le=36_500, description="Until it expires. Unset: until revoked.")

    @model_validator(mode="after")
    def _monitor_goes_with_its_role(self) -> Self:
        if (self.role == "monitor") != (self.monitor is not None):
            raise ValueError("name a monitor for the role 'monitor', and for no other")
        return self


class TokenInfo(Output):
    """A token without its secret. With no `site`, it is for every site."""

    id: int
    role: Role
    site: str | None
    monitor: str | None
    label: str
    created: float
    expires: float | None


class NewToken(TokenInfo):
    """A token that was just issued, with its secret."""

    token: str = Field(description="Shown this once.")


def digest(token: str) -> str:
    """The SHA-256 of a token in hex, by which it is stored and looked up."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def grants(db: Session) -> dict[str, Grant]:
    """Every stored token's grant, by digest."""
    found = ((row.digest, _info(row)) for row in db.scalars(select(Token)))
    return {key: Grant(info.role, info.site, info.monitor, info.expires) for key, info in found}


def issue(db: Session, now: float, request: TokenRequest) -> NewToken:
    """A token for every site."""
    if request.role == "monitor":
        raise ConflictError("a monitor belongs to a site; ask for its token under that site's address")
    return _issue(db, now, Token(role=request.role, label=request.label), request.days)


def issue_for_site(site: OpenSite, request: TokenRequest) -> NewToken:
    """Issue a token for one site. A monitor's token revokes that monitor's last."""
    row = Token(role=request.role, label=request.label, site=site.row)
    if request.monitor:
        row.monitor = monitors.ensure(site, request.monitor)
        _revoke_of(site.db, row.monitor, "monitor")
    return _issue(site.db, site.now, row, request.days)


def issue_join_code(site: OpenSite, monitor: str) -> NewToken:
    """Issue a monitor's join code and revoke its last. The monitor is created if need be."""
    joining = monitors.ensure(site, monitor)
    _revoke_of(site.db, joining, "join")
    row = Token(role="join", label="", site=site.row, monitor=joining)
    return _issue(site.db, site.now, row, JOIN_CODE_LIFE_S / 86_400)


def join(store: Store, grant: Grant, code: str) -> Joined:
    """Spend a join code on its monitor's token."""
    if grant.role != "join" or grant.site is None or grant.monitor is None:
        raise ForbiddenError("only a join code can join")
    with store.edit(grant.site) as site:
        if not site.db.connection().execute(delete(Token).where(Token.digest == digest(code))).rowcount:
            raise UnauthorizedError("this join code has been used; ask for another")
        token = issue_for_site(site, TokenRequest(role="monitor", monitor=grant.monitor)).token
    return Joined(site=grant.site, monitor=grant.monitor, token=token)


def first_admin_token(store: Store) -> str | None:
    """A new admin token, unless the server has one for every site."""
    with store.edit_server() as db:
        store.database.lock_schema(db)  # so that replicas starting together make one between them
        if db.scalar(select(Token.id).where(Token.role == "admin", Token.site_id.is_(None))):
            return None
        return issue(db, store.clock(), TokenRequest(role="admin", label="first start")).token


def listed(db: Session, site_id: int | None) -> list[TokenInfo]:
    """The tokens of one site, or with None those that are for every site."""
    return [
        _info(row) for row in db.scalars(select(Token).where(Token.site_id == site_id).order_by(Token.id))
    ]


def revoke(db: Session, site_id: int | None, token_id: int) -> None:
    """Delete a token of one site, or with None one that is for every site."""
    row = db.scalar(select(Token).where(Token.site_id == site_id, Token.id == token_id))
    if row is None:
        raise NotFoundError(f"there is no token {token_id}")
    db.delete(row)


def _revoke_of(db: Session, monitor: Monitor, role: Role) -> None:
    with db.no_autoflush:
        db.execute(delete(Token).where(Token.monitor_id == monitor.id, Token.role == role))


def _issue(db: Session, now: float, row: Token, days: float | None) -> NewToken:
    # Hex, so that a double click selects it all and no shell takes it for an option.
    token = f"rp_{secrets.token_hex(32)}"
    row.digest, row.created, row.expires = digest(token), now, None if days is None else now + days * 86_400
    db.add(row)
    db.flush()
    return NewToken(**_info(row).model_dump(), token=token)


def _info(row: Token) -> TokenInfo:
    return TokenInfo(
        id=row.id,
        role=cast(Role, row.role),
        site=row.site.name if row.site else None,
        monitor=row.monitor.name if row.monitor else None,
        label=row.label,
        created=row.created,
        expires=row.expires,
    )
