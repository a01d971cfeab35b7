"""More monitors in the one guest. Each has its own systemd, /etc, /opt and /run, and shares the network."""

import shlex

from tests.radio.lab.machine import Machine

_NSPAWN = "/srv/unpacked/usr/bin/systemd-nspawn"


class Container(Machine):
    """The guest's Debian, with the packages that it has now but with no monitor, booted by systemd-nspawn."""

    def __init__(self, guest, name):
        self._guest = guest
        self._systemd_pid = guest.shell(f"""
            mkdir -p /machines/{name}
            cd /machines/{name}
            mkdir -p opt root srv usr var/lib var/tmp
            cp -a /bin /etc /lib /lib64 /sbin .
            find etc -depth '(' -name 'roomprint-agent*' -o -name lab.service ')' -exec rm -r {{}} +
            tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
            echo {name} >etc/hostname
            mount --bind -o ro /usr usr
            systemd-run --quiet --unit=machine-{name} --property=Type=notify --property=Delegate=yes \
                {_NSPAWN} --boot --directory=$PWD --keep-unit --register=no --notify-ready=yes \
                --capability=CAP_NET_ADMIN --tmpfs=/usr/local --bind-ro=/srv --bind-ro=/run/lab
            nspawn=$(systemctl show -P MainPID machine-{name})
            cat /proc/$nspawn/task/$nspawn/children""").strip()

    def call(self, method, script):
        """Only "shell" can be called."""
        return self._guest.call(
            method, f"nsenter --all --target {self._systemd_pid} sh -ec {shlex.quote(script)}"
        )
