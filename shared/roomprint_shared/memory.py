"""How much memory this process may use, so that work that cannot fit is refused before it is killed."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Final

from roomprint_shared.errors import TooLargeError

OUT_OF_MEMORY: Final = "this is too large for the machine's memory; use fewer rows or monitors, or add memory"
# Python with numpy and scipy loaded.
_BASE_BYTES: Final = 100 * 2**20
_CGROUPS: Final = Path("/sys/fs/cgroup")


def check_fits(what: str, needed_bytes: float) -> None:
    """Raise TooLargeError if the work needs more memory than this process can ever have."""
    if (needed := needed_bytes + _BASE_BYTES) > limit_bytes():
        raise TooLargeError(
            f"{what} needs at least {needed / 2**20:,.0f} MB of memory, and this machine allows "
            f"{limit_bytes() / 2**20:,.0f} MB; use fewer rows or monitors, or add memory"
        )


@cache
def limit_bytes() -> float:
    """The least of the machine's memory, its container's or service's limit, and `ulimit`."""
    if sys.platform == "win32":  # it pages to disk, and then raises MemoryError
        return math.inf
    import resource

    limits = [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in _cgroup_limits():
        with suppress(OSError, ValueError):  # there is no such group, or its limit is "max"
            limits.append(int(file.read_text()))
    return min(limit for limit in limits if limit > 0)


def _cgroup_limits() -> list[Path]:
    """The limit files of a container in cgroups version 1, and of our group and its parents in version 2."""
    files = [_CGROUPS / "memory/memory.limit_in_bytes"]
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
        files += [_CGROUPS / group / "memory.max" for group in (own, *own.parents)]
    return files
