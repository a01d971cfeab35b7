"""A floor plan, and where it lies."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import isfinite
from typing import TYPE_CHECKING, Final, Literal

import numpy as np

from roomprint.science.data.survey import Survey
from roomprint_shared.errors import BadInputError, TooLargeError

if TYPE_CHECKING:
    from PIL.Image import Image

# An A1 sheet at 200 dpi is 31 million; decoded, this many take 160 MB.
MAX_PLAN_PIXELS: Final = 40_000_000
EDGE_M: Final = 0.5  # a position on an outer wall may be this far off
DRAWN_PIXELS: Final = 1400  # along the longer side; a picture shows no more


@dataclass(frozen=True)
class Plan:
    """x = (px - origin[0]) * metres_per_pixel, and y likewise: down the picture, unless `y_up`."""

    image: bytes  # PNG or JPEG
    metres_per_pixel: float
    origin: tuple[float, float] = (0.0, 0.0)  # in pixels
    y_up: bool = False
    swap_axes: bool = False  # the picture is mirrored in its diagonal first, so that x runs down it

    def __post_init__(self) -> None:
        if not (self.metres_per_pixel > 0 and all(map(isfinite, (self.metres_per_pixel, *self.origin)))):
            raise BadInputError("a plan needs a scale above 0 metres per pixel, and a finite origin")

    def decoded(self) -> "Backdrop":
        """The picture in grey, placed in metres. Raises BadInputError if it is damaged or too large."""
        from PIL import Image

        image = opened_picture(self.image)[0].convert("RGBA")
        (x, y), scale = self.origin, self.metres_per_pixel
        if self.swap_axes:
            image, x, y = image.transpose(Image.Transpose.TRANSPOSE), y, x
        down = -scale if self.y_up else scale
        extent = (-x * scale, (image.width - x) * scale, (image.height - y) * down, -y * down)
        image.thumbnail((DRAWN_PIXELS, DRAWN_PIXELS))
        # Grey, so that every colour on it means something.
        grey = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("L")
        return Backdrop(grey, extent, self.y_up)


@dataclass(frozen=True)
class Backdrop:
    """A decoded plan, ready to be drawn behind a floor map."""

    image: "Image"
    extent: tuple[float, float, float, float]  # left, right, bottom and top, in metres
    y_up: bool


def opened_picture(data: bytes, hint: str = "") -> tuple["Image", Literal["PNG", "JPEG"]]:
    """A plan's picture, upright and in RGB or RGBA, and its format. `hint` ends the error for other data."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "JPEG")) as opened:
            if opened.width * opened.height > MAX_PLAN_PIXELS:
                raise Image.DecompressionBombError
            image = ImageOps.exif_transpose(opened).convert("RGBA" if opened.has_transparency_data else "RGB")
            return image, "PNG" if opened.format == "PNG" else "JPEG"
    except Image.DecompressionBombError as error:
        raise TooLargeError(f"a plan has at most {MAX_PLAN_PIXELS:,} pixels; scale it down") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise BadInputError(f"the plan is not a whole PNG or JPEG picture{hint}") from error


def backdrop_of(floor: str, backdrops: Mapping[str, Backdrop]) -> Backdrop | None:
    """A floor's own plan, or else the one for every floor. Rows without a floor take the only plan."""
    if not floor and len(backdrops) == 1:
        return next(iter(backdrops.values()))
    return backdrops.get(floor) or backdrops.get("")


def off_plan_warnings(survey: Survey, backdrops: Mapping[str, Backdrop]) -> Iterator[str]:
    """A sentence for each floor that has survey rows outside the picture of its plan."""
    placed = survey.take(survey.has_position)
    for floor in np.unique(placed.floor).tolist():
        if not (backdrop := backdrop_of(floor, backdrops)):
            continue
        rows = placed.take(placed.floor == floor)
        low, high = np.sort(np.reshape(backdrop.extent, (2, 2))).T
        outside = ((rows.xy < low - EDGE_M) | (rows.xy > high + EDGE_M)).any(axis=1)
        if count := int(outside.sum()):
            first, which = int(outside.argmax()), f" of floor “{floor}”" if floor else ""
            yield (
                f"The plan{which} does not cover {count:,} of {len(rows):,} survey rows, "
                f"such as one at ({rows.xy[first, 0]:.1f}, {rows.xy[first, 1]:.1f}). "
                f"It covers x from {low[0]:z.1f} to {high[0]:z.1f} m and y from {low[1]:z.1f} to "
                f"{high[1]:z.1f} m. Check its scale, origin and axes, and the survey's units."
            )
