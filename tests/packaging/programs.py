"""Running programs as someone would who has no checkout and none of our settings."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.daemons import Daemon
from tests.reference import ROOT

UV = Path(sys.executable).with_name("uv")
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("ROOMPRINT_", "PYTHON", "VIRTUAL_ENV", "PG", "COMPOSE_"))
}


def run(*command, check=True, cwd="/", env=None, timeout=600):
    done = subprocess.run(
        command, cwd=cwd, env=CLEAN | (env or {}), capture_output=True, text=True, timeout=timeout
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def started(*command, log, env):
    return Daemon(command, log, cwd="/", env=CLEAN | env)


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
