#!/bin/sh
# Installs, upgrades or removes a roomprint monitor on Linux with systemd.
# Everything is inside functions, so a download that is cut short runs nothing.
set -eu

usage() {
    cat <<'USAGE'
usage: install.sh SERVER [CODE] [--ca FILE] [--wifi ADAPTER] [--ble ADAPTER] [--remote-upgrades WHEN]
       install.sh --upgrade [--remote-upgrades WHEN]
       install.sh --uninstall

  CODE         the one-time join code; or set ROOMPRINT_JOIN_CODE, or type it when asked
  --ca FILE    the PEM certificate of a private CA
  --wifi, --ble  an adapter's name or address, auto (the default) or off
  --upgrade    install the server's present version, and keep the settings
  --remote-upgrades  when the server may start an upgrade: tls (the default), always or never
  --root DIR   put the files under DIR and start nothing

ROOMPRINT_PYTHON names the Python to use, 3.11 or later.
The exit status is 3 if the monitor was installed, but a check of doctor's failed or the agent does not report.
USAGE
}

say() { printf '%s\n' "$*" >&2; }
die() { say "error: $*"; exit 1; }

parse() {
    action=install server='' code=${ROOMPRINT_JOIN_CODE:-} ca='' root='' remote_upgrades='' for_server=''
    while [ $# -gt 0 ]; do
        case $1 in
            --upgrade | --upgrade-with-this-script | --answer-request | --uninstall) action=${1#--} ;;
            --for-server) for_server=yes ;;
            --ca | --wifi | --ble | --remote-upgrades | --root)
                [ $# -gt 1 ] || die "$1 needs a value"
                case $1 in
                    --ca) ca=$2 ;;
                    --wifi) export ROOMPRINT_WIFI="$2" ;;
                    --ble) export ROOMPRINT_BLE="$2" ;;
                    --remote-upgrades) remote_upgrades=$2 ;;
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
    case $remote_upgrades in
        '' | tls | always | never) ;;
        *) die "--remote-upgrades is tls, always or never" ;;
    esac
    home=$root/opt/roomprint-agent
    etc=$root/etc/roomprint-agent
    link=$root/usr/local/bin/roomprint-agent
    unit=$root/etc/systemd/system/roomprint-agent.service
    account=$root/etc/sysusers.d/roomprint-agent.conf
    rule=$root/etc/polkit-1/rules.d/60-roomprint-agent.rules
    upgrader=$root/etc/systemd/system/roomprint-agent-upgrade
    # The agent's upgrades.py uses these three files too. It can write only the request.
    policy=$etc/remote-upgrades
    request=$root/run/roomprint-agent/upgrade-request
    failure_note=$root/run/roomprint-agent-upgrade-failure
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

# The agent has no right to upgrade itself. It writes a request, on which systemd runs this script as root.
install_upgrader() {
    cat >"$upgrader.path" <<'PATH_UNIT'
[Unit]
Description=roomprint monitor's requests to be upgraded

[Path]
PathChanged=/run/roomprint-agent/upgrade-request

[Install]
WantedBy=multi-user.target
PATH_UNIT
    cat >"$upgrader.service" <<'SERVICE_UNIT'
[Unit]
Description=roomprint monitor's upgrade

[Service]
Type=oneshot
ExecStart=/opt/roomprint-agent/install.sh --answer-request
# Less than the server waits.
TimeoutStartSec=25min
SERVICE_UNIT
    [ -z "$remote_upgrades" ] || echo "$remote_upgrades" >"$policy"
    [ -e "$policy" ] || echo tls >"$policy"
}

# download PATH FILE. The secret goes in on standard input, where other users cannot see it.
download() {
    printf 'Authorization: Bearer %s\n' "$secret" |
        curl --silent --show-error --fail --no-insecure --connect-timeout 20 --header @- ${ca:+--cacert "$ca"} \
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
    for pair in ip:iproute2 iw:iw rfkill:rfkill hostapd:hostapd bluetoothctl:bluez; do
        command -v "${pair%:*}" >/dev/null || missing="$missing ${pair#*:}"
    done
    "$python" -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv"
    [ -n "$missing" ] || return 0
    if command -v apt-get >/dev/null; then
        say "installing$missing"
        apt-get -qq update
        # shellcheck disable=SC2086 # a list of words
        DEBIAN_FRONTEND=noninteractive apt-get -qqy -o DPkg::Lock::Timeout=300 install --no-install-recommends $missing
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
        "$work/${wheel}[agent]" || die "pip could not install the agent; it needs a package index, and free disk"
    "$version/bin/roomprint-agent" --help >/dev/null || die "the new agent does not run"
    # After a loss of power, the link must not lead to files that were never written.
    [ -n "$root" ] || sync --file-system "$version"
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
    install_upgrader
    printf '%s\n' 'u roomprint-agent - "roomprint monitor"' 'm roomprint-agent bluetooth' >"$account"
    [ -n "$root" ] || start_service
    for folder in "$home"/version-*; do
        [ "$folder" = "$version" ] || rm -rf "$folder"
    done
}

start_service() {
    systemd-sysusers "$account"
    systemctl daemon-reload
    systemctl --quiet --no-reload enable roomprint-agent roomprint-agent-upgrade.path
    systemctl start roomprint-agent-upgrade.path
    systemctl restart roomprint-agent || go_back "the new agent did not start"
    # Nobody is at a monitor that the server upgrades, and a silent agent could not be upgraded again.
    [ -z "$for_server" ] || await_report || go_back "the new agent did not reach the server"
}

await_report() {
    say "waiting up to 2 minutes for the agent's first report"
    for _ in $(seq 60); do
        [ "$(systemctl show --value --property StatusText roomprint-agent)" != reporting ] || return 0
        sleep 2
    done
    return 1
}

# go_back PROBLEM. Ends the script, with the version before running again if there is one.
go_back() {
    if [ -z "$previous" ] || [ ! -e "$work/previous.service" ]; then
        die "$1; see: journalctl -u roomprint-agent"
    fi
    ln -sfn "$previous" "$home/current"
    cp "$work/previous.service" "$unit"
    unfinished=$version
    systemctl daemon-reload
    systemctl restart roomprint-agent || die "$1, and the version before does not start; see: journalctl -u roomprint-agent"
    die "$1, so the version before was put back; see: journalctl -u roomprint-agent"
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
    # doctor ran as root, in this shell's environment, so its word on the server may not hold for the service.
    if [ -z "$root" ] && ! await_report; then
        say "error: the agent runs, but has not reached the server; see: journalctl -u roomprint-agent"
        exit 3
    fi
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
    [ -z "$for_server" ] || check_policy
    fetch install.sh "$work/install.sh"
    if [ "$action" = upgrade ]; then
        # Each upgrade deletes the other versions, so two must not overlap.
        exec 9<"$etc/agent.toml"
        flock --nonblock 9 || die "another upgrade is running on this monitor"
        # The server's script knows the unit that suits the server's package.
        sh "$work/install.sh" --upgrade-with-this-script ${root:+--root "$root"} ${for_server:+--for-server} \
            ${remote_upgrades:+--remote-upgrades "$remote_upgrades"} 9<&-
    else
        unit_text >"$work/new.service"
        build_version
        activate_version
        [ -n "$root$for_server" ] || "$link" doctor || say "The monitor picks up an adapter as soon as it is mended."
        say "Upgraded."
    fi
}

# An upgrade runs the server's script as root. Only files that root owns decide whether it may.
check_policy() {
    case $(cat "$policy"):$server in
        always:* | tls:https://*) ;;
        tls:*) die "this monitor takes upgrades from the server only over TLS" ;;
        *) die "this monitor takes no upgrades from the server" ;;
    esac
}

# The request's content is never read. A failure is noted under the request's date, for the agent to report.
answer_request() {
    [ -e "$request" ] || return 0
    rm -f "$failure_note"
    { sh "$home/install.sh" --upgrade --for-server ${root:+--root "$root"} 2>&1 || : >"$work/failed"; } |
        tee "$work/log"
    [ -e "$work/failed" ] || return 0
    tail -n 1 "$work/log" | sed 's/^error: //' >"$failure_note"
    touch --no-dereference --reference "$request" "$failure_note"
    exit 1
}

uninstall_monitor() {
    if [ -z "$root" ] && [ -e "$upgrader.path" ]; then
        systemctl --quiet --no-reload disable roomprint-agent-upgrade.path
        systemctl stop roomprint-agent-upgrade.path roomprint-agent-upgrade.service
    fi
    # Stopping the agent gives its adapters back.
    [ -n "$root" ] || [ ! -e "$unit" ] || systemctl --quiet disable --now roomprint-agent
    rm -rf "$home" "$etc" "$link" "$unit" "$account" "$rule" "$root/run/roomprint-agent" \
        "$root/var/lib/roomprint-agent" "$upgrader.path" "$upgrader.service" "$failure_note"
    if [ -z "$root" ]; then
        systemctl daemon-reload
        systemctl reset-failed 'roomprint-agent*'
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
        answer-request) answer_request ;;
        *) upgrade_monitor ;;
    esac
}

main "$@" </dev/null
