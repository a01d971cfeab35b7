"""What can be asked of an evaluation, and what it answers. Shares run from 0 to 1."""

from typing import Annotated, Any, Final, Literal, Protocol, cast, runtime_checkable

from pydantic import BaseModel, ConfigDict, Field, PlainValidator

from roomprint.science.interpolation.options import Method
from roomprint.science.model_selection import HeldOutUnit, SplitChoice
from roomprint.science.model_selection.ranges import Range

Estimator = Literal["default", "freeloc", "knn", "quick"]
Measure = Literal["accuracy", "floor_accuracy", "mean_error_m"]

ESTIMATOR_NAMES: Final[dict[str, str]] = {
    "default": "the default estimator",
    "freeloc": "FreeLoc kNN",
    "knn": "raw kNN",
    "quick": "the quick model",
}


@runtime_checkable
class Classifier(Protocol):
    """What is used of a scikit-learn classifier."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Its settings, from which it is cloned."""

    def fit(self, X: Any, y: Any) -> Any:
        """Learn the labels `y`, (rows,), of `X`, (rows, monitors)."""

    def predict(self, X: Any) -> Any:
        """The label of each row of `X`."""


def _name_or_classifier(given: object) -> "Estimator | Classifier":
    """JSON can only name one of our estimators, so a request never makes the server import anything."""
    if isinstance(given, type):
        raise ValueError(f"give a classifier and not its class, as in {given.__name__}()")
    if isinstance(given, Classifier) and hasattr(given, "__sklearn_tags__"):
        from sklearn.base import is_classifier

        if is_classifier(given):
            return given
    if isinstance(given, str) and given in ESTIMATOR_NAMES:
        return cast(Estimator, given)
    raise ValueError(f"{given!r} is not one of {', '.join(ESTIMATOR_NAMES)}, nor a scikit-learn classifier")


class EvaluateOptions(BaseModel):
    """Which estimator to test, and how to split the survey."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    estimator: Annotated[
        Estimator | Classifier, PlainValidator(_name_or_classifier, json_schema_input_type=Estimator)
    ] = Field(default="default", description="'default' is what goes live; 'quick' is a fast stand-in.")
    interpolation: Method = Field(default="auto", description="As in a map's recipe; 'quick' has none.")
    split: SplitChoice = Field(default="auto", description="What is held out whole.")
    folds: int | None = Field(default=None, ge=2, le=50, description="By default 5, and 12 for 'quick'.")
    seed: int = Field(default=0, ge=0, lt=2**32)

    @property
    def estimator_name(self) -> str:
        """The estimator's own name, or a classifier's class."""
        return self.estimator if isinstance(self.estimator, str) else type(self.estimator).__name__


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


class Tracking(BaseModel):
    """What the tracker gave when held-out rows were replayed in their order of time."""

    seconds: float = Field(description="How much was replayed.")
    moves: int = Field(
        description="Changes of zone in it. With few, the figures are for a device that stays put."
    )
    time_right: float | None = Field(description="The share of the time in the right zone.")
    false_changes_per_hour: float | None
    mean_error_m: float | None


class Evaluation(Score):
    """The score of a whole survey, of each of its zones and floors, and how it was tested."""

    expected_error_m: float | None = Field(
        default=None,
        description="The mean error in use: less than `error` has, where held-out points leave gaps.",
    )
    accuracy_range: Range | None = Field(description="Likely with another device, or on another day.")
    mean_error_range_m: Range | None
    tracking: Tracking | None = Field(default=None, description="None unless timed rows could be replayed.")
    estimator: str = Field(description="One of ours by name, or the class of a scikit-learn classifier.")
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
    before: float = Field(description="Over the comparison's `basis`, so not always the survey's own figure.")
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
