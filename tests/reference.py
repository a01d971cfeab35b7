"""Real recordings, which belong to their authors and are kept outside the project."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = Path(os.environ.get("ROOMPRINT_REFERENCE", ROOT.parent / "shared"))


def reference(relative):
    """The path of a real recording. Skips the test where it is absent."""
    path = REFERENCE / relative
    if not path.exists():
        pytest.skip(f"{relative} is third-party data, and ROOMPRINT_REFERENCE names no folder that has it")
    return path
