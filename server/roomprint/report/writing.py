"""A diagnosis or a comparison, written to a folder as a page, pictures and JSON."""

import base64
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from roomprint.report.plans import Plan, off_plan_warnings
from roomprint.science.data.fingerprints import heard
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics import Diagnosed, DiagnoseOptions, diagnose
from roomprint.science.evaluation import Comparison
from roomprint.science.evaluation.results import ESTIMATOR_NAMES
from roomprint.science.evaluation.sentences import own_figure
from roomprint.science.progress import Progress, part_of, silent
from roomprint.tables import csv_text

if TYPE_CHECKING:
    from jinja2 import Environment


def write_report(
    survey: Survey,
    out: Path,
    *,
    options: DiagnoseOptions = DiagnoseOptions(),  # noqa: B008
    layout: Layout = Layout(),  # noqa: B008
    plans: Mapping[str, Plan] | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Write report.html, embedding.csv, the JSON files and the pictures; return report.json.

    `plans` is by floor, where "" stands for every floor without one of its own.
    """
    from roomprint.report.pictures import write_pictures

    backdrops = {floor: plan.decoded() for floor, plan in (plans or {}).items()}
    out.mkdir(parents=True, exist_ok=True)
    diagnosed = diagnose(survey, options, layout, part_of(progress, 0, 0.8))
    diagnosis = diagnosed.diagnosis
    diagnosis.warnings += off_plan_warnings(diagnosed.survey, backdrops)
    diagnosis.pictures = write_pictures(diagnosed, layout, backdrops, out, part_of(progress, 0.8, 1))
    _write(out / "embedding.csv", _embedding_csv(diagnosed))
    _write(out / "signals.json", json.dumps(_signals(diagnosed.survey), separators=(",", ":")))
    _write(out / "views.json", diagnosed.views.model_dump_json())
    _write(out / "report.json", diagnosis.model_dump_json(indent=1))
    write_page(out / "report.html", diagnosis=diagnosis, options=options)
    progress("drawing the pictures", 1)
    return diagnosis.model_dump(mode="json")


def write_comparison(comparison: Comparison, out: Path, names: tuple[str, str] = ("before", "after")) -> None:
    """Write comparison.html, comparison.json and, if there is anything to draw, the picture."""
    from roomprint.report import canvas
    from roomprint.report.charts import comparison_figure

    out.mkdir(parents=True, exist_ok=True)
    with canvas.style():
        if figure := comparison_figure(comparison):
            canvas.save(figure, out / "comparison")
    _write(out / "comparison.json", comparison.model_dump_json(indent=1))
    write_page(out / "comparison.html", comparison=comparison, names=names, drawn=figure is not None)


def write_page(path: Path, **values: object) -> None:
    """Fill the template of the same name. Its pictures are embedded, so that it is one file."""

    def embedded(name: str) -> str:
        return (
            "data:image/svg+xml;base64,"
            + base64.b64encode((path.parent / f"{name}.svg").read_bytes()).decode()
        )

    _write(path, page_text(path.name, embedded=embedded, **values))


def page_text(template: str, **values: object) -> str:
    """Fill a template."""
    return _templates().get_template(template).render(values)


@cache  # to compile a template takes longer than to fill it
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    templates = Environment(
        loader=PackageLoader("roomprint.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"estimator_names": ESTIMATOR_NAMES, "own_figure": own_figure}
    templates.filters["figure"] = lambda value, form: "–" if value is None else form.format(value)  # noqa: RUF001
    return templates


def _embedding_csv(diagnosed: Diagnosed) -> str:
    axes = [f"e{axis + 1}" for axis in range(diagnosed.embedding.shape[1])]
    pairs = zip(diagnosed.survey.row.tolist(), diagnosed.embedding.tolist(), strict=True)
    return csv_text(["row", *axes], ([row, *coordinates] for row, coordinates in pairs))


def _signals(survey: Survey) -> dict[str, dict[str, list[int]]]:
    """Each monitor's levels, for a map of its reach."""
    return {
        monitor: {
            "index": np.flatnonzero(heard(dbm)).tolist(),
            "dbm": dbm[heard(dbm)].round().astype(int).tolist(),
        }
        for monitor, dbm in zip(survey.monitors, survey.rssi.T, strict=True)
    }


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="")
