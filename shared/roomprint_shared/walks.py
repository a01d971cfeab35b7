"""The messages of a walk: a survey while it is being recorded.

Marks say where the surveyor is, and scans or a carried device say what is heard there. They may come from
different machines, such as a phone and a laptop, and are joined by time.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from roomprint_shared.wire import Age, Channel, Message, Name, Radio

Metres = Annotated[float, Field(ge=-1e8, le=1e8)]


class WalkStart(Message):
    """A request to open a walk."""

    radio: Radio
    device: Name | None = Field(
        None, description="An enrolled device to carry while monitors capture. Without one, they beacon."
    )
    floor: Name | None = Field(None, description="Only this floor's monitors beacon.")


class Mark(Message):
    """Where the surveyor is from now until the next mark."""

    id: Name = Field(description="Unique in the walk; a repeat is harmless.")
    kind: Literal["stay", "move", "pause"] = Field(
        "stay",
        description="stay: standing here. move: walking straight from here to the next mark. "
        "pause: stop recording; its position, if any, ends a move.",
    )
    zone: Name | None = None
    floor: Name | None = None
    x: Metres | None = None
    y: Metres | None = None
    age: Age = 0
    seconds: float | None = Field(None, gt=0, description="A stay ends by itself after this long.")

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if (self.x is None) != (self.y is None):
            raise ValueError("give both x and y, or neither")
        if self.kind == "move" and self.x is None:
            raise ValueError("a move needs x and y")
        if self.kind == "stay" and self.x is None and self.zone is None:
            raise ValueError("a stay needs a zone, or x and y")
        return self


class Scan(Message):
    """The strongest level of each beaconing monitor that the surveyor's radio heard in one scan."""

    id: Name = Field(description="Unique in the walk; a repeat is harmless.")
    age: Age = 0
    rssi: dict[Name, float] = Field(max_length=2_000, description="dBm by monitor name.")
    channel: Channel | None = None


class Scans(Message):
    """Scans from one surveyor's radio, sent together."""

    surveyor: Name = Field("surveyor", description="Names the radio that scanned, in the stored survey.")
    scans: list[Scan] = Field(max_length=1_000)


class Beacon(Message):
    """A monitor that a surveyor should listen for, and the address that it beacons as."""

    monitor: str
    address: str = Field(description="An iBeacon identity, or a Wi-Fi BSSID.")
    channel: int | None = None
    beaconing: bool = Field(description="The monitor has reported that it is.")


class ZoneCoverage(Message):
    """How much has been recorded in one zone."""

    zone: str
    fingerprints: int
    visits: int
    enough: bool = Field(description="Two separate visits at least, so that one can be held out.")


class CoveredPoint(Message):
    """A surveyed position in metres, and how many fingerprints it has."""

    floor: str | None
    x: float
    y: float
    fingerprints: int


class Walk(Message):
    """A walk's state and progress, as a surveyor is shown it."""

    id: int
    radio: Radio
    device: str | None
    state: Literal["open", "finished"]
    survey: int | None = Field(description="The stored survey, once finished.")
    fingerprints: int = Field(description="Recorded so far at a known place.")
    marks: list[Mark]
    beacons: list[Beacon]
    heard: dict[str, float] = Field(description="dBm by monitor in the last few seconds.")
    zones: list[ZoneCoverage] = Field(description="Over this walk and the site's stored surveys.")
    points: list[CoveredPoint]
