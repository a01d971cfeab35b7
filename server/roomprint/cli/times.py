"""Times on the command line."""

import re
import time
from typing import Final

_UNIT_S: Final = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}


def ago(text: str) -> float | None:
    """The Unix time that text such as 90s, 20m, 2h or 1d means, or None if it is not of that form."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text)
    return time.time() - float(found[1]) * _UNIT_S[found[2]] if found else None
