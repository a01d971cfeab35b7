import pytest

from roomprint.tables import read_survey
from roomprint_shared.errors import BadInputError
from tests.harness import survey_table


def test_rows_of_a_stored_survey_are_relabelled_excluded_and_restored(flat, roomprint):
    def decided():
        stored = flat.get("/surveys/1")
        return {each["row"]: each["zone"] for each in stored["relabelled_rows"]}, stored["excluded_rows"]

    assert "Relabelled 3 rows" in roomprint("relabel", "1", "1,3-4", "--zone", "hall").stderr
    roomprint("relabel", "1", "4-5", "--exclude")
    assert decided() == ({1: "hall", 3: "hall"}, [4, 5])
    roomprint("relabel", "1", "3,4", "--undo")
    assert decided() == ({1: "hall"}, [5])
    with pytest.raises(BadInputError, match="row 2 of survey 1 is neither"):
        roomprint("relabel", "1", "1-2", "--undo")


def test_a_file_is_copied_with_new_labels(roomprint, tmp_path):
    (source := tmp_path / "survey.csv").write_text(survey_table())
    original, out = read_survey(source), tmp_path / "fixed.csv.gz"

    def changed(*arguments):
        roomprint("relabel", str(source), *arguments, "--out", str(out))
        return read_survey(out)

    fixed = changed("2", "--zone", "study", "--at", "12,1.5")
    assert (fixed.zone[:3].tolist(), fixed.xy[1].tolist()) == (["kitchen", "study", "kitchen"], [12, 1.5])
    assert (changed("2", "--zone", "study", "--keep-position").xy == original.xy).all()
    assert (changed("1-2", "--exclude").rssi == original.rssi[2:]).all()
    for arguments, cause in (
        (("99", "--exclude"), "row 99"),
        (("4-2", "--exclude"), "written as"),
        (("2", "--at", "1,nan"), "position in metres"),
        (("2", "--zone", "hall", "--exclude"), "either"),
        (("2", "--undo"), "never changed"),
    ):
        with pytest.raises(BadInputError, match=cause):
            changed(*arguments)
