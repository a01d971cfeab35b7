"""The daily pseudonym keys. They are kept apart from the database, so that no backup holds them."""

import os
import secrets
from io import FileIO
from pathlib import Path
from typing import Final, Protocol

KEY_BYTES: Final = 32


class KeyStore(Protocol):
    """Where the daily pseudonym keys are held."""

    def key(self, day: int) -> bytes:
        """The key of a day (counted from 1970, in UTC), made on first use."""

    def keep_only(self, days: range) -> None:
        """Destroy the keys of all other days, including any that a clock set too far ahead made."""


class KeyFolder:
    """Keys as files that only the server's user can read."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        # Backup programs that honour this tag leave the folder out (https://bford.info/cachedir/).
        tag = folder / "CACHEDIR.TAG"
        if not tag.exists():
            tag.write_text("Signature: 8a477f597d28d172789f06886806bc55\n")
        self._folder = folder

    def key(self, day: int) -> bytes:
        """Read a day's key, or make it if its file is missing or damaged."""
        path = self._folder / f"{day}.key"
        if not path.exists() or path.stat().st_size != KEY_BYTES:
            path.touch(mode=0o600)
            path.write_bytes(secrets.token_bytes(KEY_BYTES))
        return path.read_bytes()

    def keep_only(self, days: range) -> None:
        """Overwrite and delete the other days' files."""
        for path in self._folder.glob("*.key"):
            if int(path.stem) not in days:
                with path.open("r+b", buffering=0) as file:
                    overwrite_key(file)
                path.unlink()


def overwrite_key(file: FileIO) -> None:
    """Destroy the key at the start of a file that has just been opened, also on the disk."""
    file.write(bytes(KEY_BYTES))
    os.fsync(file.fileno())
