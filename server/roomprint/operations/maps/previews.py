"""What a map would change: the retained readings, tracked on it and on the active one."""

from collections import Counter
from functools import partial
from typing import Final

import numpy as np
from pydantic import Field

from roomprint.operations.jobs.job_queue import Outcome, Work
from roomprint.operations.maps import versions
from roomprint.operations.schema import Id, Input, Output
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.surveying import kept_readings
from roomprint.science.data.fingerprints import Readings
from roomprint.science.progress import Progress, part_of
from roomprint.science.tracking import track
from roomprint.storage.journal import Journal, Whose
from roomprint.storage.models import Job
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import ConflictError, TooLargeError

# About 400 MB on their way to the child process, and some minutes of tracking.
MAX_READINGS: Final = 2_000_000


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


def plan(journal: Journal, site: OpenSite, job: Job) -> Work:
    """Read the retained readings and both versions for a preview."""
    request = PreviewRequest.model_validate(job.options)
    rows = versions.version(site, job.radio), versions.version(site, job.radio, request.version)
    config = SiteConfig.of(site)
    gains = config.gains_db(job.radio)
    readings = _retained(journal, config, job, site.now - 60 * request.minutes, site.now)
    return Work(partial(_compare, [(row.version, versions.loader(row)) for row in rows], readings, gains))


def _retained(journal: Journal, config: SiteConfig, job: Job, since: float, until: float) -> Readings:
    found: list[kept_readings.Row] = []
    kinds: list[Whose] = ["enrolled", "strangers"] if job.options.get("strangers") else ["enrolled"]
    for whose in kinds:
        for entry in journal.read(config.id, whose, since, until):
            if entry.radio == job.radio:
                found += kept_readings.rows_of(entry, config)
            if len(found) > MAX_READINGS:
                raise TooLargeError(f"that span has over {MAX_READINGS:,} readings; ask for fewer minutes")
    if not found:
        raise ConflictError("no readings of enrolled devices are retained from that span; try with strangers")
    return kept_readings.as_arrays(found)


def _compare(
    loaders: list[tuple[int, versions.Loader]],
    readings: Readings,
    gains: dict[str, float],
    progress: Progress,
) -> Outcome:
    tracks = [track(load(part_of(progress, 0, 0.1)), readings, gains, learn=False) for _, load in loaders]
    pairs: Counter[tuple[str, str]] = Counter()
    changes, confidence = [0, 0], [0.0, 0.0]
    settled: list[dict[str, str]] = [{}, {}]
    span_s = max(1, readings.time[-1] - readings.time[0])
    for ticks in zip(*tracks, strict=False):
        progress("replaying readings", 0.1 + 0.9 * min(1, (ticks[0].time - readings.time[0]) / span_s))
        zones = []
        for side, tick in enumerate(ticks):
            here = np.flatnonzero(tick.state != "away")
            placed = np.where(tick.state == "outside", "", tick.estimates.zone)
            zones.append({tick.devices[row]: str(placed[row]) for row in here})
            now = {tick.devices[row]: str(tick.settled_zone[row]) for row in here if tick.settled_zone[row]}
            changes[side] += sum(settled[side].get(device, zone) != zone for device, zone in now.items())
            settled[side] |= now
            confidence[side] += float(tick.estimates.confidence[here].sum())
        pairs.update((zone, zones[1].get(device, "")) for device, zone in zones[0].items())
    total = max(1, pairs.total())
    differing = [
        ZoneDifference(active_zone=before or None, tried_zone=after or None, device_seconds=seconds)
        for (before, after), seconds in pairs.most_common()
        if before != after
    ]
    active, tried = (
        Behaviour(
            version=version, zone_changes=changes[side], mean_confidence=round(confidence[side] / total, 3)
        )
        for side, (version, _) in enumerate(loaders)
    )
    preview = Preview(
        readings=len(readings),
        device_seconds=pairs.total(),
        changed_share=round(sum(change.device_seconds for change in differing) / total, 4),
        changes=differing[:100],
        active=active,
        tried=tried,
    )
    return Outcome(preview.model_dump())
