"""What the commands say about a map version that waits."""

from collections.abc import Iterator
from typing import Any


def why_it_waits(radio: str, waiting: dict[str, Any] | None) -> Iterator[str]:
    """Sentences on a site's `needs[radio]["waiting"]`: the reasons, and the commands that deal with them."""
    if waiting is None:
        return
    for problem in waiting["problems"]:
        yield f"Version {waiting['version']} of the {radio} map waits for an admin: {problem['message']}."
    culprits = " ".join(str(number) for problem in waiting["problems"] for number in problem["surveys"])
    aside = f", or `roomprint map set-aside {culprits}`" if culprits else ""
    yield f"Run `roomprint map preview --radio {radio}`, `roomprint map accept --radio {radio}`{aside}."
