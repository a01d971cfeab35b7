"""A diagnosis, as it stands in report.json. A `row` is always `Survey.row`; shares run from 0 to 1."""

from typing import Literal

from pydantic import BaseModel, Field

from roomprint.science.evaluation.results import Evaluation
from roomprint.science.model_selection.ranges import Range


class Position(BaseModel):
    """A point on a floor, in metres."""

    floor: str
    x: float
    y: float


class Verdict(BaseModel):
    """The overall grade of a survey, and a sentence with the figures behind it."""

    grade: Literal["good", "fair", "poor", "unjudged"]
    sentence: str
    measure: Literal["accuracy", "mean_error_m"] | None = Field(None, description="What was graded.")
    figure: float | None = Field(None, description="Its value for single fingerprints.")
    range: Range | None = Field(None, description="Where it is likely to fall with another device or day.")
    tracking: str = Field("", description="What tracking gives, or why that is not known.")


class Overlap(BaseModel):
    """Two zones whose rows are often mistaken for each other."""

    zones: tuple[str, str]
    share: float = Field(description="Of the two zones' rows, those that are taken for the other zone.")
    rows: int
    can_merge: bool = Field(True, description="They are on one floor and, if both are drawn, they adjoin.")
    basis: Literal["held-out", "neighbours"] = Field(
        description="'neighbours': a zone is unjudged, and even its rows' nearest neighbours are mixed."
    )


class Outlier(BaseModel):
    """A row whose levels fit another place better than its label, or resemble no other row."""

    row: int
    zone: str
    floor: str
    position: Position | None
    kind: Literal["misplaced", "odd"]
    looks_like_zone: str = Field(description="The zone of its neighbours in signal space; '' if none.")
    looks_like_position: Position | None
    score: float = Field(description="How many times further it is from its own place than is usual.")
    reason: str


class ShortZone(BaseModel):
    """A zone with too few rows or visits to be learned and tested."""

    zone: str
    rows: int
    visits: int
    reason: str


class MonitorValue(BaseModel):
    """What the held-out test loses when one monitor is not listening."""

    monitor: str
    heard: float = Field(description="The share of rows in which it heard the device.")
    accuracy_lost: float | None = Field(description="Zone accuracy with it, less that without it.")
    error_added_m: float | None
    floor_accuracy_lost: float | None
    hardest_hit: str = Field(description="The zone that would suffer most; '' if none would.")
    spare: bool = Field(description="It adds nothing, even once all the other spare monitors are gone.")


class Improvement(BaseModel):
    """How one measure would change if a piece of advice were followed."""

    measure: Literal["accuracy", "mean_error_m", "judged", "surveyed"] = Field(
        description="'judged' is the share of rows that can be tested; 'surveyed', of zones that have any."
    )
    before: float | None = Field(description="None for zones proposed where there were none.")
    after: float
    basis: Literal["measured", "predicted"]


class Advice(BaseModel):
    """One change to make, with the zones, rows or position that it concerns."""

    kind: Literal["merge", "survey", "drop", "add-monitor", "zones"]
    sentence: str
    gain: Improvement | None = Field(description="None where no gain is promised.")
    zones: list[str] = []
    rows: list[int] = []
    position: Position | None = None


class ProposedZone(BaseModel):
    """A cluster of rows with similar fingerprints, and its outline in metres."""

    name: str
    floor: str
    rows: list[int]
    polygon: list[tuple[float, float]] = Field(description="Empty for a survey without positions.")
    accuracy: float | None


class Size(BaseModel):
    """How many rows, monitors, zones, floors and devices the survey has."""

    rows: int = Field(description="Measured rows; virtual ones are never tested.")
    virtual_rows: int
    monitors: int
    zones: int
    floors: int
    devices: int


class ViewSummary(BaseModel):
    """The name and quality of one projection, without its coordinates."""

    name: str
    title: str
    rows: int = Field(description="Fewer than the survey's where it was thinned or zoomed.")
    purity: float | None = Field(
        description="The share of a row's 5 nearest in the view that share its zone."
    )
    explained_variance: float | None
    perplexity: float | None = Field(description="Of t-SNE.")
    how_to_read: str = Field(description="What the picture does and does not show.")


class Picture(BaseModel):
    """One picture of the report."""

    name: str = Field(description="The files are NAME.png and NAME.svg.")
    kind: Literal["projection", "plan", "confusion", "monitors", "advice", "proposal"]
    caption: str


class Diagnosis(BaseModel):
    """Everything that a diagnosis found: the content of report.json."""

    verdict: Verdict
    advice: list[Advice] = Field(description="The most useful first.")
    survey: Size
    evaluation: Evaluation | None = Field(description="None for a survey with neither zones nor positions.")
    overlaps: list[Overlap]
    outliers: list[Outlier]
    short_zones: list[ShortZone]
    monitors: list[MonitorValue] = Field(description="The most valuable first.")
    proposed_zones: list[ProposedZone]
    views: list[ViewSummary]
    notes: list[str] = Field(description="What was thinned or left out, and why.")
    warnings: list[str] = Field(default=[], description="Likely mistakes in what was given.")
    pictures: list[Picture] = []
