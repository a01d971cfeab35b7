"""Giving things new names in surveys and maps, whose stored rows are never edited.

Each keeps a table of `{"zone": {stored label: today's name}, "floor": {...}}` that is applied as it is read.
"""

from collections.abc import Sequence
from typing import Literal

from roomprint.science.data.layout import Renaming
from roomprint.storage.models import Json, Map, StoredSurvey, StoredWalk, WalkNote
from roomprint.storage.store import OpenSite

Kind = Literal["zone", "floor"]


def of(row: StoredSurvey | Map) -> Renaming:
    """Today's names for the zones and floors that a survey or map has stored."""
    return Renaming(row.renamed.get("zone", {}), row.renamed.get("floor", {}))


def follow(site: OpenSite, table: type[StoredSurvey] | type[Map], kind: Kind, old: str, new: str) -> None:
    """Rename a label in every survey or map. An existing name merges the two; "" removes the label."""
    rows: Sequence[StoredSurvey | Map] = site.all(StoredSurvey) if table is StoredSurvey else site.all(Map)
    for row in rows:
        names = {old: old, **row.renamed.get(kind, {})}
        row.renamed = {
            **row.renamed,
            kind: {label: new if name == old else name for label, name in names.items()},
        }


def in_open_walks(site: OpenSite, kind: Kind, old: str, new: str) -> None:
    """Rename a zone or floor in the marks of walks that are not finished."""
    for walk in site.all(StoredWalk, StoredWalk.open):
        for note in site.db.query(WalkNote).filter_by(walk_id=walk.id, kind="mark"):
            if note.content[kind] == old:
                note.content = {**note.content, kind: new}


def summary_today(version: Map) -> Json:
    """A map's summary, with its zones under today's names."""
    rename, summary = of(version).of_zone, version.summary
    return summary | {
        "coverage": {rename(zone): cover for zone, cover in summary["coverage"].items()},
        "blind": {monitor: list(map(rename, zones)) for monitor, zones in summary["blind"].items()},
    }
