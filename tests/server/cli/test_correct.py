import time

import pytest

from roomprint_shared.errors import BadInputError
from tests.harness import TAG


def test_a_correction_is_made_listed_and_undone(flat, roomprint, monkeypatch):
    flat.hear({TAG: "hall"}, 6, step=2)
    monkeypatch.setattr(time, "time", lambda: flat.now)
    assert (
        "tag was in study. Learned from 4 s"
        in roomprint("correct", "tag", "study", "--since", "1m", "--until", "1s").stderr
    )
    assert "1 tag study" in " ".join(roomprint("corrections", "tag").stdout.split())
    roomprint("undo-correction", "1")
    assert flat.get("/corrections") == {"corrections": []}
    with pytest.raises(BadInputError, match="'noon' is not a time"):
        roomprint("correct", "tag", "study", "--since", "noon")
