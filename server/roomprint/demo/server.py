"""A real server in its own process, with a temporary data folder."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

import httpx2

from roomprint_shared.errors import UnavailableError

HOST: Final = "127.0.0.1"
# A first start on a Pi, with no compiled modules yet, is the slow case.
START_TIMEOUT_S: Final = 120
STOP_TIMEOUT_S: Final = 15


@dataclass(frozen=True)
class Server:
    """A running server, its admin token and the file that it logs to."""

    url: str
    token: str
    process: subprocess.Popen[bytes]
    log: Path

    @property
    def data(self) -> Path:
        """Its data folder."""
        return self.log.with_name("data")

    def check_running(self) -> None:
        """Raise, with the end of the server's log, if its process has ended."""
        if self.process.poll() is not None:
            last_lines = "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])
            raise UnavailableError(f"the demo's server has stopped. Its log ends with:\n{last_lines}")


@contextmanager
def temporary_server(port: int) -> Iterator[Server]:
    """Serves on loopback, on this port or, for 0, any free one."""
    port = _free_port(port)
    token = secrets.token_hex(16)
    # The user's own settings could point it at their real database or broker.
    environment = {
        name: value for name, value in os.environ.items() if not name.upper().startswith("ROOMPRINT_")
    }
    with TemporaryDirectory(prefix="roomprint-demo-") as folder, Path(folder, "log").open("wb") as log:
        process = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "roomprint",
                "serve",
                "--data",
                "data",
                "--host",
                HOST,
                "--port",
                str(port),
            ],
            cwd=folder,
            env=environment | {"ROOMPRINT_ADMIN_TOKEN": token},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        try:
            server = Server(f"http://{HOST}:{port}", token, process, Path(log.name))
            _wait_until_healthy(server)
            yield server
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(STOP_TIMEOUT_S)
            process.kill()
            process.wait()


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server((HOST, wanted)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise UnavailableError(
            f"cannot use port {wanted} ({reason}); leave out --port for a free one"
        ) from error


def _wait_until_healthy(server: Server) -> None:
    deadline = time.monotonic() + START_TIMEOUT_S
    with httpx2.Client() as http:
        while time.monotonic() < deadline:
            server.check_running()
            with suppress(httpx2.TransportError):
                if http.get(f"{server.url}/healthz").is_success:
                    return
            time.sleep(0.1)
    raise UnavailableError(f"the demo's server did not answer within {START_TIMEOUT_S} s")
