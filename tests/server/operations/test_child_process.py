import os
import shutil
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


def test_an_idle_server_loads_no_library_that_only_jobs_or_rare_requests_need(migrated_folder, tmp_path):
    script = (
        "import sys, roomprint.cli.serving as serving;"
        "serving.create_app(serving.SingleMachine(serving.ServerSettings(data=sys.argv[1])));"
        "print(*sys.modules)"
    )
    data = shutil.copytree(migrated_folder, tmp_path / "data")
    loaded = subprocess.check_output([sys.executable, "-c", script, data], text=True).split()
    heavy = "alembic cryptography jinja2 matplotlib pandas PIL scipy.optimize scipy.stats sklearn"
    assert set(heavy.split()).isdisjoint(loaded)


class Dying:
    """Sends a signal to the process that unpickles it."""

    def __init__(self, how):
        self.how = how

    def __reduce__(self):
        return signal.raise_signal, (int(self.how),)
