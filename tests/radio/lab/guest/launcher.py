"""Runs `roomprint-agent` in a fork of a process that has already imported it.

Under emulation, importing takes a quarter of a minute.
"""

import ctypes
import multiprocessing
import os
import struct
import sys
from multiprocessing import forkserver

CONTEXT = multiprocessing.get_context("forkserver")
CAPABILITY_VERSION_3 = 0x20080522


def preload(modules):
    CONTEXT.set_forkserver_preload(["__main__", *modules])
    forkserver.ensure_running()


def launch(name, arguments, environment, privileged):
    """Gives the process, and a file that is its standard input."""
    os.mkfifo(typed := f"/run/{name}.{os.urandom(4).hex()}.in")
    keyboard = os.fdopen(os.open(typed, os.O_RDWR), "w", buffering=1)
    log = f"/run/{name}.log"
    os.close(os.open(log, os.O_CREAT | os.O_TRUNC))
    process = CONTEXT.Process(target=_run, args=(arguments, environment, privileged, typed, log))
    process.start()
    return process, keyboard


def _run(arguments, environment, privileged, typed, log):
    from roomprint_agent.__main__ import main

    os.environ.update(environment)
    sys.stdin = os.fdopen(os.open(typed, os.O_RDONLY))
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    if not privileged:
        assert ctypes.CDLL(None).capset(struct.pack("Ii", CAPABILITY_VERSION_3, 0), bytes(24)) == 0
    sys.argv = ["roomprint-agent", *arguments]
    main()
