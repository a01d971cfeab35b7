"""`doctor --report`, and the fixes that depend on the system."""

from pathlib import Path

import pytest

from roomprint_agent.bug_report import report
from roomprint_agent.doctor import Finding
from roomprint_agent.radios import linux
from roomprint_agent.radios.base import RadioError
from roomprint_agent.settings import Settings


def test_a_report_keeps_the_findings_and_no_address_name_or_secret():
    server = "https://me:hunter2@clinic.example:8000"
    settings = Settings(
        server=server, site="ward-7", token="s3cret", wifi="wlx00c0ca123456", ble="B8-27-EB-01-02-03"
    )
    findings = [
        Finding("ok", "server", f"{server} knows this token as Anna's room of site ward-7"),
        Finding(
            "FAIL", "server", "the certificate is not valid for 'clinic.example'. Give --ca.", "Give --ca."
        ),
        Finding("ok", "wlx00c0ca123456", "00:c0:ca:12:34:56 captures on 13 channels"),
        Finding("FAIL", "wifi", f"no route to 192.168.7.20 or fd12:3456::7, says {Path.home()}/bin/ip"),
    ]
    text = report(settings, findings)
    for private in (
        "hunter2",
        "clinic",
        "ward-7",
        "s3cret",
        "Anna",
        "123456",
        "12:34",
        "B8-27",
        "192.",
        "fd12",
    ):
        assert private not in text
    assert "FAIL  server: Give --ca.\nok    wlx[address]: [address] captures on 13 channels\n" in text
    assert "no route to [address] or [address], says ~/bin/ip" in text
    assert "Server: https\n" in text


@pytest.mark.parametrize(
    ("kind", "state", "tools", "words"),
    [
        ("wifi", 0, ["raspi-config", "nmcli"], "`sudo raspi-config nonint do_wifi_country XX`"),
        ("wifi", 0, ["nmcli"], "`sudo nmcli radio wifi on`"),
        ("wifi", 0, [], "`sudo rfkill unblock wifi`"),
        ("bluetooth", 0, ["raspi-config"], "`sudo rfkill unblock bluetooth`"),
        ("wifi", 2, ["raspi-config"], "wireless switch"),
    ],
)
def test_a_block_is_lifted_by_a_command_that_lasts(tmp_path, monkeypatch, kind, state, tools, words):
    monkeypatch.setattr(linux, "find_tool", lambda name: name in tools)
    (tmp_path / "rfkill0").mkdir()
    (tmp_path / "rfkill0" / "state").write_text(f"{state}\n")
    with pytest.raises(RadioError, match=words):
        linux.ensure_unblocked("radio0", tmp_path, kind)
    (tmp_path / "rfkill0" / "state").write_text("1\n")
    linux.ensure_unblocked("radio0", tmp_path, kind)
