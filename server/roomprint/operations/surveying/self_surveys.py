"""The survey that needs no walk: monitors take turns to beacon while the rest listen."""

from collections.abc import Sequence
from typing import Final, Literal

from pydantic import Field
from sqlalchemy import delete, select

from roomprint.operations.schema import Input, Output
from roomprint.operations.site import zones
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
    findings: dict[str, Finding] = Field(description="Against the last self-survey that found nothing.")
    survey: int | None = Field(description="The first map's survey, if the site had been walked by nobody.")
    note: str | None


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
    return next(
        (row for row in reversed(done) if row.result and row.result["links"] and not row.result["findings"]),
        None,
    )


def _conclude(site: OpenSite, row: SelfSurvey) -> Result:
    readings = site.db.execute(select(Link.sender, Link.listener, Link.rssi).filter_by(self_survey_id=row.id))
    measured = Links.of(sorted(_listeners(site, row.radio)), [(a, b, rssi) for a, b, rssi in readings])
    found = _compare(site, row.radio, measured)
    sources = {
        survey.source
        for survey in site.all(StoredSurvey, StoredSurvey.radio == row.radio, StoredSurvey.enabled)
    }
    gains = {name: gain for name, gain in links.gains(measured).items() if name not in found}
    applied = bool(gains) and not found and sources <= {"walk", "self-survey"}
    if applied:
        for name, gain in gains.items():
            site.named(Monitor, name).radio(row.radio).gain_db = gain
    survey, note = None, None
    if sources <= {"self-survey"} and not found:
        first = links.first_survey(measured, zones.layout_of(site))
        if len(first):
            for earlier in site.all(
                StoredSurvey,
                StoredSurvey.radio == row.radio,
                StoredSurvey.source == "self-survey",
                StoredSurvey.enabled,
            ):
                site.db.delete(earlier)  # it cost no walk, and the new one replaces it
            survey = surveys.add(
                site, row.radio, surveys.EncodedSurvey.of(first), name="self-survey", source="self-survey"
            ).id
        else:
            note = "a first map needs at least two monitors that have positions and hear each other"
    return Result(
        monitors=list(measured.monitors),
        links=[LinkInfo(sender=s, listener=heard_by, rssi=rssi) for s, heard_by, rssi in measured.readings()],
        gains_db=gains,
        gains_applied=applied,
        findings=found,
        survey=survey,
        note=note,
    )


def _compare(site: OpenSite, radio: Radio, measured: Links) -> dict[str, Finding]:
    baseline = _baseline(site, radio)
    if baseline is None:
        return {}
    earlier = Result.model_validate(baseline.result)
    known_changes = {m.name for m in site.all(Monitor) if (m.changed or 0) > baseline.started}
    names = [name for name in earlier.monitors if name not in known_changes]
    return links.findings(Links.of(names, [(i.sender, i.listener, i.rssi) for i in earlier.links]), measured)
