"""Builds and runs images with Debian's buildah. It needs root, but no Docker engine and no image registry.

A bare Debian with its own Python stands in for the base image, under that image's name.
"""

import hashlib
import json
import ssl
from pathlib import Path

from tests.packaging.programs import run
from tests.reference import ROOT

CACHE = ROOT / ".tools" / "image"
BASE_IMAGE = "docker.io/library/python:3.11-slim-bookworm"
SERVER_IMAGE = "docker.io/library/roomprint-server:latest"  # as Compose names it
PYTHON_PACKAGES = "python3-venv,python3-dev,python-is-python3,ca-certificates"
BUILD_LIMIT_S = 3_600  # it only ends a hang


def bare_debian(packages):
    """A tar of Debian 12 with these packages and no others, made once."""
    tar = CACHE / f"{hashlib.sha256(packages.encode()).hexdigest()[:12]}.tar"
    if not tar.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        sources = [str(path) for path in Path("/etc/apt").rglob("debian.sources")]
        partial = CACHE / f"partial-{tar.name}"
        options = ["--variant=minbase", f"--include={packages}", "--dpkgopt=force-unsafe-io"]
        run("mmdebstrap", *options, "bookworm", partial, *sources, timeout=BUILD_LIMIT_S)
        partial.rename(tar)
    return tar


class Images:
    """A store of images and containers in one folder."""

    def __init__(self, folder):
        self.command = ["buildah", "--storage-driver=vfs", f"--root={folder}/root", f"--runroot={folder}/run"]

    def __call__(self, *arguments, cwd="/"):
        return run(*self.command, *arguments, cwd=cwd, timeout=BUILD_LIMIT_S).stdout.strip()

    def build(self, name, context, file="Dockerfile"):
        options = ["--isolation=chroot", "--pull-never", "--format=docker", f"--file={file}"]
        self("bud", *options, f"--tag={name}", ".", cwd=context)

    def build_server(self):
        """Build deploy/Dockerfile as it is. The stand-in's pip trusts what this machine trusts."""
        container, trusted = self("from", "scratch"), "/etc/ssl/build-authorities.crt"
        self("add", container, bare_debian(PYTHON_PACKAGES), "/")
        self("copy", container, Path(ssl.get_default_verify_paths().cafile).resolve(), trusted)
        self("config", "--env=PATH=/usr/local/bin:/usr/sbin:/usr/bin", f"--env=PIP_CERT={trusted}", container)
        self("commit", "--rm", "--format=docker", container, BASE_IMAGE)
        self.build(SERVER_IMAGE, ROOT, "deploy/Dockerfile")

    def config(self, image):
        """An image's user, command, health check and so on."""
        return json.loads(self("inspect", "--type=image", image))["Docker"]["config"]

    def inside(self, container, *command, env=None):
        """The command line that runs a program in a container, as the image's user, on the host's network."""
        settings = [f"--env={name}={value}" for name, value in (env or {}).items()]
        return [*self.command, "run", "--isolation=chroot", *settings, container, "--", *command]
