"""Start a command line, turning expected failures into one sentence and an exit status."""

import logging
import sys
from importlib import import_module

from roomprint_shared.errors import RoomprintError
from roomprint_shared.memory import OUT_OF_MEMORY

_EXTRA_OF_MODULE = {"psycopg": "postgres", "nats": "cluster"}


def launch(module: str, *, extra: str) -> None:
    """Run the `app` of `module`, whose dependencies come with the distribution's `extra`."""
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    try:
        import_module(module).app()
    except ModuleNotFoundError as error:
        needed = _EXTRA_OF_MODULE.get(error.name or "", extra)
        sys.exit(
            f"error: this command needs the '{needed}' extra ({error.name} is missing). "
            f"Install roomprint[{needed}]; in a checkout: pip install '.[{needed}]'"
        )
    except MemoryError:
        sys.exit(f"error: {OUT_OF_MEMORY}")
    except OSError as error:
        cause = error.strerror or error  # without Python's "[Errno 2]"
        sys.exit(f"error: {error.filename}: {cause}" if error.filename else f"error: {cause}")
    except RoomprintError as error:
        sys.exit(f"error: {error}")
