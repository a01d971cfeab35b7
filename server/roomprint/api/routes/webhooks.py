from anyio import from_thread

from roomprint.api.access import Admin, PathName, api_router
from roomprint.integrations.webhooks import send
from roomprint.operations.delivery import webhooks
from roomprint.operations.delivery.receivers import TestOutcome
from roomprint.operations.delivery.webhooks import SavedWebhook, WebhookChange, WebhookInfo
from roomprint.operations.schema import Output
from roomprint.storage.models import Webhook

router = api_router("webhooks")


class Webhooks(Output):
    """A site's webhooks."""

    webhooks: list[WebhookInfo]


@router.get("/webhooks")
def list_webhooks(caller: Admin) -> Webhooks:
    """Every webhook, with how many events wait for it."""
    with caller.read() as site:
        return Webhooks(webhooks=[webhooks.describe(site, row) for row in site.all(Webhook)])


@router.get("/webhooks/{name}")
def get_webhook(caller: Admin, name: PathName) -> WebhookInfo:
    """One webhook, with its latest delivery error. Its secret is never returned."""
    with caller.read() as site:
        return webhooks.describe(site, site.named(Webhook, name))


@router.post("/webhooks/{name}/test")
def test_webhook(caller: Admin, name: PathName) -> TestOutcome:
    """Post a signed event of the kind `test` now, once, and say whether the receiver took it."""
    with caller.read() as site:
        delivery = webhooks.test_delivery(site, site.named(Webhook, name))
    return TestOutcome.of(from_thread.run(send, caller.runtime.store.clock, delivery))


@router.put("/webhooks/{name}")
def put_webhook(caller: Admin, name: PathName, change: WebhookChange) -> SavedWebhook:
    """Have events posted to a URL, signed and in order; or change the fields given, and retry at once."""
    with caller.record() as site:
        return webhooks.put(site, name, change)


@router.delete("/webhooks/{name}", status_code=204)
def delete_webhook(caller: Admin, name: PathName) -> None:
    """Delete a webhook. The events that wait for it are not sent."""
    with caller.record() as site:
        site.db.delete(site.named(Webhook, name))
