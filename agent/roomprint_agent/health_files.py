"""Each radio's latest health, which a running agent leaves in its runtime folder for `doctor`."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Final

from pydantic import ValidationError

from roomprint_shared.wire import Health, Radio

# The file is rewritten every second, so an older one is from an agent that has stopped or is stuck.
_FRESH_S: Final = 5.0


def write(folder: Path, radio: Radio, health: Health | None) -> None:
    """Replace the radio's file, or with None remove it. A full folder must not stop the monitor."""
    with suppress(OSError):
        if health is None:
            _file(folder, radio).unlink()
        else:
            draft = _file(folder, radio).with_suffix(".draft")
            draft.write_text(health.model_dump_json(), encoding="utf-8")
            draft.replace(_file(folder, radio))


def read(folder: Path, radio: Radio) -> Health | None:
    """None if no agent has just written it."""
    with suppress(OSError, ValidationError):
        if abs(time.time() - _file(folder, radio).stat().st_mtime) < _FRESH_S:
            return Health.model_validate_json(_file(folder, radio).read_bytes())
    return None


def _file(folder: Path, radio: Radio) -> Path:
    return folder / f"{radio}-health.json"
