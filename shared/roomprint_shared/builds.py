"""Tells builds of the agent apart by their code, which changes more often than the version number does."""

import hashlib
from collections.abc import Iterator
from functools import cache
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Final

_AGENT_PACKAGES: Final = ("roomprint_agent", "roomprint_shared")


@cache
def agent_files() -> dict[str, bytes]:
    """The agent's files as installed here, by path. Read once, so a server's wheel matches its build."""
    return {path: data for name in _AGENT_PACKAGES for path, data in files_under(resources.files(name), name)}


@cache
def agent_build() -> str:
    """Twelve hex digits, which are the same wherever the agent's code is the same."""
    digest = hashlib.sha256()
    for path, data in sorted(agent_files().items()):
        if path.endswith(".py"):
            # A checkout on Windows has other line endings.
            digest.update(b"\0".join([path.encode(), data.replace(b"\r\n", b"\n"), b""]))
    return digest.hexdigest()[:12]


def files_under(folder: Traversable, path: str) -> Iterator[tuple[str, bytes]]:
    """The path and content of each file but bytecode, where `path` is what the folder is called."""
    for item in folder.iterdir():
        if item.is_file():
            yield f"{path}/{item.name}", item.read_bytes()
        elif item.name != "__pycache__":
            yield from files_under(item, f"{path}/{item.name}")
