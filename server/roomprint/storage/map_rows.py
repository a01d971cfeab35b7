"""The rows that map versions were built from. Those of each survey or correction are stored once, as a part.

A version lists its monitors and its blocks. A block names such a part, and says how the version differs from
it: which rows it lacks, which monitors' levels no longer hold, and which labels have changed.
"""

import json
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select

from roomprint.science.data.fingerprints import Names, ever_listening
from roomprint.science.data.survey import Survey
from roomprint.storage import arrays, map_parts
from roomprint.storage.models import Json, Map, MapPart
from roomprint.storage.store import OpenSite

_NAMES: Final = ("zone", "floor", "device")
_LABELS: Final = (*_NAMES, "xy", "time", "channel", "virtual")
# How an .npz file begins. Parts that were stored before revision 0022 are in that format.
_NPZ: Final = b"PK"


class Source(NamedTuple):
    """Where one survey's or correction's rows are among a version's."""

    rows: slice
    offset: int  # what has been added to their numbers


class Block(NamedTuple):
    """One source's rows, ready to be stored."""

    part: int | bytes  # the id of a stored one, or the content of a new one
    changes: Json


def blocks(site: OpenSite, survey: Survey, sources: Mapping[str, Source]) -> dict[str, Block]:
    """Compare each source's rows with those that are stored for it. This is slow, and writes nothing."""
    stored, found = map_parts.last_whole(site, sources), {}
    for name, source in sources.items():
        rows = survey.take(source.rows)
        rows = replace(rows, row=rows.row - source.offset)
        numbering = {"offset": source.offset} if source.offset else {}
        if name in stored and (changes := _changes(_unpacked(stored[name][1]), rows)) is not None:
            found[name] = Block(stored[name][0], numbering | changes)
        else:
            found[name] = Block(_packed(rows), numbering)
    return found


def document(site: OpenSite, monitors: Sequence[str], blocks: Mapping[str, Block]) -> Json:
    """Store the parts that are new, and give the document from which `survey_of` reads the rows back."""
    listed = [
        {"part": part if isinstance(part, int) else map_parts.stored_whole(site, name, part), **changes}
        for name, (part, changes) in blocks.items()
    ]
    return {"monitors": list(monitors), "blocks": listed}


def survey_of(version: Map) -> Survey:
    """The rows that a version was built from, with their labels as they were then."""
    stored = map_parts.document(version, version.rows_part)
    query = select(MapPart.id, MapPart.content).where(MapPart.id.in_(b["part"] for b in stored["blocks"]))
    parts = {row.id: row.content for row in map_parts.session_of(version).execute(query)}
    each = [_changed(_unpacked(parts[block["part"]]), block) for block in stored["blocks"]]
    if "monitors" not in stored:  # before revision 0022, every part had just the version's own
        return Survey.joined(each)
    return Survey.joined([rows.with_monitors(stored["monitors"]) for rows in (Survey.empty(), *each)])


def _changes(base: Survey, rows: Survey) -> Json | None:
    """How `rows` differs from `base`; None if it has a row or a level that `base` lacks."""
    kept = np.isin(base.row, rows.row)
    if not np.array_equal(base.row[kept], rows.row):
        return None
    silent = set(compress(rows.monitors, ~ever_listening(rows.rssi)))
    changes: Json = {
        "without_rows": np.flatnonzero(~kept).tolist(),
        "without_monitors": [name for name in base.monitors if name in silent],
    }
    base = _changed(base, changes)
    if not np.array_equal(base.levels_at(rows.monitors), rows.rssi, equal_nan=True):
        return None
    changes["names"] = _not_empty((n, _new_names(getattr(base, n), getattr(rows, n))) for n in _NAMES)
    base = _changed(base, {"names": changes["names"]})
    changes["cells"] = _not_empty((n, _new_cells(getattr(base, n), getattr(rows, n))) for n in _LABELS)
    return _not_empty(changes.items())


def _changed(base: Survey, changes: Json) -> Survey:
    if "without_rows" in changes:
        base = base.take(np.delete(np.arange(len(base)), changes["without_rows"]))
    if without := set(changes.get("without_monitors", ())):
        base = base.with_monitors([name for name in base.monitors if name not in without])
    labels: dict[str, Any] = {"row": base.row + changes.get("offset", 0)}
    for label, names in changes.get("names", {}).items():
        labels[label] = np.array([names.get(name, name) for name in getattr(base, label).tolist()], np.str_)
    for label, cells in changes.get("cells", {}).items():
        values = labels.get(label, getattr(base, label)).tolist()
        for index, value in cells:
            values[index] = value
        labels[label] = np.array(values, getattr(base, label).dtype.type)
    return replace(base, **labels)


def _new_names(old: Names, new: Names) -> dict[str, str]:
    """For each name that most of its rows no longer have, the one that they have now."""
    pairs = Counter(zip(old.tolist(), new.tolist(), strict=True)).most_common()
    commonest = dict(pair for pair, _ in reversed(pairs))
    return {name: today for name, today in sorted(commonest.items()) if name != today}


def _new_cells(old: NDArray[Any], new: NDArray[Any]) -> list[tuple[int, Any]]:
    """The index and the value of each row that differs. Two unknown numbers are the same."""
    same = (old == new) | (np.isnan(old) & np.isnan(new)) if old.dtype.kind == "f" else old == new
    differing = np.flatnonzero(~same.reshape(len(old), -1).all(axis=1))
    return list(zip(differing.tolist(), new[differing].tolist(), strict=True))


def _not_empty(items: Iterable[tuple[str, Any]]) -> Json:
    return {key: value for key, value in items if value}


def _packed(rows: Survey) -> bytes:
    """A line of JSON and then the levels. An .npz file's headers would be larger than a correction."""
    rows = rows.with_monitors(list(compress(rows.monitors, ever_listening(rows.rssi))))
    head = {"monitors": rows.monitors} | {name: getattr(rows, name).tolist() for name in (*_LABELS, "row")}
    return zlib.compress(json.dumps(head).encode() + b"\n" + rows.rssi.astype("<f4").tobytes())


def _unpacked(content: bytes) -> Survey:
    if content.startswith(_NPZ):
        return arrays.unpack(content)
    head, _, levels = zlib.decompress(content).partition(b"\n")
    return Survey.from_levels(rssi=np.frombuffer(levels, "<f4"), **json.loads(head))
