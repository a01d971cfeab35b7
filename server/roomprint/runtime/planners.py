"""Which operation plans each kind of job."""

from functools import partial

from roomprint.operations.jobs.runner import Planner, Runner
from roomprint.operations.maps import analyses, gains, previews, versions
from roomprint.storage.journal import Journal


def planners(journal: Journal, runner: Runner) -> dict[str, Planner]:
    """The planner of each kind of job. It reads the job's inputs, and returns the work to run."""
    return {
        "build": versions.plan_build,
        "restore": versions.plan_restore,
        "diagnose": analyses.plan_diagnose,
        "evaluate": analyses.plan_evaluate,
        "compare": analyses.plan_compare,
        "densify": analyses.plan_densify,
        "preview": partial(previews.plan, journal, runner),
        "gains": gains.plan,
    }
