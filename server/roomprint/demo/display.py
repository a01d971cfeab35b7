"""What the demo prints."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from roomprint.demo.server import Server
from roomprint.demo.site import SITE, SURVEY_TAG


@dataclass(frozen=True)
class Moment:
    """One second of the demo: the server's answers, and where the devices really are."""

    second: int
    estimates: dict[str, dict[str, Any]]  # by enrolled device
    counts: dict[str, int]  # by zone
    true_zones: dict[str, str]  # by enrolled device


def welcome(server: Server, *, surveyed: bool) -> str:
    """The opening text, with a signed-in link and an example request."""
    unsurveyed = "The server knows only which room each monitor is in; the stairs have none.\n"
    return f"""\
The building, its monitors and its devices are simulated. The server and its API are real.
Everything is deleted when the demo ends; Ctrl-C ends it.
{"" if surveyed else unsurveyed}
Open it in a browser, already signed in:
  {server.url}/#token={server.token}

Ask where the cart is:
  curl -H 'Authorization: Bearer {server.token}' {server.url}/api/v1/sites/{SITE}/devices/cart/estimate

To try a survey, start a walk in the browser: {SURVEY_TAG} goes wherever you mark.
"""


def rooms(moment: Moment) -> Table:
    """Every zone with its count, which includes strangers, and the enrolled devices in it."""
    named = defaultdict(list)
    for device, estimate in moment.estimates.items():
        label = Text(device, "bold green" if estimate["zone"] == moment.true_zones[device] else "yellow")
        if estimate["state"] != "present":
            label.append(f" ({estimate['state']})", "not bold dim")
        if estimate["zone"] and estimate["zone"] != moment.true_zones[device]:
            label.append(f" (really: {moment.true_zones[device] or 'outside'})", "dim")
        named[estimate["zone"] or "(nowhere)"].append(label)
    table = Table(title=f"Simulated building, {moment.second} s", title_justify="left", box=box.SIMPLE_HEAD)
    table.add_column("Room", min_width=15)
    table.add_column("Devices", justify="right")
    table.add_column("Enrolled, as the server places them", min_width=40)
    for zone in dict.fromkeys([*sorted(moment.counts), *named]):
        table.add_row(Text(zone), str(moment.counts.get(zone) or ""), Text(", ").join(named[zone]))
    return table
