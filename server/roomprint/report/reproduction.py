"""The interpolation paper's table, box plots and sweeps, written to a folder."""

from pathlib import Path
from typing import Final

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from roomprint.report import canvas
from roomprint.report.canvas import BLUE, INK, MUTED, RED, new_figure
from roomprint.report.writing import write_page
from roomprint.science.interpolation.options import Method
from roomprint.science.interpolation.paper import (
    CLUSTERED,
    COMPARED,
    PAPER_GAINS,
    PAPER_P75_M,
    SWEEPS,
    Reproduction,
)
from roomprint.tables import csv_text

TITLES: Final[dict[Method, str]] = {
    "none": "no interpolation",
    "idw": "IDW",
    "pca-idw": "PCA-IDW",
    "tsvd-idw": "TSVD-IDW",
    "pca-kmeans-idw": "PCA-K-means-IDW",
    "tsvd-kmeans-idw": "TSVD-K-means-IDW",
    "auto": "roomprint densify",
}
AVERAGING: Final = {True: "one mean per point", False: "every row"}
_PARAMETERS: Final = {"components": "components, p", "clusters": "clusters, c", "neighbours": "neighbours, n"}


def table_csv(result: Reproduction) -> str:
    """The paper's table of position errors by floor and method, as CSV in metres."""
    header = ("averaged", "floor", "method", "rmse_east_m", "rmse_north_m", "mean_error_m", "p75_error_m")
    rows = ([int(a), f, m, *(round(x, 2) for x in figures)] for a, f, m, *figures in result.table())
    return csv_text(header, rows, for_spreadsheet=True)


def write_reproduction(result: Reproduction, out: Path) -> None:
    """Write reproduction.html, table.csv, sweeps.csv and the pictures."""
    out.mkdir(parents=True, exist_ok=True)
    with canvas.style():
        canvas.save(_boxes(result), out / "box-plots")
        canvas.save(_sweeps(result), out / "sweeps")
    sweeps = (
        [int(averaged), method, parameter, value, round(error, 2)]
        for (averaged, method, parameter), errors in result.sweeps.items()
        for value, error in zip(SWEEPS[parameter], errors, strict=True)
    )
    header = ("averaged", "method", "parameter", "value", "mean_error_m")
    (out / "sweeps.csv").write_text(csv_text(header, sweeps), encoding="utf-8")
    (out / "table.csv").write_text(table_csv(result), encoding="utf-8")
    write_page(
        out / "reproduction.html",
        result=result,
        table={row[:3]: row[3:] for row in result.table()},
        titles=TITLES,
        averaging=AVERAGING,
        paper_gains=PAPER_GAINS,
        paper_p75=PAPER_P75_M,
    )


def _boxes(result: Reproduction) -> Figure:
    figure = new_figure(11, 5.6)
    panels = figure.subplots(2, len(result.boxed_floors), sharey=True, sharex="col", squeeze=False)
    for averaged, row in zip(AVERAGING, panels, strict=True):
        for floor, axes in zip(result.boxed_floors, row, strict=True):
            boxes = axes.boxplot(
                [result.errors(averaged, method, floor) for method in COMPARED],
                positions=range(len(COMPARED)),
                orientation="horizontal",
                widths=0.6,
                patch_artist=True,
                medianprops={"color": INK},
                whiskerprops={"color": MUTED},
                capprops={"color": MUTED},
                flierprops={"marker": ".", "ms": 3, "mfc": MUTED, "mew": 0},
            )
            for at, (method, box) in enumerate(zip(COMPARED, boxes["boxes"], strict=True)):
                box.set(
                    facecolor={"none": "#dfe3e8", "auto": "#b5dfc5"}.get(method, "#bcd3ee"), edgecolor=MUTED
                )
                axes.plot(
                    PAPER_P75_M.get(method, {}).get(floor, np.nan), at, "D", color=RED, ms=4.5, zorder=5
                )
            axes.set_yticks(range(len(COMPARED)), [TITLES[method] for method in COMPARED], color=INK)
            axes.set(title=f"{floor.upper()}, {AVERAGING[averaged]}", ylim=(len(COMPARED) - 0.4, -0.6))
            axes.set_xlabel("" if averaged else "position error, m")
            axes.grid(axis="x")
    key = Line2D([], [], ls="", marker="D", color=RED, ms=4.5)
    figure.legend(
        [key], ["the paper's 75th percentile; ours is the box's right edge"], loc="outside lower right"
    )
    return figure


def _sweeps(result: Reproduction) -> Figure:
    figure, floor = new_figure(11, 5.6), result.boxed_floors[0]
    panels = figure.subplots(2, len(SWEEPS), sharey="row", sharex="col")
    for averaged, row in zip(AVERAGING, panels, strict=True):
        for (parameter, values), axes in zip(SWEEPS.items(), row, strict=True):
            for method, line in zip(CLUSTERED, ("o-", "x--"), strict=True):
                errors = result.sweeps[averaged, method, parameter]
                axes.plot(
                    values,
                    errors,
                    line,
                    color=BLUE if "pca" in method else RED,
                    ms=4,
                    lw=1.2,
                    label=TITLES[method],
                )
            axes.axhline(
                float(result.errors(averaged, "none", floor).mean()), color=INK, ls=":", label=TITLES["none"]
            )
            axes.set_xlabel("" if averaged else _PARAMETERS[parameter])
            axes.xaxis.get_major_locator().set_params(integer=True)
            axes.grid()
        row[0].set(title=f"{floor.upper()}, {AVERAGING[averaged]}", ylabel="mean error, m")
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower right", ncols=3)
    return figure
