"""Where the surveys that are in use have been: by zone and by point."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Final

import numpy as np

from roomprint.operations.site import zones
from roomprint.operations.surveying import surveys
from roomprint.science.data.layout import Layout
from roomprint.science.data.survey import Survey
from roomprint.science.data.walks import ENOUGH_VISITS, SurveyCoverage, coverage
from roomprint.storage.models import StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.walks import CoveredPoint, ZoneCoverage
from roomprint_shared.wire import Radio

# A walk asks for the coverage every second, and must not read every survey each time.
_SURVEYS_CACHED: Final = 2 * surveys.MAX_SURVEYS

_Points = Counter[tuple[str, float, float]]  # fingerprints, by floor, x and y


def by_zone(site: OpenSite, radio: Radio, unstored: Iterable[Survey] = ()) -> list[ZoneCoverage]:
    """Each zone's measured fingerprints and visits, in the stored surveys and in any `unstored`."""
    layout = Layout(zones.layout_of(site).zones)
    parts = [_of_survey(row, layout) for row in _in_use(site, radio)]
    parts += [coverage(layout.label(survey)) for survey in unstored]
    fingerprints, visits = Counter[str](), Counter[str]()
    for zone, covered in (each for part in parts for each in part.items()):
        fingerprints[zone] += covered.fingerprints
        visits[zone] += covered.visits
    return [
        ZoneCoverage(
            zone=name,
            fingerprints=fingerprints[name],
            visits=visits[name],
            enough=visits[name] >= ENOUGH_VISITS,
        )
        for name in (zone.name for zone in site.all(StoredZone))
    ]


def by_point(site: OpenSite, radio: Radio) -> list[CoveredPoint]:
    """The positions of the measured rows in the stored surveys."""
    points = _Points()
    for row in _in_use(site, radio):
        # Only the newest is kept of each survey, since it may have thousands of points.
        entry, decided = _points_entry(row.id, row.digest), _decided(row)
        if (own := entry.get(decided)) is None:
            entry.clear()
            own = entry[decided] = _counted(_measured(row))
        points.update(own)
    return _described(points)


def points_of(survey: Survey) -> list[CoveredPoint]:
    """A survey's positions, to the nearest half metre."""
    return _described(_counted(survey))


def _counted(survey: Survey) -> _Points:
    placed = survey.take(survey.has_position)
    return Counter(zip(placed.floor.tolist(), *(np.round(placed.xy * 2) / 2).T.tolist(), strict=True))


def _described(points: _Points) -> list[CoveredPoint]:
    return [
        CoveredPoint(floor=f or None, x=x, y=y, fingerprints=count) for (f, x, y), count in points.items()
    ]


def _in_use(site: OpenSite, radio: Radio) -> Sequence[StoredSurvey]:
    walked = StoredSurvey.source != "self-survey"
    return site.all(StoredSurvey, StoredSurvey.radio == radio, StoredSurvey.enabled, walked)


def _measured(survey: StoredSurvey) -> Survey:
    """The labels of the rows that are neither virtual nor excluded, without their levels."""
    rows = surveys.rows_of(survey).with_monitors([])
    return rows.take(~rows.virtual & ~np.isin(rows.row, survey.excluded_rows))


def _decided(row: StoredSurvey) -> str:
    return json.dumps([row.id, row.created, row.renamed, row.excluded_rows])


def _of_survey(row: StoredSurvey, layout: Layout) -> dict[str, SurveyCoverage]:
    if not (entry := _cache_entry(row.digest, hash((_decided(row), layout)))):
        entry.append(coverage(layout.label(_measured(row))))
    return entry[0]


@lru_cache(_SURVEYS_CACHED)
def _cache_entry(digest: str, state: int) -> list[dict[str, SurveyCoverage]]:
    """Empty until the caller fills it, so that the cache keeps no database row alive."""
    return []


@lru_cache(_SURVEYS_CACHED)
def _points_entry(survey_id: int, digest: str) -> dict[str, _Points]:
    """The same, for a survey's points."""
    return {}
