"""The interface to a radio: a driver that finds an adapter, and the tasks that it starts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Final

from roomprint_agent.frames.heard import Heard
from roomprint_shared.errors import UnavailableError
from roomprint_shared.wire import Orders, Radio, WideChannel

AUTO, OFF = "auto", "off"
# Frames wait in the kernel and are read in one go: waking for each would cost more than decoding it.
POLL_S: Final = 0.1


class RadioError(UnavailableError):
    """What is wrong with a radio, and what its operator can do about it."""

    def __init__(self, problem: str, fix: str | None = None) -> None:
        super().__init__(f"{problem}. {fix}" if fix else problem)
        self.problem, self.fix = problem, fix


class HungError(RadioError):
    """The adapter is there but does not answer, so a reset may help."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem, "The agent resets it; if this lasts, unplug it and check its power supply.")


class Task(ABC):
    """One period of capturing or beaconing. Any method but `close` may raise `RadioError`."""

    channels: Sequence[int] = ()
    # Frames or reports so far, of any kind: the sign that the adapter is alive.
    pulse = 0
    # Readings that the kernel had no room for.
    dropped = 0
    # Something is known to be transmitting nearby, so silence would be a fault.
    expects_traffic = False
    # Something that the operator should hear of, but that a restart would not mend.
    trouble: RadioError | None = None
    listening = True
    # Wi-Fi: how long a change of channel takes, and the share of the time spent on the agreed channel.
    tune_s: float | None = None
    listening_share: float | None = None
    # After this long the task is started afresh.
    lifetime_s = math.inf

    @abstractmethod
    def poll(self, orders: Orders, server_time: float) -> list[Heard]:
        """Do what is due without waiting, and give what was heard since the last call."""

    @abstractmethod
    def check(self) -> None:
        """Called once a second, to notice that the adapter was taken away."""

    @abstractmethod
    def close(self) -> None:
        """Stop, and free the task's sockets and processes."""


class Driver(ABC):
    """Finds one adapter and starts tasks on it, one at a time."""

    radio: Radio
    # False while an adapter that nobody asked for has never been found.
    expected = True
    addresses: Sequence[str] = ()
    nearby_channels: Sequence[int] = ()
    nearby_widths: Sequence[WideChannel] = ()

    @abstractmethod
    def find(self) -> str:
        """Look for the adapter anew, since it may have been plugged in or renamed. Gives its name."""

    @abstractmethod
    def capture(self) -> Task:
        """Start listening on the adapter that `find` chose."""

    @abstractmethod
    def beacon(self, orders: Orders) -> Task:
        """Start transmitting the identity in `orders`, for a survey."""

    def refresh(self) -> None:  # noqa: B027 (most drivers remember nothing)
        """Forget the nearby access points' channels, so that the next capture scans for them again."""

    @abstractmethod
    def reset(self) -> None:
        """Power the adapter off and on."""

    @abstractmethod
    def release(self) -> None:
        """Leave the adapter as it was found."""
