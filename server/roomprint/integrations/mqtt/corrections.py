"""Corrections that arrive from the broker, when someone picks a zone in Home Assistant."""

from typing import Final

from roomprint.operations.access import audit
from roomprint.operations.access.audit import Activity
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.surveying import corrections
from roomprint.operations.surveying.corrections import CorrectionRequest
from roomprint.runtime.base import Runtime
from roomprint_shared.errors import NotFoundError

# A message carries no token, so this stands for whoever may publish on the topic.
WHO: Final = "the MQTT broker"


def correct(runtime: Runtime, config: SiteConfig, device: str, zone: str) -> None:
    """Say that a device is in a zone now. Unlike a caller with a token, a message cannot create a zone."""
    if zone not in config.zones:
        raise NotFoundError("the site has no zone of that name")
    with runtime.store.read(config.name) as site:
        learned = corrections.learn(site, runtime.journal, config, device, CorrectionRequest(zone=zone))
    with runtime.store.edit(config.name) as site:
        row = corrections.add(site, learned, WHO)
        activity = Activity(
            WHO,
            "change",
            "correct",
            details={"zone": zone, "correction": row.id},
            site_id=config.id,
            site=config.name,
            device_id=row.device_id,
        )
        audit.add(site.db, site.now, activity)
