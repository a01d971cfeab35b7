"""Signing in with a password. A session is a bearer token that expires and stands for an account."""

from typing import Final, cast

from pydantic import Field, SecretStr
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from roomprint.operations.access import accounts, audit, passwords, throttle, tokens
from roomprint.operations.access.accounts import AccountName
from roomprint.operations.access.audit import Activity, AuditBuffer, Kind
from roomprint.operations.access.passwords import NewPassword, Password
from roomprint.operations.access.tokens import Grant, Role
from roomprint.operations.schema import Input, Output
from roomprint.storage.models import Account, StoredSession
from roomprint.storage.store import Store
from roomprint_shared.errors import ForbiddenError, UnauthorizedError
from roomprint_shared.wire import Text

# A working day, and a month on a device that its owner trusts.
SESSION_S: Final = 12 * 3_600
LASTING_SESSION_S: Final = 30 * 86_400
# For one account. Past it, signing in ends the oldest.
MAX_SESSIONS: Final = 20
_WRONG: Final = "the name or the password is wrong"


class SignIn(Input):
    """A person's name and password."""

    name: AccountName
    password: Password
    lasting: bool = Field(False, description="Stay signed in for 30 days instead of 12 hours.")
    browser_key: Text = Field("", description="From an earlier sign-in. Others' guesses then cause no wait.")


class PasswordChange(Input):
    """The present password, and the one to replace it."""

    current: Password
    new: NewPassword


class NewSession(Output):
    """A session that has just begun."""

    token: str = Field(description="Send it as the bearer token.")
    expires: float
    browser_key: str = Field(description="Keep it, and send it when signing in to this account again.")


class Authenticator:
    """Checks passwords, within the limits of `throttle`. Its methods block, so call them from a thread."""

    def __init__(self, store: Store, audit_buffer: AuditBuffer) -> None:
        self._store, self._audit_buffer = store, audit_buffer
        self._addresses = throttle.AddressLimit()

    def sign_in(self, request: SignIn, address: str) -> NewSession:
        """Begin a session. An unknown name and a wrong password get the same answer."""
        account = self._account(request.name)
        if account and throttle.is_browser_key(request.browser_key, account):
            subject = request.browser_key
        else:
            subject = request.name
            self._addresses.count(address, self._store.clock.steady())
        if not self._passes(subject, request.password, account) or account is None:
            self._audit_buffer.note(_activity(account, "refused"))
            raise UnauthorizedError(_WRONG)
        with self._store.edit_server() as db:
            row, now = _unchanged(db, account), self._store.clock()
            throttle.forgive(db, subject)
            audit.add(db, now, _activity(row, "sign-in"))
            return _begin(db, row, now, now + (LASTING_SESSION_S if request.lasting else SESSION_S))

    def confirm(self, grant: Grant, password: SecretStr) -> Account:
        """The signed-in account, once its holder has given its password again."""
        if grant.account is None:
            raise ForbiddenError("a token has no password; sign in with an account to change its own")
        account = self._account(grant.account)
        if not self._passes(_confirming(grant), password, account) or account is None:
            raise ForbiddenError("the current password is wrong")
        return account

    def _account(self, name: str) -> Account | None:
        with self._store.database.reading() as db:
            return accounts.find(db, name)

    def _passes(self, subject: str, password: SecretStr, account: Account | None) -> bool:
        throttle.count_attempt(self._store, subject)
        return passwords.matches(password, account.password_hash if account else None)


def change_password(db: Session, now: float, grant: Grant, account: Account, new_hash: str) -> NewSession:
    """End all sessions of a confirmed account, and begin one that expires when the caller's would have."""
    row = _unchanged(db, account)
    accounts.set_password(db, row, new_hash)
    throttle.forgive(db, _confirming(grant))
    return _begin(db, row, now, grant.expires or now + SESSION_S)


def sign_out(db: Session, grant: Grant, token: str) -> None:
    """End the session that this bearer token stands for."""
    if grant.account is None:
        raise ForbiddenError("a token has no session to end; an admin can revoke it")
    db.execute(delete(StoredSession).filter_by(digest=tokens.digest(token)))


def grants(db: Session) -> dict[str, Grant]:
    """Every session's grant, by digest. An account's rights never change while it has sessions."""
    return {
        session.digest: Grant(
            cast(Role, account.role),
            owner=f"account {account.id}",
            who=_who(account),
            site=account.site.name if account.site else None,
            expires=session.expires,
            account=account.name,
            strangers=account.strangers or account.role == "admin",
        )
        for session, account in db.execute(select(StoredSession, Account).join(Account))
    }


def _unchanged(db: Session, checked: Account) -> Account:
    """Lock an account, whose password may have been changed while it was being checked."""
    query = select(Account).filter_by(id=checked.id, password_hash=checked.password_hash)
    row = db.scalar(query.with_for_update(of=Account))
    if row is None:
        raise UnauthorizedError(_WRONG)
    return row


def _begin(db: Session, account: Account, now: float, expires: float) -> NewSession:
    own = select(StoredSession).filter_by(account_id=account.id).order_by(StoredSession.id.desc())
    for old in db.scalars(own.offset(MAX_SESSIONS - 1)).all():
        db.delete(old)
    token = tokens.new_secret("rps")  # the pages tell a session from a token by this
    db.add(StoredSession(digest=tokens.digest(token), account_id=account.id, created=now, expires=expires))
    return NewSession(token=token, expires=expires, browser_key=throttle.new_browser_key(account))


def _confirming(grant: Grant) -> str:
    # No name has a line break, so nobody can use up these attempts from the sign-in page.
    return f"confirming\n{grant.owner}"


def _who(account: Account) -> str:
    return f"account {account.name}"


def _activity(account: Account | None, kind: Kind) -> Activity:
    # An unknown name is not recorded, as it may be a password typed into the wrong field.
    site = account.site if account else None
    who = _who(account) if account else "an unknown name"
    where = (site.id, site.name) if site else (None, None)
    return Activity(who, kind, "sign in", "POST /session", {}, *where)
