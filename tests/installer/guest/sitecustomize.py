"""Spares the emulator from compiling Python: a source that the host has compiled is taken from a cache.

Run as a script, it fills the cache:  sitecustomize.py CACHE WHEEL...
"""

import _imp
import builtins
import marshal
import os
import sys

_compile = builtins.compile


def _name(source):
    return _imp.source_hash(0, source).hex()


def _cached_compile(source, filename, mode, *arguments, **options):
    if mode == "exec" and isinstance(source, bytes) and not arguments and "flags" not in options:
        try:
            with open(f"/srv/bytecode/{_name(source)}", "rb") as file:  # noqa: PTH123 (slow to import)
                code = marshal.loads(file.read())
        except FileNotFoundError:
            pass
        else:
            _imp._fix_co_filename(code, os.fspath(filename))
            return code
    return _compile(source, filename, mode, *arguments, **options)


if __name__ == "__main__":
    import zipfile
    from pathlib import Path

    for wheel in map(zipfile.ZipFile, sys.argv[2:]):
        for source in (wheel.read(name) for name in wheel.namelist() if name.endswith(".py")):
            if not (entry := Path(sys.argv[1], _name(source))).exists():
                entry.write_bytes(marshal.dumps(_compile(source, "", "exec", dont_inherit=True)))
else:
    builtins.compile = _cached_compile
