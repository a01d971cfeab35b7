"""Whether a radio has anything to build a map from: surveys, or monitors whose places are known."""

from roomprint.storage.models import Monitor, StoredSurvey
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Radio


def located_monitors(site: OpenSite, radio: Radio) -> list[Monitor]:
    """The monitors with a zone or a position, except those that have reported only on the other radio.

    If there are any, those that are said to be in no zone count too.
    """
    own = [row for row in site.all(Monitor) if radio in _radios(row) or not _radios(row)]
    located = [row for row in own if row.zone is not None or row.x is not None]
    return located if any(row.zone or row.x is not None for row in located) else []


def can_build(site: OpenSite, radio: Radio) -> bool:
    """Whether the radio has a survey, or a located monitor that reports on it."""
    surveyed = StoredSurvey.radio == radio, StoredSurvey.enabled
    if site.count(StoredSurvey, *surveyed, StoredSurvey.source != "self-survey"):
        return True
    located = located_monitors(site, radio)
    if any(_radios(row) for row in located) or (located and site.count(StoredSurvey, *surveyed)):
        return True
    # Until a monitor reports, the usual radio's map is made ready for its first reading.
    is_new = not site.count(StoredSurvey) and not any(_radios(row) for row in site.all(Monitor))
    return radio == "ble" and is_new and any(row.zone for row in located)


def _radios(row: Monitor) -> set[Radio]:
    return {each.radio for each in row.radios if each.last_contact is not None}
