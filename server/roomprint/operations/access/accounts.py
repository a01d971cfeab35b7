"""Accounts: people who sign in with a name and a password, for one site or for every site."""

import unicodedata
from typing import Annotated, Final, Literal, Self

from pydantic import AfterValidator, Field, model_validator
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from roomprint.operations.access import throttle, tokens
from roomprint.operations.access.passwords import NewPassword
from roomprint.operations.access.tokens import Strangers
from roomprint.operations.schema import Input, Output
from roomprint.storage.models import Account, Site, StoredSession
from roomprint_shared.errors import ConflictError, NotFoundError, TooLargeError
from roomprint_shared.wire import Name

# Every account's sessions are held in memory by every process.
MAX_ACCOUNTS: Final = 2_000

AccountRole = Literal["admin", "read", "survey"]


def normalised(name: str) -> str:
    """A name as it is stored: in lower case, since phones capitalise what is typed."""
    return unicodedata.normalize("NFKC", name).lower()


AccountName = Annotated[Name, AfterValidator(normalised)]


class NewAccount(Input):
    """A person's name, first password and rights."""

    name: AccountName = Field(description="Unique on the server. Case does not matter.")
    password: NewPassword
    role: AccountRole
    strangers: Strangers = False

    @model_validator(mode="after")
    def _strangers_goes_with_reading(self) -> Self:
        tokens.check_strangers(self.role, self.strangers)
        return self


class AccountChange(Input):
    """The fields to change. Any change ends the account's sessions."""

    password: NewPassword | None = None
    role: AccountRole | None = None
    strangers: Strangers | None = None


class AccountInfo(Output):
    """An account without its password. With no `site`, it is for every site."""

    name: str
    role: AccountRole
    site: str | None
    strangers: Strangers
    created: float


def create(
    db: Session, now: float, site: Site | None, request: NewAccount, password_hash: str
) -> AccountInfo:
    """Create an account for one site, or with None for every site."""
    if find(db, request.name):
        raise ConflictError(f"the name {request.name!r} is taken on this server; choose another")
    if db.execute(select(func.count(Account.id))).scalar_one() >= MAX_ACCOUNTS:
        raise TooLargeError(f"a server has at most {MAX_ACCOUNTS:,} accounts")
    row = Account(name=request.name, role=request.role, site=site, created=now)
    row.strangers = request.strangers and request.role == "read"
    row.password_hash = password_hash
    db.add(row)
    throttle.forgive(db, row.name)
    return _info(row)


def find(db: Session, name: str) -> Account | None:
    """The account of a normalised name, whichever site it is for."""
    return db.scalar(select(Account).filter_by(name=name))


def listed(db: Session, site_id: int | None) -> list[AccountInfo]:
    """The accounts of one site, or with None those that are for every site."""
    return [
        _info(row) for row in db.scalars(select(Account).filter_by(site_id=site_id).order_by(Account.name))
    ]


def named(db: Session, site_id: int | None, name: str) -> Account:
    """An account of one site, or with None one that is for every site. It is locked for the transaction."""
    query = select(Account).filter_by(site_id=site_id, name=normalised(name))
    row = db.scalar(query.with_for_update(of=Account))
    if row is None:
        raise NotFoundError(f"there is no account {name!r} for {'this' if site_id else 'every'} site")
    return row


def change(db: Session, row: Account, request: AccountChange, password_hash: str | None) -> AccountInfo:
    """Apply a change, and end the account's sessions if it changed anything."""
    role = request.role or row.role
    tokens.check_strangers(role, bool(request.strangers))
    strangers = role == "read" and (row.strangers if request.strangers is None else request.strangers)
    if (role, strangers) != (row.role, row.strangers):
        row.role, row.strangers = role, strangers
        _end_sessions(db, row)
    if password_hash:
        set_password(db, row, password_hash)
    return _info(row)


def set_password(db: Session, row: Account, password_hash: str) -> None:
    """Replace the password, end the account's sessions, and lift any wait on signing in."""
    row.password_hash = password_hash
    _end_sessions(db, row)
    throttle.forgive(db, row.name)


def _end_sessions(db: Session, row: Account) -> None:
    db.execute(delete(StoredSession).filter_by(account_id=row.id))


def _info(row: Account) -> AccountInfo:
    return AccountInfo.model_validate(
        {
            "name": row.name,
            "role": row.role,
            "site": row.site.name if row.site else None,
            "strangers": row.strangers or row.role == "admin",
            "created": row.created,
        }
    )
