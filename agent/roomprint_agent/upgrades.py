"""Passes the server's order to upgrade on to the installer, which runs as root and decides for itself."""

import logging
from contextlib import suppress
from pathlib import Path

from roomprint_shared.builds import agent_build
from roomprint_shared.wire import AgentState, RemoteUpgrades, UpgradeFailure, one_line

log = logging.getLogger(__name__)


class Upgrades:
    """The agent's side of three files that it shares with deploy/install-monitor.sh."""

    def __init__(self, server: str, runtime_folder: Path | None, root: Path = Path("/")) -> None:
        self._build = agent_build()
        self._has_tls = server.startswith("https://")
        self._policy = root / "etc/roomprint-agent/remote-upgrades"
        self._request = root / "run/roomprint-agent/upgrade-request"
        self._failure_note = root / "run/roomprint-agent-upgrade-failure"
        self._is_service = runtime_folder == self._request.parent
        self._unwritten: UpgradeFailure | None = None

    def state(self) -> AgentState:
        """This agent's build, whether it would be upgraded, and why the last attempt failed."""
        return AgentState(
            build=self._build,
            remote_upgrades=self._remote_upgrades(),
            failure=self._unwritten or self._noted_failure(),
        )

    def request(self, attempt: str) -> None:
        """Ask for an upgrade, once for each attempt. The request outlasts a restart of the agent."""
        if self._remote_upgrades() != "accepted" or (self._unwritten and self._unwritten.attempt == attempt):
            return
        try:
            if not self._request.exists() or self._request.read_text() != attempt:
                log.info("the server asks for an upgrade")
                self._request.write_text(attempt)
            self._unwritten = None
        except OSError as error:
            self._unwritten = UpgradeFailure(attempt=attempt, problem=one_line(f"cannot ask for it: {error}"))

    def _remote_upgrades(self) -> RemoteUpgrades:
        """What the installer would say. This only informs the server; the installer checks again."""
        try:
            policy = self._policy.read_bytes().rstrip(b"\n") if self._is_service else None
        except OSError:
            policy = None
        if policy == b"always" or (policy == b"tls" and self._has_tls):
            return "accepted"
        return "no installer" if policy is None else "needs TLS" if policy == b"tls" else "refused"

    def _noted_failure(self) -> UpgradeFailure | None:
        """The installer gives its note the date of the request that it answers."""
        with suppress(OSError):
            if self._failure_note.stat().st_mtime_ns == self._request.stat().st_mtime_ns:
                problem = one_line(self._failure_note.read_text(errors="replace"))
                return UpgradeFailure(attempt=one_line(self._request.read_text()), problem=problem)
        return None
