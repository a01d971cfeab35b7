"""Pictures on the floor: the paper's arrow and colour maps, where the advice applies, and proposed zones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.transforms import ScaledTranslation
from scipy.spatial import KDTree

from roomprint.report.canvas import INK, MUTED, label, new_figure, place_labels
from roomprint.report.plans import Backdrop, backdrop_of
from roomprint.report.projections import MOST_LABELS, toured
from roomprint.science.data.fingerprints import Floats, Mask
from roomprint.science.data.grouping import points, ranks_within
from roomprint.science.data.layout import Layout, Placement, Zone
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.embedding import GOLDEN_ANGLE
from roomprint.science.diagnostics.results import Advice, ProposedZone
from roomprint.science.diagnostics.views import PlanMap
from roomprint.science.interpolation.ground import gap_m

WIDTH_IN: Final = 11.0
TICKS_IN: Final = 0.28  # the height of the ticks with their numbers
DIFFUSION_PIXELS: Final = 220
DIFFUSION_POINTS: Final = 12


@dataclass(frozen=True, eq=False)
class Ground:
    """One floor or a part of it, with its survey rows, zones, monitors and plan."""

    floor: str
    rows: Survey
    zones: list[Zone]
    monitors: list[Placement]
    backdrop: Backdrop | None
    low: Floats  # the corners of what is shown
    high: Floats
    gap_m: float
    y_up: bool

    @classmethod
    def of(
        cls, rows: Survey, layout: Layout, backdrops: Mapping[str, Backdrop], *, zoom: bool = False
    ) -> "Ground":
        """The floor of these rows, which are all on one. With `zoom`, only their own zones are drawn."""
        floor = str(rows.floor[0])

        def here(name: str) -> bool:
            return name == floor or not name or not floor

        zones = [zone for zone in layout.zones if here(zone.floor) and (not zoom or zone.name in rows.zone)]
        monitors = [
            monitor for monitor in layout.monitors if here(monitor.floor) and monitor.monitor in rows.monitors
        ]
        backdrop = backdrop_of(floor, backdrops)
        shown = np.vstack(
            [rows.xy, *(zone.polygon for zone in zones), *([m.x, m.y] for m in monitors if not zoom)]
        )
        span = max(float(np.ptp(shown, axis=0).max()), 2.0)
        gap = float(np.clip(gap_m(np.unique(rows.xy, axis=0)[:1500]), span / 40, span / 5))
        margin = np.maximum(
            0.03 * span if zones else max(0.05 * span, gap), (span / 4 - np.ptp(shown, axis=0)) / 2
        )
        # What was drawn follows the plans' convention; bare coordinates are shown as on a chart.
        y_up = backdrop.y_up if backdrop else not layout.zones
        return cls(
            floor, rows, zones, monitors, backdrop, shown.min(0) - margin, shown.max(0) + margin, gap, y_up
        )

    @property
    def aspect(self) -> float:
        """The height of the area shown, divided by its width."""
        width, height = self.high - self.low
        return float(height / width)

    def title(self, what: str) -> str:
        """`what`, followed by the floor's name if it has one."""
        return f"{what}, floor “{label(self.floor)}”" if self.floor else what

    def draw(self, axes: Axes, title: str) -> None:
        """Draw the plan, the zones' outlines and the monitors, on axes in metres."""
        if self.backdrop:
            image = np.asarray(self.backdrop.image)
            axes.imshow(
                image, extent=self.backdrop.extent, cmap="gray", vmin=0, vmax=255, alpha=0.55, zorder=0
            )
        for zone in self.zones:
            axes.add_patch(Polygon(zone.polygon, fill=False, ec=MUTED, lw=0.9, zorder=3))
        x, y = [m.x for m in self.monitors], [m.y for m in self.monitors]
        axes.plot(x, y, ls="", marker="s", ms=6, mfc=INK, mec="white", mew=0.9, zorder=7)
        bottom, top = (self.low[1], self.high[1])[:: 1 if self.y_up else -1]
        axes.set(xlim=(self.low[0], self.high[0]), ylim=(bottom, top), aspect="equal", xlabel="metres")
        # Given their places, matplotlib does not measure every tick to find them, each time that it draws.
        axes.set_title(title, y=1)
        under_ticks = axes.transAxes + ScaledTranslation(0, -TICKS_IN, axes.figure.dpi_scale_trans)
        axes.xaxis.set_label_coords(0.5, 0, under_ticks)
        axes.yaxis.set_label_coords(0, 0.5)
        axes.spines[:].set_visible(True)

    def name_zones(self, axes: Axes, marks: Floats | None = None) -> None:
        """Label the zones, keeping clear of `marks`, which by default are the rows' positions."""
        names = np.unique(self.rows.zone[self.rows.has_zone]).tolist()
        drawn = {zone.name: zone.shape.representative_point().coords[0] for zone in self.zones}
        anchors = {name: np.median(self.rows.xy[self.rows.zone == name], axis=0) for name in names} | drawn
        if 0 < len(anchors) <= MOST_LABELS:
            marks = self.rows.xy if marks is None else marks
            crowd = np.vstack([marks, *([m.x, m.y] for m in self.monitors for _ in range(50))])
            names, places = [label(name, 20) for name in anchors], np.array(list(anchors.values()))
            place_labels(axes, names, places, crowd, areas=drawn.keys() == anchors.keys())


def _panels(ground: Ground, count: int) -> tuple[Figure, list[Axes]]:
    """Side by side, unless the floor is so long that they would be slivers."""
    across = count if ground.aspect > 0.42 else 1
    width = min((WIDTH_IN if count > 1 else 8.5) / across - 0.6, 6.5 / ground.aspect)
    down = count // across
    figure = new_figure(max(across * (width + 0.6), 6), down * (width * ground.aspect + 0.85) + 0.25)
    return figure, list(figure.subplots(down, across, squeeze=False).flat)


def plan_figure(ground: Ground, plan_map: PlanMap, is_outlier: Mask) -> Figure:
    """The arrow map beside the colour map of one floor."""
    figure, (arrows, colours) = _panels(ground, 2)
    shafts = draw_arrows(arrows, ground, plan_map, is_outlier)
    draw_colours(colours, ground, plan_map)
    draw_key(figure, ground, arrows=True, outliers=bool(is_outlier.any()))
    ground.name_zones(arrows, shafts)
    ground.name_zones(colours)
    return figure


def draw_key(
    figure: Figure, ground: Ground, *, arrows: bool = False, outliers: bool = False, unjudged: bool = False
) -> None:
    """Add a legend of the marks that the figure uses."""
    marks = (
        ("where a row was taken", arrows, Line2D([], [], ls="", marker="o", color=INK, ms=3)),
        (
            "its signals in 3-D: similar arrows mean similar signals, not a direction",
            arrows,
            Line2D([], [], lw=1.2, marker=">", color=INK, ms=4),
        ),
        ("outlier", outliers, Line2D([], [], ls="", marker="o", mfc="none", mec=INK, ms=8)),
        ("unjudged", unjudged, Line2D([], [], ls="", marker="x", color=MUTED)),
        ("monitor", ground.monitors, Line2D([], [], ls="", marker="s", color=INK)),
    )
    if keys := {name: mark for name, shown, mark in marks if shown}:
        columns = len(keys) if figure.get_figwidth() > 9 else 2  # inches that one line of the key needs
        figure.legend(keys.values(), keys, loc="outside lower right", ncols=columns, handletextpad=0.4)


def draw_arrows(axes: Axes, ground: Ground, plan_map: PlanMap, is_outlier: Mask) -> Floats:
    """Draw the arrow map, and return points along the arrows for labels to avoid."""
    ground.draw(axes, ground.title("Arrow map" + ", zoomed" * plan_map.zoom))
    xy, values = ground.rows.xy, np.array(plan_map.coordinates)
    span = float((ground.high - ground.low).max())
    length_m = float(np.clip(0.6 * ground.gap_m, span / 26, span / 16))
    # A short arrow would hide its direction and its colour.
    norm = np.maximum(np.linalg.norm(values[:, :2], axis=1, keepdims=True), 1e-6)
    arrows = values[:, :2] / norm * (0.5 + 0.45 * norm) * length_m
    quiver = axes.quiver(
        *xy.T,
        *arrows.T,
        values[:, 2],
        cmap="turbo",
        clim=(-1.15, 1.15),
        angles="xy",
        scale_units="xy",
        scale=1,
        units="inches",
        width=0.014,
        headwidth=3.8,
        headlength=4.5,
        headaxislength=4,
        zorder=5,
    )
    shades = axes.figure.colorbar(
        quiver, cax=axes.inset_axes((1.015, 0.15, 0.02, 0.7)), ticks=[], label="third coordinate"
    )
    shades.outline.set_visible(False)
    axes.plot(*np.unique(xy, axis=0).T, ls="", marker="o", ms=1.8, color=INK, mew=0, zorder=6)
    axes.plot(*xy[is_outlier].T, ls="", marker="o", ms=9, mfc="none", mec=INK, mew=0.9, zorder=6)
    return np.vstack([xy + part * arrows for part in (0, 0.5, 1)])


def draw_colours(axes: Axes, ground: Ground, plan_map: PlanMap) -> None:
    """Draw the colour map: each row's 3-D embedding as RGB, diffused over the floor."""
    colours = to_rgba_array(plan_map.colours)[:, :3]
    extent = (ground.low[0], ground.high[0], ground.low[1], ground.high[1])
    axes.imshow(diffused(ground, colours), extent=extent, origin="lower", interpolation="bilinear", zorder=1)
    ground.draw(axes, ground.title("Colour map" + ", zoomed" * plan_map.zoom))
    # Rows of one point are fanned out around it, so that an odd one is not hidden under the rest.
    turn = ranks_within(points(ground.rows))
    radius = float((ground.high - ground.low).max()) / 330 * np.sqrt(turn)
    xy = ground.rows.xy + radius[:, None] * np.column_stack(
        [np.cos(GOLDEN_ANGLE * turn), np.sin(GOLDEN_ANGLE * turn)]
    )
    axes.scatter(
        xy[:, 0],
        xy[:, 1],
        c=colours,
        s=7,
        edgecolors="white",
        linewidths=0.25,
        zorder=5,
        rasterized=len(xy) > 500,
    )


def diffused(ground: Ground, colours: Floats) -> Floats:
    """An RGBA picture of the points' colours, spread as heat would and fading where nothing was surveyed.

    Walls are no barrier to it: if they were, the picture would show the zones whatever the signals say.
    """
    point = points(ground.rows)
    xy, colours = (
        np.column_stack([np.bincount(point, column) / np.bincount(point) for column in values.T])
        for values in (ground.rows.xy, colours)
    )
    step = (ground.high - ground.low).max() / DIFFUSION_PIXELS
    x, y = np.meshgrid(
        *(np.arange(a + step / 2, b, step) for a, b in zip(ground.low, ground.high, strict=True))
    )
    ranks = list(range(1, min(DIFFUSION_POINTS, len(xy)) + 1))
    distance, nearest = map(np.asarray, KDTree(xy).query(np.stack([x, y], axis=-1), k=ranks))
    weight = np.exp(-(distance**2 - distance[..., :1] ** 2) / (0.75 * ground.gap_m) ** 2)
    rgb = np.einsum("yxk,yxkc->yxc", weight, colours[nearest]) / weight.sum(axis=-1, keepdims=True)
    alpha = np.clip(3 * np.exp(-((distance / (0.62 * ground.gap_m)) ** 2)).sum(axis=-1) - 0.4, 0, 1)
    if surveyed := [shapely.make_valid(zone.shape) for zone in ground.zones if zone.name in ground.rows.zone]:
        area = shapely.union_all(surveyed)
        all_inside = shapely.intersects_xy(area, *xy.T).all()
        alpha = np.maximum(shapely.intersects_xy(area, x, y), 0 if all_inside else alpha)
    return np.dstack([np.clip(rgb, 0, 1), alpha * (0.62 if ground.backdrop else 0.75)])


def advice_figure(ground: Ground, loss: Floats, measure: str, advice: dict[int, Advice]) -> Figure:
    """Held-out error at each point, and the place of each piece of advice with its number."""
    figure, (axes,) = _panels(ground, 1)
    ground.draw(axes, ground.title("Held-out error"))
    point, judged = points(ground.rows), ~np.isnan(loss)
    xy = ground.rows.xy[np.unique(point, return_index=True)[1]]
    counts = np.bincount(point, judged)
    mean = np.bincount(point, np.nan_to_num(loss))[counts > 0] / counts[counts > 0]
    zones = measure == "accuracy"
    axes.plot(*xy[counts == 0].T, ls="", marker="x", ms=5, color=MUTED, mew=0.8, zorder=4)
    dots = axes.scatter(
        xy[counts > 0, 0],
        xy[counts > 0, 1],
        c=mean * (100 if zones else 1),
        cmap="YlOrRd",
        vmin=0,
        vmax=100 if zones else max(float(np.percentile(mean, 95)) if len(mean) else 1, 1),
        s=float(np.clip(9000 / len(xy), 12, 90)),
        edgecolors=MUTED,
        linewidths=0.4,
        zorder=5,
    )
    figure.colorbar(dots, ax=axes, shrink=0.7, pad=0.02, label="wrong zone, %" if zones else "mean error, m")
    for number, each in advice.items():
        assert each.position is not None
        axes.annotate(
            f"{number}. least covered by monitors",
            (each.position.x, each.position.y),
            (
                30 if each.position.x < (ground.low[0] + ground.high[0]) / 2 else -30,
                22,
            ),
            textcoords="offset points",
            ha="left" if each.position.x < (ground.low[0] + ground.high[0]) / 2 else "right",
            color="white",
            weight="bold",
            bbox={"boxstyle": "round,pad=0.3", "fc": INK, "ec": "none"},
            arrowprops={"arrowstyle": "-|>", "color": INK, "lw": 1.4, "shrinkB": 4},
            zorder=10,
        )
    draw_key(figure, ground, unjudged=not counts.all())
    ground.name_zones(axes)
    return figure


def proposal_figure(ground: Ground, proposed: list[ProposedZone]) -> Figure:
    """The proposed zones' polygons, each with its held-out accuracy."""
    figure, (axes,) = _panels(ground, 1)
    ground.draw(axes, ground.title("Proposed zones"))
    for zone, style in zip(proposed, toured([zone.name for zone in proposed]), strict=True):
        axes.add_patch(Polygon(zone.polygon, fc=style.colour, ec="white", lw=1.5, alpha=0.5, zorder=2))
        inside = shapely.Polygon(zone.polygon).representative_point()
        text = zone.name + (f"\n{zone.accuracy:.0%} right" if zone.accuracy is not None else "")
        box = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": "none", "alpha": 0.8}
        axes.text(inside.x, inside.y, text, ha="center", va="center", size=8, bbox=box, zorder=8)
    axes.plot(*np.unique(ground.rows.xy, axis=0).T, ls="", marker="o", ms=2.5, color=INK, mew=0, zorder=5)
    draw_key(figure, ground)
    return figure
