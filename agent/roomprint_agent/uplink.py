"""Sends batches to the server and brings its orders back."""

import logging
import math
import threading
from collections.abc import Callable
from typing import Final, Protocol
from uuid import uuid4

import httpx2
from pydantic import ValidationError
from pydantic_core import to_json

from roomprint_agent.clocks import ServerClock
from roomprint_agent.spool import Spool, Spooled
from roomprint_agent.upgrades import Upgrades
from roomprint_shared.client import SiteClient, error_of
from roomprint_shared.errors import RoomprintError, UnavailableError
from roomprint_shared.retrying import ThrottledLog, backoff_s
from roomprint_shared.uptime import uptime_s
from roomprint_shared.wire import MAX_BATCH_READINGS, Health, Orders, Radio, Reading, Receipt

log = logging.getLogger(__name__)

BATCH_S: Final = 1.0
REQUEST_TIMEOUT_S: Final = 10.0
# A radio that is busy changing mode submits nothing, and must not look dead.
_HEARTBEAT_S: Final = 2 * BATCH_S
# The longest wait between tries is also the longest that a monitor stays away after the server is back.
_LONGEST_BACKOFF_S: Final = 15.0
# Guards against a proxy that asks for a day.
_LONGEST_RETRY_AFTER_S: Final = 300.0
# An hour's backlog clears in three minutes a radio, and a site's monitors do not stampede.
_BACKLOG_GAP_S: Final = 0.05
_DROP_WARNING_GAP_S: Final = 60.0
# The same batch would be refused again.
_NEVER_ACCEPTED: Final = (400, 413, 422)


class Reporter(Protocol):
    """One radio of one monitor."""

    @property
    def monitor(self) -> str:
        """The name that its batches are sent under."""

    @property
    def radio(self) -> Radio:
        """The radio that its batches are sent under."""

    def health(self, now: float) -> Health | None:
        """None while there is nothing to report, not even a heartbeat."""

    def obey(self, orders: Orders, now: float) -> None:
        """Take the orders that came back with a receipt, at uptime `now`."""


class Uplink:
    """Fresh batches go first and the backlog fills the gaps, so an outage never delays live estimates.

    Any thread may `submit`; one thread calls `step`.
    """

    def __init__(
        self,
        client: SiteClient,
        spool: Spool,
        clock: Callable[[], float] = uptime_s,
        upgrades: Upgrades | None = None,
    ) -> None:
        self.spool = spool
        self.server_clock = ServerClock()
        self.submitted = threading.Event()
        self.accepted = 0
        self.has_reported = False
        self.failure: RoomprintError | None = None
        self._client, self._clock, self._upgrades = client, clock, upgrades
        self._due: dict[Reporter, float] = {}
        self._failures = 0
        self._drop_warnings = ThrottledLog(log, _DROP_WARNING_GAP_S, clock)
        self._retry_at = self._backlog_at = -math.inf
        self._warned_drops = 0

    def enlist(self, reporter: Reporter) -> None:
        """Send this reporter's heartbeats from now on."""
        self._due[reporter] = self._clock()

    def submit(self, reporter: Reporter, made: float, readings: list[Reading]) -> None:
        """Spool readings whose ages count back from the uptime `made`, and wake the sending thread."""
        for start in range(0, len(readings), MAX_BATCH_READINGS):
            chunk = readings[start : start + MAX_BATCH_READINGS]
            self.spool.put(reporter.monitor, reporter.radio, made, chunk)
        self._due[reporter] = min(made, self._due[reporter])
        self.submitted.set()

    def step(self) -> float:
        """Send one request, if one is due. Gives the seconds until another may be."""
        now = self._clock()
        self.spool.expire(now)
        self._warn_of_drops()
        if now < self._retry_at:
            return self._retry_at - now
        reporter = min(self._due, key=self._due.__getitem__)
        if self._due[reporter] <= now:
            self._report(reporter, now)
            return 0
        until_due_s = self._due[reporter] - now
        if now < self._backlog_at:
            return min(until_due_s, self._backlog_at - now)
        if batch := self.spool.newest():
            self._send(batch.monitor, batch.radio, batch, None)
            self._backlog_at = self._clock() + _BACKLOG_GAP_S
            return 0
        return until_due_s

    def _report(self, reporter: Reporter, now: float) -> None:
        self._due[reporter] = now + _HEARTBEAT_S
        if (health := reporter.health(now)) is None:
            return
        batch = self.spool.newest_of(reporter.monitor, reporter.radio, since=now - _HEARTBEAT_S)
        health.dropped += self.spool.dropped[reporter.radio]
        health.spooled = max(0, self.spool.depth[reporter.radio] - (batch is not None))
        health.agent = self._upgrades.state() if self._upgrades else None
        if receipt := self._send(reporter.monitor, reporter.radio, batch, health):
            self.has_reported = True
            reporter.obey(receipt, self._clock())
            if receipt.upgrade and self._upgrades:
                self._upgrades.request(receipt.upgrade)

    def _send(
        self, monitor: str, radio: Radio, batch: Spooled | None, health: Health | None
    ) -> Receipt | None:
        sent = self._clock()
        readings = batch.readings if batch else []
        waited_s = sent - batch.made if batch else 0.0
        for reading in readings:
            reading["age"] = round(max(0.0, reading["age"] + waited_s), 3)
        batch_id = batch.id if batch else uuid4().hex
        body = {"monitor": monitor, "radio": radio, "batch": batch_id, "readings": readings, "health": health}
        try:
            response = self._client.http.post(
                f"{self._client.url}/readings",
                content=to_json(body),
                headers={"Content-Type": "application/json"},
            )
            if not response.is_success:
                self._refused(response, batch)
                return None
            receipt = Receipt.model_validate_json(response.content)
        except httpx2.RequestError as error:
            self._back_off(UnavailableError(f"cannot reach {self._client.server}: {error}"))
            return None
        except ValidationError:  # a captive portal, say: the batch has not arrived
            self._back_off(UnavailableError(f"what answers at {self._client.server} is not roomprint"))
            return None
        self._acknowledged(batch, receipt, sent)
        return receipt

    def _acknowledged(self, batch: Spooled | None, receipt: Receipt, sent: float) -> None:
        if batch:
            self.spool.remove(batch)
        self.accepted += receipt.accepted
        self.spool.relate(self.server_clock.learn(sent, receipt.time, self._clock()))
        if self.failure:
            log.warning("the server answers again; %d batch(es) to catch up", self.spool.depth.total())
        self.failure, self._failures = None, 0

    def _refused(self, response: httpx2.Response, batch: Spooled | None) -> None:
        if batch and response.status_code in _NEVER_ACCEPTED:
            self.spool.remove(batch, lost=True)
        retry_after = response.headers.get("Retry-After", "")
        asked_s = min(float(retry_after), _LONGEST_RETRY_AFTER_S) if retry_after.isdecimal() else 0.0
        self._back_off(error_of(response), asked_s)

    def _back_off(self, failure: RoomprintError, at_least_s: float = 0.0) -> None:
        if type(failure) is not type(self.failure):
            log.warning("%s; trying again", failure)
        self.failure, self._failures = failure, self._failures + 1
        wait_s = backoff_s(self._failures, first_s=BATCH_S, longest_s=_LONGEST_BACKOFF_S)
        self._retry_at = self._clock() + at_least_s + wait_s

    def _warn_of_drops(self) -> None:
        new = self.spool.dropped.total() - self._warned_drops
        if new and self._drop_warnings.warning("dropped %d reading(s) that could not be delivered", new):
            self._warned_drops += new
