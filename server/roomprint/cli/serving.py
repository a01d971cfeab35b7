"""Running the web application in this process."""

import gc
import logging
import socket
import sys
from pathlib import Path
from typing import Final

import uvicorn
from threadpoolctl import threadpool_limits

from roomprint import integrations
from roomprint.api.app import create_app
from roomprint.integrations.logs import configure_logging
from roomprint.operations.access import recovery
from roomprint.runtime import heap
from roomprint.runtime.base import Runtime
from roomprint.runtime.loops import Loop
from roomprint.runtime.migrating import migrate_in_child
from roomprint.runtime.single_machine import SingleMachine
from roomprint.settings import ServerSettings
from roomprint_shared.errors import ConflictError

log = logging.getLogger(__name__)

# The trackers' thread gives up the interpreter at every array operation. With Python's usual 5 ms it would
# wait that long to get it back each time while the web server is busy.
SWITCH_INTERVAL_S: Final = 0.0002
# Readings in flight are thousands of small objects, none in a cycle. Python would collect at every 700.
GC_THRESHOLD: Final = 50_000
# Longer than the slowest monitor's cadence, so that it keeps its connection.
KEEP_ALIVE_S: Final = 75
# The kernel closes a connection whose client has taken none of the waiting data for this long.
UNREAD_S: Final = 600


def prepare_process() -> None:
    """Set up logging, threads and garbage collection for a process that both tracks and serves."""
    configure_logging()
    heap.share_between_threads()
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    threadpool_limits(1)  # a tick's matrices are small, and idle BLAS threads spin
    gc.set_threshold(GC_THRESHOLD)
    gc.freeze()  # or each full collection would walk every imported library, and stall requests meanwhile


def run(
    settings: ServerSettings, port: int, tls_cert: Path | None = None, tls_key: Path | None = None
) -> None:
    """Serve until the process is told to stop. Port 0 takes any free port."""
    prepare_process()
    listener = _listen(settings.host, port)
    services = integrations.services(settings)
    migrate_in_child(settings)
    runtime = _runtime(settings)
    config = uvicorn.Config(
        create_app(runtime, lambda _: runtime.running(services)),
        ws="none",
        log_config=None,
        access_log=False,  # paths hold names, and for FIND3's scanners a token
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_S,
        timeout_graceful_shutdown=3,
        ssl_certfile=tls_cert,
        ssl_keyfile=tls_key,
    )
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"{'https' if tls_cert else 'http'}://{host}:{listener.getsockname()[1]}"
    if settings.admin_token is None and (token := recovery.first_admin_token(runtime.store)):
        print(f"The admin token, shown only this once: {token}")
        print(f"This link signs you in with it: {_browser_url(settings, url)}/#token={token}", flush=True)
    log.info("serving on %s", url)
    Loop("trimming the heap", heap.TRIM_PERIOD_S, heap.trim).start()
    uvicorn.Server(config).run([listener])


def _browser_url(settings: ServerSettings, listening_at: str) -> str:
    if settings.public_url:
        return str(settings.public_url).rstrip("/")
    return listening_at.replace("//0.0.0.0:", "//localhost:").replace("//[::]:", "//localhost:")


def _runtime(settings: ServerSettings) -> Runtime:
    if settings.nats_url is None:
        return SingleMachine(settings)
    from roomprint.runtime.cluster.replica import Replica

    return Replica(settings)


def _listen(host: str, port: int) -> socket.socket:
    """Open the port. This comes first, so that a failed start shows no token and migrates nothing."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2_048)
    except OSError as error:
        raise ConflictError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "linux":
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1_000 * UNREAD_S)
    return listener
