import json

import pytest
from typer.testing import CliRunner

from roomprint.cli.commands.convert import app
from roomprint.tables import read_survey, survey_csv
from roomprint.tables.find3 import read_find3
from roomprint_shared.errors import BadInputError

UJI = """\
WAP001,WAP002,LONGITUDE,LATITUDE,FLOOR,BUILDINGID,SPACEID,RELATIVEPOSITION,USERID,PHONEID,TIMESTAMP
100,-60,-7600.126,4864800.5,3,1,12,2,5,7,1370000000
100,100,-7500,4864900,0,2,0,0,0,0,1380000000
"""
PHONE = "wifi-aa:bb:cc:dd:ee:ff"
RECORDS = [
    {
        "t": 1700000000500,
        "f": "home",
        "d": PHONE,
        "l": "kitchen",
        "s": {"wifi": {"pi-1-wifi": -61, "b-wifi": -70}},
    },
    {
        "t": 1700000040000,
        "f": "home",
        "d": PHONE,
        "l": "=hall",
        "s": {"wifi": {"b-wifi": -50.5}, "bluetooth": {}},
    },
    {"t": 1700000080000, "f": "home", "d": PHONE, "s": {"wifi": {"b-wifi": -55}}},
    {
        "f": "home",
        "d": "phone",
        "l": "hall",
        "s": {"bluetooth": {"C0:FF:EE:00:00:01": -80}, "door": {"a": "open"}},
    },
]
DUMP = "".join(f"{json.dumps(record)}\n" for record in RECORDS)
WIFI_SURVEY = """\
zone,device,time,b,pi-1
kitchen,aa:bb:cc:dd:ee:ff,1700000000.5,-70,-61
'=hall,aa:bb:cc:dd:ee:ff,1700000040,-50.5,
"""


def convert(*arguments):
    return CliRunner().invoke(app, ["convert", *map(str, arguments)], catch_exceptions=False).stdout


def test_uji_keeps_every_row_and_names_floors_and_zones(tmp_path):
    (tmp_path / "trainingData.csv").write_text(UJI)
    assert convert("uji", tmp_path).splitlines() == [
        "zone,floor,x,y,device,time,WAP001,WAP002",
        "b1f3-12,b1f3,99.87,100.5,phone7,1370000000,,-60",
        ",b2f0,200,200,phone0,1380000000,,",
    ]


def test_uji_refuses_other_tables_and_folders(tmp_path):
    with pytest.raises(BadInputError, match="has no trainingData"):
        convert("uji", tmp_path)
    (path := tmp_path / "survey.csv").write_text("zone,a\nk,-50\n")
    with pytest.raises(BadInputError, match="no UJIIndoorLoc file"):
        convert("uji", path)


@pytest.mark.parametrize(
    "text",
    [
        DUMP,
        "\ufeff" + DUMP.replace("\n", "\r\n\r\n"),
        json.dumps({"success": True, "data": RECORDS}, indent=1),
    ],
    ids=["dump", "saved on Windows", "API reply"],
)
def test_find3_monitors_are_named_as_their_scanners(text, caplog):
    assert survey_csv(read_find3(text.encode())) == WIFI_SURVEY
    assert "left out 1 record with no location" in caplog.text
    assert "--radio ble" in caplog.text


def test_find3_bluetooth_is_ble_and_the_input_is_never_overwritten(tmp_path):
    (dump := tmp_path / "home.learn.1.jsons").write_text(DUMP)
    convert("find3", dump, "--radio", "ble", "--out", tmp_path / "ble.csv.gz")
    survey = read_survey(tmp_path / "ble.csv.gz")
    assert (survey.monitors, survey.rssi.tolist()) == (("c0:ff:ee:00:00:01",), [[-80]])
    with pytest.raises(BadInputError, match="would overwrite"):
        convert("find3", dump, "--out", dump)
    assert dump.read_text() == DUMP


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(RECORDS[2]), "no record has a location"),
        (DUMP[:-9], "not the JSON.*line 4"),
        (DUMP.replace("-50.5", '"loud"'), "record 2 .*'b-wifi' in 'wifi' must be a number"),
        (DUMP.replace("home", "work", 1), "mixes the families"),
        (json.dumps({"l": "hall", "s": {"wifi": {"a": 55}}}), "no possible level"),
        ("[" * 100_000, "not the JSON"),
        ("42", "no JSON object"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_find3_files_name_their_cause(text, message):
    with pytest.raises(BadInputError, match=message):
        read_find3(text.encode())
