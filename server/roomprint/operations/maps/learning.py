"""Learning from use: sampling enrolled devices' kept readings, and fitting the sample to the active map."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Final

import numpy as np
from sqlalchemy import delete

from roomprint.operations.jobs.job_queue import Outcome
from roomprint.operations.jobs.runner import Runner
from roomprint.operations.maps import versions
from roomprint.operations.maps.inputs import still_true
from roomprint.operations.site.config import SiteConfig
from roomprint.operations.surveying import kept_readings
from roomprint.science.data.survey import Survey
from roomprint.science.parameters import LEARN_EVERY_S, REFIT_AFTER_S
from roomprint.science.progress import Progress
from roomprint.science.tracking.learning.fitting import learn_from_use
from roomprint.science.tracking.learning.learned import Learned
from roomprint.science.tracking.learning.sample import LOOK_BACK_S, is_due, most_rows, newest, sample_of
from roomprint.science.tracking.spots import Spot
from roomprint.storage import use_samples
from roomprint.storage.journal import Journal
from roomprint.storage.models import UseFit
from roomprint.storage.store import Store
from roomprint_shared.errors import UnavailableError
from roomprint_shared.wire import Radio

PERIOD_S: Final = 2.0
# Readings are sampled once they are so old, by when every prompt monitor has reported them.
SETTLED_S: Final = 5.0
# A fit reads this many full samples of the newest rows, so that a seldom carried device keeps its share.
SAMPLES_READ: Final = 3


@dataclass
class _Schedule:
    """When one radio of one site was last looked at, in steady time."""

    sampled: float
    fitted: float
    failed: float = -np.inf


class Learner:
    """Keeps each active map's fit up to date. While nothing moves or changes, it writes nothing."""

    def __init__(self, store: Store, journal: Journal, runner: Runner, stopping: threading.Event) -> None:
        self._store, self._journal, self._runner, self._stopping = store, journal, runner, stopping
        self._schedules: dict[tuple[int, Radio], _Schedule] = {}

    def run(self, configs: Iterable[SiteConfig]) -> None:
        """Do whatever is due, for every site."""
        for config in list(configs):
            for radio in config.fits.keys() - config.maps.keys():
                self._store_fit(config, radio, None)
            for radio, active in config.maps.items():
                if active.built_at is not None:
                    self._sample_and_fit(config, radio)

    def _sample_and_fit(self, config: SiteConfig, radio: Radio) -> None:
        now, fit = self._store.clock.steady(), config.fits.get(radio)
        schedule = self._schedules.setdefault((config.id, radio), _Schedule(now, now))
        due = fit is not None and not config.fit_is_current(radio)
        if (waited_s := now - schedule.sampled) >= LEARN_EVERY_S:
            schedule.sampled = now
            self._sample(config, radio, waited_s)
            last_sample, rows = (fit.last_sample, fit.rows) if fit else (0, 0)
            new_rows = use_samples.added_after(self._journal.database, config.id, radio, last_sample)[0]
            due |= is_due(new_rows, rows, now - schedule.fitted)
        if fit and not config.enrolled.keys() >= set(fit.devices):
            self._store_fit(config, radio, None)  # at once, however long the next fit takes
        if due and now - schedule.failed >= LEARN_EVERY_S:
            schedule.failed = now  # until it has succeeded, so that a fit which cannot does not run on and on
            self._store_fit(config, radio, self._fit(config, radio))
            schedule.fitted, schedule.failed = now, -np.inf

    def _sample(self, config: SiteConfig, radio: Radio, waited_s: float) -> None:
        now, database = self._store.clock(), self._journal.database
        until = float(np.floor(now - SETTLED_S))
        # Another process may have been the leader until now.
        stored_until = use_samples.added_after(database, config.id, radio, 0)[2]
        after = max(np.floor(until - min(waited_s, REFIT_AFTER_S)), stored_until if stored_until < now else 0)
        if recording := kept_readings.recording(
            self._journal, config, radio, after - LOOK_BACK_S, until, now=now
        ):
            use_samples.add(database, config.id, radio, sample_of(*recording, after))

    def _fit(self, config: SiteConfig, radio: Radio) -> UseFit:
        database, active = self._journal.database, config.maps[radio]
        last_sample = use_samples.added_after(database, config.id, radio, 0)[1]
        parts = use_samples.newest(database, config.id, radio, SAMPLES_READ * most_rows(len(config.monitors)))
        changed = {name: monitor.changed for name, monitor in config.monitors.items()}
        sample = newest(
            [still_true(part, part.time, changed) for part in parts if part.device[0] in config.enrolled]
        )
        gains_db = config.gains_db(radio)
        sample = replace(
            sample,
            rssi=sample.rssi - np.array([gains_db.get(name, 0) for name in sample.monitors], np.float32),
        )
        with self._store.read(config.name) as site:
            load = versions.loader(versions.version(site, radio, active.version))
        work = partial(_learn, load, sample, config.moved_since(active), config.spots[radio])
        outcome = self._runner(work, self._check_running)
        return UseFit(
            radio=radio,
            inputs=config.fit_inputs(radio),
            devices=sample.distinct("device"),
            last_sample=last_sample,
            rows=len(sample),
            learned=outcome.files.get("learned"),
            **outcome.result,
        )

    def _store_fit(self, config: SiteConfig, radio: Radio, fit: UseFit | None) -> None:
        with self._store.edit(config.name) as site:
            if site.row.id == config.id:  # and not a new site of the same name
                site.db.execute(delete(UseFit).filter_by(site_id=config.id, radio=radio))
                if fit:
                    site.add(fit)

    def _check_running(self, step: str, done: float) -> None:
        if self._stopping.is_set():
            raise UnavailableError("the server is stopping")


def load(store: Store, config: SiteConfig, radio: Radio) -> Learned | None:
    """What a tracker may use of the radio's stored fit."""
    if not (fit := config.usable_fits.get(radio)):
        return None
    with store.read(config.name) as site:
        row = site.last(UseFit, UseFit.radio == radio, UseFit.id >= fit.id)
        return Learned.from_bytes(row.learned) if row and row.learned else None


def _learn(
    load: versions.Loader, sample: Survey, changed: list[str], spots: list[Spot], progress: Progress
) -> Outcome:
    if fit := learn_from_use(load(progress), sample, changed, spots):
        return Outcome(
            {"zones": fit.zones, "gains_db": fit.learned.gains_db}, {"learned": fit.learned.to_bytes()}
        )
    return Outcome({"zones": {}, "gains_db": {}})
