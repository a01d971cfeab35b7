"""Which pictures a diagnosis gets, and what each one's caption says."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from roomprint.report import canvas
from roomprint.report.charts import confusion_figure, monitors_figure
from roomprint.report.floor_maps import Ground, advice_figure, plan_figure, proposal_figure
from roomprint.report.plans import Backdrop
from roomprint.report.projections import Groups, projection_figure
from roomprint.science.data.layout import Layout
from roomprint.science.diagnostics.diagnosing import Diagnosed
from roomprint.science.diagnostics.results import Picture
from roomprint.science.progress import Progress

Sketch = tuple[Picture, Callable[[], Figure]]


def write_pictures(
    diagnosed: Diagnosed, layout: Layout, backdrops: Mapping[str, Backdrop], out: Path, progress: Progress
) -> list[Picture]:
    """Files are numbered, never named after a floor or zone, whose name could be anything."""
    sketches = [
        *_views(diagnosed, layout, backdrops),
        *_charts(diagnosed),
        *_places(diagnosed, layout, backdrops),
    ]
    with canvas.style():
        for done, (picture, draw) in enumerate(sketches):
            progress("drawing the pictures", done / len(sketches))
            canvas.save(draw(), out / picture.name)
    return [picture for picture, _ in sketches]


def _views(diagnosed: Diagnosed, layout: Layout, backdrops: Mapping[str, Backdrop]) -> Iterator[Sketch]:
    survey, groups = diagnosed.survey, Groups.of(diagnosed)
    is_outlier = np.isin(survey.row, [outlier.row for outlier in diagnosed.diagnosis.outliers])
    for projection in diagnosed.views.projections:
        caption = f"{projection.title}. Each mark is a fingerprint, coloured by {groups.noun}. "
        caption += projection.how_to_read
        picture = Picture(name=projection.name, kind="projection", caption=caption)
        yield picture, partial(projection_figure, projection, groups, is_outlier)
    for number, plan_map in enumerate(diagnosed.views.plan_maps, start=1):
        ground = Ground.of(survey.take(np.array(plan_map.index)), layout, backdrops, zoom=plan_map.zoom)
        caption = ground.title("Arrow and colour maps" + " of the chosen zones" * plan_map.zoom) + "."
        picture = Picture(name=f"plan-{number}" + "-zoom" * plan_map.zoom, kind="plan", caption=caption)
        yield picture, partial(plan_figure, ground, plan_map, is_outlier[plan_map.index])


def _charts(diagnosed: Diagnosed) -> Iterator[Sketch]:
    evaluation, monitors = diagnosed.diagnosis.evaluation, diagnosed.diagnosis.monitors
    if evaluation and evaluation.accuracy is not None and np.any(evaluation.confusion.counts):
        caption = "The confusion matrix. Blue is right; a red cell is a zone taken for another."
        order = [style.zone for style in diagnosed.views.zones]
        yield (
            Picture(name="confusion", kind="confusion", caption=caption),
            partial(confusion_figure, evaluation.confusion, order),
        )
    if monitors[0].accuracy_lost is not None or monitors[0].error_added_m is not None:
        caption = "The held-out test, run again with each monitor not listening."
        yield Picture(name="monitors", kind="monitors", caption=caption), partial(monitors_figure, monitors)


def _places(diagnosed: Diagnosed, layout: Layout, backdrops: Mapping[str, Backdrop]) -> Iterator[Sketch]:
    survey, diagnosis = diagnosed.survey, diagnosed.diagnosis
    floors = [plan_map.floor for plan_map in diagnosed.views.plan_maps if not plan_map.zoom]
    measure = "accuracy" if diagnosis.evaluation and diagnosis.evaluation.accuracy is not None else "metres"
    for number, floor in enumerate(floors, start=1):
        rows = (survey.floor == floor) & survey.has_position
        ground = Ground.of(survey.take(rows), layout, backdrops)
        here = {
            rank: advice
            for rank, advice in enumerate(diagnosis.advice, start=1)
            if advice.position and advice.position.floor == floor
        }
        if here:
            picture = Picture(
                name=f"advice-{number}", kind="advice", caption="The numbers are those of the advice."
            )
            yield picture, partial(advice_figure, ground, diagnosed.loss[rows], measure, here)
        if proposed := [zone for zone in diagnosis.proposed_zones if zone.floor == floor and zone.polygon]:
            picture = Picture(
                name=f"proposal-{number}", kind="proposal", caption=ground.title("Proposed zones") + "."
            )
            yield picture, partial(proposal_figure, ground, proposed)
