"""What a surveyor types, turned into marks."""

import re
from collections.abc import Sequence
from typing import Any, Final, Literal
from uuid import uuid4

from pydantic import ValidationError

from roomprint_shared.errors import BadInputError
from roomprint_shared.validation import explain
from roomprint_shared.walks import Mark

Point = tuple[float, float]
Action = Literal["status", "undo", "done", "discard"]

HELP: Final = """\
  zone NAME    I am in this zone          pause [X Y]  stop recording (here)
  at X Y       I stand at this point      undo         take back the last mark
  move X Y     I walk straight from here  done         store the survey
  floor NAME   I am on this floor         discard      throw it away"""
_ACTIONS: Final[dict[str, Action]] = {"": "status", "undo": "undo", "done": "done", "discard": "discard"}


def parse_point(text: str) -> Point:
    """ "3.5,2" or "3.5 2"; and "3,5 2", since a space or semicolon between them makes commas decimal."""
    parts = re.split(r"\s*;\s*|,?\s+", text.strip())
    try:
        x, y = (float(part.replace(",", ".")) for part in (parts if len(parts) > 1 else parts[0].split(",")))
    except ValueError:
        raise BadInputError(f"{text!r} is not a point; give x and y in metres, such as 3.5,2") from None
    return x, y


def parse_path(text: str) -> list[Point]:
    """The corners, in metres, of a path written as "0,0 10,0 10,4.5"."""
    points = [parse_point(corner) for corner in re.sub(r",\s+", ",", text).split()]
    if len(points) < 2:
        raise BadInputError('a path needs two corners at least, such as "0,0 10,0 10,4.5"')
    return points


def mark(kind: str, *, zone: str | None = None, floor: str | None = None, point: Point | None = None) -> Mark:
    """A mark with a new id. Raises BadInputError naming the field that is wrong."""
    fields: dict[str, Any] = {"id": uuid4().hex, "kind": kind, "zone": zone, "floor": floor}
    try:
        return Mark(**fields, x=point and point[0], y=point and point[1])
    except ValidationError as error:
        raise BadInputError(explain(error.errors()[0])) from None


class Interpreter:
    """Remembers the floor, and how far along a given path the surveyor is."""

    def __init__(self, floor: str | None, path: Sequence[Point] = ()) -> None:
        self._floor = floor
        self._path = path
        self._corner_marks: list[Mark] = []

    @property
    def next_corner(self) -> Point | None:
        """The corner of the path that Enter will mark next; None after the last."""
        passed = len(self._corner_marks)
        return self._path[passed] if passed < len(self._path) else None

    def read(self, line: str) -> Mark | Action:
        """Turn one typed line into a mark or an action. Raises BadInputError with the help text."""
        word, rest = [*line.split(maxsplit=1), "", ""][:2]
        word, rest = word.lower(), rest.strip()
        if not word and self.next_corner:
            kind = "pause" if len(self._corner_marks) == len(self._path) - 1 else "move"
            self._corner_marks.append(mark(kind, floor=self._floor, point=self.next_corner))
            return self._corner_marks[-1]
        if word in _ACTIONS and not rest:
            return _ACTIONS[word]
        if word == "floor" and rest:
            self._floor = rest
            return "status"
        if word == "zone" and rest:
            return mark("stay", zone=rest, floor=self._floor)
        if word in ("at", "move"):
            return mark("stay" if word == "at" else "move", floor=self._floor, point=parse_point(rest))
        if word == "pause":
            return mark("pause", floor=self._floor, point=parse_point(rest) if rest else None)
        raise BadInputError(f"{line.strip()!r} is not one of these:\n{HELP}")

    def take_back(self, undone: Mark) -> None:
        """After an undo, make that mark's corner the next one again, if it was one."""
        if undone in self._corner_marks:
            self._corner_marks.remove(undone)
