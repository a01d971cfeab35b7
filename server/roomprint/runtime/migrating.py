"""Migrating in a process of its own, so that a server does not hold Alembic's 13 MB until its next start."""

import multiprocessing
import os
import sys
import threading
from contextlib import nullcontext, suppress

from roomprint.settings import ServerSettings
from roomprint.storage.data_folder import lock_folder, open_database


def migrate_in_child(settings: ServerSettings) -> None:
    """Try to bring the schema up to date. Call it before any thread starts, since it forks.

    If it fails, nothing has changed: opening the database then tries again, and raises the error.
    """
    if sys.platform == "linux":  # elsewhere a fork is unsafe or impossible
        child = multiprocessing.get_context("fork").Process(target=_migrate, args=[settings], daemon=True)
        child.start()
        child.join()


def _migrate(settings: ServerSettings) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with (
        suppress(Exception, KeyboardInterrupt),
        nullcontext() if settings.nats_url else lock_folder(settings.data),
    ):
        open_database(settings).close()


def _end_with_parent() -> None:
    """Or the folder of a server that was killed would stay locked."""
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
