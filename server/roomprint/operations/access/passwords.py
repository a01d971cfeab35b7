"""Hashing passwords with Argon2id. Every function blocks, so call it from a thread, outside transactions."""

import secrets
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Final

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from pydantic import AfterValidator, Field, SecretStr

from roomprint_shared.errors import OverloadedError

MIN_LENGTH: Final = 10
# OWASP's minimum for Argon2id: 19 MiB and two passes, which a Pi can spare while it tracks.
_HASHER: Final = PasswordHasher(time_cost=2, memory_cost=19 * 1_024, parallelism=1)
# One hash runs at a time. Those that wait each hold one of the web server's 40 threads.
MAX_WAITING: Final = 8
_places: Final = threading.BoundedSemaphore(MAX_WAITING)
_running: Final = threading.Lock()


def _long_enough(password: SecretStr) -> SecretStr:
    if len(password.get_secret_value()) < MIN_LENGTH:
        raise ValueError(f"a password needs at least {MIN_LENGTH} characters; a few unrelated words do well")
    return password


Password = Annotated[SecretStr, Field(max_length=1_024)]
NewPassword = Annotated[
    Password, AfterValidator(_long_enough), Field(description=f"At least {MIN_LENGTH} characters.")
]


def hashed(password: SecretStr) -> str:
    """A salted hash that carries its own parameters."""
    with _turn():
        return _HASHER.hash(_encoded(password))


def matches(password: SecretStr, password_hash: str | None) -> bool:
    """Check a password. With no hash it takes as long, so that timing does not show which accounts exist."""
    if password_hash is None:
        hashed(SecretStr(secrets.token_hex()))
        return False
    with _turn():
        try:
            return _HASHER.verify(password_hash, _encoded(password))
        except VerifyMismatchError:
            return False


def _encoded(password: SecretStr) -> bytes:
    # Keyboards differ in whether "é" is one code point or two.
    return unicodedata.normalize("NFKC", password.get_secret_value()).encode(errors="surrogatepass")


@contextmanager
def _turn() -> Iterator[None]:
    if not _places.acquire(blocking=False):
        raise OverloadedError("too many passwords are being checked at once; try again in a moment")
    try:
        with _running:
            yield
    finally:
        _places.release()
