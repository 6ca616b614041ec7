#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=systemd/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

usage() {
    cat <<'END'
Install or upgrade a Facelatch hub as a service on Debian or Ubuntu.

    sudo systemd/install-hub.sh --host hub.example

For a new hub:
    --host NAME           the name or address at which doors and browsers reach this machine.
                          Else you are asked. It cannot easily be changed later
    --timezone ZONE       that of the doors' hours, such as Europe/Berlin; else this machine's
    --admin NAME          the first administrator's account; else admin
    --port PORT           the broker's, for the doors; else 8883
    --web-port PORT       the console's; else 8480
    --restore FILE        bring back this backup, instead of starting empty. You are asked for
                          its passphrase, unless you give --passphrase-file FILE
    -- OPTIONS            more for `facelatch-hub init`, such as --broker or --database

The software:
    --python PATH         build on this interpreter
    --environment FOLDER  use this ready-made virtual environment, and download nothing
    --networks FOLDER     take the two face networks from FOLDER, instead of downloading them
    --download-only       download and build now, so that the next run needs no internet
    --patience SECONDS    how long the hub may take to come up; else 90
    --root FOLDER         install under FOLDER, and leave the running system alone

It is safe to run again, also after an interruption. An existing hub keeps its data and settings.
END
}

build() {
    if live; then
        # The package's own broker would start beside ours. One that was here before is the site's.
        command -v mosquitto >/dev/null || touch "$prefix/own-mosquitto"
        install_packages mosquitto python3-venv tzdata
        if [[ -e $prefix/own-mosquitto ]]; then
            systemctl --quiet disable mosquitto.service 2>/dev/null
            [[ ! -d /run/systemd/system ]] || systemctl stop mosquitto.service
            rm "$prefix/own-mosquitto"
        fi
    fi
    keep_python
    if [[ -z $python ]] && python3 -c 'import sys; exit(not 10 <= sys.version_info[1] <= 13)'; then
        python=$(python3 -c 'import sys; print(sys.executable)')
    fi
    build_environment 3.12 hub
}

check_environment() {
    "$environment/bin/python" -c 'import facelatch_hub.boot' ||
        fail "$environment cannot load the hub: it needs the extra called hub"
}

# An environment that was made by hand in the link's place becomes a release like any other.
adopt_environment() {
    local adopted=$prefix/releases/by-hand
    if [[ -d $current && ! -L $current ]]; then
        mkdir -p "$prefix/releases"
        mv -T "$current" "$adopted"
    fi
    [[ -e $current || ! -d $adopted ]] || ln -sfn "$adopted" "$current"
}

declare -A FILES=(
    [facelatch-hub.sysusers]=/usr/lib/sysusers.d/facelatch-hub.conf
    [facelatch-hub.tmpfiles]=/usr/lib/tmpfiles.d/facelatch-hub.conf
    [facelatch-hub.service]=/etc/systemd/system/facelatch-hub.service
    [facelatch-hub-backup.service]=/etc/systemd/system/facelatch-hub-backup.service
    [facelatch-hub-backup.timer]=/etc/systemd/system/facelatch-hub-backup.timer
)
COMMAND=/usr/local/bin/facelatch-hub

install_files() {
    local name
    for name in "${!FILES[@]}"; do
        install -D -m 644 "$here/$name" "$root${FILES[$name]}"
    done
    install -D -m 755 "$here/facelatch-hub.sh" "$root$COMMAND"
    systemd-sysusers ${root:+"--root=$root"} facelatch-hub.conf
    systemd-tmpfiles ${root:+"--root=$root"} --create facelatch-hub.conf
    allow_mosquitto
}

# Ubuntu confines Mosquitto to its own folders. The profile stays in force, and gains ours.
allow_mosquitto() {
    local profiles=$root/etc/apparmor.d profile additions
    local line='include if exists <abstractions/facelatch-hub-broker>'
    for profile in "$profiles"/*mosquitto; do
        [[ -f $profile && ! -e $profiles/disable/${profile##*/} ]] || continue
        install -D -m 644 "$here/facelatch-hub.apparmor" "$profiles/abstractions/facelatch-hub-broker"
        grep -qF "$line" "$profile" && continue
        additions=$(sed -nE 's|^\s*#?include (if exists )?<(local/[a-z.]+)>.*|\2|p;T;q' "$profile")
        [[ -n $additions ]] || fail "AppArmor's profile $profile takes no local additions." \
            "Put this line before its last brace, reload it, and run this again: $line"
        mkdir -p "$profiles/local"
        grep -qsF "$line" "$profiles/$additions" || printf '\n%s\n' "$line" >>"$profiles/$additions"
        if live && aa-enabled --quiet 2>/dev/null; then
            apparmor_parser --replace --skip-read-cache "$profile" || fail "$profile does not load"
        fi
    done
}

# As the home's owner. Under --root, that user is not one of this system's.
hub() {
    FACELATCH_HUB_HOME=$home FACELATCH_HUB_PROGRAM=$environment/bin/facelatch-hub \
        "$here/facelatch-hub.sh" "$@"
}

# Before the build, so that nobody waits for a question.
ask_host() {
    [[ -z $host$restore$download_only && ! -e $home/hub.toml ]] || return 0
    [[ -t 0 ]] || fail "give --host, the name or address at which doors and browsers reach this machine"
    local usual answer
    usual=$(hostname --fqdn 2>/dev/null || uname -n)
    read -rp "The name or address at which doors and browsers reach this machine [$usual]: " answer
    take_value "$HOST_PATTERN" 'a name or address, such as hub.example' --host "${answer:-$usual}"
}

system_timezone() {
    [[ $(realpath -m "$root/etc/localtime") =~ zoneinfo/(.+) ]] && echo "${BASH_REMATCH[1]}" || echo UTC
}

make_hub() {
    if [[ -e $home/hub.toml ]]; then
        [[ -z $host$timezone$port$web_port$restore ]] ||
            echo "There is a hub here already. It keeps its data, and its settings in $home/hub.toml."
        rm -f "$prefix/making"
        return
    fi
    # Only what an interrupted run of our own has left is cleared away. Nothing has used it.
    [[ ! -e $prefix/making ]] || rm -f "$home"/hub.{key,db,db-wal,db-shm}
    [[ -e $home/hub.key || -e $home/hub.db ]] || touch "$prefix/making"
    if [[ -n $restore ]]; then
        hub restore "$restore" ${passphrase_file:+--passphrase-file "$passphrase_file"}
    else
        hub init --https --host "$host" --timezone "${timezone:-$(system_timezone)}" \
            ${port:+--port "$port"} ${web_port:+--web-port "$web_port"} "${for_init[@]}"
    fi
    rm -f "$prefix/making"
}

# Only once, so that a timer that has since been switched off stays off.
schedule_backups() {
    local file=$home/backup.passphrase
    [[ ! -s $file ]] || return 0
    (umask 077 && head -c 20 /dev/urandom | base32 >"$file.new")
    chown --reference="$home" "$file.new"
    sync "$file.new"
    systemctl ${root:+"--root=$root"} --quiet enable facelatch-hub-backup.timer
    mv "$file.new" "$file"
}

install_networks() {
    if [[ -n $networks ]]; then
        hub networks install --from "$networks" && return
    elif [[ -d $home/networks ]]; then
        return
    elif [[ -z $ready_made || -n ${HF_ENDPOINT:-} ]]; then
        hub networks install && return
    fi
    echo "Without the face networks, more members are refused in glasses, hats and daylight."
    echo "Add them at any time with: sudo facelatch-hub networks install"
}

start() {
    [[ -z $host$restore ]] || systemctl start facelatch-hub.service
    if systemctl --quiet is-enabled facelatch-hub-backup.timer; then
        systemctl start facelatch-hub-backup.timer
        # The first one is made now, so that a fault shows while someone is watching.
        compgen -G "/var/backups/facelatch-hub/hub-*.backup" >/dev/null ||
            systemctl start facelatch-hub-backup.service || true
    fi
    if ! in_service; then
        echo "The hub is stopped. To start it: sudo systemctl enable --now facelatch-hub"
        return
    fi
    hub doctor --wait "${patience:-90}" || {
        journalctl --quiet --no-pager --output cat --lines 5 --unit facelatch-hub.service >&2
        echo "The hub is installed, but does not work. Mend the above, and run this again." >&2
        exit 1
    }
}

say_what_is_next() {
    echo
    echo "Each night's backup goes to /var/backups/facelatch-hub. Copy those to another machine."
    echo "They cannot be opened without their passphrase, so write that down now:"
    echo "  sudo cat /var/lib/facelatch-hub/backup.passphrase"
    if grep -q '^own_certificate *= *true' "$home/hub.toml"; then
        echo
        hub authority
    fi
    echo
    if [[ -n $admin$host ]]; then  # an upgrade makes no account
        hub accounts invite "${admin:-admin}" --role administrator --first
    fi
    echo "Add a door in the console, or with: sudo facelatch-hub add-door NAME"
}

HOST_PATTERN='[a-zA-Z0-9:][a-zA-Z0-9.:-]*'

main() {
    root='' python='' environment='' networks='' patience='' download_only=''
    host='' timezone='' admin='' port='' web_port='' restore='' passphrase_file='' for_init=()
    while (($#)); do
        case $1 in
            -h | --help) usage && exit ;;
            --) for_init=("${@:2}") && break ;;
            --download-only) download_only=yes && shift && continue ;;
            --root | --python | --environment | --networks | --restore | --passphrase-file)
                take_path "$@"
                ;;
            --patience | --port | --web-port) take_value '[1-9][0-9]{0,4}' 'a number' "$@" ;;
            --host) take_value "$HOST_PATTERN" 'a name or address, such as hub.example' "$@" ;;
            --timezone) take_value '[A-Za-z][A-Za-z0-9/_+-]*' 'a zone such as Europe/Berlin' "$@" ;;
            --admin) take_value '[[:alnum:]][[:alnum:]._@+-]*' 'a name with no spaces' "$@" ;;
            *) fail "unknown option $1: see --help" ;;
        esac
        shift 2
    done
    [[ -z $restore || -z $host$timezone$port$web_port${for_init[*]} ]] ||
        fail "a backup brings its own host, ports and time zone: leave those out"
    for number in $port $web_port; do
        ((number >= 1024 && number <= 65535)) || fail "the service takes ports from 1024 to 65535"
    done
    unit=facelatch-hub prefix=$root/opt/facelatch-hub.d current=$root/opt/facelatch-hub
    home=$root/var/lib/facelatch-hub ready_made=$environment
    begin
    ask_host

    if [[ -n $ready_made ]]; then check_environment; else build; fi
    if [[ -n $download_only ]]; then
        echo "Facelatch is built. Run this again without --download-only."
        exit
    fi
    adopt_environment
    environment=$(realpath "$environment")  # it may be a link that is about to change
    switch_release "${FILES[@]}" "$COMMAND"
    make_hub
    schedule_backups
    [[ -z $host$restore ]] || systemctl ${root:+"--root=$root"} --quiet enable facelatch-hub.service
    install_networks
    drop_old_releases
    if live; then start; fi
    say_what_is_next
}

[[ ${BASH_SOURCE[0]} != "$0" ]] || main "$@"
