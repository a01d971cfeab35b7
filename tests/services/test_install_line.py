"""A monitor that joins but whose service never starts, with the printed install line and the real curl."""

import os
import shlex
import subprocess
import sys

from tests.daemons import Server


def test_a_join_whose_service_never_starts(tmp_path):
    root, programs = tmp_path / "root", tmp_path / "bin"
    programs.mkdir()
    (programs / "sudo").write_text('#!/bin/sh\nexec "$@"\n')
    (programs / "sudo").chmod(0o755)
    environment = os.environ | {
        "PATH": f"{programs}:{os.environ['PATH']}",
        "ROOMPRINT_PYTHON": sys.executable,
    }

    def refusal_of(line, folder):
        command = f"{line} --root {shlex.quote(str(folder))}"
        ran = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True)
        assert ran.returncode == 1
        assert ran.stderr.startswith("error: this join code is used up or has expired.")
        assert "401" not in ran.stderr
        return ran.stderr

    with Server(tmp_path / "server") as server:
        site = server.site()
        site.call("PUT", "", {})
        issued = site.call("POST", "/monitors/hall/join-code")
        line = issued["command"].replace(issued["server"], server.url)
        config = root / "etc" / "roomprint-agent" / "agent.toml"
        # The installer's last step before it starts the service.
        join = [sys.executable, "-m", "roomprint_agent", "join", server.url, "--code", issued["code"]]
        subprocess.run([*join, "--config", config], check=True)

        installation = site.call("GET", "/monitors/hall")["installation"]
        assert installation["state"] == "joined"
        assert "journalctl -u roomprint-agent" in installation["fix"]
        assert "has already joined as hall" in refusal_of(line, root)
        assert "Get a new install line" in refusal_of(line, tmp_path / "another machine")
        again = subprocess.run([*join, "--config", config], capture_output=True, text=True)
        assert "this join code is used up" in again.stderr

        (token,) = site.call("GET", "/tokens")["tokens"]
        site.call("DELETE", f"/tokens/{token['id']}")
        assert site.call("GET", "/monitors/hall")["installation"]["state"] == "token revoked"
        assert "Get a new install line" in refusal_of(line, root)
