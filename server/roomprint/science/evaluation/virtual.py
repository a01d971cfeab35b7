"""What a survey's virtual points do for the estimator that goes live."""

from typing import Final

from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.interpolation import Densified, DensifyOptions
from roomprint.science.interpolation.densifying import virtual_points
from roomprint.science.maps.held_out import cross_locate, labelled_rows, usable_rows
from roomprint.science.maps.radio_map import Recipe, locate_with
from roomprint.science.model_selection import FOLDS, Misses, Predictions, make_folds, mean_of
from roomprint.science.progress import Progress, part_of
from roomprint.science.spatial.cells import redundant

_LIVE: Final = "The default estimator, which goes live, interpolates by itself"


def live_effect(densified: Densified, layout: Layout, options: DensifyOptions, progress: Progress) -> str:
    """A sentence on what the added points change for the default estimator; "" if none was added."""
    dense = usable_rows(densified.survey, layout)
    if not dense.virtual.any():
        return ""
    used = int((dense.virtual & ~redundant(dense)).sum())
    if not used:
        return f"{_LIVE} and ignores these points. They serve knn, freeloc and other programs."
    opening = f"{_LIVE}, and uses only the {used:,} of these points that are where few rows were measured."
    rows, recipe = labelled_rows(dense, layout), Recipe(seed=options.seed)
    if (folds := make_folds(rows, "auto", FOLDS, options.seed)) is None or not folds.judged.any():
        return opening

    def plain(train: Survey, test: Survey, progress: Progress) -> Predictions:
        return locate_with(recipe, layout, train, test, progress)

    def with_points(train: Survey, test: Survey, progress: Progress) -> Predictions:
        return plain(
            Survey.joined([train, virtual_points(train, densified.method, layout, options)]), test, progress
        )

    before, after = (
        Misses.of(rows, cross_locate(rows, folds, locate, part), folds.judged)
        for locate, part in ((plain, part_of(progress, 0, 0.5)), (with_points, part_of(progress, 0.5, 1)))
    )
    changes = [
        f"{words} from {form.format(mean_of(old))} to {form.format(mean_of(new))}"
        for words, form, old, new in (
            ("its zone accuracy", "{:.1%}", 1 - before.zone, 1 - after.zone),
            ("its mean error", "{:.2f} m", before.metres, after.metres),
        )
        if mean_of(old) is not None
    ]
    return f"{opening} On held-out {folds.unit}s, they take {' and '.join(changes)}." if changes else opening
