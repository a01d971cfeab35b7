"""Running programs as someone would who has no checkout and none of our settings."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.reference import ROOT

UV = Path(sys.executable).with_name("uv")
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("ROOMPRINT_", "PYTHON", "VIRTUAL_ENV", "PG", "COMPOSE_"))
}


def run(*command, check=True, cwd="/", env=None):
    done = subprocess.run(
        command, cwd=cwd, env=CLEAN | (env or {}), capture_output=True, text=True, timeout=600
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


@contextmanager
def started(*command, log, env=None):
    with log.open("w") as file:
        process = subprocess.Popen(command, cwd="/", env=CLEAN | (env or {}), stdout=file, stderr=file)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(20)
        finally:
            process.kill()


def wait_until(condition, log, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.25)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def installed(folder, requirement):
    """The bin folder of a new environment that has this and nothing else."""
    run(UV, "venv", "--quiet", "--python", sys.executable, folder)
    run(UV, "pip", "install", "--quiet", "--python", folder, "-c", ROOT / "constraints.txt", requirement)
    return folder / "bin"


def tool(name):
    """A program on the PATH, or else conda-forge's build of it, kept in .tools/."""
    if found := shutil.which(name):
        return found
    prefix = ROOT / ".tools" / name
    if not (prefix / "bin" / name).exists():
        if not shutil.which("micromamba"):
            pytest.skip(f"needs {name}, or micromamba to install it")
        run("micromamba", "create", "--quiet", "--yes", "--prefix", prefix, "-c", "conda-forge", name)
    return prefix / "bin" / name
