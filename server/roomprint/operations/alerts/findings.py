"""What each kind of rule finds to be true of its devices, zones or monitors."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Final

from roomprint.operations.alerts import rules
from roomprint.operations.alerts.facts import ANYWHERE, SiteFacts, StoredMove, Whereabouts
from roomprint.operations.site import filters
from roomprint.operations.site.contacts import Contact
from roomprint.science.tracking import AWAY_AFTER_S
from roomprint.science.tracking.monitors import DOWN_AFTER_S
from roomprint.storage.models import Condition, Monitor, Rule

# A count wavers as devices come and go at the edge of a zone, so it must stay down for this long.
COUNT_CLEARS_AFTER_S: Final = 60.0
# The kinds that follow a device's moves, so that no visit is too brief to be noticed.
MOVE_KINDS: Final = ("entered", "left", "stayed")


@dataclass(frozen=True)
class RuleFinding:
    """Whether a rule's condition is true of one subject. `holds` is None if an outage hides that."""

    subject: str
    holds: bool | None
    since: float = 0.0
    is_due: bool = False  # it has lasted long enough to open an alert now
    about: Mapping[str, Any] = field(default_factory=dict)  # columns of the alert
    figures: Mapping[str, Any] = field(default_factory=dict)
    clears_after_s: float = 0.0


class RuleCheck:
    """Applies one rule to the facts. `conditions` are those that are stored, by subject."""

    def __init__(self, rule: Rule, facts: SiteFacts, conditions: Mapping[str, Condition]) -> None:
        self._rule, self._facts, self._conditions, self._site = rule, facts, conditions, facts.site
        self._devices = filters.device_ids(self._site, rule, facts.devices_by_tag if rule.tags else {})
        self._area = filters.zone_names(self._site, rule)
        self._in_force = rules.is_in_force(self._site, rule, self._site.now)

    def of_move(self, move: StoredMove) -> RuleFinding | None:
        """What a move changes for one of `MOVE_KINDS`. A move within the rule's area changes nothing."""
        rule, subject = self._rule, _device_subject(move.device_id)
        if not self._is_about(move.device_id) or self._inside(move.origin) == self._inside(move.destination):
            return None
        if self._inside(move.destination) == (rule.kind == "left"):
            return RuleFinding(subject, False)
        # A device seems to move when its zone is deleted, or merged into another.
        if self._is_gone(move.origin) or not (
            rule.kind == "stayed" or rules.is_in_force(self._site, rule, move.time)
        ):
            return None
        where = (
            {"zone": move.origin, "destination": move.destination}
            if rule.kind == "left"
            else {"zone": move.destination}
        )
        figures = self._doubt() if move.destination is None else {}
        return RuleFinding(
            subject, True, move.time, not rule.for_s, {"device_id": move.device_id, **where}, figures
        )

    def of_present(self) -> Iterator[RuleFinding]:
        """A finding for each subject that the rule is about now. Any other has ceased to concern it."""
        if self._rule.kind == "over_capacity":
            return self._crowds()
        if self._rule.kind == "monitor_down":
            return self._monitors()
        check: Callable[[Whereabouts, str], RuleFinding | None]
        check = {"left": self._left, "unseen": self._unseen}.get(self._rule.kind, self._staying)
        devices = (device for device in self._facts.devices.values() if self._is_about(device.id))
        return filter(None, (check(device, _device_subject(device.id)) for device in devices))

    def _staying(self, device: Whereabouts, subject: str) -> RuleFinding | None:
        """A stay is timed to when the device was last heard, so one that has fallen silent opens nothing."""
        rule, condition = self._rule, self._conditions.get(subject)
        if self._is_gone(device.zone):
            return RuleFinding(subject, None)
        if not (device.zone and self._inside(device.zone) and (condition or rule.kind == "stayed")):
            return None
        since, now = condition.since if condition else device.moved, self._site.now
        is_due = (
            now - since >= rule.for_s
            and not (condition and condition.fired)
            and (self._in_force or rule.kind == "entered")
            and not self._facts.is_unavailable(device.id)
            and self._has_lasted(subject, device.zone, since, now - self._facts.silence_s(device.id))
        )
        return RuleFinding(subject, True, since, is_due, {"device_id": device.id, "zone": device.zone})

    def _left(self, device: Whereabouts, subject: str) -> RuleFinding | None:
        condition = self._conditions.get(subject)
        if condition is None or self._inside(device.zone):
            return None
        zone = self._listened_as(device.zone or condition.zone)
        is_due = self._would_be_heard(device, zone) and self._has_lasted(
            subject, zone, condition.since, self._site.now
        )
        about = {"device_id": device.id, "zone": condition.zone, "destination": device.zone}
        return RuleFinding(
            subject, True, condition.since, is_due, about, {} if device.zone else self._doubt()
        )

    def _unseen(self, device: Whereabouts, subject: str) -> RuleFinding | None:
        """Only time in which its last zone was listened to counts. A device that was never heard has none."""
        now, silence_s = self._site.now, self._facts.silence_s(device.id)
        if condition := self._conditions.get(subject):
            is_back = silence_s < min(self._rule.for_s, now - condition.since - 1)
            return RuleFinding(subject, False if is_back else None)
        since = now - silence_s if math.isfinite(silence_s) else device.last_seen
        if since is None or not (self._in_force and (self._area is None or device.last_zone in self._area)):
            return None
        zone = self._listened_as(device.last_zone)
        if (
            now - since >= self._rule.for_s
            and self._would_be_heard(device, zone)
            and self._has_lasted(subject, zone, since, now)
        ):
            return RuleFinding(
                subject, True, since, True, {"device_id": device.id, "zone": device.last_zone}, self._doubt()
            )
        return None

    def _crowds(self) -> Iterator[RuleFinding]:
        rule, facts = self._rule, self._facts
        counts = (
            facts.counts
            if self._devices is None
            else Counter(device.zone or "" for device in facts.devices.values() if device.id in self._devices)
        )
        for place in rules.places_counted(self._site, rule):
            if place.limit is None:
                continue
            listened = {zone: s for zone in place.zones if (s := facts.listening.seconds(zone)) >= 0}
            count, since = sum(counts.get(zone, 0) for zone in listened), self._since(place.subject)
            if count > place.limit:
                lasted = self._site.now - since >= rule.for_s and min(listened.values()) >= min(
                    rule.for_s, AWAY_AFTER_S
                )
                figures = {"count": count, "limit": place.limit}
                yield RuleFinding(
                    place.subject, True, since, lasted and self._in_force, {place.column: place.name}, figures
                )
            else:
                is_known = len(listened) == len(place.zones)
                yield RuleFinding(
                    place.subject, False if is_known else None, clears_after_s=COUNT_CLEARS_AFTER_S
                )

    def _monitors(self) -> Iterator[RuleFinding]:
        rule, now = self._rule, self._site.now
        for monitor in self._site.all(Monitor):
            is_named = (
                monitor.name in rule.monitors
                or monitor.zone in (self._area or ())
                or monitor.floor in rule.groups
            )
            if not is_named and (rule.monitors or self._area is not None):
                continue
            subject = f"monitor {monitor.id}"
            contacts = {row.radio: contact for row in monitor.radios if (contact := Contact.stored(row))}
            down = [radio for radio, contact in contacts.items() if not contact.is_working(now)]
            if down and self._facts.running_s <= DOWN_AFTER_S:  # it has had no time to report
                yield RuleFinding(subject, None)
                continue
            since = self._since(subject)
            is_due = self._in_force and now - since >= rule.for_s
            figures = {"radio": down[0]} if 0 < len(down) < len(contacts) else {}
            yield RuleFinding(
                subject,
                bool(down),
                since,
                is_due,
                {"monitor": monitor.name, "zone": monitor.zone or None},
                figures,
            )

    def _is_about(self, device_id: int) -> bool:
        return self._devices is None or device_id in self._devices

    def _inside(self, zone: str | None) -> bool:
        return zone is not None and (self._area is None or zone in self._area)

    def _is_gone(self, zone: str | None) -> bool:
        return zone is not None and zone not in self._facts.zones

    def _listened_as(self, zone: str | None) -> str:
        return zone if zone and not self._is_gone(zone) else ANYWHERE

    def _since(self, subject: str) -> float:
        return self._conditions[subject].since if subject in self._conditions else self._site.now

    def _has_lasted(self, subject: str, zone: str, since: float, until: float) -> bool:
        """The gaps are looked up last, and not at all once the alert has opened."""
        is_waiting = subject not in self._conditions or not self._conditions[subject].fired
        return (
            is_waiting
            and until - since >= self._rule.for_s
            and self._facts.listened_s(zone, since, until) >= self._rule.for_s
        )

    def _would_be_heard(self, device: Whereabouts, zone: str) -> bool:
        """After an outage or a restart, a device gets time to be heard again."""
        unbroken_s = self._facts.listening.seconds(zone, device.radio)
        return unbroken_s >= min(self._rule.for_s, AWAY_AFTER_S) and not self._facts.is_unavailable(device.id)

    def _doubt(self) -> dict[str, int]:
        return {"unlistened": self._facts.unlistened}


def _device_subject(device_id: int) -> str:
    return f"device {device_id}"
