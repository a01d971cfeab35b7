import re
import subprocess
import sys

from tests.reference import ROOT

PROBE_REQUEST = (
    "00000f002a000000"
    + "1000"
    + "8509a000"
    + "c4"
    + "40000000"
    + "ff" * 6
    + "020000000001"
    + "ff" * 6
    + "00" * 6
)
IBEACON_REPORT = "3e2a020103010100000000c01e0201061aff4c000215" + "ab" * 16 + "00010002c5c4"
EDDYSTONE_REPORT = (
    "3e310d01100001" + "0100000000c0" + "0100ff7fc4" + "00" * 9 + "17" + "1616aafe00e7" + "cd" * 17
)


def test_no_bytes_break_the_frame_decoders(tmp_path):
    for number, frame in enumerate((PROBE_REQUEST, IBEACON_REPORT, EDDYSTONE_REPORT)):
        (tmp_path / str(number)).write_bytes(bytes.fromhex(frame))
    command = [
        sys.executable,
        "-m",
        "tests.faults.fuzz_frames",
        tmp_path,
        "-seed=1",
        "-runs=150000",
        "-max_len=300",
    ]
    done = subprocess.run(
        [*command, f"-artifact_prefix={tmp_path}/"], cwd=ROOT, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr[-3_000:]
    assert int(re.findall(r"cov: (\d+)", done.stderr)[-1]) > 60  # or it has only knocked on the first check
