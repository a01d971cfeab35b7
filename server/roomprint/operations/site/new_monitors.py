"""How much the active map knows of each monitor that is new, moved or replaced since the surveys."""

from pydantic import Field

from roomprint.operations.schema import Output
from roomprint.operations.site import renaming
from roomprint.science.parameters import MAX_STATES
from roomprint.storage import map_parts
from roomprint.storage.models import Map, Monitor, StoredZone, UseFit
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Radio


class Learning(Output):
    """The surveyed zones near a monitor, by whether the map knows what it hears from them."""

    learned: list[str] = Field(description="From use, or from a survey.")
    remaining: list[str] = Field(description="Until an enrolled device spends a minute there, or a survey.")


def unfinished(site: OpenSite, active: Map) -> dict[str, Learning]:
    """By monitor, for those that the map does not know everywhere. On a map with no zones, both are empty."""
    summary = renaming.summary_today(active)
    blind: dict[str, list[str]] = summary["blind"]
    floor_of = {zone.name: zone.floor for zone in site.all(StoredZone)}
    fit = site.last(UseFit, UseFit.radio == active.radio)
    found = {}
    for monitor in site.all(Monitor):
        if monitor.name in blind and (monitor.changed or 0) <= active.created:
            unsurveyed = blind[monitor.name]
        elif monitor.name in blind or any(r.radio == active.radio and r.last_contact for r in monitor.radios):
            unsurveyed = list(summary["coverage"])
        else:
            continue
        # Zones on other floors gain little from it, and would make the list endless.
        near = [
            z
            for z in summary["coverage"]
            if None in (monitor.floor, floor_of.get(z)) or monitor.floor == floor_of[z]
        ]
        from_use = _from_use(fit, monitor)
        remaining = [zone for zone in near if zone in unsurveyed and zone not in from_use]
        if remaining or (monitor.name not in blind and summary["fingerprints"] and not near):
            found[monitor.name] = Learning(
                learned=[z for z in near if z not in remaining], remaining=remaining
            )
    return found


def being_learned(site: OpenSite) -> dict[tuple[str, Radio], Learning]:
    """By monitor and radio, the unfinished ones that use can finish. That needs a map with a zone model."""
    return {
        (name, active.radio): learning
        for active in site.all(Map, Map.active)
        if active.recipe["estimator"] == "default"
        and len(map_parts.summary_of(active)["coverage"]) < MAX_STATES
        for name, learning in unfinished(site, active).items()
        if learning.remaining
    }


def _from_use(fit: UseFit | None, monitor: Monitor) -> list[str]:
    zones: list[str] = fit.zones.get(monitor.name, []) if fit else []
    return zones if fit and zones and fit.inputs["monitors"][monitor.name][0] == monitor.changed else []
