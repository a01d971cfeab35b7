import re
import zipfile

import pytest

from tests.packaging.programs import installed, run
from tests.reference import ROOT

# Each folder, and what the wheel calls it.
PACKAGES = {
    "agent/roomprint_agent": "roomprint_agent",
    "server/roomprint": "roomprint",
    "shared/roomprint_shared": "roomprint_shared",
    "custom_components": "roomprint_home_assistant",
}


@pytest.fixture(scope="module")
def bare(wheel, tmp_path_factory):
    return installed(tmp_path_factory.mktemp("bare") / "venv", str(wheel))


def test_the_wheel_has_every_file_of_the_packages(wheel):
    # The files on disk and not git's list, since the build silently omits whatever .gitignore matches.
    expected = {
        f"{name}/{path.relative_to(ROOT / package).as_posix()}"
        for package, name in PACKAGES.items()
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert names == expected
    for linked in ("install-monitor.sh", "roomprint-agent.service"):
        packed = zipfile.ZipFile(wheel).read(f"roomprint/operations/access/installer/{linked}")
        assert packed == (ROOT / "deploy" / linked).read_bytes()
    assert {"html", "js", "css", "typed"} <= {name.rpartition(".")[2] for name in names}


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("roomprint serve --data {folder}/data", "server"),
        ("roomprint locate {folder}/table.csv {folder}/table.csv", "server"),
        ("roomprint demo --seconds 1", "server"),
    ],
)
def test_a_command_without_its_extra_says_which_to_install(bare, tmp_path, command, extra):
    (tmp_path / "table.csv").write_text("zone,a\nhall,-50\n")
    program, *arguments = (word.format(folder=tmp_path) for word in command.split())
    done = run(bare / program, *arguments, check=False)
    assert done.returncode == 1
    assert f"roomprint[{extra}]" in done.stderr
    assert "Traceback" not in done.stderr


def test_the_agent_runs_from_the_wheel_without_the_servers_libraries(wheel, tmp_path):
    programs = installed(tmp_path / "venv", f"{wheel}[agent]")
    capture = tmp_path / "probe.pcap"
    write = f"""
from scapy.layers.dot11 import Dot11, Dot11ProbeReq, RadioTap
from scapy.utils import wrpcap
radio = RadioTap(present="dBm_AntSignal", dBm_AntSignal=-61)
frame = Dot11(addr1="ff:ff:ff:ff:ff:ff", addr2="c0:ff:ee:00:00:01") / Dot11ProbeReq()
wrpcap({str(capture)!r}, radio / frame)
"""
    run(programs / "python", "-c", write)
    assert run(programs / "roomprint-agent", "decode", capture).stdout.endswith(
        "wifi,c0:ff:ee:00:00:01,-61\n"
    )
    assert run(programs / "python", "-c", "import numpy", check=False).returncode == 1


def test_the_server_runs_from_a_git_url(tmp_path):
    programs = installed(tmp_path / "venv", f"roomprint[server] @ git+{ROOT.as_uri()}")
    rows = "".join(f"hall,{-45 - n},{-80 + n}\ndesk,{-80 + n},{-45 - n}\n" for n in range(8))
    (tmp_path / "survey.csv").write_text(f"zone,a,b\n{rows}")
    (tmp_path / "queries.csv").write_text("a,b\n-78,-47\n-47,-78\n")
    located = run(programs / "roomprint", "locate", "survey.csv", "queries.csv", cwd=tmp_path).stdout
    assert [line.split(",")[0] for line in located.splitlines()] == ["zone", "desk", "hall"]

    shown = run(programs / "roomprint", "demo", "--seconds", "4").stdout
    assert re.search(r"reception +\d+ .*survey-tag", shown)

    url = {"ROOMPRINT_DATABASE_URL": "postgresql://roomprint@127.0.0.1:1/roomprint"}
    refused = run(programs / "roomprint", "serve", "--data", tmp_path / "data", env=url, check=False)
    assert "roomprint[postgres]" in refused.stderr
