from anyio import from_thread

from roomprint.api.access import Admin, PathName, api_router
from roomprint.integrations.notifiers import send, service_of
from roomprint.operations.delivery import notifiers
from roomprint.operations.delivery.notifiers import NotifierChange, NotifierInfo
from roomprint.operations.delivery.receivers import TestOutcome
from roomprint.operations.schema import Output
from roomprint.storage.models import Notifier

router = api_router("alerts")


class Notifiers(Output):
    """A site's notifiers."""

    notifiers: list[NotifierInfo]


@router.get("/notifiers")
def list_notifiers(caller: Admin) -> Notifiers:
    """Every notifier, with how many messages wait for it."""
    with caller.read() as site:
        return Notifiers(notifiers=[notifiers.describe(site, row) for row in site.all(Notifier)])


@router.get("/notifiers/{name}")
def get_notifier(caller: Admin, name: PathName) -> NotifierInfo:
    """One notifier, with its latest delivery error. Its URL is never returned."""
    with caller.read() as site:
        return notifiers.describe(site, site.named(Notifier, name))


@router.put("/notifiers/{name}")
def put_notifier(caller: Admin, name: PathName, change: NotifierChange) -> NotifierInfo:
    """Have alerts sent by mail or chat; or change the URL, and retry at once."""
    url = change.url.get_secret_value().strip() if change.url else ""
    checked = (url, from_thread.run(service_of, url)) if url else None
    with caller.record() as site:
        return notifiers.put(site, name, checked)


@router.delete("/notifiers/{name}", status_code=204)
def delete_notifier(caller: Admin, name: PathName) -> None:
    """Delete a notifier. The messages that wait for it are not sent."""
    with caller.record() as site:
        site.db.delete(site.named(Notifier, name))


@router.post("/notifiers/{name}/test")
def test_notifier(caller: Admin, name: PathName) -> TestOutcome:
    """Send a test message now, once, and say whether the service took it."""
    with caller.read() as site:
        notice = notifiers.test_notice(site, site.named(Notifier, name))
    return TestOutcome.of(from_thread.run(send, notice))
