"""A floor plan, and where it lies."""

import io
from dataclasses import dataclass
from math import isfinite
from typing import Final

from PIL import Image, ImageOps

from roomprint_shared.errors import BadInputError, TooLargeError

MAX_PLAN_PIXELS: Final = 40_000_000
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
        try:
            with Image.open(io.BytesIO(self.image), formats=("PNG", "JPEG")) as opened:
                if opened.width * opened.height > MAX_PLAN_PIXELS:
                    raise Image.DecompressionBombError
                image = ImageOps.exif_transpose(opened).convert("RGBA")
        except Image.DecompressionBombError as error:
            raise TooLargeError(f"a plan has at most {MAX_PLAN_PIXELS:,} pixels; scale it down") from error
        except (OSError, SyntaxError, ValueError) as error:
            raise BadInputError("the plan is not a whole PNG or JPEG picture") from error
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

    image: Image.Image
    extent: tuple[float, float, float, float]  # left, right, bottom and top, in metres
    y_up: bool
