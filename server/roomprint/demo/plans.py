"""Floor plans of the simulated building, as pictures to upload."""

import io
from typing import Final

from PIL import Image, ImageDraw, ImageFont

from roomprint.science.data.layout import Point
from roomprint.science.simulation import plan

PIXELS_PER_M: Final = 50
MARGIN_PX: Final = 50
SCALE: Final = {"metres_per_pixel": 1 / PIXELS_PER_M, "origin_x": MARGIN_PX, "origin_y": MARGIN_PX}
_INK, _FAINT = "#3a4150", "#aab1bd"
_WALL_PX: Final = 7


def plan_png(floor: str) -> bytes:
    """A PNG of one floor's walls and stairs, drawn to `SCALE`."""
    width, height = (round(edge + MARGIN_PX) for edge in _pixel((plan.WIDTH_M, plan.DEPTH_M)))
    image = Image.new("RGB", (width, height), "white")
    pen = ImageDraw.Draw(image)
    stairs = plan.ROOMS[f"{floor} stairs"]
    for tread in range(10):
        y = stairs.bottom - 1.2 - 0.3 * tread
        pen.line([_pixel((stairs.left, y)), _pixel((stairs.right, y))], fill=_FAINT, width=2)
    for start, end in plan.walls(floor):
        (left, top), (right, bottom) = _pixel(start), _pixel(end)
        half = _WALL_PX // 2
        pen.rectangle((left - half, top - half, right + half, bottom + half), fill=_INK)
    font = ImageFont.load_default(18)
    caption = f"Simulated building, {floor} floor: {plan.WIDTH_M:g} m by {plan.DEPTH_M:g} m"
    pen.text((MARGIN_PX, height - MARGIN_PX / 2), caption, fill=_INK, font=font, anchor="lm")
    image.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _pixel(point: Point) -> Point:
    return MARGIN_PX + point[0] * PIXELS_PER_M, MARGIN_PX + point[1] * PIXELS_PER_M
