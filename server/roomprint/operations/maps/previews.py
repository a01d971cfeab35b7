"""What a map would change: the retained readings, tracked on it and on the active one."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import ceil, floor
from typing import Final

from pydantic import Field

from roomprint.operations.jobs.job_queue import Outcome, Work
from roomprint.operations.jobs.runner import Runner
from roomprint.operations.maps import versions
from roomprint.operations.schema import Id, Input, Output
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.surveying import kept_readings
from roomprint.science.maps.radio_map import RadioMap
from roomprint.science.progress import Progress, part_of
from roomprint.science.tracking.differences import HOUR_S, LEAD_IN_S, Differences, Hour, with_hours
from roomprint.storage.journal import Journal, Whose
from roomprint.storage.models import Job
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import ConflictError, TooLargeError
from roomprint_shared.wire import Radio

# In one hour. They take about 400 MB on their way to the child process.
MAX_READINGS: Final = 2_000_000
# Hours are sent to the child process once they have so many together, which take about 60 MB.
PART_READINGS: Final = 1_000_000
_LOADING: Final = 0.1  # the share of the progress that goes to loading the maps


class PreviewRequest(Input):
    """Asks what another version would have said of the recent readings."""

    version: Id = Field(description="The map to try against the active one.")
    minutes: float = Field(60, gt=0, le=7 * 1_440, description="How far back.")
    strangers: bool = Field(False, description="Also strangers' readings, as far as they are retained.")


class ZoneDifference(Output):
    """How long devices were in one zone on the active map and in another on the tried one."""

    active_zone: str | None
    tried_zone: str | None
    device_seconds: int


class Behaviour(Output):
    """How steady and how sure one version was over the readings."""

    version: int
    zone_changes: int
    mean_confidence: float


class Preview(Output):
    """How two versions differ on the same readings. It does not say which is right."""

    readings: int
    device_seconds: int
    changed_share: float = Field(description="Of those, the ones in another zone on the tried map.")
    changes: list[ZoneDifference] = Field(description="The most frequent first.")
    active: Behaviour
    tried: Behaviour


def plan(journal: Journal, runner: Runner, site: OpenSite, job: Job) -> Work:
    """Read both versions. A week of readings would not fit in memory, so they are read as they are played."""
    request, config, radio = PreviewRequest.model_validate(job.options), SiteConfig.of(site), job.radio
    rows = versions.version(site, radio), versions.version(site, radio, request.version)
    numbers, loaders = [row.version for row in rows], [versions.loader(row) for row in rows]
    kinds: list[Whose] = ["enrolled", "strangers"] if request.strangers else ["enrolled"]
    since, until = site.now - 60 * request.minutes, site.now

    def run(progress: Progress) -> Outcome:
        maps = runner(partial(_built, loaders), part_of(progress, 0, _LOADING)).result["maps"]
        found, readings = Differences(), 0
        ends = range(ceil(until), floor(since), -HOUR_S)[::-1]
        read = partial(_retained, journal, config, radio, kinds, since)
        for hours, of_part in _parts(ends, read, part_of(progress, _LOADING, 1)):
            readings += sum(int((hour.readings.time > hour.end - HOUR_S).sum()) for hour in hours)
            work = partial(_played, found, maps, hours, config.gains_db(radio))
            found = runner(work, of_part).result["differences"]
        if not readings:
            raise ConflictError(
                "no readings of enrolled devices are retained from that span; try with strangers"
            )
        return Outcome(_summary(found, readings, numbers).model_dump())

    return Work(run, is_in_parts=True)


def _parts(
    ends: Sequence[int], read: Callable[[int], Hour | None], progress: Progress
) -> Iterator[tuple[list[Hour], Progress]]:
    """The hours that end at these times, a few at once, each few with its share of the progress."""
    hours: list[Hour] = []
    began = 0.0
    for number, end in enumerate(ends, start=1):
        progress("reading readings", began)
        if hour := read(end):
            hours.append(hour)
        if number == len(ends) or sum(len(each.readings) for each in hours) >= PART_READINGS:
            yield hours, part_of(progress, began, number / len(ends))
            hours, began = [], number / len(ends)


def _retained(
    journal: Journal, config: SiteConfig, radio: Radio, kinds: Sequence[Whose], since: float, end: int
) -> Hour | None:
    """The hour that ends then, but nothing from before `since`. None if it has no readings."""
    first = max(since, end - HOUR_S - LEAD_IN_S)
    found: list[kept_readings.Row] = []
    for whose in kinds:
        for entry in journal.read(config.id, whose, first, end):
            if entry.radio == radio:
                found += (row for row in kept_readings.rows_of(entry, config) if row[0] >= first)
            if len(found) > MAX_READINGS:
                raise TooLargeError(
                    f"that span has over {MAX_READINGS:,} readings in one hour; ask for fewer minutes"
                )
    return Hour(end, kept_readings.as_arrays(found)) if found else None


def _built(loaders: Sequence[versions.Loader], progress: Progress) -> Outcome:
    return Outcome({"maps": [load(progress).to_bytes() for load in loaders]})


def _played(
    found: Differences,
    maps: Sequence[bytes],
    hours: Sequence[Hour],
    gains: dict[str, float],
    progress: Progress,
) -> Outcome:
    active, tried = map(RadioMap.from_bytes, maps)
    return Outcome({"differences": with_hours(found, (active, tried), hours, gains, progress)})


def _summary(found: Differences, readings: int, numbers: Sequence[int]) -> Preview:
    total = max(1, found.seconds.total())
    differing = [
        ZoneDifference(active_zone=before or None, tried_zone=after or None, device_seconds=seconds)
        for (before, after), seconds in found.seconds.most_common()
        if before != after
    ]
    active, tried = (
        Behaviour(version=number, zone_changes=changes, mean_confidence=round(confidence / total, 3))
        for number, changes, confidence in zip(numbers, found.zone_changes, found.confidence, strict=True)
    )
    return Preview(
        readings=readings,
        device_seconds=found.seconds.total(),
        changed_share=round(sum(change.device_seconds for change in differing) / total, 4),
        changes=differing[:100],
        active=active,
        tried=tried,
    )
