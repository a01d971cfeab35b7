"""A text as its differences from another, for JSON in which only a few items have changed."""

from typing import Final

# What `json.dumps` puts between items. Any text can be cut there, so a patch is always exact.
_SEPARATOR: Final = ", "

# Each step is a new piece, or the start and the end of a run of the base's pieces.
Patch = list[str | list[int]]


def between(base: str, text: str) -> Patch:
    """The patch that makes `text` out of `base`.

    >>> between("[1, 2, 3, 4, 5]", "[1, 2, 9, 4, 5]")
    [[0, 2], '9', [3, 5]]
    """
    pieces = base.split(_SEPARATOR)
    first = {piece: index for index, piece in reversed(list(enumerate(pieces)))}
    patch: Patch = []
    for piece in text.split(_SEPARATOR):
        run = patch[-1] if patch else None
        if isinstance(run, list) and run[1] < len(pieces) and pieces[run[1]] == piece:
            run[1] += 1
        else:
            patch.append([first[piece], first[piece] + 1] if piece in first else piece)
    return patch


def applied(base: str, patch: Patch) -> str:
    """The text that the patch was made for."""
    pieces = base.split(_SEPARATOR)
    return _SEPARATOR.join(
        step if isinstance(step, str) else _SEPARATOR.join(pieces[step[0] : step[1]]) for step in patch
    )
