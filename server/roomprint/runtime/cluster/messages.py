"""What replicas and workers send each other. Nothing here outlives a few minutes, or holds an address."""

import io
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from time import monotonic
from typing import Any, Final

import numpy as np
from pydantic_core import from_json, to_json

from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.runtime.base import TrackerLoad
from roomprint.runtime.cluster.bus import partition_of
from roomprint.science.data.estimates import Estimates
from roomprint.storage.journal import Entry

# With a batch's worth more, this stays under the megabyte that NATS allows a message by default.
MESSAGE_BYTES: Final = 400_000
# Workers publish their snapshots every second.
ORPHANED_AFTER_S: Final = 5.0
_SNAPSHOT_ARRAYS: Final = ("devices", "state", "age_s", "settled_zone")


def split(entries: Sequence[Entry], partitions: int) -> Iterator[tuple[int, bytes]]:
    """Entries as messages, by partition. Each gets its own devices' readings, and every heartbeat."""
    parts: list[list[bytes]] = [[] for _ in range(partitions)]
    for entry in entries:
        readings: list[list[Any]] = [[] for _ in parts]
        retired: list[list[str]] = [[] for _ in parts]
        for reading in entry.readings:
            readings[partition_of(reading[0], partitions)].append(reading)
        for device in entry.retired:
            retired[partition_of(device, partitions)].append(device)
        head = (
            entry.site,
            entry.monitor,
            entry.radio,
            entry.time,
            entry.listening,
            entry.censored,
            entry.cadence_s,
        )
        for number, part in enumerate(parts):
            part.append(
                to_json((*head, readings[number], retired[number], entry.links if number == 0 else []))
            )
    for number, part in enumerate(parts):
        while part:
            count = int(np.searchsorted(np.cumsum([len(line) for line in part]), MESSAGE_BYTES)) + 1
            yield number, b"\n".join(part[:count])
            del part[:count]


def entries_of(message: bytes) -> Iterator[Entry]:
    """The entries in a message that `split` made."""
    for line in message.splitlines():
        site, monitor, radio, time, listening, censored, cadence_s, readings, retired, links = from_json(line)
        yield Entry(site, monitor, radio, time, b"", readings, listening, censored, cadence_s, retired, links)


def pack_snapshots(snapshots: dict[int, list[EstimateSnapshot]], load: TrackerLoad) -> bytes:
    """A line of JSON, then the arrays."""
    listed = [(site, snapshot) for site, own in snapshots.items() for snapshot in own]
    arrays: dict[str, Any] = {}
    for number, (_, snapshot) in enumerate(listed):
        arrays |= {f"{number}.{name}": np.asarray(getattr(snapshot, name)) for name in _SNAPSHOT_ARRAYS}
        arrays |= {
            f"{number}.{field.name}": getattr(snapshot.estimates, field.name) for field in fields(Estimates)
        }
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    heads = [
        (site, snapshot.radio, snapshot.time, snapshot.listening, snapshot.listened_zones)
        for site, snapshot in listed
    ]
    return to_json((tuple(load), heads)) + b"\n" + zlib.compress(buffer.getvalue(), 1)


@dataclass(frozen=True)
class PartitionState:
    """A partition's latest message. Its arrays are unpacked only when they are first needed."""

    received: float  # by the monotonic clock
    message: bytes

    @property
    def is_current(self) -> bool:
        """Whether its worker is still publishing."""
        return monotonic() - self.received < ORPHANED_AFTER_S

    @cached_property
    def _head(self) -> Any:
        return from_json(self.message[: self.message.index(b"\n")])

    @cached_property
    def load(self) -> TrackerLoad:
        """How its worker is keeping up."""
        backlog, delay_s, late = self._head[0]
        return TrackerLoad(backlog, delay_s, Counter(late))

    @cached_property
    def snapshots(self) -> list[tuple[int, EstimateSnapshot]]:
        """Its estimates, each with its site's id."""
        arrays = np.load(io.BytesIO(zlib.decompress(self.message.partition(b"\n")[2])), allow_pickle=False)
        found = []
        for number, (site, radio, time, listening, zones) in enumerate(self._head[1]):
            devices, state, age_s, settled = (arrays[f"{number}.{name}"] for name in _SNAPSHOT_ARRAYS)
            estimates = Estimates(*(arrays[f"{number}.{field.name}"] for field in fields(Estimates)))
            found.append(
                (
                    site,
                    EstimateSnapshot(
                        radio,
                        time,
                        listening,
                        devices.tolist(),
                        estimates,
                        state,
                        age_s,
                        settled,
                        frozenset(zones),
                    ),
                )
            )
        return found

    @cached_property
    def orphaned(self) -> list[tuple[int, EstimateSnapshot]]:
        """The snapshots once their worker has fallen silent: devices stay where they were, unavailable."""
        return [
            (
                site,
                replace(
                    snapshot, listening=False, state=np.where(snapshot.state == "away", "away", "unavailable")
                ),
            )
            for site, snapshot in self.snapshots
        ]
