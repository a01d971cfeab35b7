"""Putting a site's setup back as a version recorded it. Each step is described before it is taken."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import shapely

from roomprint.operations.jobs import job_queue
from roomprint.operations.maps.setups import Setup, SurveySetup, ZoneSetup
from roomprint.operations.site import floors, renaming, zones
from roomprint.science.maps.checks.problems import listed
from roomprint.storage import map_parts
from roomprint.storage.models import Correction, Map, Monitor, StoredSurvey, StoredZone
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import RADIOS, Radio


@dataclass(frozen=True)
class Step:
    """One change, as a sentence and as the function that makes it."""

    sentence: str
    take: Callable[[], object]
    both_radios: bool = True  # whether it also changes the other radio's map


class Restoration:
    """The steps from today's setup to a version's. Making one changes nothing."""

    def __init__(self, site: OpenSite, version: Map) -> None:
        self._site, self._version = site, version
        self._now, self._then = Setup.today(site), Setup.of(site, version)
        self._surveys = {number: self._restored(number) for number in self._now.surveys}
        later = self._now.zones.keys() - self._then.zones.keys()
        self._kept = {name for name in later if self._stays(name)}
        self._removed = later - self._kept
        self.steps = [*self._zone_steps(), *self._survey_steps(), *self._room_steps()]

    def apply(self) -> None:
        """Take the steps. This radio needs no new version, since it has the one that they come from."""
        for step in self.steps:
            step.take()
        for radio in self._other_radios():
            job_queue.rebuild_maps(self._site, radio)

    def notes(self) -> Iterator[str]:
        """What is not restored, and what else follows."""
        site, version, now, then = self._site, self._version, self._now, self._then
        used = {origin["id"] for origin in map_parts.summary_of(version)["surveys"]}
        own = (StoredSurvey.radio == version.radio, StoredSurvey.source != "self-survey")
        for row in site.all(StoredSurvey, *own):
            if row.id not in used and self._surveys[row.id].enabled:
                yield f"Survey {row.id} is not in this version. It stays, and goes into the next one."
            if gone := self._removed.intersection(self._surveys[row.id].named_zones):
                yield (
                    f"Survey {row.id} names {_names(gone)}. Those rows take the zone drawn around them, "
                    "and any without a position are left out of maps until that zone is back."
                )
        for number in sorted(used - now.surveys.keys()):
            yield f"Survey {number} has been deleted. This version still has its rows, and the next will not."
        if self._kept:
            yield f"These zones stay, although this version does not have them: {_names(self._kept)}."
        if moved := [row.name for row in site.all(Monitor) if self._has_moved(row)]:
            yield f"This version ignores the monitors that were moved or replaced since: {_names(moved)}."
        if rescaled := [
            name for name, scale in then.scales.items() if scale and now.scales.get(name) != scale
        ]:
            yield f"The scale of {_names(rescaled)} stays as it is now, so outlines may not fit the picture."
        for radio in self._other_radios():
            yield f"Both radios share the zones, so a new version of the {radio} map is built."
        if then.inferred:
            yield (
                "An earlier release stored this version, so its zones and exclusions are worked out from its "
                "rows and outlines. Monitors' zones stay as they are, unless the zone is removed."
            )

    def _other_radios(self) -> list[Radio]:
        if not any(step.both_radios for step in self.steps):
            return []
        return [
            r
            for r in RADIOS
            if r != self._version.radio and self._site.count(Map, Map.radio == r, Map.active)
        ]

    def _restored(self, number: int) -> SurveySetup:
        """What is to be decided about a survey. Single rows are restored for the version's radio alone."""
        now, then = self._now.surveys[number], self._then.surveys.get(number)
        if then is None:  # it came later, but a merge of zones that now come back must be undone in it too
            back = self._then.zones.keys() - self._now.zones.keys()
            labels = {label: label if label in back and name else name for label, name in now.zones.items()}
            by_position = [label for label in now.by_position if labels[label] not in self._then.zones]
            return now.model_copy(update={"zones": labels, "by_position": by_position})
        if self._site.numbered(StoredSurvey, number).radio == self._version.radio:
            return then
        # The other radio's new labels stay, except that a merge must be undone in them too.
        earlier = {label.row: label for label in then.relabelled_rows}
        new_labels = [
            label if label.zone in self._then.zones else earlier.get(label.row, label)
            for label in now.relabelled_rows
        ]
        return then.model_copy(
            update={"enabled": now.enabled, "excluded_rows": now.excluded_rows, "relabelled_rows": new_labels}
        )

    def _stays(self, name: str) -> bool:
        """Whether a later zone is kept: something that is not restored needs it, and it replaced no zone."""
        now, then = self._now, self._then
        labels = [(zone, then.monitor_zones.get(key)) for key, zone in now.monitor_zones.items()]
        labels += [(zone, then.correction_zones.get(key)) for key, zone in now.correction_zones.items()]
        for number, restored in self._surveys.items():
            labels += [(zone, restored.zones.get(key)) for key, zone in now.surveys[number].zones.items()]
        if any(zone == name and old in then.zones and old not in now.zones for zone, old in labels):
            return False
        if any(_overlap(now.zones[name], zone) for zone in then.zones.values()):
            return False
        later = [survey for number, survey in self._surveys.items() if number not in then.surveys]
        needed = {zone for survey in later for zone in survey.named_zones}
        needed |= {zone for key, zone in now.correction_zones.items() if key not in then.correction_zones}
        needed |= {row.zone for row in self._site.all(Monitor) if row.zone and not self._is_restored(row)}
        # An inferred setup lacks the zones that had no outline and no rows, so this may be one of them.
        had_rows = any(name in survey.zones.values() for survey in then.surveys.values())
        return name in needed or (then.inferred and not now.zones[name].polygon and not had_rows)

    def _has_moved(self, monitor: Monitor) -> bool:
        return (monitor.changed or 0) > self._version.created

    def _is_restored(self, monitor: Monitor) -> bool:
        return monitor.name in self._then.monitor_zones and not self._has_moved(monitor)

    def _zone_steps(self) -> Iterator[Step]:
        now, then = self._now.zones, self._then.zones
        if back := then.keys() - now.keys():
            yield Step(f"These zones come back: {_names(back)}.", partial(self._draw, back))
        if self._removed:
            yield Step(f"These zones are removed: {_names(self._removed)}.", self._remove)
        redrawn = {
            name
            for name in then.keys() & now.keys()
            if (then[name].floor, then[name].polygon) != (now[name].floor, now[name].polygon)
        }
        if self._then.inferred:  # the floor of a zone that was not drawn is only a guess
            redrawn = {name for name in redrawn if then[name].polygon or now[name].polygon}
        if redrawn:
            yield Step(
                f"These zones get their outline and floor back: {_names(redrawn)}.",
                partial(self._draw, redrawn),
            )
        if sorted(self._then.doorways) != sorted(self._now.doorways):
            pairs = listed([f"{one!r} to {other!r}" for one, other in self._then.doorways]) or "none"
            yield Step(f"The doorways go back to: {pairs}.", self._connect)

    def _survey_steps(self) -> Iterator[Step]:
        relabelled = []
        for number, then in self._surveys.items():
            now = self._now.surveys[number]
            if (now.zones, now.by_position) != (then.zones, then.by_position):
                relabelled.append(number)
            if now.enabled != then.enabled:
                fate = "is used again" if then.enabled else "is set aside"
                yield Step(f"Survey {number} {fate}.", partial(self._decide, number), both_radios=False)
            if now.excluded_rows != then.excluded_rows:
                was, will_be = set(now.excluded_rows), set(then.excluded_rows)
                counts = (("no longer excluded", len(was - will_be)), ("excluded", len(will_be - was)))
                fates = " and ".join(
                    f"{n:,} {'row is' if n == 1 else 'rows are'} {fate}" for fate, n in counts if n
                )
                yield Step(f"In survey {number}, {fates}.", partial(self._decide, number), both_radios=False)
            if changed := {label.row for label in {*now.relabelled_rows} ^ {*then.relabelled_rows}}:
                fate = "row gets the label that it" if len(changed) == 1 else "rows get the labels that they"
                sentence = f"In survey {number}, {len(changed):,} {fate} had then."
                other_radio = self._site.numbered(StoredSurvey, number).radio != self._version.radio
                yield Step(sentence, partial(self._decide, number), both_radios=other_radio)
        if relabelled:
            which = f"survey{'s' * (len(relabelled) > 1)} {listed(list(map(str, relabelled)))}"
            yield Step(f"The rows of {which} get their zones back.", partial(self._relabel, relabelled))

    def _room_steps(self) -> Iterator[Step]:
        for monitor in self._site.all(Monitor):
            zone = self._then.monitor_zones[monitor.name] if self._is_restored(monitor) else monitor.zone
            zone = "" if zone in self._removed else zone
            if (zone or None) != (monitor.zone or None):
                place = repr(zone) if zone else "no zone"
                yield Step(
                    f"The monitor {monitor.name!r} is put in {place}.",
                    partial(setattr, monitor, "zone", zone or ""),
                )
        for correction in self._site.all(Correction):
            zone = self._then.correction_zones.get(correction.id)
            if zone and zone != correction.zone:
                sentence = f"Correction {correction.id} names {zone!r} again."
                yield Step(sentence, partial(setattr, correction, "zone", zone))

    def _draw(self, names: Iterable[str]) -> None:
        for name in sorted(names):
            row, zone = zones.ensure(self._site, name), self._then.zones[name]
            row.floor, row.polygon = zone.floor and floors.ensure(self._site, zone.floor).name, zone.polygon
            if name not in self._now.zones:
                row.capacity, row.groups = zone.capacity, zone.groups

    def _remove(self) -> None:
        for name in self._removed:
            self._site.db.delete(self._site.named(StoredZone, name))

    def _connect(self) -> None:
        self._site.row.settings = {
            **self._site.row.settings,
            "doorways": list(map(list, self._then.doorways)),
        }

    def _decide(self, number: int) -> None:
        row, then = self._site.numbered(StoredSurvey, number), self._surveys[number]
        row.enabled, row.excluded_rows = then.enabled, then.excluded_rows
        renaming.set_row_labels(row, then.relabelled_rows)

    def _relabel(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            row, then = self._site.numbered(StoredSurvey, number), self._surveys[number]
            labels = {**row.renamed.get("zone", {}), **then.zones}
            row.renamed = {**row.renamed, "zone": labels, "by_position": then.by_position}


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(repr, sorted(names)))


def _overlap(one: ZoneSetup, other: ZoneSetup) -> bool:
    """Whether half of the smaller of two drawn zones lies in the other."""
    if not (one.polygon and other.polygon) or (one.floor and other.floor and one.floor != other.floor):
        return False
    a, b = shapely.Polygon(one.polygon), shapely.Polygon(other.polygon)
    return bool(a.intersection(b).area > min(a.area, b.area) / 2)
