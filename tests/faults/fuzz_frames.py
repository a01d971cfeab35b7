"""Coverage-guided fuzzing of the frame decoders: `python -m tests.faults.fuzz_frames -max_total_time=600`.

A finding is written to a file named crash-...; keep its bytes as a case in tests/agent.
"""

import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["roomprint_agent"]):
    from roomprint_agent.frames.ble import decode_ble
    from roomprint_agent.frames.heard import MalformedFrameError, NoSignalError
    from roomprint_agent.frames.wifi import ClientFilter, any_sender, decode_wifi

from roomprint_shared.addresses import canonical, mac_bytes


def decode(data):
    """Any bytes give well-formed readings, nothing, or one of the two errors that are counted."""
    found = []
    for keep in (any_sender, ClientFilter(["00:00:00:00:00:00"])):
        with suppress(MalformedFrameError, NoSignalError):
            found += filter(None, [decode_wifi(data, keep)])
    with suppress(MalformedFrameError):
        found += decode_ble(data)
    for heard in found:
        assert mac_bytes(heard.address).hex(":") == heard.address
        assert -128 <= heard.rssi <= 127
        assert heard.beacon is None or canonical(heard.beacon) == heard.beacon


if __name__ == "__main__":
    atheris.Setup(sys.argv, decode)
    atheris.Fuzz()
