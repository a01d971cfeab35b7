from typing import Annotated

from fastapi import Query, Response

from roomprint.api.access import Admin, PathId, PathName, Reader, api_router
from roomprint.api.lists import ALSO_CSV, csv_download
from roomprint.operations.alerts import alerts, rules
from roomprint.operations.alerts.alerts import AlertInfo, AlertPage, AlertQuery
from roomprint.operations.alerts.rules import RuleChange, RuleInfo
from roomprint.operations.schema import Output
from roomprint.operations.site.times import time_zone_of
from roomprint.storage.models import Alert, Rule

router = api_router("alerts")


class Rules(Output):
    """A site's alert rules."""

    rules: list[RuleInfo]


@router.get("/rules")
def list_rules(caller: Reader) -> Rules:
    """Every alert rule, with a warning if it can never fire."""
    with caller.read() as site:
        return Rules(rules=[rules.describe(site, row) for row in site.all(Rule)])


@router.get("/rules/{name}")
def get_rule(caller: Reader, name: PathName) -> RuleInfo:
    """One alert rule."""
    with caller.read() as site:
        return rules.describe(site, site.named(Rule, name))


@router.put("/rules/{name}")
def put_rule(caller: Admin, name: PathName, change: RuleChange) -> RuleInfo:
    """Create an alert rule, or change the fields given."""
    with caller.record() as site:
        return rules.put(site, name, change)


@router.delete("/rules/{name}", status_code=204)
def delete_rule(caller: Admin, name: PathName) -> None:
    """Delete a rule. Its alerts are closed, and stay in the history."""
    with caller.record() as site:
        rules.remove(site, name)


@router.get("/alerts", response_model=AlertPage, responses=ALSO_CSV)
def list_alerts(caller: Reader, query: Annotated[AlertQuery, Query()]) -> AlertPage | Response:
    """Alerts, newest first."""
    with caller.read() as site:
        page = alerts.page(site, query)
        return (
            csv_download("alerts", AlertInfo, page.alerts, time_zone_of(site))
            if query.format == "csv"
            else page
        )


@router.get("/alerts/{number}")
def get_alert(caller: Reader, number: PathId) -> AlertInfo:
    """One alert."""
    with caller.read() as site:
        row = site.numbered(Alert, number)
        caller.audit.device_id = row.device_id
        return alerts.describe(row)


@router.post("/alerts/{number}/acknowledge")
def acknowledge_alert(caller: Reader, number: PathId) -> AlertInfo:
    """Say that someone is dealing with an alert. A reader's account may do this, but not a reader's token."""
    if not caller.grant.account:
        caller.grant.require(caller.site)
    with caller.record() as site:
        alerts.acknowledge(site, row := site.numbered(Alert, number), caller.grant.who)
        return alerts.describe(row)


@router.post("/alerts/{number}/close")
def close_alert(caller: Admin, number: PathId) -> AlertInfo:
    """Close an alert by hand. It opens again only after its condition has cleared and come back."""
    with caller.record() as site:
        alerts.close(site, row := site.numbered(Alert, number), "by_hand")
        return alerts.describe(row)
