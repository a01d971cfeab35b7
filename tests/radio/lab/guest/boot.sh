#!/bin/bash
# Starts the real systemd with only the units that the lab needs, and none of the host's.
set -e
export PATH=/usr/sbin:/usr/bin
echo lab >/proc/sys/kernel/hostname
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2
modprobe mac80211_hwsim radios=0
modprobe hci_vhci

units=/etc/systemd/system
mount -t tmpfs -o mode=755 tmpfs $units
mkdir $units/{multi-user.target.wants,NetworkManager.service.d}
cd /lib/systemd/system
cp dbus.{service,socket} systemd-journald.{service,socket} {bluetooth,NetworkManager,polkit,wpa_supplicant}.service $units
cd $units
for target in sysinit basic multi-user shutdown network; do printf '[Unit]\nDefaultDependencies=no\n' >$target.target; done
ln -s wpa_supplicant.service dbus-fi.w1.wpa_supplicant1.service
cat >lab.service <<UNIT
[Unit]
After=dbus.service
[Service]
Environment=PYTHONPATH=/run/lab/source:/run/lab/guest LANG=C.UTF-8 HOME=/run
ExecStart=$(cat /run/lab/python) /run/lab/guest/serve.py
StandardError=tty
UNIT
ln -s ../{systemd-journald,dbus,bluetooth,lab}.service ../dbus.socket multi-user.target.wants
# There is no udev, which NetworkManager accepts only where /sys is read-only.
printf '[Service]\nProtectKernelTunables=yes\n' >NetworkManager.service.d/lab.conf
printf '[main]\ndns=none\n[keyfile]\nunmanaged-devices=*\n' >/etc/NetworkManager/NetworkManager.conf
printf '[Journal]\nStorage=volatile\nReadKMsg=no\n' >/etc/systemd/journald.conf
rm -f /etc/ld.so.cache /.dockerenv
systemd-sysusers --inline 'u messagebus -' 'u polkitd -' 'g netdev -' 'g bluetooth -' 2>/dev/null
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id

export SYSTEMD_UNIT_PATH=$units:/run/systemd/transient SYSTEMD_GENERATOR_PATH=/none
exec /lib/systemd/systemd --unit=multi-user.target --show-status=no
