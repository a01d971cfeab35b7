"""A site's settings and their defaults."""

from typing import Annotated, Final

from pydantic import Field

from roomprint.operations.schema import Input
from roomprint.operations.site.hours import TimeZone, WeeklyHours
from roomprint.science.maps.radio_map import Recipe
from roomprint.storage.models import Site
from roomprint_shared.wire import Channel, Name

SOONEST_AWAY_S: Final = 10  # two of the tracker's windows
# Strangers have the site's time, and must have stopped counting before yesterday's pseudonym key goes.
LATEST_AWAY_S: Final = 600


class Retention(Input):
    """How long each kind of history is kept before it is deleted."""

    history_days: float = Field(400, ge=1, le=36_500, description="Events and occupancy.")
    enrolled_days: float = Field(7, ge=1, le=3_650, description="Enrolled devices' readings.")
    strangers_minutes: float = Field(60, ge=10, le=1_440, description="Strangers' readings.")


class SiteSettings(Input):
    """A site's settings. In a request, those left out keep their values."""

    time_zone: TimeZone = Field("UTC", description="An IANA name. Days and hours in history follow it.")
    opening_hours: WeeklyHours | None = Field(None, description="In the time zone. Unset: always open.")
    retention: Retention = Retention()
    max_devices: int = Field(
        50_000, ge=100, le=1_000_000, description="Tracked at once. Past it, the quietest strangers go."
    )
    away_after_s: float | None = Field(
        None,
        ge=SOONEST_AWAY_S,
        le=LATEST_AWAY_S,
        description="A device is away after this silence. Unset: 180 s, or longer if an enrolled one pauses.",
    )
    wifi_channels: list[Channel] = Field(
        [], max_length=16, description="To listen on. Empty: those of nearby access points."
    )
    doorways: list[Annotated[list[Name], Field(min_length=2, max_length=2)]] = Field(
        [], max_length=20_000, description="Pairs of zones joined by a door or stairs. Empty: all that touch."
    )
    self_survey_hours: float | None = Field(
        None, ge=1, le=8_760, description="Repeat the self-survey this often, to find moved or deaf monitors."
    )
    recipe: Recipe = Field(Recipe(), description="How maps are built.")


def settings_of(site: Site) -> SiteSettings:
    """A site's stored settings, with defaults for the rest."""
    return SiteSettings.model_validate(site.settings)
