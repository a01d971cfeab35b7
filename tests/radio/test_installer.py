"""The served installer with the real curl and pip, over TLS from a private CA, into a scratch folder."""

import os
import shlex
import shutil
import subprocess
import tomllib

import pytest

from roomprint_shared.client import SiteClient
from tests.daemons import ADMIN_TOKEN, TlsServer
from tests.radio.lab.machine import prepare
from tests.reference import ROOT


def blocked_switch(root, kind):
    switch = root / "sys/class/rfkill" / kind
    switch.mkdir(parents=True)
    for name, value in {"type": kind, "name": "radio0", "soft": 1}.items():
        (switch / name).write_text(f"{value}\n")
    return switch / "soft"


@pytest.fixture(scope="module", autouse=True)
def _host_packages():
    prepare()


def test_the_scripts_pass_shellcheck():
    subprocess.run(
        ["shellcheck", ROOT / "deploy" / "install-monitor.sh", *ROOT.glob("tests/**/*.sh")], check=True
    )


def test_install_upgrade_and_uninstall(tmp_path):
    root, spies = tmp_path / "scratch root", tmp_path / "spies"
    home, config = root / "opt" / "roomprint-agent", root / "etc" / "roomprint-agent" / "agent.toml"
    spies.mkdir()
    spy = f'#!/bin/sh\necho "$@" >>{shlex.quote(str(spies / "seen"))}\nexec {shutil.which("curl")} "$@"\n'
    (spies / "curl").write_text(spy)
    (spies / "curl").chmod(0o755)

    def run(*command, script=None, **environment):
        # Bytecode would only slow this test down.
        environment |= {"PATH": f"{spies}:{os.environ['PATH']}", "PIP_COMPILE": "0"}
        return subprocess.run(
            command, input=script, env=os.environ | environment, capture_output=True, text=True
        )

    with TlsServer(tmp_path) as server:
        site = SiteClient(server.url, "home", ADMIN_TOKEN, ca=server.ca)
        site.call("PUT", "", {})
        code = site.call("POST", "/monitors/hall/join-code")["code"]
        script = site.http.get(f"{server.url}/api/v1/agent/install.sh").text
        install = ["sh", "-s", "--", server.url, "--root", root, "--wifi", "off"]

        untrusted = run(*install, script=script, ROOMPRINT_JOIN_CODE=code)
        assert untrusted.stderr.endswith("give its CA's certificate with --ca\n")
        cut_short = run(*install, "--ca", server.ca, script=script[:-200], ROOMPRINT_JOIN_CODE=code)
        assert untrusted.returncode
        assert cut_short.returncode
        assert not root.exists()

        bluetooth, wifi = (blocked_switch(root, kind) for kind in ("bluetooth", "wlan"))
        installed = run(*install, "--ca", server.ca, script=script, ROOMPRINT_JOIN_CODE=code)
        assert installed.returncode == 0, installed.stderr
        assert (bluetooth.read_text(), wifi.read_text()) == ("0\n", "1\n")
        bluetooth.write_text("1\n")
        settings = tomllib.loads(config.read_text())
        assert (settings["monitor"], settings["wifi"], config.stat().st_mode & 0o777) == (
            "hall",
            "off",
            0o600,
        )
        unit = (root / "etc/systemd/system/roomprint-agent.service").read_text()
        assert unit == (ROOT / "deploy" / "roomprint-agent.service").read_text()
        (first,) = home.glob("version-*")
        assert not list(first.rglob("numpy"))
        assert (
            "works once" in run(*install, "--ca", server.ca, script=script, ROOMPRINT_JOIN_CODE=code).stderr
        )

        failed = run(home / "install.sh", "--upgrade", "--root", root, ROOMPRINT_PYTHON="", PIP_NO_INDEX="1")
        assert failed.returncode
        assert list(home.glob("version-*")) == [first] == [(home / "current").resolve()]
        upgraded = run(home / "install.sh", "--upgrade", "--root", root)
        assert upgraded.returncode == 0, upgraded.stderr
        assert list(home.glob("version-*")) == [(home / "current").resolve()] != [first]
        assert tomllib.loads(config.read_text()) == settings
        assert bluetooth.read_text() == "1\n"  # a later block is deliberate
        shutil.rmtree(root / "sys")
        doctor = [root / "usr/local/bin/roomprint-agent", "doctor", "--config", config]
        assert "knows this token as hall of site home" in run(*doctor, RUNTIME_DIRECTORY=str(spies)).stdout

    seen = (spies / "seen").read_text() + installed.stderr + upgraded.stderr
    assert "/agent/package" in seen
    assert code not in seen
    assert settings["token"] not in seen
    assert run(home / "install.sh", "--uninstall", "--root", root).returncode == 0
    assert [path for path in root.rglob("*") if path.is_symlink() or not path.is_dir()] == []
