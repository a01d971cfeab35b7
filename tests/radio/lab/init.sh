#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process. Its root is RAM, over the unpacked packages, over the host's root (read-only).
set -e
/bin/busybox --install -s /bin
while read -r module; do insmod "/$module"; done </modules
options=trans=virtio,version=9p2000.L,msize=512000,ro,cache=loose
mount -t 9p -o $options host /host
mount -t 9p -o $options layer /layer
mount -t tmpfs -o mode=755 tmpfs /rw
mkdir /rw/upper /rw/work
mount -t overlay -o lowerdir=/layer:/host,upperdir=/rw/upper,workdir=/rw/work overlay /root
mount -t proc proc /root/proc
mount -t sysfs sysfs /root/sys
mount -t devtmpfs devtmpfs /root/dev
mount -t tmpfs -o mode=755 tmpfs /root/run
mkdir /root/run/lab
mount -t 9p -o $options lab /root/run/lab
exec switch_root /root /bin/bash /run/lab/guest/boot.sh
