"""Running long work in a process of its own, so that it can neither stall ingest nor keep its memory."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, Final

from roomprint.operations.jobs.job_queue import Outcome
from roomprint.science.progress import Progress
from roomprint_shared.errors import RoomprintError, TooLargeError
from roomprint_shared.memory import OUT_OF_MEMORY

# How often `progress` is called at the least, which is also how soon work can be called off.
PULSE_S: Final = 0.5
# Well behind the serving process in the queue for a core.
NICENESS: Final = 10

# Children fork from a helper that has done the slow imports once, and has none of the server's threads.
_CONTEXT: Final = multiprocessing.get_context("forkserver")
_ABRUPT_END: Final = "the work ended abruptly; the machine may have run out of memory"
_OLD_PROCESSOR: Final = (
    "a library needs instructions that this processor lacks; the manual's Deployment page says how to mend it"
)


def preload(*modules: str) -> None:
    """Have every child start with these modules imported."""
    _CONTEXT.set_forkserver_preload(list(modules))


def run(work: Callable[[Progress], Outcome], progress: Progress) -> Outcome:
    """Do the work and return its outcome. If `progress` raises, the work is stopped."""
    ours, theirs = _CONTEXT.Pipe()
    child = _CONTEXT.Process(target=_serve, args=(theirs,), daemon=True)
    child.start()
    theirs.close()
    latest = ("starting", 0.0)
    try:
        ours.send(work)
        while True:
            if ours.poll(PULSE_S):
                message = ours.recv()
                if isinstance(message, Outcome):
                    return message
                if isinstance(message, Exception):
                    raise message
                latest = message
            progress(*latest)
    except (EOFError, ConnectionError) as error:
        child.join(PULSE_S)
        raise RoomprintError(_OLD_PROCESSOR if child.exitcode == -signal.SIGILL else _ABRUPT_END) from error
    finally:
        ours.close()
        child.kill()
        child.join()


def _serve(pipe: "Connection[Any, Any]") -> None:
    work = pipe.recv()
    threading.Thread(target=_end_with_parent, args=(pipe,), daemon=True).start()
    os.nice(NICENESS)
    try:
        pipe.send(work(lambda step, done: pipe.send((step, done))))
    except RoomprintError as error:
        pipe.send(error)
    except MemoryError:
        pipe.send(TooLargeError(OUT_OF_MEMORY))
    except Exception:  # noqa: BLE001 - the parent logs it, with this traceback
        pipe.send(RuntimeError(traceback.format_exc()))


def _end_with_parent(pipe: "Connection[Any, Any]") -> None:
    pipe.poll(None)  # the parent sends nothing more, so this returns when it is gone
    os._exit(1)
