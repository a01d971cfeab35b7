"""What can be asked of a diagnosis."""

from typing import Final, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, model_validator

from roomprint.science.data.ternary import DELTA_DB
from roomprint.science.evaluation.results import Estimator
from roomprint.science.interpolation.options import Method
from roomprint.science.model_selection import SplitChoice

ViewMethod = Literal["tsne", "pca", "lda", "kernel-pca", "isomap", "lle"]
Vectors = Literal["ternary", "raw"]
TernaryDistance = Literal["freeloc", "freeloc-plain", "euclidean"]

METHOD_NAMES: Final[dict[ViewMethod, str]] = {
    "tsne": "t-SNE",
    "pca": "PCA",
    "lda": "LDA",
    "kernel-pca": "kernel PCA",
    "isomap": "Isomap",
    "lle": "LLE",
}


class View(BaseModel):
    """One projection. It can also be given by its name, such as "pca", "lda-raw" or "tsne-ternary-3d"."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: ViewMethod = "tsne"
    vectors: Vectors = "ternary"
    dimensions: Literal[2, 3] = 2

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        name = given.strip().lower().replace("t-sne", "tsne")
        method = name.removesuffix("-2d").removesuffix("-3d").removesuffix("-ternary").removesuffix("-raw")
        if method not in METHOD_NAMES:
            raise ValueError(
                f"{given!r} is no view; write METHOD[-raw|-ternary][-2d|-3d], "
                f"with one of {', '.join(METHOD_NAMES)}"
            )
        vectors = "raw" if "-raw" in name else "ternary"
        return {"method": method, "vectors": vectors, "dimensions": 3 if name.endswith("-3d") else 2}

    @classmethod
    def every(cls) -> tuple[Self, ...]:
        """Every combination of method, kind of vector and number of dimensions."""
        return tuple(
            cls(method=method, vectors=vectors, dimensions=dimensions)
            for dimensions in (2, 3)
            for method in METHOD_NAMES
            for vectors in get_args(Vectors)
        )

    @property
    def name(self) -> str:
        """The full name, such as "tsne-ternary-2d"."""
        return f"{self.method}-{self.vectors}-{self.dimensions}d"


class DiagnoseOptions(BaseModel):
    """Which views to draw, and how to test the survey."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    views: tuple[View, ...] = Field(
        default=(View(),), min_length=1, max_length=24, description="The first is the one in embedding.csv."
    )
    distance: TernaryDistance = Field(default="freeloc", description="Between ternary vectors.")
    delta: float = Field(default=DELTA_DB, ge=0, le=30, description="Levels closer than this are a tie, dB.")
    perplexity: float | None = Field(
        default=None, ge=1, le=500, description="Of t-SNE. By default it is chosen from the data."
    )
    seed: int = Field(default=0, ge=0, lt=2**32)
    zoom: tuple[str, ...] = Field(
        default=(), max_length=1000, description="Zones for which the first view and the maps are made anew."
    )
    estimator: Estimator = Field(default="default", description="For the verdict and the gains of advice.")
    interpolation: Method = Field(default="auto", description="For the verdict, as in a map's recipe.")
    split: SplitChoice = "auto"
    propose_zones: int | None = Field(
        default=None,
        ge=2,
        le=200,
        description="How many zones to propose. By default they are proposed only for a survey without any.",
    )
    max_rows: int = Field(default=3000, ge=50, le=6000, description="A view is thinned to this many rows.")
