"""A walk's progress, as lines for the terminal."""

from roomprint_shared.walks import Walk, ZoneCoverage


def status_line(walk: Walk) -> str:
    """The count of fingerprints so far, and the four loudest monitors with their dBm."""
    loudest = sorted(walk.heard.items(), key=lambda level: -level[1])
    heard = ", ".join(f"{monitor} {rssi:.0f}" for monitor, rssi in loudest[:4])
    more = f" and {len(loudest) - 4} more" if len(loudest) > 4 else ""
    return f"{walk.fingerprints} fingerprints; hearing {heard or 'nothing'}{more}"


def coverage_lines(walk: Walk) -> list[str]:
    """A line for each zone, saying whether it has enough fingerprints and what to do if not."""
    width = max((len(zone.zone) for zone in walk.zones), default=0)
    lines = [
        f"  {zone.zone:<{width}}  {zone.fingerprints:>4} in {zone.visits} visit(s): {_verdict(zone)}"
        for zone in walk.zones
    ]
    return lines + ([f"  {len(walk.points)} point(s) with a position"] if walk.points else [])


def _verdict(zone: ZoneCoverage) -> str:
    if zone.enough:
        return "enough"
    if not zone.visits:
        return "not surveyed"
    return "leave and come back for a second visit" if zone.visits == 1 else "stay longer"
