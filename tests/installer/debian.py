"""A bare Debian 12 in the radio lab's guest, with folders that stand in for the package indexes."""

import hashlib
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

from roomprint.operations.access import installer
from tests.image.buildah import bare_debian
from tests.packaging.programs import run
from tests.radio.lab.machine import HERE as RADIO_LAB
from tests.radio.lab.machine import emulate, prepare
from tests.reference import ROOT

HERE = Path(__file__).parent
# What any installed Debian has, and curl for the install line.
PRESENT = "systemd,dbus,udev,kmod,iproute2,python3,curl,ca-certificates"
OFFERED = ("iw", "rfkill", "hostapd", "bluez", "python3-venv")
# What those depend on. The installer never names these, and the emulator is slow to unpack them.
LIBRARIES = "libasound2,libdw1,libglib2.0-0,libnl-genl-3-200,libnl-route-3-200,python3-distutils"
# Each monitor's files are in memory.
MEMORY_MB = 2_560
PATIENCE_S = 1_500


@contextmanager
def boot(server_port, folder):
    """The guest, whose /run/lab is `folder`."""
    lab = prepare()  # first, as it updates apt's lists
    name, wheel = installer.agent_wheel()
    (folder / name).write_bytes(wheel)
    root = _prepared_root(folder / name, lab)
    _precompile(root, folder / name)
    shutil.copytree(HERE / "guest", folder / "guest")
    for module in ("air.py", "ble_air.py"):
        shutil.copy(RADIO_LAB / "guest" / module, folder / "guest")
    (folder / "nothing").mkdir()
    shares = {"host": root, "layer": folder / "nothing", "lab": folder}
    with emulate(shares, server_port, ("shell", "true"), MEMORY_MB, PATIENCE_S) as machine:
        yield machine


def _prepared_root(agent_wheel, lab):
    """Made once for each set of packages and pins. The guest's changes to it stay in the guest's memory."""
    recipe = b"".join(file.read_bytes() for file in (ROOT / "constraints.txt", HERE / "debian.py"))
    root = ROOT / ".tools" / "installer" / hashlib.sha256(recipe + lab.name.encode()).hexdigest()[:12]
    if not (root / "srv/ready").exists():
        shutil.rmtree(root.parent, ignore_errors=True)
        root.mkdir(parents=True)
        tar = bare_debian(f"{PRESENT},{LIBRARIES}")
        run("tar", "--extract", "--file", tar, "--directory", root, "--exclude=./dev/*")
        run("cp", "--archive", "--link", lab / "layer/usr/lib/modules", root / "usr/lib")
        debs, wheels = root / "srv/debs", root / "srv/wheels"
        _download_debs(root, debs)
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", wheels]
        for_guest = ["--python-version=3.11", "--only-binary=:all:", "-c", ROOT / "constraints.txt"]
        run(*download, *for_guest, f"{agent_wheel}[agent]")
        (wheels / agent_wheel.name).unlink()
        for package in ("python3-pip-whl", "python3-setuptools-whl", "systemd-container"):
            run("dpkg-deb", "--extract", next(debs.glob(f"{package}_*")), root / "srv/unpacked")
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
    run(*apt, "install", "--download-only", "--no-install-recommends", *OFFERED, "systemd-container")
    (debs / "Packages").write_text(run("apt-ftparchive", "packages", ".", cwd=debs).stdout)


def _precompile(root, *wheels):
    inside = [shutil.copy(file, root / "tmp") for file in (HERE / "guest/sitecustomize.py", *wheels)]
    script, *wheels = (f"/tmp/{Path(file).name}" for file in inside)
    run("chroot", root, "python3", "-I", script, "/srv/bytecode", *wheels)
    for file in inside:
        Path(file).unlink()
