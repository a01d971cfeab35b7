"""A radio map: what a survey teaches, in the form that locates fingerprints."""

import io
import json
from dataclasses import dataclass
from typing import Any, Final, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from roomprint.science.bands import on_reference_band
from roomprint.science.estimates import RUNNERS_UP, Estimates
from roomprint.science.estimators import BASELINES
from roomprint.science.fingerprints import Levels, heard
from roomprint.science.layout import Layout
from roomprint.science.progress import Progress, silent
from roomprint.science.survey import Survey
from roomprint_shared.errors import BadInputError, RoomprintError

FORMAT: Final = 0


class StaleMapError(RoomprintError):
    """The stored map is not in today's format; build it again from its surveys and recipe."""


class Recipe(BaseModel):
    """Everything but the surveys and the layout that decides what a map becomes."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    estimator: Literal["default", "freeloc", "knn"] = "default"
    interpolation: str = "auto"
    tune: bool = (
        True  # learn the site's settings on held-out rows; without it a build is several times faster
    )
    seed: int = 0


@dataclass(frozen=True, eq=False)
class RadioMap:
    survey: Survey
    recipe: Recipe

    @property
    def monitors(self) -> tuple[str, ...]:
        return self.survey.monitors

    @property
    def zones(self) -> tuple[str, ...]:
        return tuple(np.unique(self.survey.zone[self.survey.has_zone]).tolist())

    @property
    def summary(self) -> dict[str, Any]:
        return {"estimator": self.recipe.estimator, "fingerprints": len(self.survey)}

    def locate(self, rssi: Levels) -> Estimates:
        survey, known = self.survey, heard(rssi).any(axis=1)
        if not len(rssi):
            return Estimates.unknown(0)
        model = BASELINES.get(self.recipe.estimator, BASELINES["knn"])()
        near = model.fit(survey.rssi, np.zeros(len(survey), int)).neighbours(rssi)[
            :, : max(1, len(survey) // 8)
        ]
        label = np.char.add(survey.zone, survey.floor)[near]
        votes = (label[:, :, None] == label[:, None, :]).mean(axis=2)
        best = near[np.arange(len(near)), votes.argmax(axis=1)]
        xy = np.where(known[:, None], survey.xy[near].mean(axis=1), np.nan)
        return Estimates(
            np.where(known, survey.zone[best], ""),
            np.where(known, survey.floor[best], ""),
            xy,
            votes.max(axis=1) * known,
            np.linalg.norm(survey.xy[near] - xy[:, None], axis=2).max(axis=1),
            np.zeros(len(rssi), bool),
            np.full((len(rssi), RUNNERS_UP), ""),
            np.zeros((len(rssi), RUNNERS_UP)),
        )

    def to_bytes(self) -> bytes:
        file, survey = io.BytesIO(), self.survey
        header = json.dumps({"format": FORMAT, "recipe": self.recipe.model_dump(), "monitors": self.monitors})
        np.savez_compressed(
            file, header=header, rssi=survey.rssi, zone=survey.zone, floor=survey.floor, xy=survey.xy
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
        header = json.loads(str(arrays.pop("header")))
        if header["format"] != FORMAT:
            raise StaleMapError("the stored map is in another format")
        return cls(Survey.of(header["monitors"], **arrays), Recipe(**header["recipe"]))


def build_map(
    survey: Survey,
    recipe: Recipe = Recipe(),  # noqa: B008
    layout: Layout = Layout(),  # noqa: B008
    progress: Progress = silent,
) -> RadioMap:
    survey = on_reference_band(layout.label(survey))
    survey = survey.take((survey.has_zone | survey.has_position) & heard(survey.rssi).any(axis=1))
    if not len(survey):
        raise BadInputError("the survey has no fingerprint with a zone or a position")
    progress("building the map", 1.0)
    return RadioMap(survey, recipe)
