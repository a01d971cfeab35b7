from roomprint.api.access import Admin, PathName, api_router
from roomprint.operations.history import webhooks
from roomprint.operations.history.webhooks import SavedWebhook, WebhookChange, WebhookInfo
from roomprint.operations.schema import Output
from roomprint.storage.models import Webhook

router = api_router("webhooks")


class Webhooks(Output):
    webhooks: list[WebhookInfo]


@router.get("/webhooks")
def list_webhooks(caller: Admin) -> Webhooks:
    with caller.read() as site:
        return Webhooks(webhooks=[webhooks.describe(site, row) for row in site.all(Webhook)])


@router.get("/webhooks/{name}")
def get_webhook(caller: Admin, name: PathName) -> WebhookInfo:
    with caller.read() as site:
        return webhooks.describe(site, site.named(Webhook, name))


@router.put("/webhooks/{name}")
def put_webhook(caller: Admin, name: PathName, change: WebhookChange) -> SavedWebhook:
    """Have events posted to a URL, signed and in order; or change the fields given, and retry at once."""
    with caller.record() as site:
        return webhooks.put(site, name, change)


@router.delete("/webhooks/{name}", status_code=204)
def delete_webhook(caller: Admin, name: PathName) -> None:
    with caller.record() as site:
        site.db.delete(site.named(Webhook, name))
