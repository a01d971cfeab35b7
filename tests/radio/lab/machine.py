"""A QEMU guest that runs the real Linux Wi-Fi and Bluetooth stacks on simulated radios.

It needs no KVM. It sees the host's files, read-only, and its only network is one port of the host's loopback.
"""

import compileall
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.reference import ROOT

HERE = Path(__file__).parent
# The forwarded port, as the guest sees it.
_FORWARDED = "10.0.2.100:8000"
SERVER_IN_GUEST = f"http://{_FORWARDED}"
# The guest is emulated, and may share two slow cores. Waits end as soon as their condition holds.
PATIENCE_S = 300
# All but the first four spare the emulator work. Fixed addresses let it reuse translated code.
KERNEL_OPTIONS = (
    "console=ttyS0 quiet panic=-1 net.ifnames=0 mitigations=off cryptomgr.notests norandmaps tsc=reliable "
    "init_on_alloc=0 hardened_usercopy=off audit=0 lsm=capability nowatchdog"
)
AGENT_MODULES = [
    "httpcore2",
    "roomprint_agent.bug_report",
    "roomprint_agent.cli.app",
    "roomprint_agent.doctor",
    "roomprint_agent.radios.ble.bluez_beacon",
    "roomprint_agent.radios.ble.driver",
    "roomprint_agent.radios.wifi.capture",
    "roomprint_agent.radios.wifi.driver",
    "scapy.layers.dot11",
    "bleak.backends.bluezdbus.scanner",
]


def until(condition, what, patience_s=PATIENCE_S):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting for {what}"
        time.sleep(0.5)
    return value


def prepare():
    """Fill the cache if need be, and give its folder."""
    command = [HERE / "prepare.sh", ROOT / ".tools" / "radio-lab"]
    return Path(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip())


class Machine:
    def __init__(self, connection):
        self._stream = connection.makefile("rw", buffering=1)
        self.agents = {}

    def call(self, method, *arguments):
        """Call a method of `Guest` in guest/serve.py."""
        self._stream.write(json.dumps([method, *arguments]) + "\n")
        self._stream.flush()
        reply = json.loads(self._stream.readline())
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def shell(self, script):
        status, output = self.call("shell", script)
        assert status == 0, f"{script}: {output}"
        return output

    def succeeds(self, script):
        return self.call("shell", script)[0] == 0

    def agent(self, name, *arguments, privileged=True, **environment):
        """Start `roomprint-agent`, with a runtime folder that belongs to this name."""
        environment.setdefault("RUNTIME_DIRECTORY", f"/run/{name}")
        self.call("launch", name, [str(word) for word in arguments], environment, privileged)
        self.agents[name] = Process(self, name)
        return self.agents[name]


class Process:
    def __init__(self, machine, name):
        self.machine, self.name = machine, name

    @property
    def output(self):
        return self.machine.call("read", f"/run/{self.name}.log")

    @property
    def running(self):
        return self.machine.call("status", self.name) is None

    def type(self, line):
        self.machine.call("type", self.name, line)

    def signal(self, number):
        self.machine.call("signal", self.name, number)

    def says(self, text, times=1):
        def said():
            running, output = self.running, self.output
            assert running or output.count(text) >= times, f"{self.name} ended without {text!r}:\n{output}"
            return output.count(text) >= times

        until(said, f"{self.name} to say {text!r}")

    def wait(self):
        until(lambda: not self.running, f"{self.name} to end")
        return self.machine.call("status", self.name)


@contextmanager
def boot(server_port, memory_mb=1536, patience_s=PATIENCE_S):
    """The radio lab: this machine's files, under the lab's packages."""
    with tempfile.TemporaryDirectory() as name:
        _share(lab := Path(name, "lab"))
        shares = {"host": "/", "layer": prepare() / "layer", "lab": lab}
        with emulate(shares, server_port, ("preload", AGENT_MODULES), memory_mb, patience_s) as machine:
            yield machine


@contextmanager
def emulate(shares, server_port, first_call, memory_mb=1536, patience_s=PATIENCE_S):
    """A guest made of the three folders that init.sh mounts, once it has answered a first call."""
    cache = prepare()
    with tempfile.TemporaryDirectory() as name, socket.socket(socket.AF_UNIX) as listener:
        folder = Path(name)
        listener.bind(str(folder / "control"))
        listener.listen()
        listener.settimeout(PATIENCE_S)
        command = _qemu(cache, folder, shares, server_port, memory_mb)
        with subprocess.Popen(command, stdin=subprocess.DEVNULL) as qemu:
            try:
                with listener.accept()[0] as connection:
                    connection.settimeout(2 * patience_s)
                    machine = Machine(connection)
                    try:
                        machine.call(*first_call)
                    except (TimeoutError, ValueError) as error:
                        raise RuntimeError(
                            f"the guest did not boot:\n{(folder / 'console').read_text()}"
                        ) from error
                    yield machine
            finally:
                qemu.kill()


def _share(folder):
    """The guest caches what it reads, so it gets a copy of the source; and it compiles very slowly."""
    shutil.copytree(HERE / "guest", folder / "guest")
    (folder / "python").write_text(sys.executable)
    for package in (ROOT / "agent" / "roomprint_agent", ROOT / "shared" / "roomprint_shared"):
        shutil.copytree(package, folder / "source" / package.name)
    compileall.compile_dir(folder, quiet=1)
    writing_bytecode = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPATH": str(folder / "source")}
    imports = ", ".join([*AGENT_MODULES, "multiprocessing.popen_forkserver"])
    subprocess.run([sys.executable, "-c", f"import {imports}"], env=writing_bytecode, check=True)


def _qemu(cache, folder, shares, server_port, memory_mb):
    forward = f"guestfwd=tcp:{_FORWARDED}-cmd:{cache}/busybox nc 127.0.0.1 {server_port}"
    options = [
        ("-accel", "tcg"),
        # The guest's clock counts instructions while it works. On a busy host that clock falls behind,
        # and nothing in the guest times out or piles up.
        ("-icount", "shift=0,sleep=on"),
        ("-cpu", "Nehalem"),
        ("-smp", 1),
        ("-m", memory_mb),
        ("-display", "none"),
        ("-kernel", cache / "vmlinuz"),
        ("-initrd", cache / "initrd.cpio"),
        ("-append", KERNEL_OPTIONS),
        ("-serial", f"file:{folder}/console"),
        ("-device", "virtio-rng-pci"),
        ("-netdev", f"user,id=uplink,restrict=on,ipv6=off,{forward}"),
        ("-device", "virtio-net-pci,netdev=uplink,romfile="),
        ("-chardev", f"socket,id=control,path={folder}/control"),
        ("-device", "virtio-serial-pci"),
        ("-device", "virtserialport,chardev=control"),
        *(
            ("-virtfs", f"local,path={path},mount_tag={tag},security_model=none,multidevs=remap,readonly=on")
            for tag, path in shares.items()
        ),
    ]
    return [
        "qemu-system-x86_64",
        "-nodefaults",
        "-no-reboot",
        *(str(word) for pair in options for word in pair),
    ]
