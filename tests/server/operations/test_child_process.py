import signal

import pytest

from roomprint.operations.jobs import child_process
from roomprint_shared.errors import RoomprintError

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("how", "cause"), [(signal.SIGKILL, "memory"), (signal.SIGILL, "processor")])
def test_work_that_dies_names_the_likely_cause(how, cause):
    with pytest.raises(RoomprintError, match=cause):
        child_process.run(Dying(how), lambda *_: None)


class Dying:
    """Sends a signal to the process that unpickles it."""

    def __init__(self, how):
        self.how = how

    def __reduce__(self):
        return signal.raise_signal, (int(self.how),)
