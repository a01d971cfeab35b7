"""The pages' own arithmetic, run in the browser and held against Python's."""

import csv
import io

import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from roomprint_shared.tables.writing import guarded
from tests.browser.user import User

L_SHAPE = [[0, 0], [12, 0], [12, 3], [3, 3], [3, 12], [0, 12]]


@pytest.fixture(scope="module")
def call(browser, server):
    user = User(browser, server.url)
    user.page.goto(server.url)

    def called(module, name, *arguments):
        script = "async ([path, name, values]) => (await import(path))[name](...values)"
        return user.page.evaluate(script, [f"/web/js/{module}.js", name, list(arguments)])

    yield called
    user.context.close()


@given(name=st.text("=+-@'\", \tae1.é", min_size=1, max_size=6))
def test_a_name_is_guarded_in_a_download_as_in_the_servers_tables(call, name):
    text = call("ui/download", "csv", ["name", "count"], [[name, -1]])
    assert list(csv.reader(io.StringIO(text))) == [["name", "count"], [guarded(name), "-1"]]


@given(x=st.integers(-2, 26), y=st.integers(-2, 26))
def test_inside_means_what_it_does_on_the_server(call, x, y):
    point = [x / 2 + 0.1, y / 2 + 0.1]
    assert call("stage/geometry", "contains", L_SHAPE, point) == shapely.contains_xy(
        shapely.Polygon(L_SHAPE), *point
    )


@pytest.mark.parametrize(
    ("polygon", "furthest_m"),
    [
        (L_SHAPE, 2.5),
        ([[0, 0], [1, 0], [0, 1]], 1),
        ([[0, 0], [0.5, 0], [0.5, 200], [0, 200]], 5),
        ([[0, 0], [90, 0], [90, 60], [0, 60]], 12),
    ],
)
def test_the_suggested_path_covers_a_zone_from_inside_it(call, polygon, furthest_m):
    points = shapely.MultiPoint(
        [stop["at"] for stop in call("pages/survey/path", "suggestPath", [{"name": "z", "polygon": polygon}])]
    )
    assert shapely.Polygon(polygon).contains(points)
    assert points.buffer(furthest_m).covers(shapely.Polygon(polygon))
    assert len(points.geoms) <= 30


def test_the_suggested_path_takes_zones_in_order_of_nearness(call):
    zones = [{"name": str(x), "polygon": [[x, 0], [x + 3, 0], [x + 3, 3], [x, 3]]} for x in (6, 0, 9, 3)]
    assert [stop["zone"] for stop in call("pages/survey/path", "suggestPath", zones)] == ["0", "3", "6", "9"]


def test_a_chart_s_gaps_are_the_open_time_that_was_not_listened_to(call):
    rows = [(60, 60), (0, 60), (0, 60), (59, 60), (0, 0), (30, 60)]
    periods = [{"start": n, "end": n + 1, "listened_s": a, "seconds": b} for n, (a, b) in enumerate(rows)]
    assert call("pages/history/charts", "unknownSpans", periods) == [[1, 3, 1], [5, 6, 0.5]]


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks(browser, server, theme):
    user = User(browser, server.url, color_scheme=theme)
    user.page.goto(server.url)

    def luminance(name):
        text = user.page.evaluate("async name => (await import('/web/js/ui/theme.js')).colour(name)", name)
        parts = [byte / 255 for byte in bytes.fromhex(text.removeprefix("#"))]
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear, strict=True))

    pairs = [
        (ink, paper)
        for ink in ("text", "muted", "accent", "good", "warn", "bad")
        for paper in ("page", "surface", "sunken")
    ]
    for pair in [*pairs, ("on-accent", "accent"), ("on-accent", "bad")]:
        darker, lighter = sorted(map(luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
    user.context.close()


@given(
    corners=st.lists(
        st.lists(st.integers(0, 5), min_size=2, max_size=2), min_size=4, max_size=7, unique_by=tuple
    )
)
def test_the_page_refuses_the_outlines_that_the_server_would(call, corners):
    assert call("stage/geometry", "crossesItself", corners) != shapely.Polygon(corners).is_valid
