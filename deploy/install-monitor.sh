#!/bin/sh
# Installs, upgrades or removes a roomprint monitor on Linux with systemd.
# Everything is inside functions, so a download that is cut short runs nothing.
set -eu

usage() {
    cat <<'USAGE'
usage: install.sh SERVER [CODE] [--ca FILE] [--wifi ADAPTER] [--ble ADAPTER]
       install.sh --upgrade
       install.sh --uninstall

  CODE         the one-time join code; or set ROOMPRINT_JOIN_CODE, or type it when asked
  --ca FILE    the PEM certificate of a private CA
  --wifi, --ble  an adapter's name or address, auto (the default) or off
  --upgrade    install the server's present version, and keep the settings
  --root DIR   put the files under DIR and start nothing

ROOMPRINT_PYTHON names the Python to use, 3.11 or later.
The exit status is 3 if the monitor was installed, but one of doctor's checks failed.
USAGE
}

say() { printf '%s\n' "$*" >&2; }
die() { say "error: $*"; exit 1; }

parse() {
    action=install server='' code=${ROOMPRINT_JOIN_CODE:-} ca='' root=''
    while [ $# -gt 0 ]; do
        case $1 in
            --upgrade | --upgrade-with-this-script | --uninstall) action=${1#--} ;;
            --ca | --wifi | --ble | --root)
                [ $# -gt 1 ] || die "$1 needs a value"
                case $1 in
                    --ca) ca=$2 ;;
                    --wifi) export ROOMPRINT_WIFI="$2" ;;
                    --ble) export ROOMPRINT_BLE="$2" ;;
                    --root) root=$(realpath -m -- "$2") ;;
                esac
                shift
                ;;
            -h | --help) usage; exit ;;
            --*) die "there is no option $1; see --help" ;;
            *) if [ -z "$server" ]; then server=${1%/}; else code=$1; fi ;;
        esac
        shift
    done
    home=$root/opt/roomprint-agent
    etc=$root/etc/roomprint-agent
    link=$root/usr/local/bin/roomprint-agent
    unit=$root/etc/systemd/system/roomprint-agent.service
    account=$root/etc/sysusers.d/roomprint-agent.conf
    rule=$root/etc/polkit-1/rules.d/60-roomprint-agent.rules
}

unit_text() {
    text=$(cat <<'END_OF_UNIT'
@UNIT@
END_OF_UNIT
    )
    # The server fills in the text above. In a checkout, the unit lies beside this script.
    case $text in
        @*) cat "$(dirname "$0")/roomprint-agent.service" ;;
        *) printf '%s\n' "$text" ;;
    esac
}

# The agent must take one interface from NetworkManager, and give it back.
rule_text() {
    cat <<'RULE'
polkit.addRule(function (action, subject) {
    if (subject.user == "roomprint-agent" && action.id == "org.freedesktop.NetworkManager.network-control") {
        return polkit.Result.YES;
    }
});
RULE
}

# download PATH FILE. The secret goes in on standard input, where other users cannot see it.
download() {
    printf 'Authorization: Bearer %s\n' "$secret" |
        curl --silent --show-error --fail --connect-timeout 20 --header @- ${ca:+--cacert "$ca"} \
            --dump-header "$work/headers" --output "$2" --url "$server/api/v1/agent/$1" 2>"$work/errors"
}

# fetch PATH FILE. As download, but a failure ends the script with its cause.
fetch() {
    download "$@" && return
    failure=$?
    if [ $failure = 22 ] && grep -q '^HTTP/[0-9.]* 401' "$work/headers"; then
        explain_refusal
    fi
    cat "$work/errors" >&2
    [ $failure != 60 ] || die "the server's certificate is not trusted; give its CA's certificate with --ca"
    die "cannot download from $server"
}

explain_refusal() {
    new_line="Get a new install line from the Monitors page, or with: roomprint join-code NAME"
    [ "$action" = install ] || die "this monitor's token has expired or been revoked. $new_line"
    say "error: this join code is used up or has expired. A code works once, within a day."
    # The saved token is sent only to the server that issued it.
    if [ -s "$etc/agent.toml" ] && [ "$(setting server)" = "$server" ] &&
        secret=$(setting token) && download install.sh /dev/null; then
        say "This machine has already joined as $(setting monitor), and needs no new code."
        say "If it does not report, run: sudo systemctl restart roomprint-agent"
        say "If it still does not, this says why: sudo journalctl -u roomprint-agent"
    else
        say "$new_line"
    fi
    exit 1
}

install_tools() {
    missing=''
    for pair in ip:iproute2 iw:iw hostapd:hostapd bluetoothctl:bluez; do
        command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
    done
    "$python" -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"
    [ -n "$missing" ] || return 0
    if command -v apt-get >/dev/null; then
        say "installing$missing"
        apt-get -qq update
        # shellcheck disable=SC2086 # a list of words
        DEBIAN_FRONTEND=noninteractive apt-get -qqy install --no-install-recommends $missing
    else
        say "warning: install these with the system's package manager:$missing"
    fi
}

# Each version has a folder of its own, so one that fails to install leaves the running one alone.
build_version() {
    fetch package "$work/package"
    wheel=$(grep -o 'roomprint-[0-9][0-9A-Za-z.+!]*-py3-none-any\.whl' "$work/headers" | head -n 1)
    [ -n "$wheel" ] || die "what answers at $server is not roomprint"
    mv "$work/package" "$work/$wheel"
    [ -n "$root" ] || install_tools
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        die "Python 3.11 or later is needed; name one in ROOMPRINT_PYTHON"
    say "installing $wheel; on a Raspberry Pi this takes a few minutes"
    mkdir -p "$home"
    version=$(mktemp -d "$home/version-XXXXXX")
    unfinished=$version
    chmod 755 "$version"
    "$python" -m venv "$version"
    # Where dbus-fast has no wheel, this builds it without a compiler.
    SKIP_CYTHON=1 "$version/bin/python" -m pip install --quiet --no-input --disable-pip-version-check \
        "$work/${wheel}[agent]"
    "$version/bin/roomprint-agent" --help >/dev/null
}

activate_version() {
    mkdir -p "${link%/*}" "${unit%/*}" "${account%/*}" "${rule%/*}"
    previous=$(readlink "$home/current" || true)
    ln -sfn "${version##*/}" "$home/current"
    unfinished=''
    ln -sfn ../../../opt/roomprint-agent/current/bin/roomprint-agent "$link"
    install -m 755 "$work/install.sh" "$home/install.sh"
    [ ! -e "$unit" ] || cp "$unit" "$work/previous.service"
    cp "$work/new.service" "$unit"
    rule_text >"$rule"
    printf '%s\n' 'u roomprint-agent - "roomprint monitor"' 'm roomprint-agent bluetooth' >"$account"
    [ -n "$root" ] || start_service
    for folder in "$home"/version-*; do
        [ "$folder" = "$version" ] || rm -rf "$folder"
    done
}

start_service() {
    systemd-sysusers "$account"
    systemctl daemon-reload
    systemctl --quiet enable roomprint-agent
    if ! systemctl restart roomprint-agent; then
        if [ -n "$previous" ] && [ -e "$work/previous.service" ]; then
            say "going back to the version before"
            ln -sfn "$previous" "$home/current"
            cp "$work/previous.service" "$unit"
            unfinished=$version
            systemctl daemon-reload
            systemctl restart roomprint-agent
        fi
        die "the new agent did not start; see: journalctl -u roomprint-agent"
    fi
}

# Raspberry Pi OS starts with radios blocked. systemd-rfkill saves this change for later boots.
# Wi-Fi is left blocked, as it needs a country that only the user knows; doctor gives the command.
unblock_bluetooth() {
    for switch in "$root"/sys/class/rfkill/*; do
        if grep -qsx bluetooth "$switch/type" && grep -qsx 1 "$switch/soft"; then
            say "unblocking the Bluetooth adapter $(cat "$switch/name")"
            echo 0 >"$switch/soft" || say "warning: it stays blocked"
        fi
    done
}

install_monitor() {
    case $server in
        http://?* | https://?*) ;;
        *) usage >&2; die "give the server's address, starting with http:// or https://" ;;
    esac
    [ -z "$ca" ] || [ -r "$ca" ] || die "cannot read $ca"
    if [ -z "$code" ]; then
        (: </dev/tty) 2>/dev/null || die "give the join code"
        printf 'Join code: ' >&2
        read -r code </dev/tty
    fi
    secret=$code
    fetch install.sh "$work/install.sh"
    unit_text >"$work/new.service"
    build_version
    mkdir -p "$etc"
    [ -z "$ca" ] || cmp -s "$ca" "$etc/ca.pem" || install -m 644 "$ca" "$etc/ca.pem"
    # The code is spent last, so that after any earlier failure the same command can be run again.
    ROOMPRINT_JOIN_CODE=$code "$version/bin/roomprint-agent" join "$server" --config "$etc/agent.toml" \
        ${ca:+--ca "$etc/ca.pem"}
    [ "$(setting ble)" = off ] || unblock_bluetooth
    # Before the service starts, so that doctor has the adapters to itself.
    checks=passed
    [ -n "$root" ] || "$version/bin/roomprint-agent" doctor || checks=failed
    activate_version
    say "Installed. Later: sudo $home/install.sh --upgrade, or --uninstall"
    if [ $checks = failed ]; then
        say "error: the monitor is not ready. Do what each FAIL line above says; it needs no new install."
        say "Then check it with: sudo roomprint-agent doctor"
        exit 3
    fi
}

setting() {
    "$python" -c 'import sys, tomllib; print(tomllib.load(sys.stdin.buffer).get(sys.argv[1], ""))' "$1" \
        <"$etc/agent.toml"
}

upgrade_monitor() {
    [ -r "$etc/agent.toml" ] || die "no monitor is installed here"
    [ -n "${ROOMPRINT_PYTHON:-}" ] || [ ! -x "$home/current/bin/python" ] ||
        python=$(realpath "$home/current/bin/python")
    server=$(setting server) secret=$(setting token) ca=$(setting ca)
    fetch install.sh "$work/install.sh"
    if [ "$action" = upgrade ]; then
        # The server's script knows the unit that suits the server's package.
        sh "$work/install.sh" --upgrade-with-this-script ${root:+--root "$root"}
    else
        unit_text >"$work/new.service"
        build_version
        activate_version
        [ -n "$root" ] || "$link" doctor || say "The monitor picks up an adapter as soon as it is mended."
        say "Upgraded."
    fi
}

uninstall_monitor() {
    # Stopping the agent gives its adapters back.
    [ -n "$root" ] || [ ! -e "$unit" ] || systemctl --quiet disable --now roomprint-agent
    rm -rf "$home" "$etc" "$link" "$unit" "$account" "$rule" "$root/run/roomprint-agent" \
        "$root/var/lib/roomprint-agent"
    if [ -z "$root" ]; then
        systemctl daemon-reload
        ! id roomprint-agent >/dev/null 2>&1 || userdel roomprint-agent
    fi
    say "Removed. Delete the monitor on the server too, which revokes its token."
}

main() {
    parse "$@"
    if [ -z "$root" ]; then
        [ "$(id -u)" = 0 ] || die "run this with sudo"
        [ -d /run/systemd/system ] || die "this machine does not run systemd; start roomprint-agent run yourself"
    fi
    PATH=$PATH:/usr/sbin:/sbin python=${ROOMPRINT_PYTHON:-python3} unfinished=''
    umask 022
    work=$(mktemp -d)
    trap 'rm -rf "$work" ${unfinished:+"$unfinished"}' EXIT
    trap 'exit 130' INT TERM HUP
    case $action in
        install) install_monitor ;;
        uninstall) uninstall_monitor ;;
        *) upgrade_monitor ;;
    esac
}

main "$@" </dev/null
