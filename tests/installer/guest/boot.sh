#!/bin/bash
# Starts Debian's own systemd, with a unit that runs the host's commands.
set -e
export PATH=/usr/sbin:/usr/bin
echo pi >/etc/hostname
echo '127.0.0.1 localhost pi' >/etc/hosts
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2

# There is no network, so apt and pip are served from folders.
rm -f /etc/apt/sources.list.d/*
echo 'deb [trusted=yes] file:/srv/debs ./' >/etc/apt/sources.list
printf '[global]\nno-index = yes\nfind-links = /srv/wheels\nno-compile = yes\n' >/etc/pip.conf
cp /run/lab/guest/sitecustomize.py /etc/python3.11

cd /etc/systemd/system
cat >lab.service <<UNIT
[Service]
Environment=LANG=C.UTF-8 HOME=/root
ExecStart=/usr/bin/python3 /run/lab/guest/serve.py
StandardError=tty
UNIT
ln -s ../lab.service multi-user.target.wants
# These only cost the emulator time.
for unit in {getty,timers}.target {ldconfig,e2scrub_reap,getty-static,kmod-static-nodes,modprobe@}.service \
    systemd-{udev-trigger,logind,binfmt,firstboot,modules-load,pstore,random-seed,remount-fs,repart,sysctl}.service \
    systemd-{hwdb-update,journal-catalog-update,journal-flush,machine-id-commit,sysusers,tmpfiles-setup-dev}.service \
    systemd-update-{done,utmp,utmp-runlevel}.service proc-sys-fs-binfmt_misc.automount \
    {dev-{hugepages,mqueue},sys-fs-fuse-connections,sys-kernel-{config,debug,tracing}}.mount; do
    ln -sf /dev/null "$unit"
done
printf '[Journal]\nStorage=volatile\nReadKMsg=no\n' >../journald.conf
rm -r /lib/systemd/system-generators
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
exec /lib/systemd/systemd --unit=multi-user.target --show-status=no
