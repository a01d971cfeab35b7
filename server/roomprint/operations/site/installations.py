"""How far a monitor's installation has come, from its join codes, its token and its last contact."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Final, Literal

from pydantic import Field
from sqlalchemy import select

from roomprint.operations.schema import Output
from roomprint.storage.models import Monitor, Token
from roomprint.storage.store import OpenSite

State = Literal[
    "not installed", "code issued", "code expired", "joined", "installed", "token revoked", "token expired"
]
# A batch that was under way, or that another replica took, may arrive this long after its token ended.
LAST_BATCH_S: Final = 5.0

_NEW_LINE: Final = "get a new install line, and run it on the monitor"
# The problem and its fix, for the states that do not end by themselves.
_ADVICE: Final[dict[State, tuple[str, str]]] = {
    "code expired": ("its install line expired before it was run", _NEW_LINE),
    "joined": (
        "it has its token, but nothing has come from it since it got it",
        "if it runs roomprint's agent, run `sudo systemctl restart roomprint-agent` on it; "
        "if it stays silent, `sudo journalctl -u roomprint-agent` says why",
    ),
    "token revoked": ("its token was revoked, so the server refuses what it sends", _NEW_LINE),
    "token expired": ("its token has expired, so the server refuses what it sends", _NEW_LINE),
}


class Installation(Output):
    """How far a monitor's installation has come, and what stands in its way."""

    state: State = Field(description="joined: it has a token, but has not reported since it got it.")
    joined: float | None = Field(description="When its present token was issued.")
    code_expires: float | None = Field(description="Of its newest join code, while that can still be used.")
    problem: str | None
    fix: str | None


def credentials(site: OpenSite) -> dict[int, list[Token]]:
    """Each monitor's token and join codes, by monitor id. A monitor with none has an empty list."""
    found = defaultdict(list)
    for row in site.db.scalars(select(Token).where(Token.site_id == site.row.id)):
        if row.monitor_id is not None:
            found[row.monitor_id].append(row)
    return found


def describe(monitor: Monitor, own: Sequence[Token], last_contact: float | None, now: float) -> Installation:
    """A monitor's installation, given its credentials and the last contact of any of its radios."""
    token = next((row for row in own if row.role == "monitor"), None)
    code_expires = max((row.expires for row in own if row.role == "join" and row.expires), default=None)
    has_code = code_expires is not None and now < code_expires
    state = _state_of_token(monitor, token, last_contact, now)
    if state == "not installed" and code_expires is not None:
        state = "code issued" if has_code else "code expired"
    problem, fix = _ADVICE.get(state, (None, None))
    return Installation(
        state=state,
        joined=token.created if token else None,
        code_expires=code_expires if has_code else None,
        problem=problem,
        fix="run its new install line on the monitor" if has_code and fix == _NEW_LINE else fix,
    )


def _state_of_token(monitor: Monitor, token: Token | None, last_contact: float | None, now: float) -> State:
    def reported_since(time: float) -> bool:
        return last_contact is not None and last_contact >= time

    if token is None and monitor.token_revoked is None:
        # A node may report over MQTT, or with an admin's token.
        return "not installed" if last_contact is None else "installed"
    ended = token.expires if token else monitor.token_revoked
    if ended is not None and ended <= now and not reported_since(ended + LAST_BATCH_S):
        return "token expired" if token else "token revoked"
    if token is None or reported_since(token.created):
        return "installed"
    # After the clock is set back, a token can be dated later than any contact.
    return "installed" if token.created > now and last_contact is not None else "joined"
