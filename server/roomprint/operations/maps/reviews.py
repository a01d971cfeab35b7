"""Building a new version and checking it against the active one, to decide what may go live.

A survey that fails its check is left out of the version that goes live, so other changes are not held up.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from roomprint.operations.maps.inputs import MapInputs
from roomprint.operations.site import floors
from roomprint.operations.site.held_maps import MapProblem
from roomprint.science.data.fingerprints import NOT_LISTENING
from roomprint.science.data.survey import Survey
from roomprint.science.maps import checks
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.progress import Progress
from roomprint.storage.models import Map, Monitor, StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import ConflictError
from roomprint_shared.wire import Radio

Builder = Callable[[MapInputs], RadioMap]


@dataclass(frozen=True)
class Draft:
    """A version that is ready to store. One with problems is held back, and need not have been built."""

    left_out: frozenset[int]  # surveys
    built: RadioMap | None
    problems: list[MapProblem] = field(default_factory=list)


@dataclass(frozen=True)
class ReviewResult:
    """The versions to store, in order, and the likely mistake of each survey that was checked."""

    drafts: list[Draft]
    mistakes: dict[int, str | None]


@dataclass(frozen=True)
class Review:
    """All that the checks need to know of a site. It is read at once, and then needs no database."""

    inputs: MapInputs  # today's
    before: MapInputs | None  # the active version's
    known_before: Survey  # its surveys' rows, labelled, without the levels of monitors that have changed
    trusted: frozenset[int]  # the surveys in the active version, unless a check has doubted them
    new: dict[int, str]  # the surveys to check, each as a message names it
    # Walks in one zone. That is how a spot that the map gets wrong is put right, so their label stands.
    spot_fixes: frozenset[int]
    zones: frozenset[str]
    pixels: Mapping[str, checks.PixelScale]

    @classmethod
    def of(cls, site: OpenSite, radio: Radio) -> Self:
        """Read today's inputs and the active version's."""
        inputs, active = MapInputs.today(site, radio), site.last(Map, Map.radio == radio, Map.active)
        before = MapInputs.of(active) if active else None
        live = {origin["id"] for origin in before.surveys} if before else set()
        stored = site.all(StoredSurvey, StoredSurvey.radio == radio, StoredSurvey.source != "self-survey")
        trusted = live - {row.id for row in stored if row.summary.get("mistake")}
        return cls(
            inputs,
            before,
            _still_known(site, active, before, trusted) if active and before else Survey.empty(),
            frozenset(trusted),
            {row.id: _title(row) for row in stored if row.enabled and row.id not in live},
            frozenset(row.id for row in stored if row.source != "table" and len(row.summary["zones"]) == 1),
            frozenset(zone.name for zone in site.all(StoredZone)),
            floors.pixel_scales(site),
        )

    def check(self, number: int, passed: Collection[int] = ()) -> checks.FailedCheck | None:
        """One survey's likeliest mistake, judged by the trusted surveys and the new ones that `passed`."""
        known = self.inputs.rows_of({*self.trusted, *passed} - {number})
        if not len(known) and number not in self.trusted:  # it is to replace them
            known = self.known_before
        return checks.check_survey(self.inputs.rows_of({number}), known, self.inputs.layout, self.pixels)

    def verdict(self, build: Builder, current: Builder, progress: Progress) -> ReviewResult:
        """Check the new surveys, build what passes, and compare that with the map that `current` loads."""
        problems: list[MapProblem] = []
        mistakes: dict[int, str | None] = {}
        for number, title in self.new.items():
            progress("checking the new surveys", 0)
            found = self.check(number, [other for other, mistake in mistakes.items() if not mistake])
            mistakes[number] = found and found.message
            if found and not (found.kind == "wrong_labels" and number in self.spot_fixes):
                problems.append(
                    MapProblem(kind=found.kind, message=f"{title}: {found.message}", surveys=[number])
                )
        left_out = frozenset(number for problem in problems for number in problem.surveys)
        if self.before is None and not len(self.inputs.without(left_out).survey):
            # There is no other map to keep, so this one goes live, and its surveys carry the warning.
            return ReviewResult([Draft(frozenset(), build(self.inputs))], mistakes)
        built = self._built_without(left_out, build)
        if built and (worse := self._worse(built, current, added := sorted(self.new.keys() - left_out))):
            blamed = f"with {', '.join(self.new[number] for number in added)}, " if added else ""
            problems.append(MapProblem(kind=worse.kind, message=blamed + worse.message, surveys=added))
            if not added:
                return ReviewResult([Draft(frozenset(), None if left_out else built, problems)], mistakes)
            left_out = left_out.union(added)
            built = self._built_without(left_out, build)
        if (
            built
            and len(self.inputs.survey)
            and (lost := checks.lost_zones(self.known_before, built, self.zones))
        ):
            problems.append(MapProblem(kind=lost.kind, message=lost.message, surveys=[]))
            return ReviewResult([Draft(frozenset(), None if left_out else built, problems)], mistakes)
        live = [Draft(left_out, built)] if built else []
        return ReviewResult(live + [Draft(frozenset(), None, problems)] * bool(problems), mistakes)

    def _built_without(self, left_out: frozenset[int], build: Builder) -> RadioMap | None:
        """None if leaving those surveys out leaves nothing, or just what the active version has."""
        rest = self.inputs.without(left_out)
        if left_out and (
            (self.trusted and not len(rest.survey)) or (self.before and rest.same_as(self.before))
        ):
            return None
        return build(rest)

    def _worse(self, built: RadioMap, current: Builder, added: list[int]) -> checks.FailedCheck | None:
        """Only more rows or another recipe are judged. A moved monitor or a new outline is a fact."""
        known = self.inputs.rows_of(self.trusted)
        if not (self.before and len(known)):
            return None
        more_rows = added or len(known) > len(self.before.rows_of(self.trusted))
        if more_rows or self.inputs.recipe != self.before.recipe:
            return checks.worse_on_known(known, current(self.before), built)
        return None


def review_of_import(site: OpenSite, radio: Radio) -> Review | None:
    """For checking a survey as it is imported; None if no map can be built, which its build will say."""
    with suppress(ConflictError):
        return Review.of(site, radio)
    return None


def _title(row: StoredSurvey) -> str:
    return f"survey {row.id} ({row.name})" if row.name else f"survey {row.id}"


def _still_known(site: OpenSite, active: Map, before: MapInputs, trusted: Collection[int]) -> Survey:
    rows = before.layout.label(before.rows_of(trusted))
    unchanged = [row.name for row in site.all(Monitor) if (row.changed or 0) <= active.created]
    return replace(
        rows, rssi=np.where(np.isin(rows.monitors, unchanged), rows.rssi, np.float32(NOT_LISTENING))
    )
