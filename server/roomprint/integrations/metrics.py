"""Prometheus metrics. No label is ever a device."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Final

from prometheus_client import CollectorRegistry, Counter, Gauge, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from roomprint.operations.delivery import notifiers, webhooks
from roomprint.operations.site import monitors
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.tracking import snapshots
from roomprint.runtime.base import Runtime
from roomprint.storage.models import Monitor, Notifier, Webhook
from roomprint_shared.errors import NotFoundError, UnavailableError

_OF_PROCESS: Final = CollectorRegistry()
ProcessCollector(registry=_OF_PROCESS)
PEER_MESSAGES: Final = Counter(
    "roomprint_peer_messages",
    "Messages from other systems' nodes.",
    ["site", "source", "outcome"],
    registry=_OF_PROCESS,
)
MQTT_CONNECTED: Final = Gauge(
    "roomprint_mqtt_connected", "Whether the broker is connected.", ["site", "role"], registry=_OF_PROCESS
)
NOTIFIER_EVENTS: Final = Counter(
    "roomprint_notifier_events",
    "Alerts' events delivered, attempts failed, and events given up.",
    ["site", "notifier", "outcome"],
    registry=_OF_PROCESS,
)
WEBHOOK_EVENTS: Final = Counter(
    "roomprint_webhook_events",
    "Events delivered, attempts failed, and events given up.",
    ["site", "webhook", "outcome"],
    registry=_OF_PROCESS,
)

# The help and the labels after "site" of what is measured at each scrape.
_GAUGES: Final = {
    "monitor_up": ("Whether it has reported lately.", ["monitor", "radio"]),
    "monitor_listening": ("Whether it is up and capturing.", ["monitor", "radio"]),
    "monitor_dropped_readings": ("Lost by its agent since that started.", ["monitor", "radio"]),
    "monitor_spooled_batches": ("Waiting at its agent.", ["monitor", "radio"]),
    "webhook_waiting_events": ("Not yet delivered.", ["webhook"]),
    "notifier_waiting_events": ("Not yet delivered.", ["notifier"]),
    "zone_devices": ("Devices counted in a zone.", ["zone"]),
    "estimate_age_seconds": ("Since the site's estimates were last renewed.", []),
}
_Sample = tuple[str, list[str], float]


@dataclass(frozen=True)
class _Scrape:
    runtime: Runtime
    site: str | None

    def collect(self) -> Iterable[Metric]:
        for metric in (*_load(self.runtime), *self._of_sites(), *_OF_PROCESS.collect()):
            metric.samples = [
                sample
                for sample in metric.samples
                if self.site in (None, sample.labels.get("site", self.site))
                and not sample.name.endswith("_created")
            ]
            yield metric

    def _of_sites(self) -> Iterable[Metric]:
        gauges = {
            name: GaugeMetricFamily(f"roomprint_{name}", about, labels=["site", *labels])
            for name, (about, labels) in _GAUGES.items()
        }
        complete = True
        for config in self.runtime.config_cache.configs.values():
            for measure in (_live, _stored) if self.site in (None, config.name) else ():
                try:
                    for name, labels, value in measure(self.runtime, config):
                        gauges[name].add_metric([config.name, *labels], value)
                except (UnavailableError, NotFoundError):  # an outage is when the rest is needed most
                    complete = False
        about = "0 if the database or the trackers did not answer, and their metrics are missing."
        return [*gauges.values(), GaugeMetricFamily("roomprint_scrape_complete", about, complete)]


def exposition(runtime: Runtime, site: str | None) -> bytes:
    """The process's own metrics, and those of one site or (None) of all."""
    return generate_latest(_Scrape(runtime, site))


def _load(runtime: Runtime) -> Iterator[Metric]:
    load, counted = runtime.load(), dict(runtime.ingest.readings)
    readings = CounterMetricFamily("roomprint_readings", "Readings at ingest.", labels=["site", "outcome"])
    late = CounterMetricFamily("roomprint_late_readings", "Too old to be placed.", labels=["site"])
    outcomes = sorted({"accepted", "repeated", "impossible", "refused", *(key[1] for key in counted)})
    for site in runtime.config_cache.configs:
        late.add_metric([site], load.late[site])
        for outcome in outcomes:
            readings.add_metric([site, outcome], counted.get((site, outcome), 0))
    yield from (readings, late)
    yield GaugeMetricFamily("roomprint_backlog_readings", "Waiting for the trackers.", load.backlog)
    yield GaugeMetricFamily(
        "roomprint_estimate_delay_seconds",
        "From the arrival of the last tick's oldest batch to its estimates; 0 if it had none.",
        load.delay_s or 0,
    )


def _live(runtime: Runtime, config: SiteConfig) -> Iterator[_Sample]:
    shown, now = runtime.snapshots(config.id), runtime.store.clock()
    if shown:
        yield "estimate_age_seconds", [], now - min(snapshot.time for snapshot in shown)
    for count in snapshots.occupancy(shown, config, now).zones:
        yield "zone_devices", [count.zone], count.devices


def _stored(runtime: Runtime, config: SiteConfig) -> Iterator[_Sample]:
    with runtime.store.read(config.name) as site:
        for row in site.all(Monitor):
            for radio in monitors.describe(row, config, runtime.ingest.contacts, {}, site.now).radios:
                labels = [row.name, radio.radio]
                if radio.last_contact is not None:  # a radio that it does not have is not down
                    yield "monitor_up", labels, radio.status == "up"
                    yield "monitor_listening", labels, radio.listening
                if radio.health:
                    yield "monitor_dropped_readings", labels, radio.health.dropped
                    yield "monitor_spooled_batches", labels, radio.health.spooled
        for hook in site.all(Webhook):
            yield "webhook_waiting_events", [hook.name], webhooks.OUTBOX.state(site, hook).waiting
        for notifier in site.all(Notifier):
            yield "notifier_waiting_events", [notifier.name], notifiers.OUTBOX.state(site, notifier).waiting
