import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from roomprint.operations.jobs import child_process
from roomprint.operations.jobs.job_queue import Outcome
from roomprint_shared.errors import RoomprintError
from tests.daemons import eventually

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("how", "cause"), [(signal.SIGKILL, "memory"), (signal.SIGILL, "processor")])
def test_work_that_dies_names_the_likely_cause(how, cause):
    with pytest.raises(RoomprintError, match=cause):
        child_process.run(Dying(how), lambda *_: None)


def own_pid(_):
    return Outcome({"pid": os.getpid()})


def child_pid():
    return child_process.run(own_pid, lambda *_: None).result["pid"]


def test_a_child_does_the_next_work_too_and_ends_when_idle(monkeypatch):
    first = child_pid()
    monkeypatch.setattr(child_process, "IDLE_S", 0.01)
    assert child_pid() == first != os.getpid()
    eventually(lambda: not Path(f"/proc/{first}").exists())


def test_an_idle_child_that_was_killed_is_replaced():
    os.kill(first := child_pid(), signal.SIGKILL)
    os.waitid(os.P_PID, first, os.WEXITED | os.WNOWAIT)
    assert child_pid() != first


def test_an_idle_server_loads_no_library_that_only_jobs_or_rare_requests_need(tmp_path):
    script = (
        "import sys, roomprint.cli.serving as serving;"
        "serving.migrate_in_child(settings := serving.ServerSettings(data=sys.argv[1]));"
        "serving.create_app(serving.SingleMachine(settings));"
        "from roomprint.science.estimators import baseline; baseline('knn');"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "data"], text=True).split()
    heavy = "aiomqtt alembic httpx2 jinja2 matplotlib narwhals pandas PIL rich scipy.optimize"
    heavy += " scipy.stats sklearn"
    assert set(heavy.split()).isdisjoint(loaded)


class Dying:
    """Sends a signal to the process that unpickles it."""

    def __init__(self, how):
        self.how = how

    def __reduce__(self):
        return signal.raise_signal, (int(self.how),)
