"""What the pictures are drawn from, as it stands in views.json."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Final

import numpy as np
from pydantic import BaseModel, Field
from scipy.cluster.hierarchy import leaves_list, linkage

from roomprint.science.data import ternary
from roomprint.science.data.fingerprints import Floats, Ints
from roomprint.science.data.grouping import numbered
from roomprint.science.data.survey import Survey
from roomprint.science.diagnostics.embedding import Embedding, embed, purity
from roomprint.science.diagnostics.options import METHOD_NAMES, DiagnoseOptions, View
from roomprint.science.diagnostics.results import ViewSummary
from roomprint.science.diagnostics.what_if import thinned
from roomprint.science.evaluation.quick import nearest
from roomprint.science.progress import Progress
from roomprint_shared.errors import BadInputError
from roomprint_shared.tables.names import counted, listed

MARKERS: Final = (
    "circle",
    "triangle-up",
    "square",
    "plus",
    "diamond",
    "triangle-down",
    "cross",
    "star",
    "triangle-left",
    "pentagon",
    "triangle-right",
)
MAX_MAPPED_FLOORS: Final = 24
FEWEST_MAPPED_ROWS: Final = 250  # a floor is never thinned below this


class Rows(BaseModel):
    """The measured rows, as columns."""

    row: list[int]
    zone: list[str]
    floor: list[str]
    x: list[float | None]
    y: list[float | None]


class ZoneStyle(BaseModel):
    """The colour, as #rrggbb, and the marker of one zone in every view."""

    zone: str
    colour: str
    marker: str


class Projection(ViewSummary):
    """One view with its coordinates, which are (rows, 2) or (rows, 3) and have no unit."""

    view: View
    zoom: bool
    index: list[int] = Field(description="Into the columns of `rows`.")
    coordinates: list[list[float]]


class PlanMap(BaseModel):
    """The arrow map and the colour map of one floor, from a 3-D t-SNE of that floor's rows."""

    floor: str
    zoom: bool
    index: list[int] = Field(description="Into the columns of `rows`.")
    coordinates: list[list[float]] = Field(description="From -1 to 1: the arrow's x and y, then its shade.")
    colours: list[str] = Field(description="The three coordinates as red, green and blue.")


class Views(BaseModel):
    """The data behind the projections and plan maps: the content of views.json."""

    rows: Rows
    zones: list[ZoneStyle] = Field(description="Nearby zones follow each other, and have similar colours.")
    projections: list[Projection]
    plan_maps: list[PlanMap]


@dataclass(eq=False)
class Viewer:
    """Makes the views of one survey, and notes what it had to thin or leave out."""

    survey: Survey
    options: DiagnoseOptions
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        zones = np.unique(self.survey.zone[self.survey.has_zone]).tolist()
        if unknown := [zone for zone in self.options.zoom if zone not in zones]:
            raise BadInputError(
                f"cannot zoom to {listed(unknown)}: the survey has {listed(zones) or 'no zones'}"
            )
        self._views = list(dict.fromkeys(self.options.views))
        if len(zones) < 2 and self._views[0].method == "lda":
            raise BadInputError("LDA needs two or more zones; the other views need none")
        if len(zones) < 2 and any(view.method == "lda" for view in self._views):
            self._views = [view for view in self._views if view.method != "lda"]
            self.notes.append("LDA is left out, since it needs two or more zones.")

    def views(self, progress: Progress) -> Views:
        """Compute the requested projections, and the plan maps of each floor."""
        survey = self.survey
        everything, zoomed = np.arange(len(survey)), np.flatnonzero(np.isin(survey.zone, self.options.zoom))
        wanted = [(view, everything, False) for view in self._views]
        if len(zoomed):
            one_zone = self._views[0].method == "lda" and len(set(self.options.zoom)) < 2
            wanted.append((View() if one_zone else self._views[0], zoomed, True))
        floors = self._floors(everything, False) + self._floors(zoomed, True)
        share = 0.5 if floors else 1.0
        projections, plan_maps = [], []
        for done, (view, rows, zoom) in enumerate(wanted):
            progress(f"projecting with {METHOD_NAMES[view.method]}", share * done / len(wanted))
            projections.append(self._projection(view, rows, zoom))
        for done, (floor, rows, zoom) in enumerate(floors):
            progress("making the arrow and colour maps", share + share * done / len(floors))
            plan_maps.append(self._plan_map(floor, rows, zoom))
        if projections[0].rows < len(survey):
            self.notes.append(
                f"The views are thinned to {projections[0].rows:,} of {len(survey):,} rows, evenly over the "
                "stops. In embedding.csv each other row stands with the one that it most resembles."
            )
        x, y = np.where(survey.has_position, survey.xy.T, np.array(None)).tolist()
        table = Rows(
            row=survey.row.tolist(), zone=survey.zone.tolist(), floor=survey.floor.tolist(), x=x, y=y
        )
        return Views(rows=table, zones=zone_styles(survey), projections=projections, plan_maps=plan_maps)

    def _projection(self, view: View, rows: Ints, zoom: bool) -> Projection:
        rows = rows[thinned(self.survey.take(rows), self.options.max_rows, self.options.seed)]
        embedding = embed(self.survey.take(rows), view, self.options)
        coordinates = np.round(embedding.coordinates, 5) + 0.0
        by_distance = view.vectors == "ternary" and view.method not in ("pca", "lda")
        distance = {"freeloc": "FreeLoc", "freeloc-plain": "plain FreeLoc", "euclidean": "Euclidean"}
        title = f"{METHOD_NAMES[view.method]} of {view.vectors} vectors"
        return Projection(
            name=view.name + "-zoom" * zoom,
            title=title + f", {distance[self.options.distance]} distance" * by_distance + ", zoomed" * zoom,
            rows=len(rows),
            purity=purity(coordinates, self.survey.zone[rows]),
            explained_variance=embedding.explained_variance,
            perplexity=embedding.perplexity,
            how_to_read=_how_to_read(view, embedding),
            view=view,
            zoom=zoom,
            index=rows.tolist(),
            coordinates=coordinates.tolist(),
        )

    def _floors(self, rows: Ints, zoom: bool) -> list[tuple[str, Ints, bool]]:
        rows = rows[self.survey.has_position[rows]]
        floors, sizes = np.unique(self.survey.floor[rows], return_counts=True)
        if len(floors) > MAX_MAPPED_FLOORS:
            self.notes.append(
                f"Only the {MAX_MAPPED_FLOORS} largest of {len(floors)} floors have arrow and colour maps."
            )
            floors = np.sort(floors[np.argsort(-sizes, kind="stable")[:MAX_MAPPED_FLOORS]])
        most = max(min(self.options.max_rows // max(len(floors), 1), 1000), FEWEST_MAPPED_ROWS)
        if sizes.max(initial=0) > most and not zoom:
            self.notes.append(f"The arrow and colour maps are thinned to {most:,} rows a floor.")
        parts = {floor: rows[self.survey.floor[rows] == floor] for floor in floors.tolist()}
        return [
            (floor, part[thinned(self.survey.take(part), most, self.options.seed)], zoom)
            for floor, part in parts.items()
        ]

    def _plan_map(self, floor: str, rows: Ints, zoom: bool) -> PlanMap:
        view = View(vectors=self._views[0].vectors, dimensions=3)
        points = embed(self.survey.take(rows), view, self.options).coordinates
        points = points - points.mean(axis=0)
        # t-SNE's axes mean nothing, so turn the widest two into the arrow.
        points = points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]
        low, high = np.percentile(points, [2, 98], axis=0)
        unit = np.clip((points - low) / np.maximum(high - low, 1e-9), 0, 1)
        return PlanMap(
            floor=floor,
            zoom=zoom,
            index=rows.tolist(),
            coordinates=np.round(2 * unit - 1, 3).tolist(),
            colours=[_hex(colour) for colour in unit.tolist()],
        )


def _how_to_read(view: View, embedding: Embedding) -> str:
    if view.method == "lda":
        return "LDA is told the zones, so it can part them even where the signals do not."
    if view.method != "tsne":
        return "Zones that are apart here differ. Those that overlap may differ in a way that is not shown."
    text = (
        "Look at whether zones mingle. One zone in several islands is no fault, "
        "and the gaps between islands mean little."
    )
    rows = len(embedding.coordinates)
    if embedding.distinct and 2 * embedding.distinct < rows:
        fanned = (
            "drawn as a disc, set close to its neighbours"
            if view.dimensions == 2
            else "drawn on top of each other"
        )
        text += (
            f" The {rows:,} rows have only {counted(embedding.distinct, f'different {view.vectors} vector')},"
            f" and equal ones are {fanned}." + " Raw vectors tell more apart." * (view.vectors == "ternary")
        )
    return text


def every_row(survey: Survey, projection: Projection) -> Floats:
    """Coordinates for all rows: one that was thinned away takes those of the row that it most resembles."""
    known = np.array(projection.coordinates)
    coordinates = np.empty((len(survey), known.shape[1]))
    coordinates[projection.index] = known
    if len(rest := np.setdiff1d(np.arange(len(survey)), projection.index)):
        coordinates[rest] = known[nearest(survey.rssi[rest], survey.rssi[projection.index], 1).index[:, 0]]
    return coordinates


def zone_styles(survey: Survey) -> list[ZoneStyle]:
    """Hues run along a tour of the zones: on the floor or, without positions, in signal space."""
    zones = np.unique(survey.zone[survey.has_zone])
    rows = survey.take(survey.has_zone)
    if rows.has_position.all():
        where = np.column_stack([rows.xy, 1e3 * numbered(rows.floor)])
    else:
        where = np.nan_to_num(ternary.raw_vectors(rows.rssi), nan=ternary.NOT_HEARD_DBM).astype(np.float64)
    if len(zones) > 2:
        centres = np.array([where[rows.zone == zone].mean(axis=0) for zone in zones])
        zones = zones[leaves_list(linkage(centres, "average", optimal_ordering=len(zones) <= 500))]
    return [
        ZoneStyle(zone=zone, colour=tour_colour(step, len(zones)), marker=MARKERS[step % len(MARKERS)])
        for step, zone in enumerate(zones.tolist())
    ]


def tour_colour(step: int, count: int) -> str:
    """From blue through green to magenta. Lightness alternates, so that next-door zones still differ."""
    hue = (0.68 - 0.86 * step / max(count - 1, 3)) % 1
    greenish = 0.12 < hue < 0.53  # these hues look much lighter than the others
    return _hex(colorsys.hls_to_rgb(hue, (0.43, 0.60)[step % 2] - 0.13 * greenish, 0.72))


def _hex(colour: Sequence[float]) -> str:
    return "#" + bytes(round(255 * part) for part in colour).hex()
