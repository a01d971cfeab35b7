"""Setting the site up by the requests that an operator's own script would make."""

import time
from typing import Final

from roomprint.demo import plans
from roomprint.science.simulation import FLOORS, Building
from roomprint.science.simulation.plan import room_at
from roomprint.tables import survey_csv
from roomprint_shared.client import SiteClient, segment
from roomprint_shared.errors import UnavailableError
from roomprint_shared.wire import Radio

SITE: Final = "demo"
RADIO: Final[Radio] = "ble"
SURVEY_TAG: Final = "survey-tag"
ENROLLED: Final = {
    name: f"c0:ff:ee:00:00:{number:02x}"
    for number, name in enumerate(("cart", "badge-1", "badge-2", "toolbox", "laptop", SURVEY_TAG), start=1)
}
# Private addresses, as passing phones use.
STRANGERS: Final = tuple(f"5e:11:22:33:44:{number:02x}" for number in range(8))
CAPACITY: Final = 8  # of each room
COMMON_ROOMS: Final = ("kitchen", "library", "lounge")
MAP_TIMEOUT_S: Final = 300


def set_up(admin: SiteClient, building: Building, *, surveyed: bool) -> dict[str, str]:
    """Say each monitor's room and enrol; if `surveyed`, draw and survey too. Returns each monitor's token."""
    admin.call("PUT", json={"opening_hours": "Mon-Fri 08:00-18:00"})
    tokens = {}
    for name, place in zip(building.monitors, building.monitor_places, strict=True):
        room = room_at(place)
        admin.call("PUT", f"/monitors/{name}", {"zone": room and room.name})
        tokens[name] = admin.call("POST", "/tokens", {"role": "monitor", "monitor": name})["token"]
    for name, address in ENROLLED.items():
        admin.call("PUT", f"/devices/{name}", {"address": address})
    if surveyed:
        _draw_and_survey(admin, building)
    for zone in admin.call("GET", "/zones")["zones"]:
        use = {"capacity": CAPACITY, "groups": ["common rooms"] if zone["name"] in COMMON_ROOMS else []}
        admin.call("PUT", f"/zones/{segment(zone['name'])}", use)
    _wait_for_map(admin)
    return tokens


def _draw_and_survey(admin: SiteClient, building: Building) -> None:
    for floor in FLOORS:
        picture = {"content": plans.plan_png(floor), "headers": {"Content-Type": "image/png"}}
        admin.request("PUT", f"/floors/{floor}/plan", **picture)
        admin.call("PUT", f"/floors/{floor}", {"scale": plans.SCALE})
    for zone in building.layout.zones:
        admin.call("PUT", f"/zones/{segment(zone.name)}", {"floor": zone.floor, "polygon": zone.polygon})
    admin.call("PUT", json={"doorways": building.layout.doorways})
    for name, place in zip(building.monitors, building.monitor_places, strict=True):
        admin.call("PUT", f"/monitors/{name}", place._asdict())
    table = {"content": survey_csv(building.survey()), "headers": {"Content-Type": "text/csv"}}
    admin.request("POST", "/surveys", params={"radio": RADIO}, **table)


def _wait_for_map(admin: SiteClient) -> None:
    deadline = time.monotonic() + MAP_TIMEOUT_S
    # The monitors' rooms give a first map at once, so this waits until no better one is on its way.
    while (needs := admin.call("GET")["needs"][RADIO])["building"] and time.monotonic() < deadline:
        time.sleep(0.2)
    if needs["building"] or needs["error"]:
        raise UnavailableError(f"the demo's map was not built: {needs['error'] or 'it took too long'}")
