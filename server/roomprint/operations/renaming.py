"""Giving a zone or floor a new name in surveys and maps, whose stored rows are never edited.

Each keeps a table of `{"zone": {stored label: today's name}, "floor": {...}}` that is applied as it is read.
"""

from dataclasses import replace
from typing import Literal

import numpy as np

from roomprint.operations.store import OpenSite
from roomprint.science import survey as science
from roomprint.science.fingerprints import Names
from roomprint.storage.models import Json, Map, Survey

Kind = Literal["zone", "floor"]


def in_surveys(site: OpenSite, kind: Kind, old: str, new: str) -> None:
    """`new` may be an existing name, which merges the two, or "", which takes the label away."""
    for row in site.all(Survey):
        row.renamed = _followed(row.renamed, kind, old, new)


def in_maps(site: OpenSite, kind: Kind, old: str, new: str) -> None:
    """Each version is then built again, under the new name, when it is next needed."""
    for row in site.all(Map):
        row.renamed = _followed(row.renamed, kind, old, new)
        row.built = row.built_at = None


def name_today(renamed: Json, kind: Kind, label: str) -> str:
    return str(renamed.get(kind, {}).get(label, label))


def applied(survey: science.Survey, renamed: Json) -> science.Survey:
    def today(kind: Kind, labels: Names) -> Names:
        distinct, which = np.unique(labels, return_inverse=True)
        return np.array([name_today(renamed, kind, label) for label in distinct.tolist()], np.str_)[which]

    return replace(survey, zone=today("zone", survey.zone), floor=today("floor", survey.floor))


def _followed(renamed: Json, kind: Kind, old: str, new: str) -> Json:
    names = {old: old, **renamed.get(kind, {})}
    return {**renamed, kind: {label: new if name == old else name for label, name in names.items()}}
