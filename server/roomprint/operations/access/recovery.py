"""Keeping a way in: the guard on the last admin credential, and what the server's command line can do."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import SecretStr, TypeAdapter, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from roomprint.operations.access import accounts, audit, passwords, tokens
from roomprint.operations.access.audit import COMMAND_LINE, Activity
from roomprint.operations.access.passwords import NewPassword
from roomprint.operations.access.tokens import TokenRequest
from roomprint.storage.database import Database
from roomprint.storage.models import Account, Token
from roomprint.storage.store import Store
from roomprint_shared.errors import BadInputError, ConflictError, NotFoundError


@contextmanager
def keeping_an_admin(database: Database, db: Session, *, configured: bool) -> Iterator[None]:
    """Refuse a change that takes away a server-wide admin credential and leaves no lasting one.

    `configured` says that ROOMPRINT_ADMIN_TOKEN is set, which no request can revoke.
    """
    database.lock_schema(db)  # so that two admins cannot each remove the other
    before = _admins(db)
    yield
    after = _admins(db)
    if not configured and len(after) < len(before) and None not in after:
        raise ConflictError(
            "that would leave no admin account, and no admin token without an expiry, for every site; "
            f"create one first. If you are ever shut out, {tokens.WAY_BACK}"
        )


def first_admin_token(store: Store) -> str | None:
    """A new admin token, unless the server has an admin token or account for every site."""
    with store.edit_server() as db:
        store.database.lock_schema(db)  # so that replicas starting together make one between them
        return None if _admins(db) else issue_admin_token(db, store.clock(), "first start")


def issue_admin_token(db: Session, now: float, label: str) -> str:
    """An admin token for every site, for whoever can run commands where the server runs."""
    issued = tokens.issue(db, now, TokenRequest(role="admin", label=label))
    details = {"role": "admin", "token": issued.id}
    audit.add(db, now, Activity(COMMAND_LINE, "change", "issue server token", details=details))
    return issued.token


def reset_password(database: Database, now: float, name: str, password: str) -> None:
    """Set any account's password, for whoever can run commands where the server runs."""
    try:
        password_hash = passwords.hashed(TypeAdapter[SecretStr](NewPassword).validate_python(password))
    except ValidationError as error:
        raise BadInputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    with database.writing() as db:
        row = accounts.find(db, accounts.normalised(name))
        if row is None:
            raise NotFoundError(f"there is no account {name!r}; `roomprint admin-token` needs none")
        accounts.set_password(db, row, password_hash)
        site = row.site.name if row.site else None
        details = {"name": row.name}
        audit.add(db, now, Activity(COMMAND_LINE, "change", "reset password", "", details, row.site_id, site))


def _admins(db: Session) -> list[float | None]:
    """When each admin credential for every site expires; None is never."""
    people = db.scalars(select(Account.id).filter_by(role="admin", site_id=None))
    return [*(None for _ in people), *db.scalars(select(Token.expires).filter_by(role="admin", site_id=None))]
