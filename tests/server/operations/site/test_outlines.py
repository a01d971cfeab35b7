"""Zones' outlines when they are merged or cross, and the doorways between them."""

import pytest
import shapely
from shapely import affinity

from tests.harness import box


@pytest.fixture
def site(harness):
    harness.call("PUT", "", {})
    return harness


def draw(site, name, shape):
    site.call("PUT", f"/zones/{name}", {"floor": "ground", "polygon": shape.exterior.coords[:-1]})


@pytest.mark.parametrize("degrees", [0, 30, 90])
def test_merged_corridors_leave_out_the_rooms_between_them(site, degrees):
    def turned(*bounds):
        return affinity.rotate(shapely.box(*bounds), degrees, (0, 0))

    corridors = {"west": turned(0, 0, 2, 18), "east": turned(8, 0, 10, 18)}
    corridors |= {f"across-{y}": turned(2, y, 8, y + 2) for y in (0, 8, 16)}
    for name, shape in corridors.items():
        draw(site, name, shape)
    site.call("POST", "/zones/ring/merge", {"zones": list(corridors)})
    draw(site, "porch", turned(10, 0, 12, 2))
    corners = site.call("POST", "/zones/ring/merge", {"zones": ["porch"]})["polygon"]
    merged = shapely.Polygon(corners)
    assert merged.area == pytest.approx(2 * 36 + 3 * 12 + 4, abs=0.3)
    assert all(merged.contains(shape.centroid) for shape in corridors.values())
    assert not any(merged.intersects(turned(2.1, y + 0.1, 7.9, y + 5.9)) for y in (2, 10))
    site.call("PUT", "/zones/ring", {"polygon": [[round(x + 0.004, 2), round(y, 2)] for x, y in corners]})


@pytest.mark.parametrize("corners", [[[0, 0], [4, 4], [4, 0], [0, 4]], [[0, 0], [1, 1], [2, 2]]])
def test_a_bad_outline_is_refused_in_plain_words(site, corners):
    assert site.refused(422, "PUT", "/zones/hall", {"polygon": corners}).endswith("or touching itself")


def test_doorways_are_those_listed_or_else_all_that_touch(site):
    for name, left in (("kitchen", 0), ("hall", 5), ("study", 10)):
        site.call("PUT", f"/zones/{name}", {"floor": "ground", "polygon": box(left, left + 5)})
    site.call("PUT", "/zones/attic", {"floor": "first", "polygon": box(0, 15)})
    touching = [["hall", "kitchen"], ["hall", "study"]]
    assert site.get("/doorways") == {"doorways": touching, "listed": False, "touching": touching}
    site.call("PUT", "", {"doorways": [["hall", "attic"]]})
    assert site.get("/doorways") == {"doorways": [["attic", "hall"]], "listed": True, "touching": touching}
