from tests.harness import ROOMS, survey_table

QUICK = {"options": {"estimator": "quick"}}


def test_a_diagnosis_names_a_wrong_row_that_can_then_be_excluded(flat):
    second = flat.upload(survey_table(device="laptop") + "kitchen,2,2,laptop,1700009000,-80,-65,-45\n")
    job = flat.job("/maps/ble/diagnose", {"options": {"views": ["pca"]}})
    assert job["state"] == "done", job["error"]
    (outlier,) = job["result"]["outliers"]
    origin = job["result"]["surveys"][1]
    assert (origin["id"], outlier["row"] - origin["offset"]) == (second["id"], 19)

    page = flat.request("GET", f"/jobs/{job['id']}/files/report.html")
    assert "kitchen" in page.text
    assert "sandbox" in page.headers["Content-Security-Policy"]
    flat.call("DELETE", f"/jobs/{job['id']}")
    flat.refused(404, "GET", f"/jobs/{job['id']}/files/report.html")


def test_versions_are_evaluated_and_compared(flat):
    flat.call("PATCH", "/surveys/1", {"enabled": False})
    flat.upload(survey_table(ROOMS | {"hall": ROOMS["kitchen"], "study": ROOMS["kitchen"]}))
    good, bad = (flat.job("/maps/ble/evaluate", QUICK | {"version": version})["result"] for version in (1, 2))
    assert good["accuracy"] == 1 > bad["accuracy"]
    compared = flat.job("/maps/ble/compare", QUICK | {"before": 1})["result"]
    assert (compared["before"]["accuracy"], compared["after"]["accuracy"]) == (1, bad["accuracy"])
    flat.refused(404, "POST", "/maps/ble/compare", {"before": 9})
    flat.refused(409, "POST", "/maps/wifi/evaluate")


def test_the_verdict_is_of_the_estimator_in_the_recipe(flat):
    flat.call("PUT", "", {"recipe": {"estimator": "knn"}})
    diagnosed = flat.job("/maps/ble/diagnose", {"options": {"views": ["pca"]}})["result"]["evaluation"]
    assert diagnosed["estimator"] == "knn"
    assert diagnosed.items() <= flat.job("/maps/ble/evaluate")["result"].items()
    flat.refused(422, "POST", "/maps/ble/evaluate", {"options": {"estimator": "sklearn.svm.SVC"}})


def test_densify_gives_a_table_with_virtual_points(flat):
    job = flat.job("/maps/ble/densify", {"method": "idw", "options": {"spacing_m": 0.5}})
    table = flat.request("GET", f"/jobs/{job['id']}/files/survey.csv").text
    assert job["result"]["virtual_rows"] > 0
    assert len(table.splitlines()) == 1 + 18 + job["result"]["virtual_rows"]
