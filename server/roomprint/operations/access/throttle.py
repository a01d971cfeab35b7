"""Slowing down whoever guesses passwords, without letting them lock an account's owner out.

Failures are counted in the database, so that all replicas share them, and alike for names that do not exist.
A browser that has signed in before holds a key, and its failures are counted apart from everyone else's.
"""

import hashlib
import hmac
import math
import secrets
import threading
from collections import Counter
from typing import Final

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from roomprint.storage.models import Account, SignInAttempt
from roomprint.storage.store import Store
from roomprint_shared.errors import OverloadedError
from roomprint_shared.retrying import backoff_s

# Enough for typing mistakes. Each failure after these doubles the wait.
FREE_FAILURES: Final = 5
FIRST_WAIT_S: Final = 5
# It allows under 300 guesses a day, and is the longest that anyone waits once the guessing has stopped.
LONGEST_WAIT_S: Final = 300
FORGOTTEN_AFTER_S: Final = 86_400
# For one network address, whichever names it tries. It bounds the hashing and the writes that it can cause.
ATTEMPTS_PER_MINUTE: Final = 30


class ThrottledError(OverloadedError):
    """Too many attempts to sign in; the next is allowed after `wait_s`."""

    def __init__(self, wait_s: float) -> None:
        self.wait_s = math.ceil(wait_s)
        super().__init__(f"too many attempts; try again in {self.wait_s} s, or sign in with a token")


class AddressLimit:
    """Counts attempts by network address within the current minute, in this process's memory only."""

    def __init__(self) -> None:
        self._minute, self._attempts = 0.0, Counter[str]()
        self._lock = threading.Lock()

    def count(self, address: str, now: float) -> None:
        """Count an attempt, or raise if the address has had its share."""
        with self._lock:
            if now // 60 != self._minute:
                self._minute, self._attempts = now // 60, Counter()
            self._attempts[address] += 1
            if self._attempts[address] > ATTEMPTS_PER_MINUTE:
                raise ThrottledError(60 - now % 60)


def new_browser_key(account: Account) -> str:
    """Proof that a browser has signed in to this account. It lasts until the password changes."""
    return _signed(secrets.token_hex(16), account)


def is_browser_key(key: str, account: Account) -> bool:
    """Whether `new_browser_key` made this key, under the account's present password."""
    return hmac.compare_digest(key.encode(), _signed(key.partition(".")[0], account).encode())


def count_attempt(store: Store, subject: str) -> None:
    """Count an attempt as failed until `forgive`, so that parallel guesses gain nothing. Raises if early."""
    key, now = _key(subject), store.clock()
    with store.database.writing() as db:
        first = store.database.insert(SignInAttempt).values(key=key, failures=0, time=now)
        db.execute(first.on_conflict_do_nothing())
        row = db.scalar(select(SignInAttempt).filter_by(key=key).with_for_update())
        if row is None:  # a right password has just cleared it
            return
        # A clock that is set back must not lengthen the wait.
        if (left_s := _wait_s(row.failures) - abs(now - row.time)) > 0:
            raise ThrottledError(left_s)
        row.failures, row.time = row.failures + 1, now


def forgive(db: Session, subject: str) -> None:
    """Forget the failures of a name or a browser key."""
    db.execute(delete(SignInAttempt).filter_by(key=_key(subject)))


def expire(db: Session, now: float) -> None:
    """Forget failures that have not been repeated for a day."""
    db.execute(delete(SignInAttempt).where(SignInAttempt.time < now - FORGOTTEN_AFTER_S))


def _wait_s(failures: int) -> float:
    if failures < FREE_FAILURES:
        return 0
    return backoff_s(
        failures - FREE_FAILURES + 1, first_s=FIRST_WAIT_S, longest_s=LONGEST_WAIT_S, jitter=False
    )


def _key(subject: str) -> str:
    # People type passwords into the name field by mistake, so only a short digest of it is kept.
    return hashlib.sha256(subject.encode()).hexdigest()[:8]


def _signed(nonce: str, account: Account) -> str:
    return f"{nonce}.{hmac.new(account.password_hash.encode(), nonce.encode(), 'sha256').hexdigest()}"
