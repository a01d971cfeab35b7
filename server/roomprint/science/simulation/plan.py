"""The building's geometry, in metres. Each floor has rooms on both sides of a corridor; y runs down."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from roomprint.science.data.layout import Layout, Placement, Point, Zone

FLOORS: Final = ("ground", "first")
WIDTH_M: Final = 24.0
DEPTH_M: Final = 14.0
DOOR_WIDTH_M: Final = 1.0
_CORRIDOR_TOP, _CORRIDOR_BOTTOM = 5.8, 8.2
# Nobody stands closer to a wall than this.
_ELBOW_ROOM_M: Final = 0.5


class Place(NamedTuple):
    """A point on a floor, in metres."""

    floor: str
    x: float
    y: float


@dataclass(frozen=True)
class Room:
    """A rectangular room. Its edges are in metres, and y runs down."""

    name: str
    floor: str
    left: float
    top: float
    right: float
    bottom: float
    door: Point | None = None  # onto the corridor, which has none of its own

    @property
    def corners(self) -> tuple[Point, ...]:
        """The four corners as (x, y), clockwise from the top left."""
        return (
            (self.left, self.top),
            (self.right, self.top),
            (self.right, self.bottom),
            (self.left, self.bottom),
        )

    @property
    def centre(self) -> Place:
        """The middle of the room."""
        return Place(self.floor, (self.left + self.right) / 2, (self.top + self.bottom) / 2)

    def anywhere(self, random: np.random.Generator) -> Place:
        """A uniformly random place in the room that is not right against a wall."""
        x = random.uniform(self.left + _ELBOW_ROOM_M, self.right - _ELBOW_ROOM_M)
        y = random.uniform(self.top + _ELBOW_ROOM_M, self.bottom - _ELBOW_ROOM_M)
        return Place(self.floor, x, y)

    def way_out(self) -> list[Place]:
        """From just inside the door to the middle of the corridor."""
        if self.door is None:
            return []
        x, y = self.door
        inside = y + (_ELBOW_ROOM_M if y == self.top else -_ELBOW_ROOM_M)
        return [Place(self.floor, x, inside), Place(self.floor, x, (_CORRIDOR_TOP + _CORRIDOR_BOTTOM) / 2)]


def _floor(floor: str, north: dict[str, float], south: dict[str, float]) -> list[Room]:
    """A floor's rooms, from each one's width. The stairs fill the south-east corner."""
    rooms = [Room(f"{floor} corridor", floor, 0.0, _CORRIDOR_TOP, WIDTH_M, _CORRIDOR_BOTTOM)]
    sides = (
        (north, 0.0, _CORRIDOR_TOP, _CORRIDOR_TOP),
        ({**south, f"{floor} stairs": 4.0}, _CORRIDOR_BOTTOM, DEPTH_M, _CORRIDOR_BOTTOM),
    )
    for widths, top, bottom, door_y in sides:
        left = 0.0
        for name, width in widths.items():
            rooms.append(Room(name, floor, left, top, left + width, bottom, (left + 2, door_y)))
            left += width
    return rooms


ROOMS: Final = {
    room.name: room
    for room in (
        *_floor("ground", {"reception": 9, "kitchen": 7, "storeroom": 8}, {"workshop": 11, "loading bay": 9}),
        *_floor("first", {"office": 10, "meeting room": 7, "library": 7}, {"lab": 9, "lounge": 11}),
    )
}


def _monitor(room: Room, index: int) -> Placement:
    """Place a monitor towards the outer wall and off centre, where a power socket might be."""
    floor, x, y = room.centre
    outwards = 0.0 if room.door is None else 1.5 if room.top else -1.5
    return Placement(
        f"pi-{room.name.replace(' ', '-')}", floor, x + (-1.5, 1.0, 2.0)[index % 3], y + outwards
    )


LAYOUT: Final = Layout(
    zones=tuple(Zone(room.name, room.floor, room.corners) for room in ROOMS.values()),
    # The stairs have no monitor, so that some zones must be told from their neighbours' alone.
    monitors=tuple(
        _monitor(room, index) for index, room in enumerate(ROOMS.values()) if "stairs" not in room.name
    ),
    doorways=(
        *((room.name, f"{room.floor} corridor") for room in ROOMS.values() if room.door),
        ("ground stairs", "first stairs"),
    ),
)


def walls(floor: str) -> list[tuple[Point, Point]]:
    """A floor's walls, each once and with gaps for the doors."""
    rooms = [room for room in ROOMS.values() if room.floor == floor]
    upright = {((x, room.top), (x, room.bottom)) for room in rooms for x in (room.left, room.right)}
    found = sorted(upright)
    for y in (0.0, _CORRIDOR_TOP, _CORRIDOR_BOTTOM, DEPTH_M):
        doors = sorted(room.door[0] for room in rooms if room.door and room.door[1] == y)
        ends = [0.0, *(x + side * DOOR_WIDTH_M / 2 for x in doors for side in (-1, 1)), WIDTH_M]
        found += [((start, y), (end, y)) for start, end in list(pairwise(ends))[::2]]
    return found


def room_at(place: Place) -> Room | None:
    """The room that contains the place, or None."""
    for room in ROOMS.values():
        inside = room.left <= place.x <= room.right and room.top <= place.y <= room.bottom
        if inside and room.floor == place.floor:
            return room
    return None


def route(start: Place, end: Place) -> list[Place]:
    """The corners of the way from one place to another, through doors and up or down the stairs."""
    if start.floor != end.floor:
        foot, head = (ROOMS[f"{place.floor} stairs"].centre for place in (start, end))
        return [*route(start, foot), head, *route(head, end)]
    here, there = room_at(start), room_at(end)
    if here is there or here is None or there is None:
        return [end]
    return [*here.way_out(), *reversed(there.way_out()), end]
