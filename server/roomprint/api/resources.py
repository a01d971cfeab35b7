"""The things at a site that can be edited, by path: what a conditional request is a condition on."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final
from urllib.parse import unquote

from pydantic import TypeAdapter

from roomprint.storage import etags
from roomprint.storage.etags import Editable
from roomprint.storage.models import (
    Device,
    Floor,
    Map,
    Monitor,
    Notifier,
    Rule,
    StoredSurvey,
    StoredZone,
    Webhook,
)
from roomprint.storage.store import OpenSite
from roomprint_shared.wire import Name

_NAME: Final = TypeAdapter[str](Name)


def _plan(site: OpenSite, name: str) -> Floor | None:
    floor = site.find(Floor, name)
    return floor if floor and floor.plan_info else None


@dataclass(frozen=True)
class _Kind:
    pattern: str  # its group is the name
    find: Callable[[OpenSite, str], Editable | None]


_KINDS: Final = {
    "site": _Kind("()$", lambda site, _: None if site.is_new else site.row),
    "plan of floor": _Kind("/floors/([^/]+)/plan", _plan),
    "floor": _Kind("/floors/([^/]+)", lambda site, name: site.find(Floor, name)),
    "zone": _Kind("/zones/([^/]+)", lambda site, name: site.find(StoredZone, name)),
    "monitor": _Kind("/monitors/([^/]+)", lambda site, name: site.find(Monitor, name)),
    "device": _Kind("/devices/([^/]+)", lambda site, name: site.find(Device, name)),
    "webhook": _Kind("/webhooks/([^/]+)", lambda site, name: site.find(Webhook, name)),
    "rule": _Kind("/rules/([^/]+)", lambda site, name: site.find(Rule, name)),
    "notifier": _Kind("/notifiers/([^/]+)", lambda site, name: site.find(Notifier, name)),
    "survey": _Kind(
        "/surveys/([0-9]{1,10})", lambda site, number: site.last(StoredSurvey, StoredSurvey.id == int(number))
    ),
    "active map": _Kind(
        "/maps/(wifi|ble)", lambda site, radio: site.last(Map, Map.radio == radio, Map.active)
    ),
}
# The other kinds are returned with live status, such as a monitor's health, which their tags leave out.
_WITHOUT_STATUS: Final = ("floor", "plan of floor", "zone")


@dataclass(frozen=True)
class Resource:
    """One editable thing, which need not exist."""

    kind: str
    name: str
    action: str  # the rest of the path, such as "/merge"; empty at the thing's own address

    @classmethod
    def at(cls, path: str) -> "Resource | None":
        """The resource that a percent-encoded path under a site names or acts on, if there is one.

        The name is validated and trimmed as a route's is, so that both mean the same row.
        """
        for kind, about in _KINDS.items():
            if found := re.fullmatch(f"{about.pattern}(/.*)?", path):
                return cls(kind, found[1] and _NAME.validate_python(unquote(found[1])), found[2] or "")
        return None

    @property
    def is_cacheable(self) -> bool:
        """Whether an unchanged tag means that a GET would return the same."""
        return self.kind in _WITHOUT_STATUS

    def row(self, site: OpenSite) -> Editable | None:
        """Its row, or None if it does not exist."""
        return _KINDS[self.kind].find(site, self.name)

    def etag(self, site: OpenSite) -> str | None:
        """Its entity tag, or None if it does not exist."""
        row = self.row(site)
        return etags.of(row) if row else None

    def __str__(self) -> str:
        return f"the {self.kind} {self.name!r}" if self.name else f"the {self.kind}"
