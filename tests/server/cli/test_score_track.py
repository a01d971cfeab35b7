from typer.testing import CliRunner

from roomprint.cli.app import app


def test_the_command_scores_what_track_prints(tmp_path):
    track, truth = tmp_path / "track.csv", tmp_path / "truth.csv"
    track.write_text("time,device,zone,floor,x,y,confidence\n0,7,01,,0,0,0.9\n1,7,1,,3,4,0.9\n")
    truth.write_text("Room,Device,Time,x,y\n01,7,1970-01-01T00:00:00Z,0,0\n01,7,1970-01-01T00:00:01Z,0,0\n")
    result = CliRunner().invoke(app, ["score-track", str(track), str(truth)], catch_exceptions=False)
    assert result.stdout == "rows,wrong,false,late,metres\n2,0.5,1800.0,,2.5\n"
