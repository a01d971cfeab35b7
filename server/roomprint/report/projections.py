"""A projection as a scatter plot: a mark per fingerprint, coloured and shaped by its group."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.spatial.distance import cdist

from roomprint.report.canvas import BLUE, FAINT, INK, MUTED, label, new_figure, place_labels
from roomprint.science.data.fingerprints import Floats, Mask, Names
from roomprint.science.diagnostics.diagnosing import Diagnosed
from roomprint.science.diagnostics.views import MARKERS, Projection, ZoneStyle, tour_colour

SHAPES: Final = dict(zip(MARKERS, "o^sPDvX*<p>", strict=True))
LEGEND_ROWS: Final = 32
MOST_IN_LEGEND: Final = 3 * LEGEND_ROWS
MOST_LABELS: Final = 45
VECTOR_MARKS: Final = 1000  # with more, an SVG gets them as one picture


@dataclass(frozen=True, eq=False)
class Groups:
    """The groups that a plot's colours stand for, and each row's group."""

    noun: str
    name: Names  # per row
    styles: list[ZoneStyle]

    @classmethod
    def of(cls, diagnosed: Diagnosed) -> "Groups":
        """Group by zone; without zones, by floor; and on a single floor, by proposed zone."""
        survey, proposed = diagnosed.survey, diagnosed.diagnosis.proposed_zones
        if diagnosed.views.zones:
            return cls("zone", survey.zone, diagnosed.views.zones)
        if diagnosed.diagnosis.survey.floors > 1:
            return cls("floor", survey.floor, toured(np.unique(survey.floor[survey.floor != ""]).tolist()))
        zone_of = {row: zone.name for zone in proposed for row in zone.rows}
        names = np.array([zone_of.get(row, "") for row in survey.row.tolist()])
        return cls("proposed zone", names, toured([zone.name for zone in proposed]))


def toured(names: list[str]) -> list[ZoneStyle]:
    """A colour and a marker for each name. Names next to each other get similar hues."""
    return [
        ZoneStyle(zone=name, colour=tour_colour(step, len(names)), marker=MARKERS[step % len(MARKERS)])
        for step, name in enumerate(names)
    ]


def projection_figure(projection: Projection, groups: Groups, is_outlier: Mask) -> Figure:
    """One projection with its legend. `is_outlier` is (survey rows,)."""
    name = groups.name[projection.index]
    styles = [style for style in groups.styles if style.zone in name]
    listed = styles if len(styles) <= MOST_IN_LEGEND else []
    columns = -(-(len(listed) + 1) // LEGEND_ROWS)
    longest = max((len(label(style.zone)) for style in listed), default=8)
    figure = new_figure(7.4 + columns * (0.5 + 0.07 * longest), 6.6)
    axes = figure.add_subplot(projection="3d" if projection.view.dimensions == 3 else None)
    handles = [Line2D([], [], ls="", marker=SHAPES[s.marker], color=s.colour, mew=0, ms=7) for s in listed]
    texts = [label(style.zone) for style in listed]
    if is_outlier[projection.index].any():
        handles.append(Line2D([], [], ls="", marker="o", mfc="none", mec=INK, ms=9))
        texts.append("outlier")
    if handles:
        figure.legend(
            handles, texts, loc="outside right center", ncols=columns, handletextpad=0.1, columnspacing=0.6
        )
    draw_projection(axes, projection, groups, is_outlier)
    return figure


def draw_projection(axes: Axes, projection: Projection, groups: Groups, is_outlier: Mask) -> None:
    """Draw a projection's points by group, with a ring around each outlier."""
    points, name = np.array(projection.coordinates), groups.name[projection.index]
    styles = [style for style in groups.styles if style.zone in name]
    size = float(np.clip(190 / np.sqrt(len(points)), 3.2, 6.2))
    common = {"ls": "", "mec": "white", "mew": 0.25, "alpha": 0.9, "rasterized": len(points) > VECTOR_MARKS}
    axes.plot(*points[name == ""].T, marker="o", ms=size, color=FAINT if styles else BLUE, **common)  # type: ignore[arg-type]
    for style in styles:
        scale = {"star": 1.45, "square": 0.88, "diamond": 0.82}.get(style.marker, 1.05)
        own = points[name == style.zone].T
        axes.plot(*own, marker=SHAPES[style.marker], ms=size * scale, color=style.colour, **common)  # type: ignore[arg-type]
    axes.plot(
        *points[is_outlier[projection.index]].T, ls="", marker="o", ms=2 * size, mfc="none", mec=INK, mew=0.9
    )
    axes.set_title(projection.title, pad=17, loc="left")
    axes.annotate(
        figures_of(projection),
        (0, 1),
        (0, 5),
        xycoords="axes fraction",
        textcoords="offset points",
        color=MUTED,
    )
    if projection.view.dimensions == 3:
        axes.set(xticklabels=[], yticklabels=[], zticklabels=[])
        return
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set_visible(True)
    axes.margins(0.07)
    if 0 < len(styles) <= MOST_LABELS:
        anchors = np.array([_densest(points[name == style.zone], points) for style in styles])
        place_labels(
            axes, [label(style.zone, 20) for style in styles], anchors, points, [s.colour for s in styles]
        )


def figures_of(projection: Projection) -> str:
    """A subtitle with the projection's number of rows, purity, perplexity and explained variance."""
    figures = [f"{projection.rows:,} fingerprints"]
    if projection.purity is not None:
        figures.append(f"neighbour purity {projection.purity:.2f}")
    if projection.perplexity is not None:
        figures.append(f"perplexity {projection.perplexity:.3g}")
    if projection.explained_variance is not None:
        figures.append(f"{projection.explained_variance:.0%} of the variance explained")
    return "  ·  ".join(figures)


def _densest(own: Floats, everything: Floats) -> Floats:
    """The middle of a group's largest clump: its mean may lie in empty space."""
    width = np.maximum(np.ptp(everything, axis=0), 1e-9)
    closeness = np.exp(-cdist(own / width, own / width, "sqeuclidean") / 0.04**2)
    return np.asarray(own[closeness.sum(axis=1).argmax()])
