"""A radio map: what a survey teaches, in the form that locates fingerprints."""

import io
import zlib
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Final, Literal, Self
from zipfile import BadZipFile

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from roomprint.science.data.bands import on_reference_band
from roomprint.science.data.estimates import Estimates
from roomprint.science.data.fingerprints import Ints, Levels, any_heard
from roomprint.science.data.frames import refuses_tables
from roomprint.science.data.grouping import POINT_M, numbered
from roomprint.science.data.inputs import levels_of
from roomprint.science.data.layout import Layout, Renaming
from roomprint.science.data.survey import Survey
from roomprint.science.estimators import BASELINES, baseline
from roomprint.science.estimators.calibration import calibrate
from roomprint.science.estimators.field import learn_field
from roomprint.science.estimators.models import KnnModel, LogLinearModel, Model, posterior_of
from roomprint.science.estimators.packing import packed, unpacked
from roomprint.science.estimators.posterior import Calibration, Decoder, EncodedEstimates
from roomprint.science.interpolation import Method, densify
from roomprint.science.maps.held_out import NOTHING_HELD_OUT, held_out_summary
from roomprint.science.maps.modelled import with_model_error, with_modelled_rows
from roomprint.science.maps.unzoned import superseded
from roomprint.science.maps.zone_model import ZoneModel, learn_zone_model
from roomprint.science.model_selection import Predictions
from roomprint.science.parameters import SKETCH_CELLS
from roomprint.science.progress import Progress, part_of, silent
from roomprint.science.spatial.cells import Cells, cell_numbers, redundant, with_floors
from roomprint_shared.errors import BadInputError, RoomprintError

FORMAT: Final = 9  # raised whenever a stored map would no longer mean the same
_BATCH_ENTRIES: Final = 4_000_000  # fingerprints times monitors or sketches, scored at a time
_BATCH_ROWS: Final = 2_500  # more take more memory, and hardly less time
# A crowd's batches are up to four times as large, since on a busy server each array operation has to wait.
_CROWD_BATCHES: Final = 6


class StaleMapError(RoomprintError):
    """The stored map is not in today's format; build it again from its surveys and recipe."""


class Recipe(BaseModel):
    """Everything but the surveys and the layout that decides what a map becomes."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    estimator: Literal["default", "freeloc", "knn"] = "default"
    interpolation: Method = Field(
        "auto", description="auto: the default estimator adds virtual cells from its Gaussian process."
    )
    tune: bool = Field(True, description="Calibrate confidence and radius on held-out rows, which is slow.")
    seed: int = Field(0, ge=0)


class _Header(BaseModel):
    format: int
    monitors: tuple[str, ...]
    recipe: Recipe
    layout: Layout
    calibration: Calibration
    summary: dict[str, Any]
    settings: dict[str, Any]


@dataclass(frozen=True, eq=False)
class RadioMap:
    """An immutable fitted model of one site and radio. `build_map` makes one."""

    monitors: tuple[str, ...]
    recipe: Recipe
    layout: Layout
    calibration: Calibration
    summary: dict[str, Any]  # what was learned, and how well held-out rows were placed
    model: Model
    zone_model: ZoneModel | None = None  # what the tracker learned from the survey

    @property
    def zones(self) -> tuple[str, ...]:
        """The zones that the map can answer with, sorted."""
        return tuple(self.decoder.zone_names[1:].tolist())

    @cached_property
    def decoder(self) -> Decoder:
        """The rule that turns a posterior over the model's cells into estimates."""
        return Decoder(
            self.model.cells, self.layout, self.calibration, median=isinstance(self.model, LogLinearModel)
        )

    def locate(self, rssi: Any) -> Estimates:
        """Place each of a user's fingerprints by itself. NaN is not heard.

        A DataFrame's or survey's columns are matched by name; an array's are in the order of `monitors`.
        """
        return self.locate_levels(levels_of(rssi, self.monitors))

    def locate_levels(self, levels: Levels) -> Estimates:
        """As `locate`, for our own arrays, (fingerprints, monitors), in which any NaN is not listening."""
        usable = any_heard(levels[:, self.model.surveyed])
        guesses, outside = EncodedEstimates.none(len(levels)), any_heard(levels) & ~usable
        for rows in self.batches(np.flatnonzero(usable)):
            evidence = self.model.evidence(levels[rows])
            guesses.put(rows, self.decoder.decode(posterior_of(self.model, evidence)))
            outside[rows] = evidence.novelty > 1
        return self.decoder.named(guesses, outside)

    def batches(self, rows: Ints) -> list[Ints]:
        """The rows in pieces that are small enough to score at once."""
        fitting = _BATCH_ENTRIES // max(len(self.monitors), len(self.model.cells) // SKETCH_CELLS)
        size = max(256, min(fitting, max(_BATCH_ROWS, len(rows) // _CROWD_BATCHES), 4 * _BATCH_ROWS))
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def to_bytes(self) -> bytes:
        """A zip of arrays and JSON, with no pickles."""
        settings, arrays = packed(self.model)
        arrays |= self.zone_model.arrays() if self.zone_model else {}
        parts = {
            name: getattr(self, name) for name in ("monitors", "recipe", "layout", "calibration", "summary")
        }
        header = _Header(format=FORMAT, settings=settings, **parts).model_dump_json().encode()
        file = io.BytesIO()
        np.savez_compressed(file, allow_pickle=False, header=np.frombuffer(header, np.uint8), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, renaming: Renaming | None = None) -> Self:
        """Open what `to_bytes` stored, with zones and floors renamed. Raises `StaleMapError`."""
        renaming = renaming or Renaming()
        try:
            arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False))
            header = _Header.model_validate_json(arrays["header"].tobytes())
            if header.format != FORMAT:
                raise ValueError(f"its format is {header.format}, and today's is {FORMAT}")
            arrays |= renaming.labels(arrays["zone"], arrays["floor"])
            model = unpacked(header.recipe.estimator, header.settings, arrays)
            zone_model = ZoneModel.stored(arrays, renaming)
        except (BadZipFile, EOFError, KeyError, RuntimeError, ValueError, zlib.error) as error:
            raise StaleMapError("the stored map is damaged or in another format; build it again") from error
        return cls(
            header.monitors,
            header.recipe,
            renaming.layout(header.layout),
            header.calibration,
            header.summary,
            model,
            zone_model,
        )


@refuses_tables
def build_map(
    survey: Survey,
    recipe: Recipe = Recipe(),  # noqa: B008
    layout: Layout = Layout(),  # noqa: B008
    progress: Progress = silent,
    *,
    for_tracking: bool = True,
) -> RadioMap:
    """Rows with a position and no zone take theirs from the layout. The same input gives the same map.

    What the survey does not cover is modelled from the layout's monitors, so the survey may be empty.
    Rows with neither a zone nor a position are ground that is in no zone.
    Without `for_tracking`, the zone model is left out, which changes nothing that `locate` gives.
    """
    given = survey
    if recipe.interpolation not in ("auto", "none") and len(survey):
        survey = densify(survey, recipe.interpolation, layout, part_of(progress, 0, 0.4)).survey
        progress = part_of(progress, 0.4, 1)
    if len(survey):
        survey = _usable(with_floors(on_reference_band(layout.label(survey)), layout), layout)
    interpolate = recipe.interpolation == "auto" and recipe.estimator not in BASELINES
    if interpolate:
        # Where there is enough to go on, the default's own virtual cells serve it better than a table's.
        survey = survey.take(~redundant(survey))
    summary: dict[str, Any] = {"estimator": recipe.estimator, "fingerprints": len(survey)}
    surveyed, survey = len(survey), with_modelled_rows(survey, layout, recipe.seed)
    kept = ~superseded(survey)
    surveyed, survey = int(kept[:surveyed].sum()), survey.take(kept)
    if not len(survey):
        raise BadInputError("a map needs a survey, or monitors that have a zone or a position")
    if recipe.estimator in BASELINES:
        return RadioMap(survey.monitors, recipe, layout, Calibration(1.0), summary, _baseline(survey, recipe))
    calibration, held_out = Calibration(), NOTHING_HELD_OUT
    if recipe.tune:
        calibrating, testing = part_of(progress, 0, 0.4), part_of(progress, 0.4, 0.9)
        calibration = calibrate(survey, layout, recipe.seed, calibrating, interpolate=interpolate)
        held_out = held_out_summary(given, layout, recipe.seed, partial(locate_with, recipe, layout), testing)
    progress("learning the monitors' levels", 0.9)
    field = learn_field(survey, layout, interpolate=interpolate)
    summary |= field.summary() | {"held_out": held_out}
    zone_model = None
    if for_tracking:
        zone_model = learn_zone_model(with_model_error(survey, surveyed, recipe.seed), recipe.seed)
    return RadioMap(survey.monitors, recipe, layout, calibration, summary, LogLinearModel(field), zone_model)


def locate_with(
    recipe: Recipe, layout: Layout, train: Survey, test: Survey, progress: Progress
) -> Predictions:
    """Where a map of `train` places the rows of `test`."""
    # Calibration changes no zone or position, so it is left out.
    radio_map = build_map(
        train, recipe.model_copy(update={"tune": False}), layout, progress, for_tracking=False
    )
    estimates = radio_map.locate_levels(test.levels_at(radio_map.monitors))
    return Predictions(estimates.zone, estimates.floor, estimates.xy)


def _usable(survey: Survey, layout: Layout) -> Survey:
    labelled, usable = survey.has_zone | survey.has_position, any_heard(survey.rssi)
    if not labelled.any() and not layout.monitor_names:
        raise BadInputError("the survey has no fingerprint with a zone or a position")
    if labelled.any() and not (labelled & usable & ~survey.virtual).any():
        raise BadInputError(
            "the survey has no measured fingerprint with a zone or a position that a monitor heard"
        )
    return survey.take(usable)


def _baseline(survey: Survey, recipe: Recipe) -> KnnModel:
    cell = cell_numbers(survey, POINT_M)
    classifier = baseline(recipe.estimator)
    # More voters than a zone has rows would always outvote it.
    rows_per_zone = int(np.median(np.bincount(numbered(survey.floor, survey.zone))))
    classifier.n_neighbors = min(classifier.n_neighbors, rows_per_zone, max(1, len(survey) // 4))
    return KnnModel(Cells.of(survey, cell), classifier.fit_levels(survey.rssi, cell))
