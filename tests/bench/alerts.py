"""CPU time of importing a register and of a round of alert rules, beside reading the devices' rows."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from roomprint.storage.models import Device
from tests.harness import Harness

KINDS = ("entered", "left", "stayed", "unseen")


def cpu_ms(work, repeats=1):
    began = time.process_time()
    for _ in range(repeats):
        work()
    return 1000 * (time.process_time() - began) / repeats


def measure(site, devices):
    addresses = [f"c0:00:00:00:{number // 256:02x}:{number % 256:02x}" for number in range(devices)]
    table = "name,address,tags\n" + "".join(f"d{n},{address},pump\n" for n, address in enumerate(addresses))
    importing = cpu_ms(lambda: site.call("POST", "/devices", content=table))
    for number in range(12):
        rule = {"kind": KINDS[number % 4], "tags": ["pump"], "zones": ["kitchen"], "for_s": 3_600}
        site.call("PUT", f"/rules/r{number}", rule)
    site.hear(dict.fromkeys(addresses, "kitchen"), 8, step=2)

    def read_rows():
        with site.runtime.store.read("home") as opened:
            opened.all(Device)

    a_round, reading = cpu_ms(site.runtime.new_alerting().work, 5), cpu_ms(read_rows, 5)
    print(f"{devices} devices, in ms: import {importing:.0f}, 12 rules {a_round:.0f}, the rows {reading:.0f}")


if __name__ == "__main__":
    for count in (200, 1_000):
        with TemporaryDirectory() as folder, Harness(Path(folder)) as harness:
            measure(harness.furnished(), count)
