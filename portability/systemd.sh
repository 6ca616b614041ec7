#!/usr/bin/env bash
# The installers and the upgrade under a live systemd, with hub and doors on separate test hosts:
#     sudo portability/systemd.sh [FOLDER] [install | upgrade [VERSION]]
# It needs debootstrap, systemd-container, iproute2 and 10 GB. FOLDER keeps Debian for the next run.
set -Eeuo pipefail
repo=$(realpath "$(dirname "$0")/..")
work=$(realpath "${1:-$(mktemp -d)}")
declare -A RELEASED=([0.1.0]=fcd9552 [0.2.0]=8264668)
# shellcheck source=portability/systemd/hosts.sh
source "$repo/portability/systemd/hosts.sh"

step() {
    printf '\n== %s (%d s)\n' "$*" "$SECONDS"
}

# Runs a command, shows what it prints, and fails unless it ends with that status and says that.
expect() {
    local status=$1 pattern=$2 ended=0
    "${@:3}" </dev/null 2>&1 | tee "$work/said" || ended=$?
    ((ended == status)) && grep -qE -- "$pattern" "$work/said" && return
    echo "FAILED: expected status $status and /$pattern/, and got $ended: ${*:3}" >&2
    return 1
}

says() {
    local said
    said=$("${@:2}") && grep -qE -- "$1" <<<"$said"
}

hub() {
    on hub facelatch-hub "$@"
}

in_step() {
    eventually says "^$1 +online +in step" hub status
}

invite() {
    rm -f "$work/hub/root/$2.join"
    hub "$1" "$2" "${@:4}"
    cp "$work/hub/root/$2.join" "$work/$3/root/"
}

wire_board() {
    cp "$repo/portability/systemd/board.py" "$work/$1/etc/python3.11/sitecustomize.py"
}

PYTHON=(--python /usr/bin/python3)
SAMPLES=/src/new/edge/facelatch/demo/samples

install_a_site() {
    step "Download on a hub and a door, the door's build being interrupted once"
    make_host hub 1 && boot hub
    make_host front 2 && boot front
    expect 0 'is built' online hub /src/new/systemd/install-hub.sh --download-only
    expect 137 'Building' online front timeout -s KILL 600 bash -c \
        "(until [ -d /opt/facelatch/releases ]; do sleep 0.2; done; kill -KILL 0) &
        /src/new/systemd/install.sh --download-only ${PYTHON[*]}"
    expect 0 'is built' online front /src/new/systemd/install.sh --download-only "${PYTHON[@]}"
    expect 1 disabled on hub systemctl is-enabled mosquitto
    halt front
    make_host side 3 front && make_host spare 4 front && boot front

    step "The hub"
    expect 2 'give --host' on hub /src/new/systemd/install-hub.sh
    local install=(on hub /src/new/systemd/install-hub.sh --host hub.test --timezone Europe/Berlin)
    expect 0 '^backup +ok' "${install[@]}"
    expect 0 'https://hub.test:8480/welcome/' "${install[@]}"
    local link
    link=$(grep -o 'https://.*/welcome/.*' "$work/said")

    step "Its console, from another host"
    expect 60 'certificate' on front curl -sS "$link"
    on front curl -sSk -o authority.crt https://hub.test:8480/authority.crt
    on front curl -sS --cacert authority.crt --cookie-jar jar --output welcome.html "$link"
    expect 0 '^302' on front curl -sS --cacert authority.crt --cookie jar -w '%{http_code}\n' \
        --referer "$link" -d password=a-long-password-for-tests -d again=a-long-password-for-tests \
        -d "csrfmiddlewaretoken=$(awk '/csrf/ {print $7}' "$work/front/root/jar")" "$link"
    expect 0 'The console is at' "${install[@]}"

    step "The hub's command under sudo, in a folder that its service cannot enter"
    on hub useradd --create-home --key HOME_MODE=0700 installer
    echo 'installer ALL=NOPASSWD: ALL' >"$work/hub/etc/sudoers.d/installer"
    expect 0 '^installer' on hub su - installer -c \
        'sudo facelatch-hub add-listener watcher && stat -c %U watcher.pem'

    step "A door on the bench, which is asked its question at a terminal"
    invite add-door front front
    install=(/src/new/systemd/install.sh --join front.join --wiring bench "${PYTHON[@]}")
    expect 0 'may unlock this door and hold it open' on front python3 -c \
        'import os, pty, sys; exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:],
            stdin_read=lambda _, answers=[b"y\n"]: answers.pop() if answers else b"")))' "${install[@]}"
    expect 0 'The door is ready' on front "${install[@]}"
    hub people add 'Example Person' --group 'All doors'
    hub enroll 'Example Person' "$SAMPLES/enroll/member-1" --consent 'form 12'
    eventually says '"people":1' on front facelatch status --json
    in_step front
    expect 0 'granted' on front facelatch bench face member-1
    expect 0 'refused|unknown' on front facelatch bench face stranger
    expect 0 '.' hub unlock front

    step "Both come back after a power cut"
    halt hub KILL && halt front KILL && boot hub && boot front
    expect 0 '^worker +ok' hub doctor --wait 90
    expect 0 '^hub +ok' on front facelatch doctor --wait 90
    expect 0 'facelatch-hub-backup.timer' on hub systemctl list-timers --no-pager
    remove_host front

    step "A board with no pins and no camera is told so"
    boot side
    expect 1 '^pins +failed' on side /src/new/systemd/install.sh "${PYTHON[@]}" --wiring pi5

    step "A wired door with no terminal, and its replacement"
    wire_board side && wire_board spare && boot spare
    invite add-door side side
    expect 0 'may not unlock' on side /src/new/systemd/install.sh "${PYTHON[@]}" --join side.join \
        --wiring pi5 --reader wiegand --without tamper --rotation 270
    in_step side
    expect 2 'allow' hub unlock side
    remove_host side
    invite replace-door side spare --yes
    expect 0 'wiring and settings of the earlier board are restored' \
        on spare /src/new/systemd/install.sh "${PYTHON[@]}" --join side.join
    in_step side
    local settings='import tomli, json; print(json.dumps(tomli.load(open(0, "rb")), sort_keys=True))'
    diff <(on spare /opt/facelatch/current/bin/python -c "$settings" <"$work/side/var/lib/facelatch/config.toml") \
        <(on spare /opt/facelatch/current/bin/python -c "$settings" <"$work/spare/var/lib/facelatch/config.toml")

    step "A new machine for the hub, from its nightly backup"
    on hub systemctl start facelatch-hub-backup
    remove_host hub && rm -rf "$work/lost" && mv "$work/hub" "$work/lost"
    make_host hub 1 && boot hub
    online hub /src/new/systemd/install-hub.sh --download-only
    cp "$(find "$work/lost/var/backups/facelatch-hub" -type f | sort | tail -1)" "$work/hub/root/site.backup"
    cp "$work/lost/var/lib/facelatch-hub/backup.passphrase" "$work/hub/root/"
    expect 0 'Restored 1 person' on hub /src/new/systemd/install-hub.sh --restore site.backup \
        --passphrase-file backup.passphrase
    cp "$work/front/root/authority.crt" "$work/spare/root/"
    expect 0 'log-in' on spare curl -sS -I --cacert authority.crt https://hub.test:8480/
    eventually says '^side +online' hub status
    remove_host hub && remove_host spare
}

# Each as its manual said to.
install_0_2_0() {
    online hub /src/old/systemd/install-hub.sh --download-only
    on hub /src/old/systemd/install-hub.sh --host hub.test
    online door /src/old/systemd/install.sh --download-only "${PYTHON[@]}"
    on door /src/old/systemd/install.sh "${PYTHON[@]}"
}

install_0_1_0() {
    online hub bash -ec 'cd /src/old
        apt-get update -qq && apt-get install -y -qq --no-install-recommends mosquitto python3-venv
        systemctl disable --now mosquitto
        python3 -m venv /opt/facelatch-hub && /opt/facelatch-hub/bin/pip install --quiet ".[hub]"
        install -m 644 systemd/facelatch-hub.sysusers /usr/lib/sysusers.d/facelatch-hub.conf
        install -m 644 systemd/facelatch-hub.service /etc/systemd/system/
        systemd-sysusers
        install -d -m 700 -o facelatch-hub -g facelatch-hub /var/lib/facelatch-hub' >/dev/null
    old_hub init --host hub.test
    on hub systemctl enable --now facelatch-hub
    # That installer stops where udev does not run.
    online door bash -ec 'udevadm() { :; }; export -f udevadm; /src/old/systemd/install.sh "$@"' \
        - "${PYTHON[@]}" >/dev/null 2>&1
}

install_the_release() {
    step "A hub and a wired door of version $1"
    rm -rf "$work/source/old" && mkdir "$work/source/old"
    git -C "$repo" archive "${RELEASED[$1]}" | tar -x -C "$work/source/old"
    make_host hub 1 && boot hub
    make_host door 2 && boot door
    online door bash -ec 'apt-get update -qq && apt-get install -y -qq socat' >/dev/null
    "install_${1//./_}"
    old_hub add-door door --out /tmp/door.join
    old_hub people add 'Example Person' --group 'All doors' --card 21:1
    old_hub people add 'Second Person' --group 'All doors' --card 21:2
    old_hub enroll 'Example Person' "$SAMPLES/enroll/member-1" --consent 'form 12'
    wire_board door
    cp "$repo/portability/systemd/door.toml" "$work/door/var/lib/facelatch/config.toml"
    cp "$repo"/portability/systemd/{reader.py,*.service} "$work/door/etc/systemd/system/"
    on door ln -s "$(on door realpath /opt/facelatch/current)" /opt/first-release
    on door systemctl enable --now rs485 reader
    on hub cat /tmp/door.join >"$work/door/root/door.join"
    on door facelatch join door.join
    on door systemctl start facelatch
    eventually says '^door +online +in step +2' old_hub status
}

old_hub() {
    on hub env -C / sudo -u facelatch-hub /opt/facelatch-hub/bin/facelatch-hub "$@"
}

# A door that heard from the hub during its trial comes back under review.
settled_in_lockdown() {
    ! says 'under review' old_hub status || old_hub review --approve
    says '^door +online +in step +2 +lockdown' old_hub status
}

door_is() {
    eventually says "$1" on door facelatch status --json
}

# A Raspberry Pi's tool, on a board whose one-time-programmable memory holds that number.
give_secret() {
    printf '#!/bin/sh\necho %064x\n' "$2" >"$work/$1/usr/bin/rpi-otp-private-key"
    chmod +x "$work/$1/usr/bin/rpi-otp-private-key"
}

newest_release() {
    dirname "$(find "$work/$1" -path '*/releases/*' -name whole -printf '%T@ %p\n' | sort -n |
        tail -1 | cut -d' ' -f2-)"
}

upgrade_a_site() {
    install_the_release "$1"
    give_secret door 1
    online hub /src/new/systemd/upgrade.sh --download-only
    online door /src/new/systemd/upgrade.sh --download-only
    local upgrade=(/src/new/systemd/upgrade.sh --patience 45) release fault trial old
    old=$(on door realpath /opt/facelatch/current)

    step "A hub that fails goes back, with its database as it was and a lockdown that it took"
    release=$(newest_release hub/opt)
    local page=$release/lib/python3.11/site-packages/facelatch_hub/console/templates/console/log_in.html
    cp "$page" "$work/page" && echo '{% broken %}' >>"$page"
    expect 1 'log-in page answers 500.*The old one runs again' on hub "${upgrade[@]}" &
    trial=$!
    eventually on hub test -e /var/lib/facelatch-hub/on-trial
    eventually says 'Lockdown is on' on hub facelatch-hub lockdown on --all
    wait $trial
    cp "$work/page" "$page"
    eventually settled_in_lockdown
    old_hub lockdown off --all
    expect 0 'Second Person' old_hub people list
    eventually says '^door +online +in step +2' old_hub status

    step "A door goes back from each fault"
    release=$(newest_release door/opt)
    for fault in camera lock reader broker; do
        echo $fault >"$release/broken"
        expect 1 "${fault/lock/does not start}.*The old one runs again" on door "${upgrade[@]}"
        door_is '"camera":"ok".*"broker":"connected".*"people":2,"backlog":0'
    done

    step "It also goes back from a hub of another protocol, and from Ctrl-C"
    rm "$release/broken"
    [[ $1 != 0.1.0 ]] || expect 1 'hub.*The old one runs again' on door "${upgrade[@]}"
    echo camera >"$release/broken"  # or it would be kept before it is interrupted
    expect 1 'interrupted. The old one runs again' \
        on door timeout --preserve-status -s INT 40 "${upgrade[@]}" --patience 300

    step "Events that were not sent, and a lockdown during the trial, outlast a power cut in it"
    eventually same_events
    local lockdowns
    lockdowns=$(grep -c ' lockdown$' "$work/at-hub")
    cable door down
    door_is '"broker":"away"'
    on door facelatch lockdown on && on door facelatch lockdown off
    on door "${upgrade[@]}" </dev/null &
    trial=$!
    door_is '"networks".*"alarms":.*"camera"'
    on door facelatch lockdown on
    halt door KILL && boot door
    wait $trial || true
    eventually test ! -e "$work/door/var/lib/facelatch-upgrade"
    [[ $(on door realpath /opt/facelatch/current) == "$old" ]]
    door_is '"mode":"lockdown".*"camera":"ok"'
    cable door up
    door_is '"broker":"connected".*"backlog":0'
    eventually same_events
    [[ $(grep -c ' lockdown$' "$work/at-hub") == $((lockdowns + 2)) ]]

    step "The hub is upgraded, and then the door"
    rm "$release/broken"
    expect 0 'console ok, broker ok, worker ok' on hub "${upgrade[@]}"
    if [[ $1 != 0.1.0 ]]; then
        hub people leave 'Second Person' --yes
        door_is '"people":1'
        hub people set 'Second Person' --enable --group 'All doors' --card 21:2
    fi
    expect 0 'camera ok, lock ok, reader ok, broker ok, hub ok' on door "${upgrade[@]}"
    in_step door
    door_is '"mode":"lockdown".*"people":2'
    eventually same_events
    expect 0 'Second Person' old_hub people list
    expect 0 'Example Person' on door facelatch identify "$SAMPLES/visits/member-1"

    step "Its keys are bound, and its card works in no other board"
    expect 0 '^keys +ok .*one-time' on door facelatch doctor
    eventually says 'At door, the keys are bound' hub status
    give_secret door 2 && halt door KILL && boot door
    door_is '"standby":"[^"]*another board'
    give_secret door 1 && halt door KILL && boot door
    door_is '"mode":"lockdown".*"broker":"connected".*"people":2'

    step "A second run changes nothing, and going back by hand is refused once the formats differ"
    local process=(on door systemctl show --value --property=MainPID facelatch) before
    before=$("${process[@]}")
    on door "${upgrade[@]}"
    [[ $("${process[@]}") == "$before" ]]
    expect 1 'cannot use its home' on door "${upgrade[@]}" --environment /opt/facelatch/previous
    in_step door
    remove_host hub && remove_host door
}

# Whether the hub holds every entry of the door's journal, each once.
same_events() {
    on hub python3 -c 'import sqlite3
hub = sqlite3.connect("file:/var/lib/facelatch-hub/hub.db?mode=ro", uri=True)
for row in hub.execute("SELECT seq, what FROM hub_event ORDER BY seq"): print(*row)' >"$work/at-hub"
    diff <(cut -d' ' -f1 "$work/at-hub") \
        <(on door facelatch events --json | grep -oP '"seq": *\K[0-9]+' | sort -n)
}

[[ ${BASH_SOURCE[0]} == "$0" ]] || return 0
rm -rf "$work/source"
mkdir -p "$work/source/new"
git -C "$repo" ls-files -z --cached --others --exclude-standard |
    tar -C "$repo" --null --files-from - -c | tar -x -C "$work/source/new"
trap '[[ $BASHPID != $$ ]] || echo "FAILED at ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR
trap remove_hosts EXIT
make_network
[[ ${2:-} == upgrade ]] || install_a_site
for version in ${3:-"${!RELEASED[@]}"}; do
    [[ ${2:-} == install ]] || upgrade_a_site "$version"
done
step "All passed"
