"""The survey that needs no walk: monitors take turns to beacon while the rest listen."""

from collections.abc import Sequence
from typing import Final, Literal

from pydantic import Field
from sqlalchemy import delete, select

from roomprint.operations.jobs import map_sources
from roomprint.operations.schema import Input, Output
from roomprint.operations.site.config import TURN_S, SiteConfig
from roomprint.operations.site.contacts import Contact
from roomprint.operations.site.settings import settings_of
from roomprint.operations.surveying import surveys, walks
from roomprint.science.maps import links
from roomprint.science.maps.links import Finding, Links
from roomprint.storage.models import Link, Monitor, SelfSurvey, StoredSurvey, StoredWalk
from roomprint.storage.store import OpenSite
from roomprint_shared.errors import ConflictError
from roomprint_shared.wire import RADIOS, Radio

# Monitors that always beacon, as ESPresense's do, need no turn; this lets each report the others a few times.
SHORTEST_S: Final = 20.0
# For the last turn's readings to arrive and be written down.
SETTLE_S: Final = 4.0
RESULTS_KEPT: Final = 50


class SelfSurveyStart(Input):
    """The radio to survey."""

    radio: Radio


class LinkInfo(Output):
    """The level in dBm at which one monitor heard another."""

    sender: str
    listener: str
    rssi: float


class Result(Output):
    """What a self-survey measured, and what was concluded from it."""

    monitors: list[str]
    links: list[LinkInfo]
    gains_db: dict[str, float] = Field(description="How much louder each monitor hears than it is heard.")
    gains_applied: bool = Field(description="They are, while every survey was made with monitors beaconing.")
    findings: dict[str, Finding] = Field(description="Monitors that have changed, or that heard nobody.")
    heard_nobody: list[str] = Field(
        [], description="These are among the findings, with no comparison needed."
    )
    compared: list[str] = Field(
        [], description="The monitors that were checked against the last self-survey that found no change."
    )
    survey: int | None = Field(description="The survey that holds its links, which maps are modelled from.")
    note: str | None

    @property
    def can_be_baseline(self) -> bool:
        """Whether it has links, and found no change but for monitors that heard nobody."""
        return bool(self.links) and self.findings.keys() <= set(self.heard_nobody)


class SelfSurveyInfo(Output):
    """A self-survey. `result` is null while it runs."""

    id: int
    radio: Radio
    state: Literal["running", "done"]
    started: float
    ends: float
    result: Result | None


def start(site: OpenSite, radio: Radio) -> SelfSurvey:
    """Start a self-survey, or return the one that is running on this radio."""
    if running := site.last(SelfSurvey, SelfSurvey.radio == radio, SelfSurvey.result.is_(None)):
        return running
    if obstacle := _obstacle(site, radio):
        raise ConflictError(obstacle)
    turns = [name for name, contact in _listeners(site, radio).items() if contact.takes_orders]
    ends = site.now + max(TURN_S * len(turns), SHORTEST_S) + SETTLE_S
    site.reconfigured()
    return site.add(SelfSurvey(radio=radio, started=site.now, ends=ends, turns=turns))


def describe(row: SelfSurvey) -> SelfSurveyInfo:
    """A stored self-survey as the API shows it."""
    return SelfSurveyInfo.model_validate(
        {**vars(row), "result": row.result, "state": "done" if row.result else "running"}
    )


def add_links(site: OpenSite, heard: Sequence[tuple[int, str, str, float]]) -> None:
    """Store (self-survey id, sender, listener, dBm) readings; those of ended self-surveys are dropped."""
    running = {row.id for row in site.all(SelfSurvey, SelfSurvey.result.is_(None))}
    site.db.add_all(
        Link(self_survey_id=number, sender=sender, listener=listener, rssi=rssi)
        for number, sender, listener, rssi in heard
        if number in running
    )


def has_work(site: OpenSite) -> bool:
    """Whether `advance` would conclude or start a self-survey."""
    return bool(_ended(site) or _scheduled(site))


def advance(site: OpenSite) -> None:
    """Conclude those that have ended, and start those that the schedule asks for."""
    for row in _ended(site):
        row.result = _conclude(site, row).model_dump()
        site.db.execute(delete(Link).where(Link.self_survey_id == row.id))
        baseline = _baseline(site, row.radio)
        for old in site.all(SelfSurvey, SelfSurvey.radio == row.radio)[:-RESULTS_KEPT]:
            if old is not baseline:
                site.db.delete(old)
        site.reconfigured()
    for radio in _scheduled(site):
        start(site, radio)


def standing_findings(site: OpenSite) -> dict[tuple[str, Radio], Finding]:
    """What the last self-surveys found, less what the operator has since dealt with."""
    changed = {monitor.name: monitor.changed or 0 for monitor in site.all(Monitor)}
    latest = (
        site.last(SelfSurvey, SelfSurvey.radio == radio, SelfSurvey.result.is_not(None)) for radio in RADIOS
    )
    return {
        (name, row.radio): finding
        for row in latest
        if row and row.result
        for name, finding in row.result["findings"].items()
        if changed.get(name, 0) < row.started
    }


def _ended(site: OpenSite) -> Sequence[SelfSurvey]:
    return site.all(SelfSurvey, SelfSurvey.result.is_(None), SelfSurvey.ends <= site.now)


def _scheduled(site: OpenSite) -> list[Radio]:
    hours = settings_of(site.row).self_survey_hours
    if hours is None:
        return []
    recent = (SelfSurvey.started > site.now - 3600 * hours) | SelfSurvey.result.is_(None)
    due = [radio for radio in RADIOS if not site.count(SelfSurvey, SelfSurvey.radio == radio, recent)]
    return [radio for radio in due if not _obstacle(site, radio)]


def _obstacle(site: OpenSite, radio: Radio) -> str | None:
    if walk := site.last(StoredWalk, StoredWalk.open, StoredWalk.radio == radio):
        return walks.still_open(walk)
    if len(_listeners(site, radio)) < 2:
        return f"a self-survey needs at least two monitors that are up and capturing {radio}"
    return None


def _listeners(site: OpenSite, radio: Radio) -> dict[str, Contact]:
    config = SiteConfig.of(site)
    contacts = {
        m.name: Contact.stored(row) for m in site.all(Monitor) for row in m.radios if row.radio == radio
    }
    return {
        name: contact
        for name, contact in contacts.items()
        if contact and contact.is_up(site.now) and config.mode_of(name, radio, site.now) != "idle"
    }


def _baseline(site: OpenSite, radio: Radio) -> SelfSurvey | None:
    done = site.all(SelfSurvey, SelfSurvey.radio == radio, SelfSurvey.result.is_not(None))
    return next((row for row in reversed(done) if Result.model_validate(row.result).can_be_baseline), None)


def _conclude(site: OpenSite, row: SelfSurvey) -> Result:
    readings = site.db.execute(select(Link.sender, Link.listener, Link.rssi).filter_by(self_survey_id=row.id))
    measured = Links.of(sorted(_listeners(site, row.radio)), [(a, b, rssi) for a, b, rssi in readings])
    before, silent = _earlier_links(site, row.radio, measured), links.heard_nobody(measured)
    found = silent | links.findings(before, measured)
    unchanged = found.keys() <= silent.keys()
    sound = measured.among([name for name in measured.monitors if name not in found])
    sources = {
        survey.source
        for survey in site.all(StoredSurvey, StoredSurvey.radio == row.radio, StoredSurvey.enabled)
    }
    gains = {name: gain for name, gain in links.gains(measured).items() if name not in found}
    applied = bool(gains) and unchanged and sources <= {"walk", "self-survey"}
    if applied:
        for name, gain in gains.items():
            site.named(Monitor, name).radio(row.radio).gain_db = gain
    return Result(
        monitors=list(measured.monitors),
        links=[LinkInfo(sender=s, listener=heard_by, rssi=rssi) for s, heard_by, rssi in measured.readings()],
        gains_db=gains,
        gains_applied=applied,
        findings=found,
        heard_nobody=sorted(silent),
        compared=links.comparable(before),
        survey=_store(site, row.radio, sound).id if unchanged and sound.readings() else None,
        note=_note(site, row.radio, measured),
    )


def _earlier_links(site: OpenSite, radio: Radio, measured: Links) -> Links:
    """The baseline's links between the monitors that took part in both, and are not known to have changed."""
    baseline = _baseline(site, radio)
    if baseline is None:
        return measured.among([])
    earlier = Result.model_validate(baseline.result)
    left_out = {m.name for m in site.all(Monitor) if (m.changed or 0) > baseline.started}
    names = sorted((set(earlier.monitors) & set(measured.monitors)) - left_out - set(earlier.heard_nobody))
    return Links.of(names, [(link.sender, link.listener, link.rssi) for link in earlier.links])


def _store(site: OpenSite, radio: Radio, measured: Links) -> StoredSurvey:
    """Replace the stored links, unless these only repeat them, which would make a needless map version."""
    last_change = max(monitor.changed or 0 for monitor in site.all(Monitor))
    mine = StoredSurvey.radio == radio, StoredSurvey.source == "self-survey", StoredSurvey.enabled
    for earlier in site.all(StoredSurvey, *mine):
        if earlier.created > last_change and measured.repeat(links.from_survey(surveys.rows_of(earlier))):
            return earlier
        site.db.delete(earlier)  # it cost no walk
    table = surveys.EncodedSurvey.of(links.as_survey(measured))
    return surveys.add(site, radio, table, name="self-survey", source="self-survey")


def _note(site: OpenSite, radio: Radio, measured: Links) -> str | None:
    if not measured.readings():
        return "no monitor heard another, so nothing was learned"
    if not map_sources.located_monitors(site, radio):
        return "maps will use these links once monitors have zones or positions"
    return None
