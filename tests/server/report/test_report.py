import base64
import csv
import io
import json
import re
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from roomprint.report import DiagnoseOptions, Diagnosis, Plan, Views, write_comparison, write_report
from roomprint.report.floor_maps import Ground, diffused
from roomprint.report.plans import off_plan_warnings
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.evaluation import compare
from roomprint.science.simulation import Building
from roomprint_shared.errors import BadInputError
from tests.faulty_surveys import QUICK, mislabelled

NAMES = {"kitchen": "<script>x</script>", "workshop": r"$\frac{1$ & $b$", "reception": "_前台 {{ 7*7 }}"}


def png(width, height):
    image, file = Image.new("L", (width, height), 255), io.BytesIO()
    image.putpixel((width - 1, 0), 0)
    image.save(file, "PNG")
    return file.getvalue()


def texts(svg):
    return {element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}


@pytest.fixture(scope="module")
def survey():
    rows = Building().survey(points=3, repeats=2)
    rows = mislabelled(rows.take(rows.floor == "ground"), seed=0, count=2)[0]
    return replace(
        rows,
        zone=np.array([NAMES.get(zone, zone) for zone in rows.zone]),
        floor=np.full(len(rows), "../<b>"),
        monitors=("<img src=x>", *rows.monitors[1:]),
    ).with_monitors(["<img src=x>", *rows.monitors[3:6]])


@pytest.fixture(scope="module")
def folder(survey, tmp_path_factory):
    out, done = tmp_path_factory.mktemp("report"), []
    report = write_report(
        survey,
        out,
        options=DiagnoseOptions(views=["tsne", "pca-3d"], propose_zones=3),
        plans={"": Plan(png(240, 140), 0.1)},
        progress=lambda step, share: done.append(share),
    )
    assert report == json.loads((out / "report.json").read_text())
    assert done == sorted(done)
    assert done[-1] == 1
    return out


def test_the_folder_has_every_picture_in_both_forms_and_nothing_else(folder):
    pictures = Diagnosis.model_validate_json((folder / "report.json").read_text()).pictures
    data = {"report.html", "report.json", "views.json", "signals.json", "embedding.csv"}
    assert {p.kind for p in pictures} == {"projection", "plan", "confusion", "monitors", "advice", "proposal"}
    assert {path.name for path in folder.iterdir()} == data | {
        f"{p.name}.{e}" for p in pictures for e in ("png", "svg")
    }
    assert all(np.asarray(Image.open(folder / f"{p.name}.png").convert("L")).std() > 10 for p in pictures)


def test_the_files_agree_on_rows(folder, survey):
    views = Views.model_validate_json((folder / "views.json").read_text())
    header, *rows = csv.reader((folder / "embedding.csv").read_text().splitlines())
    signal = json.loads((folder / "signals.json").read_text())["<img src=x>"]
    assert header == ["row", "e1", "e2"]
    assert [int(row[0]) for row in rows] == views.rows.row == survey.row.tolist()
    assert [[float(cell) for cell in row[1:]] for row in rows] == views.projections[0].coordinates
    np.testing.assert_allclose(signal["dbm"], survey.rssi[signal["index"], 0], atol=0.5)


def test_the_page_stands_alone_and_opens_with_the_verdict_and_three_actions(folder):
    page = (folder / "report.html").read_text()
    report = json.loads((folder / "report.json").read_text())
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert page.count('<img alt="') == len(report["pictures"])
    assert re.search("<h1>(.*)</h1>", page)[1] == report["verdict"]["sentence"]
    assert re.search('<ol class="actions">(.*?)</ol>', page)[1].count("<li>") == 3


def test_names_stay_text(folder):
    page = (folder / "report.html").read_text()
    assert not re.search("<script|<b>|<img src=x", page)
    assert "&lt;script&gt;x&lt;/script&gt;" in page
    assert "{{ 7*7 }}" in page
    embedded = [base64.b64decode(data) for data in re.findall(r'base64,([^"]*)"', page)]
    assert set(NAMES.values()) | {"<img src=x>"} <= set().union(*map(texts, embedded))
    assert set(NAMES.values()) <= texts((folder / "tsne-ternary-2d.svg").read_bytes())


def test_the_same_input_gives_the_same_files(tmp_path):
    survey = Survey.of(["a", "b"], [[-50, -70], [-72, -48], [-60, -60]], zone=["x", "y", "y"])
    for name in "12":
        write_report(survey, tmp_path / name)
    assert all(
        path.read_bytes() == (tmp_path / "2" / path.name).read_bytes() for path in (tmp_path / "1").iterdir()
    )


def test_a_comparison_is_one_page_with_both_sides(survey, tmp_path):
    comparison = compare(survey.with_monitors(survey.monitors[:2]), survey, QUICK)
    write_comparison(comparison, tmp_path, ("<i>old", "new"))
    page = (tmp_path / "comparison.html").read_text()
    assert f"{comparison.before.accuracy:.1%}" in page
    assert f"{comparison.after.accuracy:.1%}" in page
    assert not re.search("<script|<i>old", page)
    assert set(NAMES.values()) <= texts((tmp_path / "comparison.svg").read_bytes())


def test_a_plan_lies_where_its_scale_and_origin_say():
    assert Plan(png(100, 50), 0.5, (10, 20)).decoded().extent == (-5, 45, 15, -10)
    assert Plan(png(100, 50), 0.5, (10, 20), y_up=True).decoded().extent == (-5, 45, -15, 10)
    swapped = Plan(png(100, 50), 0.5, (10, 20), swap_axes=True).decoded()
    assert (swapped.extent, swapped.image.getpixel((0, 99))) == ((-10, 15, 45, -5), 0)


def test_a_bad_plan_is_refused_before_any_work(survey, tmp_path):
    with pytest.raises(BadInputError, match="not a whole PNG"):
        write_report(survey, tmp_path / "out", plans={"": Plan(png(100, 50)[:60], 0.1)})
    assert not (tmp_path / "out").exists()
    with pytest.raises(BadInputError, match="scale above 0"):
        Plan(png(2, 2), 0)


def test_colours_diffuse_between_points_and_fade_away_from_them():
    rows = Survey.of(["a"], [-50] * 3, xy=[[0, 0], [2, 0], [20, 10]])
    ground = Ground.of(rows, Layout(), {})
    image = diffused(ground, np.eye(3))

    def at(x, y):
        column, row = ((x, y) - ground.low) / (ground.high - ground.low) * image.shape[1::-1]
        return image[int(row), int(column)]

    assert at(20, 10)[2] > 0.99
    assert at(1, 0)[:3] == pytest.approx([0.5, 0.5, 0], abs=0.05)
    assert at(-1, 0)[0] > 0.65
    assert (at(10, 8)[3], at(0, 0)[3]) == (0, 0.75)


def test_the_models_import_no_drawing_or_tsne():
    check = "import sys, roomprint.report; sys.exit(bool({'matplotlib', 'openTSNE'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_rows_outside_the_plan_are_warned_of():
    rows = Survey.of(["pi"], [[-50]] * 3, xy=[(1, 1), (10.2, 5), (3, -4)], floor="ground")
    down, up = (Plan(png(100, 50), 0.1, y_up=y_up).decoded() for y_up in (False, True))
    (warning,) = off_plan_warnings(rows, {"ground": down})
    assert "“ground” does not cover 1 of 3 survey rows, such as one at (3.0, -4.0)" in warning
    assert "2 of 3" in next(off_plan_warnings(rows, {"": up}))
    assert not list(off_plan_warnings(rows, {"attic": down}))
