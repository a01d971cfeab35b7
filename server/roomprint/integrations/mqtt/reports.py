"""What a node's message can say, whichever firmware sent it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Protocol

from pydantic import Field

from roomprint.integrations.peers import NAME
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.site.irk import Resolver
from roomprint.operations.site.spellings import Spellings
from roomprint_shared.wire import Reading

Dbm = Annotated[float, Field(strict=True)]


@dataclass(frozen=True)
class Report:
    """With neither a reading nor a status, it only shows that the node is there."""

    node: str
    reading: Reading | None = None
    online: bool | None = None
    scans: bool = True  # False: a node that does not scan BLE could have sent it too
    neighbour: tuple[str, str] | None = None  # the node that was heard, and its address
    adjustment_db: float | None = None  # that it has subtracted from the reading's level
    frames: int | None = None  # that it has heard since it started
    room: str | None = None  # its name as it was typed


class SiteNames:
    """What a parser needs of a site config."""

    def __init__(self, config: SiteConfig) -> None:
        self.config, self.monitors = config, Spellings(config.monitors)

    def monitor(self, level: str) -> str:
        """What a topic's level is called as a monitor."""
        return self.monitors.find(name := NAME.validate_python(level)) or name

    @cached_property
    def irks(self) -> Resolver:
        """Resolves the enrolled devices' identity resolving keys."""
        return Resolver(self.config.owner_of_irk)


class Firmware(Protocol):
    """A module that reads one kind of node."""

    @property
    def TOPICS(self) -> tuple[str, ...]:
        """The topics to subscribe to, under its prefix."""

    @property
    def QUIET_AFTER_S(self) -> float:
        """A node that is silent for longer has stopped."""

    @property
    def CADENCE_S(self) -> float | None:
        """The time between its reports of a device, or None if that must be learned."""

    @property
    def NAMED_AFTER_ROOMS(self) -> bool:
        """Whether a node's name is that of the room which it is in."""

    def parse(self, levels: list[str], payload: bytes, known: SiteNames) -> Report | None:
        """None for a message that is of no use. Raises ValueError for a malformed one."""


def status(node: str, payload: bytes) -> Report | None:
    """Read a node's status message, which is `online` or `offline`."""
    if not payload:  # someone has cleared a retained message
        return None
    if payload not in (b"online", b"offline"):
        raise ValueError("a status is online or offline")
    return Report(node, online=payload == b"online", scans=False)
