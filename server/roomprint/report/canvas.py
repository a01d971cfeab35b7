"""What all pictures share: their style, their files, and labels that keep out of each other's way."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from roomprint.science.data.fingerprints import Floats

INK: Final = "#1f2933"
MUTED: Final = "#66727f"
FAINT: Final = "#d9dee4"
BLUE: Final = "#2563a8"
RED: Final = "#c8372d"
PNG_DPI: Final = 140
LONGEST_LABEL: Final = 28
LABEL_PT: Final = 7.3
_LEADER: Final = {"arrowstyle": "-", "color": MUTED, "lw": 0.5, "shrinkA": 0, "shrinkB": 3}

_STYLE: Final[dict[Any, Any]] = {
    "text.parse_math": False,  # a zone may be called "$x^2$"
    "svg.fonttype": "none",
    "svg.hashsalt": "roomprint",  # the same input gives the same file
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": MUTED,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e9ecf0",
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "legend.frameon": False,
    "legend.fontsize": 8,
}


@contextmanager
def style() -> Iterator[None]:
    """A context with the report's matplotlib settings. Make and save every figure inside it."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The PNG then shows a box; the SVG and the page keep the text, for the browser's fonts to draw.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(width: float, height: float) -> Figure:
    """An empty figure of this size in inches. It is made without pyplot, which has global state."""
    return Figure(figsize=(width, height), layout="constrained")


def settle(figure: Figure) -> None:
    """Lay the figure out once and for all: labels are placed by the result, and saving is faster."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def save(figure: Figure, stem: Path) -> None:
    """Write `stem`.png and `stem`.svg without dates or versions, so that they are reproducible."""
    settle(figure)
    figure.savefig(stem.with_name(f"{stem.name}.png"), dpi=PNG_DPI, metadata={"Software": None})
    figure.savefig(stem.with_name(f"{stem.name}.svg"), dpi=110, metadata={"Date": None, "Creator": None})


def label(name: str, longest: int = LONGEST_LABEL) -> str:
    """A name that fits, and that XML can carry. Both ends are kept, since numbers tend to come last."""
    text = "".join(character if character.isprintable() else " " for character in name)
    return text if len(text) <= longest else f"{text[: longest - 9]}…{text[-8:]}"


def place_labels(
    axes: Axes,
    names: Sequence[str],
    anchors: Floats,
    crowd: Floats,
    colours: Sequence[str] = (),
    *,
    areas: bool = False,
) -> None:
    """Put each name beside its anchor, where it hides the fewest points of `crowd`.

    A name that would cover another is left out. The anchors of `areas` have no mark of their own, so a name
    may sit directly on one, and needs no line to it.
    """
    figure = axes.get_figure(root=True)
    assert figure is not None
    settle(figure)
    axes.apply_aspect()
    to_points = 72 / figure.dpi
    points, frame = axes.transData.transform(crowd) * to_points, axes.bbox.get_points() * to_points
    taken = np.empty((0, 4))
    angles = np.array([2, 6, 0, 4, 1, 3, 5, 7]) * np.pi / 4
    directions = np.tile(np.column_stack([np.cos(angles), np.sin(angles)]), (3, 1))
    reach = np.repeat([6.0, 13.0, 22.0], len(angles))
    for name, anchor, colour in zip(names, anchors, colours or [INK] * len(names), strict=True):
        half = np.array([0.31 * LABEL_PT * len(name) + 1, 0.62 * LABEL_PT])
        offsets = directions * (reach[:, None] - reach[0] if areas else half + reach[:, None])
        centres = axes.transData.transform(anchor) * to_points + offsets
        cost = reach / 4 + (np.abs(points - centres[:, None]) < half + 2).all(axis=2).sum(axis=1)
        clash = (np.abs(taken[:, :2] - centres[:, None]) < taken[:, 2:] + half).all(axis=2).any(axis=1)
        cost[clash | ((centres - half < frame[0]) | (centres + half > frame[1])).any(axis=1)] = np.inf
        if np.isfinite(cost.min()):
            best = cost.argmin()
            taken = np.vstack([taken, [*centres[best], *half]])
            axes.annotate(
                name,
                tuple(anchor),
                tuple(offsets[best]),
                textcoords="offset points",
                ha="center",
                va="center",
                size=LABEL_PT,
                color=tuple(0.72 * np.array(to_rgb(colour))),  # darker, as text on white has to be
                zorder=9,
                bbox={"boxstyle": "round,pad=0.12", "fc": "white", "ec": "none", "alpha": 0.72},
                arrowprops=_LEADER if reach[best] > reach[0] and not areas else None,
            )
