#!/bin/bash
# Builds the lab's guest from Debian packages, once:  prepare.sh CACHE
# Prints the folder that holds it. Needs Debian on x86-64, and root if QEMU has yet to be installed.
# RADIO_LAB_KERNEL names another kernel meta-package, such as linux-image-6.12-amd64.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
here=$(dirname "$(realpath "$0")")
kernel=${RADIO_LAB_KERNEL:-linux-image-amd64}
host_packages=(qemu-system-x86 kmod cpio xz-utils shellcheck python3-venv curl)
guest_packages=(systemd dbus hostapd wpasupplicant iw iproute2 rfkill wireless-regdb bluez network-manager polkitd)
cache=$(realpath -m "$1")
lab=$cache/$({ echo "$kernel"; cat "$0" "$here/init.sh"; } | sha256sum | cut -c1-12)

apt() { apt-get -qq -o DPkg::Lock::Timeout=300 "$@"; }

install_host_packages() {
    [ "$(dpkg-query -Wf '${db:Status-Status}\n' "${host_packages[@]}" 2>&1 | sort -u)" != installed ] || return 0
    apt update
    DEBIAN_FRONTEND=noninteractive apt -y install --no-install-recommends "${host_packages[@]}"
}

# They are unpacked and never installed, so no daemon can start on the host.
unpack_guest_packages() {
    mkdir -p "$lab"/{debs/partial,layer/usr,initrd/{bin,dev,host,layer,rw,root}}
    cd "$lab/debs"
    apt -y -o APT::Sandbox::User=root -o Dir::Cache::archives="$PWD" -o Debug::NoLocking=1 \
        install --download-only --reinstall --no-install-recommends "${guest_packages[@]}"
    apt -o APT::Sandbox::User=root download "$image" busybox-static
    dpkg-deb --fsys-tarfile busybox-static_*.deb | tar -xO --wildcards '*bin/busybox' >../busybox
    chmod +x ../busybox
    rm busybox-static_*.deb
    for deb in *.deb; do dpkg-deb -x "$deb" ../layer; done

    cd "$lab/layer"
    # A real /lib in the layer would hide the host's link from /lib to usr/lib.
    for folder in bin sbin lib; do
        if [ -d $folder ]; then cp -al $folder usr/; rm -r $folder; fi
    done
    rm -rf var/run
    mv boot/vmlinuz-* ../vmlinuz
    ln -sf regulatory.db-debian usr/lib/firmware/regulatory.db
    ln -sf regulatory.db.p7s-debian usr/lib/firmware/regulatory.db.p7s
    depmod -b usr "${image#linux-image-}"
}

build_initrd() {
    cd "$lab/initrd"
    modprobe -d "$lab/layer/usr" -S "${image#linux-image-}" -a --show-depends \
        virtio_pci virtio_rng virtio_net virtio_console 9pnet_virtio 9p overlay |
        awk '$1 == "insmod" && !seen[$2]++ {print $2}' | while read -r module; do
        name=$(basename "${module%.xz}")
        xz -dcf "$module" >"$name"
        echo "$name" >>modules
    done
    cp ../busybox bin/
    install -m 755 "$here/init.sh" init
    find . | cpio --quiet -o -H newc >../initrd.cpio
}

mkdir -p "$cache"
(
    flock 9
    install_host_packages
    [ ! -e "$lab/ready" ] || exit 0
    apt update
    image=$(apt-cache depends "$kernel" | awk '/Depends: linux-image/ && !found++ {print $2}')
    [ -n "$image" ] || { echo "there is no kernel meta-package named $kernel"; exit 1; }
    rm -rf "$lab"
    unpack_guest_packages
    build_initrd
    rm -r "$lab"/{debs,initrd}
    touch "$lab/ready"
) 9>"$cache/lock" >&2 </dev/null
echo "$lab"
