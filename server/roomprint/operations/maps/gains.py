"""Learning monitors' gains from an enrolled device that was carried through known zones."""

from functools import partial

from roomprint.operations.jobs import job_queue
from roomprint.operations.jobs.job_queue import Outcome, Work
from roomprint.operations.maps import versions
from roomprint.operations.surveying import walks
from roomprint.science.data.survey import Survey
from roomprint.science.maps.gains import learn_gains
from roomprint.science.progress import Progress
from roomprint.storage.models import Job, Monitor, StoredWalk
from roomprint.storage.store import OpenSite


def ask(site: OpenSite, walk: int) -> Job:
    """Queue learning gains from a walk. Refuses at once if there is no map or the walk is unfit."""
    radio = site.numbered(StoredWalk, walk).radio
    versions.version(site, radio)
    walks.calibration_rows(site, walk)
    return job_queue.queue(site, "gains", radio, {"walk": walk})


def plan(site: OpenSite, job: Job) -> Work:
    """Read the walk and the active map. When done, the gains are stored and the walk is discarded."""
    radio, walk = job.radio, job.options["walk"]

    def keep(site: OpenSite, outcome: Outcome) -> Outcome:
        gains = {}
        for name, still_off_db in outcome.result.items():
            if monitor := site.find(Monitor, name):
                # The walk was recorded with the gains of the time already taken off.
                row = monitor.radio(radio)
                gains[name] = row.gain_db = round(row.gain_db + still_off_db, 1)
        walks.discard(site, walk)
        return Outcome({"gains_db": gains})

    return Work(
        partial(_learn, versions.loader(versions.version(site, radio)), walks.calibration_rows(site, walk)),
        keep,
    )


def _learn(load: versions.Loader, walk: Survey, progress: Progress) -> Outcome:
    return Outcome(learn_gains(load(progress), walk))
