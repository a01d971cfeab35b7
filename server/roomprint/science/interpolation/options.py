"""What can be asked of `densify`, and what it answers."""

from typing import Final, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

Method = Literal["auto", "none", "idw", "pca-idw", "tsvd-idw", "pca-kmeans-idw", "tsvd-kmeans-idw", "gp"]
METHODS: Final[tuple[Method, ...]] = get_args(Method)


class DensifyOptions(BaseModel):
    """The methods' parameters. Those of inverse distance weighting default to the paper's."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    neighbours: int = Field(default=10, ge=1, description="Reference points behind a virtual point (n).")
    power: float = Field(default=2, ge=0, le=20, description="A weight is 1 / distance ** power (alpha).")
    components: int = Field(default=100, ge=1, description="Components that PCA or TSVD keeps (p).")
    clusters: int = Field(default=8, ge=1, description="K-means clusters on each floor (c).")
    length_m: float | None = Field(
        default=None, gt=0, description="The Gaussian process's length scale; by default, 15 m."
    )
    spacing_m: float | None = Field(
        default=None, ge=0.1, description="Between virtual points; by default, from the survey's spacing."
    )
    seed: int = Field(default=0, ge=0, lt=2**32)


class MethodScore(BaseModel):
    """How one method did on held-out points."""

    method: Method
    settings: str
    error_m: float = Field(description="Mean 1-NN position error.")
    gain: float = Field(description="The share of the error without interpolation that it removes.")


class DensifySummary(BaseModel):
    """Which method was used and why, with the held-out error of each that was tried."""

    method: Method = Field(description="The method that was used; never 'auto'.")
    reason: str
    measured_rows: int
    virtual_rows: int
    trials: list[MethodScore]
