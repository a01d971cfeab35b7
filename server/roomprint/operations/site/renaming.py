"""Giving things new names in surveys and maps, whose stored rows are never edited.

Each keeps a table of `{"zone": {stored label: today's name}, "floor": {...}}` that is applied as it is read.
A survey's may also list under "by_position" the labels that its rows with a position no longer have, and
under "rows" the new labels of single rows, which are kept under today's names.
"""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import count
from typing import Literal

import numpy as np

from roomprint.science.data.layout import Renaming
from roomprint.science.data.relabelling import RowLabel, relabelled
from roomprint.science.data.survey import Survey
from roomprint.storage import map_parts
from roomprint.storage.models import Json, Map, StoredSurvey, StoredWalk, WalkNote
from roomprint.storage.store import OpenSite

Kind = Literal["zone", "floor"]


def of(row: StoredSurvey | Map) -> Renaming:
    """Today's names for the zones and floors that a survey or map has stored."""
    return Renaming(row.renamed.get("zone", {}), row.renamed.get("floor", {}))


def rows_today(row: StoredSurvey, stored: Survey) -> Survey:
    """A survey's stored rows under today's names, with any new labels."""
    by_position = np.isin(stored.zone, row.renamed.get("by_position", [])) & stored.has_position
    renamed = of(row).survey(replace(stored, zone=np.where(by_position, "", stored.zone)))
    return relabelled(renamed, row_labels(row))


def names_today(row: StoredSurvey, kind: str) -> set[str]:
    """The zones, floors or monitors that a survey names, as stored or in its new labels."""
    today = row.renamed.get(kind, {})
    given = {label.get(kind) for label in row.renamed.get("rows", [])}
    return {name for name in (*(today.get(name, name) for name in row.summary[f"{kind}s"]), *given) if name}


def row_labels(row: StoredSurvey) -> list[RowLabel]:
    """The new labels of a survey's rows, in the rows' order."""
    return [RowLabel(**label) for label in row.renamed.get("rows", [])]


def set_row_labels(row: StoredSurvey, labels: Iterable[RowLabel]) -> None:
    """Replace the new labels of a survey's rows."""
    if (stored := list(map(asdict, labels))) != row.renamed.get("rows", []):
        row.renamed = {**row.renamed, "rows": stored}


def follow(site: OpenSite, table: type[StoredSurvey] | type[Map], kind: Kind, old: str, new: str) -> None:
    """Rename a label in every survey or map. An existing name merges the two; "" removes the label."""
    rows: Sequence[StoredSurvey | Map] = site.all(StoredSurvey) if table is StoredSurvey else site.all(Map)
    for row in rows:
        _rename(row, kind, old, new)
        if isinstance(row, StoredSurvey):
            names = Renaming(**{kind: {old: new}})
            set_row_labels(row, [label.renamed(names.of_zone, names.of_floor) for label in row_labels(row)])


def follow_zone_in_maps(site: OpenSite, old: str, new: str) -> None:
    """Rename a zone in every version. Where a zone that has since gone had the new name, they stay apart."""
    for row in site.all(Map):
        setup = map_parts.setup_of(row)
        stored = setup["zones"] if setup else map_parts.summary_of(row)["coverage"]
        if {old, new} <= (names := set(map(of(row).of_zone, stored))):
            candidates = (f"{new[:120]} ({number})" for number in count(2))
            _rename(row, "zone", new, next(name for name in candidates if name not in names))
        _rename(row, "zone", old, new)


def follow_positions(site: OpenSite, zone: str) -> None:
    """Take a zone's label off the survey rows that have a position, so that outlines decide their zone."""
    for row in site.all(StoredSurvey):
        set_row_labels(
            row,
            [
                replace(label, zone=None) if label.zone == zone and label.x is not None else label
                for label in row_labels(row)
            ],
        )
        if labels := {label for label in row.summary["zones"] if of(row).of_zone(label) == zone}:
            row.renamed = {
                **row.renamed,
                "by_position": sorted(labels.union(row.renamed.get("by_position", []))),
            }


def in_open_walks(site: OpenSite, kind: Kind, old: str, new: str) -> None:
    """Rename a zone or floor in the marks of walks that are not finished."""
    for walk in site.all(StoredWalk, StoredWalk.open):
        for note in site.db.query(WalkNote).filter_by(walk_id=walk.id, kind="mark"):
            if note.content[kind] == old:
                note.content = {**note.content, kind: new}


def summary_today(version: Map) -> Json:
    """A map's summary, with its zones under today's names."""
    rename, summary = of(version).of_zone, map_parts.summary_of(version)
    return summary | {
        "coverage": {rename(zone): cover for zone, cover in summary["coverage"].items()},
        "blind": {monitor: list(map(rename, zones)) for monitor, zones in summary["blind"].items()},
    }


def _rename(row: StoredSurvey | Map, kind: Kind, old: str, new: str) -> None:
    names = {old: old, **row.renamed.get(kind, {})}
    row.renamed = {
        **row.renamed,
        kind: {label: new if name == old else name for label, name in names.items()},
    }
