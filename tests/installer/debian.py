"""A bare Debian 12 in the radio lab's guest, with folders that stand in for the package indexes."""

import hashlib
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

from roomprint.operations.access import installer
from tests.image.buildah import bare_debian
from tests.packaging.programs import run
from tests.radio.lab.machine import emulate, prepare
from tests.reference import ROOT

HERE = Path(__file__).parent
# What any installed Debian has, and curl for the install line.
PRESENT = "systemd,dbus,udev,kmod,iproute2,python3,curl,ca-certificates"
OFFERED = ("iw", "hostapd", "bluez", "python3-venv")
PATIENCE_S = 1_500


@contextmanager
def boot(server_port, folder):
    """The guest, whose /run/lab is `folder`."""
    prepare()  # first, as it updates apt's lists
    name, wheel = installer.agent_wheel()
    (folder / name).write_bytes(wheel)
    root = _prepared_root(folder / name)
    _precompile(root, folder / name)
    shutil.copytree(HERE / "guest", folder / "guest")
    (folder / "nothing").mkdir()
    shares = {"host": root, "layer": folder / "nothing", "lab": folder}
    with emulate(shares, server_port, ("shell", "true"), patience_s=PATIENCE_S) as machine:
        yield machine


def _prepared_root(agent_wheel):
    """Made once for each set of packages and pins. The guest's changes to it stay in the guest's memory."""
    recipe = b"".join(file.read_bytes() for file in (ROOT / "constraints.txt", HERE / "debian.py"))
    root = ROOT / ".tools" / "installer" / hashlib.sha256(recipe).hexdigest()[:12]
    if not (root / "srv/ready").exists():
        shutil.rmtree(root.parent, ignore_errors=True)
        root.mkdir(parents=True)
        run("tar", "--extract", "--file", bare_debian(PRESENT), "--directory", root, "--exclude=./dev/*")
        debs, wheels = root / "srv/debs", root / "srv/wheels"
        _download_debs(root, debs)
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", wheels]
        for_guest = ["--python-version=3.11", "--only-binary=:all:", "-c", ROOT / "constraints.txt"]
        run(*download, *for_guest, f"{agent_wheel}[agent]")
        (wheels / agent_wheel.name).unlink()
        run("dpkg-deb", "--extract", next(debs.glob("python3-pip-whl_*")), root / "srv/venv")
        run("dpkg-deb", "--extract", next(debs.glob("python3-setuptools-whl_*")), root / "srv/venv")
        (root / "srv/bytecode").mkdir()
        _precompile(root, *(root / "srv").rglob("*.whl"))
        (root / "srv/ready").touch()
    return root


def _download_debs(root, debs):
    """What apt would fetch for that root, with an index."""
    (debs / "partial").mkdir(parents=True)
    options = [f"Dir::State::status={root}/var/lib/dpkg/status", f"Dir::Cache::archives={debs}"]
    options += ["Dir::Cache::pkgcache=", "APT::Sandbox::User=root", "Debug::NoLocking=1"]
    apt = ["apt-get", "-qq", *(f"--option={option}" for option in options)]
    run(*apt, "install", "--download-only", "--no-install-recommends", *OFFERED)
    (debs / "Packages").write_text(run("apt-ftparchive", "packages", ".", cwd=debs).stdout)


def _precompile(root, *wheels):
    inside = [shutil.copy(file, root / "tmp") for file in (HERE / "guest/sitecustomize.py", *wheels)]
    script, *wheels = (f"/tmp/{Path(file).name}" for file in inside)
    run("chroot", root, "python3", "-I", script, "/srv/bytecode", *wheels)
    for file in inside:
        Path(file).unlink()
