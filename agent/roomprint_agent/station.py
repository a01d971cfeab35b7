"""Keeps one radio in the mode that the server wants, whatever happens to its adapter."""

import logging
import math
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Final

from pydantic import ValidationError

from roomprint_agent import health_files
from roomprint_agent.radios.base import POLL_S, Driver, HungError, RadioError, Task
from roomprint_agent.radios.wifi.hopping import dwell_s
from roomprint_agent.tally import Tally
from roomprint_agent.uplink import BATCH_S, Uplink
from roomprint_agent.watchdog import Recovery, Watchdog
from roomprint_shared.retrying import ThrottledLog
from roomprint_shared.uptime import uptime_s
from roomprint_shared.wire import Health, Orders, Radio, one_line

log = logging.getLogger(__name__)

VERSION: Final = version("roomprint")
# At the start, wait this long for orders before acting on the last ones.
FIRST_ORDERS_S: Final = 5.0
# Only the server can end a survey, so a monitor that has lost it stops beaconing by itself.
BEACON_ALONE_S: Final = 120.0
# The longest that an adapter lies unused after its fault is mended.
_LONGEST_RETRY_S: Final = 8.0
# After a task has run this long, the retry delay starts again from its shortest.
_SETTLED_S: Final = 10.0
# A driver call that has taken this long means that frames are being missed.
_STALLED_S: Final = 5.0
_LOG_REPEAT_S: Final = 3600.0


class Station:
    """One thread calls `step`, which may block on the adapter. The uplink's calls `health` and `obey`."""

    def __init__(
        self,
        monitor: str,
        driver: Driver,
        uplink: Uplink,
        folder: Path | None = None,
        clock: Callable[[], float] = uptime_s,
    ) -> None:
        """`folder` carries orders over a restart, so that an idle monitor stays idle in an outage."""
        self.monitor = monitor
        self.radio: Radio = driver.radio
        self._driver, self._uplink, self._folder, self._clock = driver, uplink, folder, clock
        self._orders_file = folder and folder / f"{driver.radio}-orders.json"
        self.stepped_at = self._batch_at = now = clock()
        self._orders, self._ordered_at = _last_orders(self._orders_file), -math.inf
        self._created_at = now
        # What is being done or tried; a task is started afresh when this changes.
        self._doing: Orders | None = None
        self._task: Task | None = None
        self._started_at = now
        self._retry_at, self._retry_s = -math.inf, BATCH_S
        self._fault: RadioError | None = None
        self._reset_due = False
        self._watchdog, self._pulse = Watchdog(), 0
        self._tally, self._frames, self._frames_per_s = Tally(), 0, 0.0
        self._warnings = ThrottledLog(log, _LOG_REPEAT_S, clock)
        uplink.enlist(self)

    def obey(self, orders: Orders, now: float) -> None:
        """Take the server's orders for the next `step`, and save them if they changed."""
        orders = Orders.model_validate(orders.model_dump())  # drops a receipt's other fields
        changed, self._orders, self._ordered_at = orders != self._orders, orders, now
        if changed and self._orders_file:
            try:
                self._orders_file.write_text(orders.model_dump_json())
            except OSError as error:
                self._warn(f"cannot note the server's orders: {error}")

    def health(self, now: float) -> Health | None:
        """The state to report to the server; None for a radio that was never asked for or found."""
        if not self._driver.expected:
            return None
        doing, task = self._doing, self._task
        fault = self._fault or (task.trouble if task else None)
        if task and self._watchdog.deaf:
            fault = HungError("the adapter has stopped hearing transmitters that it heard before")
        mode = doing.mode if doing and task else "idle"
        # Report "listening" only if the task ran for the whole second that the batch covers.
        attentive = now - self._started_at >= BATCH_S and now - self.stepped_at < _STALLED_S
        return Health(
            mode=mode,
            problem=one_line(fault.problem) if fault else None,
            fix=one_line(fault.fix) if fault and fault.fix else None,
            listening=mode == "capture"
            and attentive
            and bool(task and task.listening)
            and not self._watchdog.deaf,
            channels=list(task.channels[:64]) if task else [],
            nearby_channels=list(self._driver.nearby_channels[:64]),
            nearby_widths=list(self._driver.nearby_widths[:64]),
            tune_s=task.tune_s if task else None,
            listening_share=task.listening_share if task else None,
            addresses=list(self._driver.addresses[:16]),
            frames_per_s=round(self._frames_per_s, 1),
            dropped=self._tally.dropped + (task.dropped if task else 0),
            version=VERSION,
        )

    def step(self) -> float:
        """Do what is due, and give the seconds until the next step."""
        now = self._clock()
        orders = self._wanted(now)
        batch_due = now - self._batch_at >= BATCH_S
        try:
            self._follow(orders, now)
            if orders and self._task:
                now = self._clock()
                heard = self._task.poll(orders, self._uplink.server_clock.at(now))
                self._tally.add(heard, now)
                self._frames += len(heard)
                if batch_due:
                    self._supervise(self._task, now)
        except RadioError as error:
            self._fail(error)
        except OSError as error:
            self._fail(RadioError(f"the adapter failed: {error}"))
        self.stepped_at = now = self._clock()
        if batch_due:
            self._frames_per_s, self._frames = self._frames / (now - self._batch_at), 0
            self._batch_at = now
            self._uplink.submit(self, now, self._tally.take(now))
            if self._folder:
                health_files.write(self._folder, self.radio, self.health(now))
        if orders and self._task and len(self._task.channels) > 1:
            return min(POLL_S, -self._uplink.server_clock.at(now) % dwell_s(orders))
        return POLL_S

    def close(self) -> None:
        """Stop the task, submit the last readings, and leave the adapter as it was found."""
        self._stop()
        if self._folder:
            health_files.write(self._folder, self.radio, None)
        self._uplink.submit(self, self._clock(), self._tally.take(self._clock()))
        self._driver.release()

    def _wanted(self, now: float) -> Orders | None:
        if self._ordered_at < self._created_at and now - self._created_at < FIRST_ORDERS_S:
            return None
        if self._orders.mode == "beacon" and now - self._ordered_at > BEACON_ALONE_S:
            return Orders()
        return self._orders

    def _follow(self, orders: Orders | None, now: float) -> None:
        if orders and (essence := _essence(orders)) != self._doing:
            self._stop()
            self._doing, self._fault = essence, None
            self._retry_at, self._retry_s = now, BATCH_S
            self._watchdog = Watchdog()
        if self._task or now < self._retry_at:
            return
        if orders and orders.mode == "idle":
            self._driver.release()
        name = self._driver.find()
        if orders is None or orders.mode == "idle":
            self._retry_at, self._fault = now + _LONGEST_RETRY_S, None
            return
        if self._reset_due:
            self._reset_due = False
            self._driver.reset()
        task = self._driver.beacon(orders) if orders.mode == "beacon" else self._driver.capture()
        if not self._watchdog.silent:
            log.info("%s: %s on %s", self.radio, orders.mode, name)
        self._started_at, self._pulse = self._clock(), 0
        self._task, self._fault = task, None

    def _supervise(self, task: Task, now: float) -> None:
        task.check()
        if task.trouble:
            self._warn(str(task.trouble))
        if now - self._started_at > _SETTLED_S:
            self._retry_s = BATCH_S
        if self._doing is None or self._doing.mode != "capture":
            return
        heard, self._pulse = task.pulse > self._pulse, task.pulse
        recovery = self._watchdog.check(now, heard=heard, expects_traffic=task.expects_traffic)
        if recovery is Recovery.RESET or (recovery and self._watchdog.deaf):
            self._warn(f"nothing is heard; going to {recovery.value}")
        if recovery:
            self._restart(reset=recovery is Recovery.RESET)
        elif now - self._started_at > task.lifetime_s and not self._watchdog.silent:
            self._driver.refresh()
            self._restart(reset=False)

    def _restart(self, *, reset: bool) -> None:
        self._stop()
        self._reset_due = reset

    def _fail(self, error: RadioError) -> None:
        self._fault = error
        self._stop()
        if self._driver.expected:
            self._warn(str(error))
        now = self._clock()
        if isinstance(error, HungError) and self._watchdog.may_reset(now):
            self._watchdog.resetting(now)
            self._reset_due = True
        self._retry_at = now + self._retry_s
        self._retry_s = min(2 * self._retry_s, _LONGEST_RETRY_S)

    def _stop(self) -> None:
        task, self._task = self._task, None
        if task:
            self._tally.dropped += task.dropped
            task.close()

    def _warn(self, message: str) -> None:
        """A lasting fault is logged once an hour, to spare the SD card."""
        self._warnings.warning("%s: %s", self.radio, message, kind=message)


def _essence(orders: Orders) -> Orders:
    """The part of the orders whose change restarts the task. A capture retunes as it runs."""
    if orders.mode == "beacon":
        return Orders(mode="beacon", beacon=orders.beacon, channels=orders.channels[:1])
    return Orders(mode=orders.mode)


def _last_orders(file: Path | None) -> Orders:
    try:
        return Orders.model_validate_json(file.read_bytes()) if file else Orders()
    except (FileNotFoundError, ValidationError):
        return Orders()
