"""Charts of the held-out figures."""

from typing import Final

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from roomprint.report.canvas import BLUE, FAINT, INK, MUTED, RED, label, new_figure
from roomprint.science.diagnostics.results import MonitorValue
from roomprint.science.evaluation.results import Comparison, Confusion

MOST_BARS: Final = 30
MOST_CONFUSED: Final = 40
ROW_IN: Final = 0.21


def confusion_figure(confusion: Confusion, order: list[str]) -> Figure:
    """The confusion matrix of the judged zones, in `order`. With many zones, only the worst."""
    rank = [confusion.zones.index(zone) for zone in order]
    counts = np.array(confusion.counts)[np.ix_(rank, rank)]
    share = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    judged = np.flatnonzero(counts.any(axis=1))
    rows = np.sort(judged[np.argsort(share.diagonal()[judged], kind="stable")[:MOST_CONFUSED]])
    others = np.setdiff1d(np.flatnonzero(counts[rows].any(axis=0)), rows)
    columns = np.r_[rows, others[np.argsort(-counts[rows][:, others].sum(axis=0), kind="stable")[:15]]]
    share, names = share[np.ix_(rows, columns)], [label(order[index]) for index in columns]
    cell_in = float(np.clip(8 / len(columns), 0.2, 0.45))
    margin_in = 0.07 * max(map(len, names))
    figure = new_figure(
        max(len(columns) * cell_in + margin_in + 0.7, 5.4), len(rows) * cell_in + 0.7 * margin_in + 1.05
    )
    axes = figure.add_subplot()
    right = np.eye(*share.shape, dtype=np.bool_)
    for cells, colours in ((right, "Blues"), (~right, "Reds")):
        shown = np.ma.masked_array(share, ~cells | (share == 0))
        axes.pcolormesh(shown, cmap=colours, vmin=-0.08, vmax=1.15, edgecolors="#f0f2f5", linewidth=0.5)
    for row, column in np.argwhere(share >= 0.005):
        colour = "white" if share[row, column] > 0.55 else INK
        text = f"{100 * share[row, column]:.0f}"
        axes.text(
            column + 0.5, row + 0.5, text, ha="center", va="center", size=min(cell_in * 28, 9), color=colour
        )
    axes.set_xticks(
        np.arange(len(columns)) + 0.5, names, rotation=45, ha="right", rotation_mode="anchor", size=8
    )
    axes.set_yticks(np.arange(len(rows)) + 0.5, names[: len(rows)], size=8)
    worst = f", the {len(rows)} worst" if len(rows) < len(judged) else ""
    axes.set(xlabel="estimated zone", ylabel="true zone", ylim=(len(rows), 0))
    axes.set_title(f"Where held-out rows land, % of each zone{worst}")
    axes.tick_params(length=0, labelcolor=INK)
    return figure


def monitors_figure(monitors: list[MonitorValue]) -> Figure:
    """Bars of the accuracy and error that losing each of the most valuable monitors would cost."""
    shown = monitors[:MOST_BARS]
    measures = [
        (title, np.array(values) * scale)
        for title, scale, values in (
            ("points of zone accuracy lost", 100, [value.accuracy_lost for value in shown]),
            ("metres of mean error added", 1, [value.error_added_m for value in shown]),
        )
        if None not in values
    ]
    figure = new_figure(2.2 + 3.6 * len(measures), 1.05 + ROW_IN * len(shown))
    panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    for axes, (title, values) in zip(panels, measures, strict=True):
        axes.barh(range(len(shown)), values, 0.7, color=[FAINT if value.spare else BLUE for value in shown])
        axes.axvline(0, color=MUTED, lw=0.6)
        axes.set(xlabel=title, ylim=(len(shown) - 0.4, -0.6))
        axes.grid(axis="x")
        axes.tick_params(axis="y", length=0, labelcolor=INK)
    names = [label(value.monitor) + " (spare)" * value.spare for value in shown]
    panels[0].set_yticks(range(len(shown)), names, size=8)
    most = f": the {len(shown)} dearest of {len(monitors)}" if len(shown) < len(monitors) else ""
    figure.suptitle(f"What losing a monitor would cost{most}", x=0.01, ha="left", weight="bold", size=10.5)
    return figure


def comparison_figure(comparison: Comparison) -> Figure | None:
    """Each zone's accuracy, or else each floor's error, before and after. None if there is neither."""
    pairs = {
        change.zone: [side.accuracy if side else None for side in (change.before, change.after)]
        for change in comparison.zones
    }
    by_zone = any(value is not None for pair in pairs.values() for value in pair)
    if not by_zone:
        sides = [
            {s.floor: s.error for s in e.floors} | {"all": e.error}
            for e in (comparison.before, comparison.after)
        ]
        pairs = {
            floor: [error.mean_m if (error := side.get(floor)) else None for side in sides]
            for floor in sides[0] | sides[1]
        }
    names = [name for name, pair in pairs.items() if pair != [None, None]]
    if not names:
        return None
    values = np.array([pairs[name] for name in names], float)
    gain = (values[:, 1] - values[:, 0]) * (1 if by_zone else -1)  # NaN, on one side only, sorts last
    shown = np.argsort(-np.abs(gain), kind="stable")[: 2 * MOST_BARS]
    shown = shown[np.argsort(-gain[shown], kind="stable")]
    figure = new_figure(8, 1.3 + ROW_IN * len(shown))
    axes, at = figure.add_subplot(), np.arange(len(shown))
    before, after = values[shown].T
    axes.hlines(at, before, after, color=np.where(gain[shown] < 0, RED, BLUE).tolist(), lw=2, alpha=0.55)
    axes.plot(before, at, "o", mfc="white", mec=MUTED, ms=7, label="before")
    axes.plot(after, at, "o", color=INK, ms=4.5, label="after")
    axes.set_yticks(at, [label(names[index]) for index in shown], size=8)
    axes.set(
        ylim=(len(shown) - 0.4, -0.6), title="Held-out accuracy" if by_zone else "Held-out mean error, m"
    )
    axes.tick_params(axis="y", length=0, labelcolor=INK)
    axes.grid()
    if by_zone:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(loc="outside upper right", ncols=2)
    return figure
