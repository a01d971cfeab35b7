"""Running long work in a process of its own, so that it can neither stall ingest nor keep its memory."""

import multiprocessing
import os
import pickle
import queue
import signal
import subprocess
import sys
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
# A child's imports take seconds, so it waits this long for more work. Then it ends, and its memory is free.
IDLE_S: Final = 20.0

_ABRUPT_END: Final = "the work ended abruptly; the machine may have run out of memory"
_OLD_PROCESSOR: Final = (
    "a library needs instructions that this processor lacks; the manual's Deployment page says how to mend it"
)


class _Child:
    """A process that does one piece of work after another."""

    def __init__(self) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        with theirs:
            # multiprocessing's own ways to start one leave a helper process behind.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # Ctrl-C is for the server, which then ends its children
            )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def end(self) -> int:
        """Kill it, unless it has ended by itself, and return its exit code."""
        self._process.kill()
        self.pipe.close()
        return self._process.wait()


class _Spare:
    """Keeps the child that finished last, for `IDLE_S`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: tuple[_Child, threading.Timer] | None = None

    def take(self) -> _Child:
        """The spare child, or else a new one."""
        child = self._swap(None)
        if child and child.is_alive:
            return child
        return _Child()

    def keep(self, child: _Child | None) -> None:
        """Make this the spare child, and end the one that was."""
        if before := self._swap(child):
            before.end()

    def _swap(self, child: _Child | None) -> _Child | None:
        with self._lock:
            before, self._kept = self._kept, None
            if child:
                self._kept = child, (timer := threading.Timer(IDLE_S, self.keep, [None]))
                timer.daemon = True
                timer.start()
        if before:
            before[1].cancel()
        return before[0] if before else None


_SPARE: Final = _Spare()


def run(work: Callable[[Progress], Outcome], progress: Progress) -> Outcome:
    """Do the work and return its outcome. If `progress` raises, the work is stopped."""
    child = _SPARE.take()
    try:
        result = _result(child, work, progress)
    except (EOFError, ConnectionError) as error:
        raise RoomprintError(_OLD_PROCESSOR if child.end() == -signal.SIGILL else _ABRUPT_END) from error
    except BaseException:
        child.end()
        raise
    if isinstance(result, Exception):
        child.end()  # it may be short of memory, or half-way through an import
        raise result
    _SPARE.keep(child)
    return result


def _result(child: _Child, work: Callable[[Progress], Outcome], progress: Progress) -> Outcome | Exception:
    child.pipe.send(work)
    latest = ("starting", 0.0)
    while True:
        if child.pipe.poll(PULSE_S):
            message = child.pipe.recv()
            if isinstance(message, Outcome | Exception):
                return message
            latest = message
        progress(*latest)


def _serve(pipe: "Connection[Any, Any]") -> None:
    """The child's main loop."""
    os.nice(NICENESS)
    pickled = queue.SimpleQueue[bytes]()
    threading.Thread(target=_receive, args=(pipe, pickled), daemon=True).start()
    while True:
        try:
            pipe.send(pickle.loads(pickled.get())(lambda step, done: pipe.send((step, done))))
        except RoomprintError as error:
            pipe.send(error)
        except MemoryError:
            pipe.send(TooLargeError(OUT_OF_MEMORY))
        except Exception:  # noqa: BLE001 - the parent logs it, with this traceback
            pipe.send(RuntimeError(traceback.format_exc()))


def _receive(pipe: "Connection[Any, Any]", pickled: queue.SimpleQueue[bytes]) -> None:
    """Pass on the parent's work, and end the process as soon as the parent is gone."""
    try:
        while True:
            pickled.put(pipe.recv_bytes())
    finally:
        os._exit(1)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
