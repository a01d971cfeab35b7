"""Cryptographic erasure: a file begins with the key to the rest, so that overwriting one page erases it all.

This hides nothing while the file exists. It spares an SD card from writing every byte again to delete it.
"""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO, RawIOBase
from pathlib import Path
from typing import Any, Final, Literal

from cryptography.hazmat.primitives.ciphers import Cipher
from cryptography.hazmat.primitives.ciphers.algorithms import ChaCha20
from typing_extensions import override

from roomprint.storage.keys import KEY_BYTES, overwrite_key

_CIPHER_BLOCK_BYTES: Final = 64  # ChaCha20's, which is quick also on a Pi without AES instructions


class EncryptedFile(RawIOBase):
    """A file's contents, to read or to append to. Positions and sizes do not count the key."""

    def __init__(self, path: Path, mode: Literal["r", "a"]) -> None:
        self._file = private_file(path, "r" if mode == "r" else "a+")
        self._position = 0 if mode == "r" else size_of(path)
        if mode == "a" and not self._position:
            self._file.truncate(0)
            write_all(self._file, secrets.token_bytes(KEY_BYTES))
        self._key = os.pread(self._file.fileno(), KEY_BYTES, 0)

    @override
    def readinto(self, buffer: Any) -> int:
        data = self._with_key_stream(os.pread(self.fileno(), len(buffer), KEY_BYTES + self._position))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    @override
    def write(self, data: Any) -> int:
        written = self._file.write(self._with_key_stream(data))
        self._position += written
        return written

    @override
    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = {os.SEEK_SET: 0, os.SEEK_CUR: self._position}[whence] + offset
        return self._position

    @override
    def readable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True

    @override
    def fileno(self) -> int:
        return self._file.fileno()

    @override
    def close(self) -> None:
        if hasattr(self, "_file"):  # Python also closes one that could not be opened
            self._file.close()
        super().close()

    def _with_key_stream(self, data: bytes) -> bytes:
        """Encrypts or decrypts what is at the present position."""
        block, within = divmod(self._position, _CIPHER_BLOCK_BYTES)
        stream = Cipher(ChaCha20(self._key, block.to_bytes(16, "little")), None).encryptor()
        stream.update(bytes(within))
        return stream.update(data)


def size_of(path: Path) -> int:
    """The size of an encrypted file's contents."""
    return max(path.stat().st_size - KEY_BYTES, 0)


def truncate(path: Path, size: int) -> None:
    """Cut an encrypted file's contents back to a size, if it has more."""
    if path.exists() and size_of(path) > size:
        os.truncate(path, KEY_BYTES + size)


@contextmanager
def erasing(path: Path) -> Iterator[None]:
    """Overwrite the key of the file, if any, that the block deletes or replaces. Open readers can go on."""
    if not path.exists():
        yield
        return
    with FileIO(path, "r+") as file:
        yield
        overwrite_key(file)


def private_file(path: Path, mode: str) -> FileIO:
    """A plain file. If it is new, only its owner may read it."""
    return FileIO(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))


def write_all(file: RawIOBase, data: bytes) -> None:
    """A nearly full disk may take only a part at a time."""
    while data:
        data = data[file.write(data) :]
