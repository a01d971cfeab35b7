"""A monitor's memory and CPU under 5,000 Wi-Fi frames a second, against the same monitor in silence.

python -m tests.bench.monitor

The agent is a process of its own, with all that `run` imports, and reports to a real server. Everything from
the kernel filter on is real. A socket pair stands in for the adapter, so the driver's work is not counted;
hopping is, by running `iw --version` (or `ip -V`, where there is no iw) at each change of channel.
"""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FRAMES_PER_S = 5_000
SECONDS = 15
MAX_RESIDENT_MB, MAX_CORE_SHARE = 80, 0.10


def be_the_agent(fd):
    sys.modules["cryptography"] = None  # scapy would load it, but a monitor is installed without it
    import roomprint_agent.radios.ble.driver
    import roomprint_agent.radios.wifi.driver  # noqa: F401
    from roomprint_agent import service
    from roomprint_agent.__main__ import main
    from roomprint_agent.radios.base import Driver, Task
    from roomprint_agent.radios.linux import find_tool, run
    from roomprint_agent.radios.wifi import hopping
    from roomprint_agent.radios.wifi.capture import FrameReader

    class Paired(Driver, Task):
        radio, channels, tuned = "wifi", (1, 6, 11), None
        reader = FrameReader(socket.socket(fileno=fd))

        def poll(self, orders, server_time):
            self.pulse += 1
            if (
                channel := hopping.channel_now(self.channels, orders.dwell_s, server_time, self.channels)
            ) != self.tuned:
                self.tuned = channel
                run("iw", "--version") if find_tool("iw") else run("ip", "-V")
            return self.reader.read()

        def capture(self):
            return self

        find = beacon = reset = release = check = close = lambda *_: None

    service.drivers = lambda *_: [Paired()]
    sys.argv[1:] = ["run"]
    main()


def cpu_s(pid):
    """Its own, and that of the tools that it ran."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def peak_mb(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure(pid, air, frames):
    """Gives the frames sent per second, and the share of a core that the agent used."""
    start, before, sent = time.monotonic(), cpu_s(pid), 0
    while (passed := time.monotonic() - start) < SECONDS:
        while frames and sent < passed * FRAMES_PER_S:
            air.send(frames[sent % len(frames)])
            sent += 1
        time.sleep(0.002)
    return sent / passed, (cpu_s(pid) - before) / passed


def main():
    from tests.agent.frames import probe
    from tests.daemons import Server, eventually

    air, adapter = socket.socketpair(type=socket.SOCK_DGRAM)
    air.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**22)
    template = probe("a4:aa:aa:aa:aa:aa")
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as runtime,
        tempfile.TemporaryDirectory() as data,
        Server(Path(data)) as server,
    ):
        site = server.site()
        site.call("PUT", "", {})
        token = site.call("POST", "/tokens", {"role": "monitor", "monitor": "m1"})["token"]
        given = {"ROOMPRINT_SERVER": server.url, "ROOMPRINT_SITE": "home", "ROOMPRINT_TOKEN": token}
        command = [sys.executable, "-m", __spec__.name, str(adapter.fileno())]
        environment = os.environ | given | {"RUNTIME_DIRECTORY": runtime}
        with subprocess.Popen(command, pass_fds=[adapter.fileno()], env=environment) as agent:
            try:
                eventually(lambda: any(r["listening"] for r in site.call("GET", "/monitors/m1")["radios"]))
                shares = []
                for devices in (0, 50, 500, 5_000):
                    frames = [template.replace(b"\xaa" * 5, number.to_bytes(5)) for number in range(devices)]
                    rate, share = measure(agent.pid, air, frames)
                    shares.append(share)
                    print(
                        f"{devices} devices, {rate:.0f}/s: {share:.1%} of a core, {peak_mb(agent.pid):.0f} MB"
                    )
                    assert not devices or rate > 0.98 * FRAMES_PER_S, "the agent did not keep up"
                resident_mb = peak_mb(agent.pid)
            finally:
                agent.terminate()
    sys.exit((resident_mb > MAX_RESIDENT_MB or max(shares) > MAX_CORE_SHARE) and "a target is missed")


if __name__ == "__main__":
    be_the_agent(int(sys.argv[1])) if sys.argv[1:] else main()
