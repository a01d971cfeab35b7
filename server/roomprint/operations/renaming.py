"""Giving things new names in surveys and maps, whose stored rows are never edited.

Each keeps a table of `{"zone": {stored label: today's name}, "floor": {...}}` that is applied as it is read.
"""

from collections.abc import Sequence
from typing import Literal

from roomprint.operations.store import OpenSite
from roomprint.science.layout import Renaming
from roomprint.storage.models import Json, Map, Survey, Walk, WalkNote

Kind = Literal["zone", "floor", "device"]


def of(row: Survey | Map) -> Renaming:
    return Renaming(row.renamed.get("zone", {}), row.renamed.get("floor", {}))


def follow(site: OpenSite, table: type[Survey] | type[Map], kind: Kind, old: str, new: str) -> None:
    """`new` may be an existing name, which merges the two, or "", which takes the label away."""
    rows: Sequence[Survey | Map] = site.all(Survey) if table is Survey else site.all(Map)
    for row in rows:
        names = {old: old, **row.renamed.get(kind, {})}
        row.renamed = {
            **row.renamed,
            kind: {label: new if name == old else name for label, name in names.items()},
        }


def in_open_walks(site: OpenSite, kind: Kind, old: str, new: str) -> None:
    for walk in site.all(Walk, Walk.open):
        for note in site.db.query(WalkNote).filter_by(walk_id=walk.id, kind="mark"):
            if note.content[kind] == old:
                note.content = {**note.content, kind: new}


def summary_today(version: Map) -> Json:
    rename, summary = of(version).of_zone, version.summary
    return summary | {
        "coverage": {rename(zone): cover for zone, cover in summary["coverage"].items()},
        "blind": {monitor: list(map(rename, zones)) for monitor, zones in summary["blind"].items()},
    }
