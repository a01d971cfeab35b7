"""A survey as stored bytes: NumPy's documented .npz format, with no pickles."""

import io
from dataclasses import fields

import numpy as np

from roomprint.science.data.survey import Survey


def pack(survey: Survey) -> bytes:
    """A survey as a compressed .npz file, with one array per field."""
    arrays = {field.name: np.asarray(getattr(survey, field.name)) for field in fields(survey)}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> Survey:
    """The survey that `pack` stored."""
    with np.load(io.BytesIO(data), allow_pickle=False) as stored:
        arrays = dict(stored)
    return Survey.from_levels(arrays.pop("monitors").tolist(), **arrays)
