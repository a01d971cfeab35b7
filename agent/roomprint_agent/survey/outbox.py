"""A walk's marks and scans on their way to the server. A surveyor walks out of range, so they wait here."""

import logging
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any, Final

from roomprint_shared.client import SiteClient, segment
from roomprint_shared.errors import BadInputError, NotFoundError, OverloadedError, UnavailableError
from roomprint_shared.uptime import uptime_s
from roomprint_shared.walks import Mark, Scan, Scans, Walk

log = logging.getLogger(__name__)

_SCANS_PER_REQUEST: Final = 100


class Outbox:
    """Queues one walk's marks, undos and scans, and sends each kind in order."""

    def __init__(
        self, client: SiteClient, walk: Walk, surveyor: str, clock: Callable[[], float] = uptime_s
    ) -> None:
        # As the server last described it.
        self.walk = walk
        self.reachable = True
        self._client, self._surveyor, self._clock = client, surveyor, clock
        self._made: list[Mark] = []
        self._marks: deque[tuple[float, Mark]] = deque()
        self._undone: deque[Mark] = deque()
        self._scans: deque[tuple[float, Scan]] = deque()

    @property
    def waiting(self) -> int:
        """How many marks, undos and scans the server has not yet acknowledged."""
        return len(self._marks) + len(self._undone) + len(self._scans)

    def add(self, time: float, item: Mark | Scan) -> None:
        """Queue a mark or scan that was made at this uptime, in seconds."""
        if isinstance(item, Mark):
            if self._made and self._made[-1].kind == "move" and item.x is None:
                log.warning("the last move is not recorded, for want of an end such as `pause X Y`")
            self._marks.append((time, item))
            self._made.append(item)
        else:
            self._scans.append((time, item))

    def undo(self) -> Mark:
        """Queue the removal of the latest mark, and return that mark."""
        if not self._made:
            raise BadInputError("there is no mark to take back")
        self._undone.append(self._made.pop())
        return self._undone[-1]

    def exchange(self) -> None:
        """Send all that waits, or else just ask how the walk stands. Sending twice is harmless."""
        try:
            if not self.waiting:
                self.call("GET")
            self._send_marks()
            self._send_scans()
        except (UnavailableError, OverloadedError) as error:
            if self.reachable:
                log.warning("%s; recording goes on, and is sent when the server answers", error)
            self.reachable = False
        else:
            self.reachable = True

    def _send_marks(self) -> None:
        while self._marks:
            time, mark = self._marks[0]
            try:
                self.call("POST", "/marks", mark.model_dump() | {"age": self._clock() - time})
            except (BadInputError, NotFoundError) as error:
                log.warning("that mark was refused, so recording is paused: %s", error)
                # Otherwise what follows would be put down to the place before.
                self.call("POST", "/marks", {"id": mark.id, "kind": "pause", "age": self._clock() - time})
            self._marks.popleft()
        while self._undone:
            try:
                self.call("DELETE", f"/marks/{segment(self._undone[0].id)}")
            except NotFoundError:  # an earlier try arrived, and only its answer was lost
                self.call("GET")
            self._undone.popleft()

    def _send_scans(self) -> None:
        while self._scans:
            now = self._clock()
            oldest = islice(self._scans, _SCANS_PER_REQUEST)
            scans = [scan.model_copy(update={"age": now - time}) for time, scan in oldest]
            self.call("POST", "/scans", Scans(surveyor=self._surveyor, scans=scans).model_dump())
            for _ in scans:
                self._scans.popleft()

    def call(self, method: str, path: str = "", json: Any = None) -> None:
        """Send a request under this walk's path, and keep the walk that the server returns."""
        self.walk = Walk.model_validate(self._client.call(method, f"/walks/{self.walk.id}{path}", json))
