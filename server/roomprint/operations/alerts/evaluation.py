"""Applying each site's rules, and opening and closing alerts. In a cluster, only the leader does it.

What decides whether an alert opens is read and written in one transaction, and a site's writers take turns.
So neither a restart nor a second leader opens one twice.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Final

from roomprint.operations.alerts import alerts
from roomprint.operations.alerts.alerts import ClosedBecause
from roomprint.operations.alerts.facts import SiteFacts, UnbrokenListening
from roomprint.operations.alerts.findings import MOVE_KINDS, RuleCheck, RuleFinding
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.tracking.snapshots import EstimateSnapshot
from roomprint.science.tracking.monitors import DOWN_AFTER_S
from roomprint.storage.models import Alert, Condition, Rule
from roomprint.storage.store import OpenSite, Store
from roomprint_shared.errors import NotFoundError

PERIOD_S: Final = 2.0

_Write = Callable[[], None]


class RuleEvaluator:
    """Evaluates every site's rules. One thread calls it, every `PERIOD_S`."""

    def __init__(self, store: Store, snapshots_of: Callable[[int], Sequence[EstimateSnapshot]]) -> None:
        self._store, self._snapshots_of = store, snapshots_of
        self._started = store.clock.steady()
        self._listening: dict[int, UnbrokenListening] = {}

    def run(self, configs: Iterable[SiteConfig]) -> None:
        """Look first, and write only if there is something to write."""
        by_id, clock = {config.id: config for config in configs}, self._store.clock
        self._listening = {number: self._listening.get(number) or UnbrokenListening() for number in by_id}
        running_s = min(clock.steady() - self._started, clock.undisturbed_s())
        for number, config in by_id.items():
            shown = [each for each in self._snapshots_of(number) if clock() - each.time <= DOWN_AFTER_S]
            listening = self._listening[number]
            listening.observe(shown, clock.steady())
            with suppress(NotFoundError):  # the site has just been deleted
                with self._store.read(config.name) as site:
                    is_due = any(_writes(SiteFacts(site, config, shown, listening, running_s)))
                if is_due:
                    with self._store.record(config.name) as site:
                        for write in _writes(SiteFacts(site, config, shown, listening, running_s)):
                            write()


def _writes(facts: SiteFacts) -> Iterator[_Write]:
    """What must be stored. Each write is to be made before the next is asked for, since it bears on that."""
    site = facts.site
    rules = site.all(Rule, Rule.enabled)
    stored: defaultdict[int, dict[str, Condition]] = defaultdict(dict)
    for condition in site.all(Condition) if rules else ():
        stored[condition.rule_id][condition.subject] = condition
    for rule in rules:
        check, conditions = RuleCheck(rule, facts, stored[rule.id]), _Conditions(site, rule, stored[rule.id])
        if rule.kind in MOVE_KINDS and (moves := facts.moves_after(rule.last_event)):
            yield partial(setattr, rule, "last_event", moves[-1].event)
            for finding in filter(None, map(check.of_move, moves)):
                yield from conditions.follow(finding)
        concerned = set()
        for finding in check.of_present():
            concerned.add(finding.subject)
            yield from conditions.follow(finding)
        for subject in sorted(stored[rule.id].keys() - concerned):
            yield partial(conditions.end, subject, "no_longer_applies")


class _Conditions:
    """One rule's stored conditions, by subject, and the alerts that they open."""

    def __init__(self, site: OpenSite, rule: Rule, stored: dict[str, Condition]) -> None:
        self._site, self._rule, self._stored = site, rule, stored

    def follow(self, finding: RuleFinding) -> Iterator[_Write]:
        """The writes that bring them in line with a finding."""
        condition, now = self._stored.get(finding.subject), self._site.now
        if finding.holds:
            if condition is None:
                yield partial(self._begin, finding)
            if finding.is_due and not (condition and condition.fired):
                yield partial(self._fire, finding)
        if condition is None:
            return
        if finding.holds is not False:
            if condition.false_since is not None:
                yield partial(setattr, condition, "false_since", None)
        elif not condition.fired or now - (condition.false_since or now) >= finding.clears_after_s:
            yield partial(self.end, finding.subject, "cleared")
        elif condition.false_since is None:
            yield partial(setattr, condition, "false_since", now)

    def end(self, subject: str, because: ClosedBecause) -> None:
        """Forget a condition, and close its alert."""
        self._site.db.delete(self._stored.pop(subject))
        own = (Alert.rule_id == self._rule.id, Alert.closed.is_(None), Alert.subject == subject)
        for alert in self._site.all(Alert, *own):
            alerts.close(self._site, alert, because)

    def _begin(self, finding: RuleFinding) -> None:
        about = {column: finding.about.get(column) for column in ("device_id", "zone")}
        condition = Condition(rule_id=self._rule.id, subject=finding.subject, since=finding.since, **about)
        self._stored[finding.subject] = self._site.add(condition)

    def _fire(self, finding: RuleFinding) -> None:
        self._stored[finding.subject].fired, rule = True, self._rule
        figures = {"for_s": rule.for_s, **finding.figures}
        alert = Alert(
            rule_id=rule.id,
            rule=rule.name,
            kind=rule.kind,
            subject=finding.subject,
            since=finding.since,
            figures=figures,
            **finding.about,
        )
        alerts.add(self._site, alert)
