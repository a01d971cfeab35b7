"""What a map is made of: a site's surveys and layout as they stand today, or as a version recorded them."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import compress
from typing import Final

import numpy as np
from pydantic import TypeAdapter

from roomprint.operations.jobs import map_sources
from roomprint.operations.site import renaming, zones
from roomprint.operations.site.settings import settings_of
from roomprint.operations.surveying import corrections, surveys
from roomprint.science.data import survey as science
from roomprint.science.data.fingerprints import NOT_LISTENING, Floats, Ints, any_heard, ever_listening
from roomprint.science.data.layout import Layout, Renaming
from roomprint.science.data.walks import coverage
from roomprint.science.maps import links
from roomprint.science.maps.radio_map import Recipe
from roomprint.storage import map_parts, map_rows
from roomprint.storage.map_rows import Source
from roomprint.storage.models import Json, Map, Monitor, StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import ConflictError
from roomprint_shared.wire import Radio

_LAYOUT: Final = TypeAdapter(Layout)


@dataclass(frozen=True)
class MapInputs:
    """The joined surveys, layout and recipe that one map is built from."""

    survey: science.Survey  # empty on a site that nobody has surveyed
    layout: Layout
    recipe: Recipe
    # Rows are numbered on from one survey to the next: row r of `survey` is row r - offset of the
    # last of these whose offset is below r. Corrections' rows are in none, and are numbered 0.
    surveys: list[Json]
    corrections: tuple[int, ...] = ()  # the id for each of their rows, which come last; only today's have it

    @classmethod
    def today(cls, site: OpenSite, radio: Radio) -> "MapInputs":
        """The inputs as the site now stands, without excluded rows and moved monitors' old levels."""
        if not map_sources.can_build(site, radio):
            raise ConflictError(f"the site has no {radio} survey yet")
        enabled = site.all(StoredSurvey, StoredSurvey.radio == radio, StoredSurvey.enabled)
        stored = [row for row in enabled if row.source != "self-survey"]
        changed = {monitor.name: monitor.changed for monitor in site.all(Monitor)}
        parts, origins, offset = [], [], 0
        for row in stored:
            rows = surveys.rows_of(row)
            origins.append({"id": row.id, "offset": offset})
            parts.append(replace(still_true(rows, _measured(rows, row), changed), row=rows.row + offset))
            parts[-1] = parts[-1].take(~np.isin(rows.row, row.excluded_rows))
            offset += int(rows.row.max())
        corrected: list[int] = []
        for correction, rows in corrections.map_rows(site, radio):
            parts.append(still_true(rows, np.full(len(rows), correction.created), changed))
            corrected += [correction.id] * int(any_heard(parts[-1].rssi).sum())
        survey = science.Survey.joined([science.Survey.empty(), *parts])
        in_use = np.isin(survey.zone, [zone.name for zone in site.all(StoredZone)])
        survey = replace(survey, zone=np.where(in_use, survey.zone, "")).take(any_heard(survey.rssi))
        if radio == "ble":  # its channels 37 to 39 are all at 2.4 GHz, and must not be taken for Wi-Fi's
            survey = replace(survey, channel=survey.channel * 0)
        located = {monitor.name for monitor in map_sources.located_monitors(site, radio)}
        layout = zones.layout_of(site)
        for row in [row for row in enabled if row.source == "self-survey"][-1:]:
            origins.append({"id": row.id, "offset": offset})
            layout = replace(layout, links=tuple(_links_still_true(row, changed).readings()))
        if not len(survey) and not located:
            raise ConflictError(
                f"every monitor in the {radio} surveys has since been moved, replaced or deleted, "
                "or every row is excluded; survey again"
            )
        layout = layout.among(located | set(survey.monitors))
        return cls(_without_names(survey), layout, settings_of(site.row).recipe, origins, tuple(corrected))

    @classmethod
    def of(cls, version: Map, *, as_named_then: bool = False) -> "MapInputs":
        """The inputs that a version stored, by default with today's names for zones and floors."""
        names = Renaming() if as_named_then else renaming.of(version)
        survey, layout = map_rows.survey_of(version), _LAYOUT.validate_python(map_parts.layout_of(version))
        recipe = Recipe.model_validate(version.recipe)
        return cls(
            names.survey(survey), names.layout(layout), recipe, map_parts.summary_of(version)["surveys"]
        )

    def rows_of(self, surveys: Collection[int]) -> science.Survey:
        """The rows that came from some of the surveys, at the monitors that listened to those."""
        return _listened_to(self.survey.take(np.isin(self._origins(), list(surveys))))

    def without(self, surveys: Collection[int]) -> "MapInputs":
        """The inputs as they would be if some surveys were set aside."""
        if not surveys:
            return self
        rest = _listened_to(self.survey.take(~np.isin(self._origins(), list(surveys))))
        return replace(
            self, survey=rest, surveys=[each for each in self.surveys if each["id"] not in surveys]
        )

    def same_as(self, other: "MapInputs") -> bool:
        """Whether both have the same levels at the same places, and the same layout and recipe."""
        one, two = self.survey, other.survey
        return (
            (self.layout, self.recipe, one.monitors) == (other.layout, other.recipe, two.monitors)
            and np.array_equal(one.rssi, two.rssi, equal_nan=True)
            and np.array_equal(one.xy, two.xy, equal_nan=True)
            and np.array_equal(one.zone, two.zone)
        )

    def _origins(self) -> Ints:
        """(rows,): the id of each row's survey; 0 for a correction's."""
        ids = np.array([0, *(origin["id"] for origin in self.surveys)])
        return ids[np.searchsorted([origin["offset"] for origin in self.surveys], self.survey.row)]

    def sources(self) -> dict[str, Source]:
        """Where each survey's and correction's rows are, by a name that it keeps in every version."""
        offsets = {f"survey {origin['id']}": origin["offset"] for origin in self.surveys}
        names = [f"survey {number}" for number in self._origins().tolist() if number]
        names += [f"correction {number}" for number in self.corrections]
        found, start = {}, 0
        for name, count in Counter(names).items():
            found[name] = Source(slice(start, start + count), offsets.get(name, 0))
            start += count
        return found

    def stored_layout(self) -> Json:
        """The layout, as a version stores it."""
        return dict(_LAYOUT.dump_python(self.layout, mode="json"))

    def summary(self) -> Json:
        """What a version records of its inputs: their origins, size and coverage."""
        survey = self.layout.label(self.survey)
        covered = coverage(survey)
        watched = {zone: ever_listening(survey.rssi[survey.zone == zone]) for zone in covered}
        return {
            "surveys": self.surveys,
            "fingerprints": len(survey),
            "coverage": {zone: cover._asdict() for zone, cover in covered.items()},
            # Per monitor, the zones where it was never listening.
            "blind": {
                monitor: [zone for zone in covered if not watched[zone][column]]
                for column, monitor in enumerate(survey.monitors)
            },
        }


def _without_names(survey: science.Survey) -> science.Survey:
    """Maps need to tell devices apart, not to name them, and outlive the devices that they would name.

    A correction's device is only an id. It takes no number, which would shift those of the others.
    """
    named = (survey.row > 0) & (survey.device != "")
    numbers = np.searchsorted(np.unique(survey.device[named]), survey.device) + 1
    return replace(survey, device=np.where(named, np.char.add("device-", numbers.astype(str)), survey.device))


def _links_still_true(stored: StoredSurvey, changed: dict[str, float | None]) -> links.Links:
    """A self-survey's links, without excluded rows and monitors since deleted, moved or replaced."""
    rows = surveys.rows_of(stored)
    gone = [
        name
        for number, name in enumerate(rows.monitors, start=1)
        if name not in changed or (changed[name] or 0) > stored.created or number in stored.excluded_rows
    ]
    return links.from_survey(rows, gone)


def _measured(rows: science.Survey, stored: StoredSurvey) -> Floats:
    """The latest time at which each row can have been measured."""
    # Rows that the server timed while its clock was behind would seem older than a move that came first.
    times = np.full(len(rows), np.nan) if stored.summary.get("clock_was_behind") else rows.time
    return np.fmin(times, stored.created)


def still_true(rows: science.Survey, measured: Floats, changed: dict[str, float | None]) -> science.Survey:
    """Without deleted monitors, and without what any monitor measured before it was moved or replaced."""
    rows = rows.with_monitors([name for name in rows.monitors if name in changed])
    since = np.array([changed[name] or -np.inf for name in rows.monitors])
    rssi = np.where(measured[:, None] < since, np.float32(NOT_LISTENING), rows.rssi)
    return _listened_to(replace(rows, rssi=rssi))


def _listened_to(rows: science.Survey) -> science.Survey:
    """Without the monitors that were never listening."""
    return rows.with_monitors(list(compress(rows.monitors, ever_listening(rows.rssi))))
