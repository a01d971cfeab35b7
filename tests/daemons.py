"""Real processes on loopback, for tests: our server and the services that it works with."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx2

from roomprint_shared.client import SiteClient

ADMIN_TOKEN = "admin-token-of-the-tests"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=60, what=None):
    """The first true value of `check`. The limit only ends a hang: it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"still waiting for {what or check} after {seconds} s"
        time.sleep(0.1)
    return value


def environment(settings):
    """Keyword arguments as settings: `database_url` is ROOMPRINT_DATABASE_URL."""
    given = {f"ROOMPRINT_{key.upper()}": str(value or "") for key, value in settings.items()}
    return {**os.environ, "ROOMPRINT_ADMIN_TOKEN": ADMIN_TOKEN, **given}


class Daemon:
    """A process that can be killed and started again, and whose output is kept in `log`."""

    def __init__(self, command, log, port=None, **options):
        self.command, self.log, self.port, self.options = [str(word) for word in command], log, port, options
        self.process = None

    def start(self, *, wait=True):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self.options)
        return self.wait() if wait else self

    def wait(self):
        eventually(self._started, 180, what=self.command[0])
        return self

    def is_ready(self):
        with socket.socket() as probe:
            return self.port is None or probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(60)

    def kill(self):
        self.stop(signal.SIGKILL)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.stop()

    def _started(self):
        assert self.process.poll() is None, self.log.read_text()
        return self.is_ready()


class Server(Daemon):
    """`roomprint serve`. Keyword arguments are its settings."""

    def __init__(self, folder, *, arguments=(), **settings):
        port = free_port()
        folder.mkdir(parents=True, exist_ok=True)
        self.data, self.url = folder / "data", f"http://127.0.0.1:{port}"
        command = [
            sys.executable,
            "-m",
            "roomprint",
            "serve",
            "--data",
            self.data,
            "--port",
            port,
            *arguments,
        ]
        super().__init__(command, folder / "server.log", port, env=environment(settings))

    def is_ready(self):
        try:
            return httpx2.get(f"{self.url}/healthz").is_success
        except httpx2.TransportError:
            return False

    def site(self, name="home", token=ADMIN_TOKEN):
        return SiteClient(self.url, name, token)


class TlsServer(Server):
    """`roomprint serve` with a certificate from a private CA, for loopback and one more address."""

    is_ready = Daemon.is_ready

    def __init__(self, folder, address="127.0.0.1"):
        self.ca, ca_key, cert, key = (
            folder / name for name in ("my ca.pem", "ca.key", "cert.pem", "key.pem")
        )
        new = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        authority = ["-subj", "/CN=authority", "-out", self.ca, "-keyout", ca_key]
        signed = ["-subj", "/CN=server", "-CA", self.ca, "-CAkey", ca_key, "-out", cert, "-keyout", key]
        names = [
            "-addext",
            f"subjectAltName=IP:127.0.0.1,IP:{address}",
            "-addext",
            "basicConstraints=CA:FALSE",
        ]
        for options in (authority, signed + names):
            subprocess.run([*new, *options], check=True, capture_output=True)
        super().__init__(folder, arguments=["--tls-cert", cert, "--tls-key", key])
        self.url = self.url.replace("http:", "https:")


class FakeTime:
    """A wall clock, by libfaketime, for the processes given its `environment`. Uptime is left alone."""

    def __init__(self, file):
        (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
        self._file = file
        self.environment = {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        }
        self.set(0)

    def set(self, ahead_s):
        new = self._file.with_suffix(".new")
        new.write_text(f"{ahead_s:+d}\n")
        new.rename(self._file)


class Worker(Daemon):
    """`roomprint work`."""

    def __init__(self, log, **settings):
        super().__init__([sys.executable, "-m", "roomprint", "work"], log, env=environment(settings))


class Nats(Daemon):
    def __init__(self, folder):
        port = free_port()
        self.url = f"nats://127.0.0.1:{port}"
        program = shutil.which("nats-server", path=f"{os.defpath}:/usr/sbin")
        command = [program, "--jetstream", "--store_dir", folder, "--addr", "127.0.0.1", "--port", port]
        super().__init__(command, folder / "nats.log", port)


class Postgres(Daemon):
    """Debian's PostgreSQL, in a folder of its own. Keyword arguments are its settings."""

    def __init__(self, **settings):
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.folder = Path(tempfile.mkdtemp(prefix="roomprint-postgres-"))
        options = {"cwd": self.folder}
        if os.getuid() == 0:  # it refuses to run as root
            shutil.chown(self.folder, "postgres")
            options["user"] = "postgres"
        data, port = self.folder / "data", free_port()
        init = [programs / "initdb", "-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(init, check=True, capture_output=True, **options)
        command = [programs / "postgres", "-D", data, "-p", port, "-h", "127.0.0.1", "-k", self.folder]
        command += [f"--{name}={value}" for name, value in settings.items()]
        super().__init__(command, self.folder / "postgres.log", port, **options)
        self._numbers = itertools.count()

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def is_ready(self):
        import psycopg

        try:
            psycopg.connect(self.url()).close()
        except psycopg.OperationalError:
            return False
        return True

    def new_database(self, copy_of=None):
        """The URL of an empty database, or of a copy of the one at another URL."""
        import psycopg

        name = f"test_{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {Path(copy_of or 'template1').name}")
        return self.url(name)

    def crash(self):
        """Its own abrupt stop, after which it must recover from its log."""
        self.stop(signal.SIGQUIT)

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)
