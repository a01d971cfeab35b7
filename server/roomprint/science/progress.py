"""How long work says where it stands, without knowing who is watching."""

from collections.abc import Callable

# Called with the step under way, and the share of the whole work that is done, from 0 to 1.
Progress = Callable[[str, float], None]


def silent(step: str, done: float) -> None:
    """The progress callback of callers that do not watch."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """A callback for a piece of work that spans `start` to `end` of the whole."""
    return lambda step, done: progress(step, start + (end - start) * done)
