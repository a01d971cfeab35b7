"""What can be asked of an evaluation, and what it answers. Shares run from 0 to 1."""

from typing import Final, Literal

from pydantic import BaseModel, ConfigDict, Field

from roomprint.science.interpolation.options import Method
from roomprint.science.model_selection import HeldOutUnit, SplitChoice

Estimator = Literal["default", "freeloc", "knn", "quick"]
Measure = Literal["accuracy", "floor_accuracy", "mean_error_m"]

ESTIMATOR_NAMES: Final[dict[Estimator, str]] = {
    "default": "the default estimator",
    "freeloc": "FreeLoc kNN",
    "knn": "raw kNN",
    "quick": "the quick model",
}


class EvaluateOptions(BaseModel):
    """Which estimator to test, and how to split the survey."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    estimator: Estimator = Field(
        default="default", description="'default' is what goes live; 'quick' is the diagnostics' stand-in."
    )
    interpolation: Method = Field(default="auto", description="As in a map's recipe; 'quick' has none.")
    split: SplitChoice = Field(default="auto", description="What is held out whole.")
    folds: int | None = Field(default=None, ge=2, le=50, description="By default 5, and 12 for 'quick'.")
    seed: int = Field(default=0, ge=0, lt=2**32)


class PositionError(BaseModel):
    """Horizontal distances from the true position in metres, including rows put on the wrong floor."""

    mean_m: float
    median_m: float
    p75_m: float
    p90_m: float


class Score(BaseModel):
    """Accuracy and position error over some rows."""

    rows: int
    judged_rows: int = Field(description="Rows whose zone or floor had something left to train on.")
    accuracy: float | None = Field(description="Of zones. None where unjudged, or with fewer than two.")
    floor_accuracy: float | None
    error: PositionError | None


class ZoneScore(Score):
    """The score of the rows that belong in one zone."""

    zone: str
    floor: str
    visits: int
    devices: int


class FloorScore(Score):
    """The score of the rows that belong on one floor."""

    floor: str


class Confusion(BaseModel):
    """How often each zone's rows were placed in each zone."""

    zones: list[str]
    counts: list[list[int]] = Field(description="counts[true][estimated], over the judged rows.")


class Evaluation(Score):
    """The score of a whole survey, of each of its zones and floors, and how it was tested."""

    estimator: Estimator
    split: HeldOutUnit | Literal["test survey"] | None = Field(description="None if nothing can be held out.")
    folds: int
    summary: str
    zones: list[ZoneScore]
    floors: list[FloorScore]
    unjudged: list[str] = Field(description="Zones of which nothing is left once a part is held out.")
    confusion: Confusion


class MeasureChange(BaseModel):
    """How one measure differs between two surveys, and whether chance could explain it."""

    measure: Measure
    before: float
    after: float
    low: float = Field(description="With `high`, a 98% interval of after - before.")
    high: float
    verdict: Literal["better", "worse", "unclear"]


class ZoneComparison(BaseModel):
    """One zone's scores in two surveys. A side that lacks the zone has None."""

    zone: str
    before: ZoneScore | None
    after: ZoneScore | None


class Comparison(BaseModel):
    """Whether one survey is better than another, overall and in each zone."""

    verdict: Literal["better", "worse", "mixed", "unclear"]
    summary: str
    basis: Literal["test survey", "shared rows", "own rows"] = Field(description="What `changes` is over.")
    changes: list[MeasureChange]
    differences: list[str] = Field(description="What was done between the two, in words.")
    zones: list[ZoneComparison]
    before: Evaluation
    after: Evaluation
