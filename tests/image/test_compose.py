"""docker-compose.yml, brought up by Debian's Docker engine in the radio lab's guest.

The guest has no network, so it loads images that were built here. Its emulated processor has no AVX.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.daemons import free_port
from tests.image.buildah import SERVER_IMAGE
from tests.packaging.programs import run, tool
from tests.radio.lab.machine import boot
from tests.reference import ROOT

ENGINE_PACKAGES = (
    "docker.io containerd runc tini iptables libip4tc2 libip6tc2 libxtables12 libnftnl11 libmnl0"
)
MEMORY_MB = 6_000  # the guest keeps the images in memory
PATIENCE_S = 3_600


def prepare(images, folder):
    """Put the engine, Compose, the images and a checkout's files where the guest can read them."""
    run("apt-get", "-o", "APT::Sandbox::User=root", "download", *ENGINE_PACKAGES.split(), cwd=folder)
    for package in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", package, folder / "engine")
    shutil.copy(tool("docker-compose"), folder / "engine/usr/bin")
    images.build("docker.io/library/postgres:17", Path(__file__).with_name("postgres"))
    for file, name in {"server": SERVER_IMAGE, "database": "docker.io/library/postgres:17"}.items():
        images("push", name, f"docker-archive:{folder}/{file}.tar:{name}")


def start_engine(guest, folder):
    guest.shell(f"""
        cp -a {folder}/engine/usr /
        [ ! -d {folder}/engine/sbin ] || cp -a {folder}/engine/sbin/* /usr/sbin
        ln -sf iptables-nft /usr/sbin/iptables
        mkdir -p /var/lib/docker /srv/roomprint
        mount -t tmpfs -o size=4g tmpfs /var/lib/docker
        cp -a {ROOT}/docker-compose.yml {ROOT}/deploy /srv/roomprint
        systemd-run --property Delegate=yes dockerd
        timeout 300 sh -c 'until docker version; do sleep 2; done'
        docker load --input {folder}/server.tar
        docker load --input {folder}/database.tar
    """)


@pytest.fixture
def guest(images, tmp_path):
    prepare(images, tmp_path)
    with boot(free_port(), memory_mb=MEMORY_MB, patience_s=PATIENCE_S) as guest:
        start_engine(guest, tmp_path)
        yield guest


def test_one_command_gives_a_lasting_server_with_a_password_that_nobody_chose(guest):
    def compose(words):
        return guest.shell(f"cd /srv/roomprint && docker-compose {words}")

    def site(options=""):
        headers = f"-H 'Authorization: Bearer {token}' -H 'Content-Type: application/json'"
        return json.loads(
            guest.shell(f"curl -fsS {headers} {options} http://127.0.0.1:8000/api/v1/sites/home")
        )

    compose("up --detach --wait")
    token = compose("logs server").partition("http://localhost:8000/#token=")[2].split()[0]
    assert site("-X PUT -d {}")["name"] == "home"

    password = compose("exec -T server cat /run/database-password/pgpass").strip().rpartition(":")[2]
    assert len(password) == 48
    assert password not in compose("logs") + compose("config")
    log_in = "docker-compose exec -T -e PGPASSWORD={} database psql -h database -U roomprint -c 'SELECT 1'"
    assert guest.succeeds(f"cd /srv/roomprint && {log_in.format(password)}")
    assert not guest.succeeds(f"cd /srv/roomprint && {log_in.format('roomprint')}")

    compose("down")
    compose("up --detach --wait")
    assert site()["name"] == "home"
    assert "token" not in compose("logs server")
