from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import HTTPException, Request

from roomprint.api.access import API, Anyone, api_router
from roomprint.operations.access import passwords, sessions
from roomprint.operations.access.sessions import NewSession, PasswordChange, SignIn
from roomprint.operations.access.throttle import ThrottledError
from roomprint.runtime.base import Runtime

router = api_router("signing in", API)


@contextmanager
def _saying_when_to_retry() -> Iterator[None]:
    try:
        yield
    except ThrottledError as error:
        raise HTTPException(429, str(error), {"Retry-After": str(error.wait_s)}) from None


@router.post("/session", status_code=201, openapi_extra={"security": []})
def sign_in(credentials: SignIn, request: Request) -> NewSession:
    """Exchange a name and a password for a bearer token that expires. This route needs no token."""
    runtime: Runtime = request.app.state.runtime
    with _saying_when_to_retry():
        return runtime.authenticator.sign_in(credentials, request.client.host if request.client else "")


@router.delete("/session", status_code=204)
def sign_out(caller: Anyone, request: Request) -> None:
    """End the session whose token is sent."""
    with caller.edit_server() as db:
        sessions.sign_out(db, caller.grant, request.scope["token"])


@router.put("/session/password")
def change_own_password(caller: Anyone, change: PasswordChange) -> NewSession:
    """Change the signed-in account's password. All its sessions end, and the answer is a new one."""
    with _saying_when_to_retry():
        account = caller.runtime.authenticator.confirm(caller.grant, change.current)
    new_hash = passwords.hashed(change.new)
    with caller.edit_server() as db:
        return sessions.change_password(db, caller.runtime.store.clock(), caller.grant, account, new_hash)
