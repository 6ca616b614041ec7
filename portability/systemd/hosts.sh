# shellcheck shell=bash disable=SC2154
# Test hosts: Debian under systemd-nspawn, each in a network namespace of its own. They are joined
# by a bridge that leads nowhere else. `work` is the folder of their disks.

NETWORK=facelatch-$$
declare -A nspawn=() init=() address=()
# So that a package mirror with an authority of its own works inside too.
TRUST=/etc/ssl/certs/ca-certificates.crt

make_network() {
    ip netns add "$NETWORK"
    ip -n "$NETWORK" link add switch up type bridge
}

# The second argument is the last byte of its address. A third names a host whose disk is copied.
make_host() {
    local host=$1
    [[ -d $work/debian ]] || {
        debootstrap --variant=minbase \
            --include=systemd,systemd-sysv,dbus,udev,ca-certificates,python3,sudo,curl \
            bookworm "$work/debian.new" >/dev/null
        mv "$work/debian.new" "$work/debian"
    }
    rm -rf --one-file-system "${work:?}/$host"
    cp -a "$work/${3:-debian}" "$work/$host"
    cp "$TRUST" "$work/$host/etc/ssl/mirror.crt"
    : >"$work/$host/etc/machine-id"
    echo "$host" >"$work/$host/etc/hostname"
    printf '127.0.0.1 localhost %s\n198.51.100.1 hub.test\n' "$host" >"$work/$host/etc/hosts"
    address[$host]=198.51.100.$2
    ip netns add "$NETWORK-$host"
    ip -n "$NETWORK" link add "$host" type veth peer name eth0 netns "$NETWORK-$host"
    ip -n "$NETWORK" link set "$host" master switch up
    ip -n "$NETWORK-$host" address add "${address[$host]}/24" dev eth0
    ip -n "$NETWORK-$host" link set eth0 up
    ip -n "$NETWORK-$host" link set lo up
}

# Those in which systemd tracks its services, whichever of them this machine has.
cgroups() {
    findmnt --noheadings --raw --types cgroup2 --output TARGET
    findmnt --noheadings --raw --types cgroup --options name=systemd --output TARGET || true
}

boot() {
    local host=$1 tree
    (
        for tree in $(cgroups); do
            mkdir -p "$tree/$NETWORK-$host"
            echo "$BASHPID" >"$tree/$NETWORK-$host/cgroup.procs"
        done
        exec systemd-nspawn --quiet --boot --directory "$work/$host" --register=no --keep-unit \
            --console=passive --resolv-conf=off --link-journal=no --bind-ro "$work/source:/src" \
            --network-namespace-path "/run/netns/$NETWORK-$host"
    ) </dev/null &>>"$work/$host.console" &
    nspawn[$host]=$!
    eventually has_booted "$host"
}

has_booted() {
    init[$1]=$(pgrep --exact --parent "${nspawn[$1]}" systemd) && on "$1" systemctl is-active basic.target
}

# With KILL, as in a power cut. What the kernel had yet to write is not lost, though.
halt() {
    local host=$1 tree
    kill -s "${2:-RTMIN+4}" "${init[$host]}"
    wait "${nspawn[$host]}" || true
    unset "nspawn[$host]"
    for tree in $(cgroups); do
        find "$tree/$NETWORK-$host" -depth -type d -delete
    done
}

remove_host() {
    [[ ! -v nspawn[$1] ]] || halt "$1"
    ip -n "$NETWORK" link delete "$1"
    ip netns delete "$NETWORK-$1"
    unset "address[$1]"
}

remove_hosts() {
    local host
    for host in "${!address[@]}"; do
        remove_host "$host" || true
    done
    ip netns delete "$NETWORK"
}

cable() {
    ip -n "$NETWORK" link set "$1" "$2"
}

enter() {
    local network=$1 host=$2
    shift 2
    nsenter --target "${init[$host]}" --mount --uts --ipc --pid --cgroup ${network:+"$network"} \
        env -i -C /root HOME=/root LANG=C.UTF-8 PATH=/usr/local/bin:/usr/bin:/usr/sbin "$@"
}

on() {
    enter --net "$@"
}

# With this machine's network in place of its own. Only for downloading packages.
online() {
    enter '' "$1" SSL_CERT_FILE=/etc/ssl/mirror.crt PIP_CERT=/etc/ssl/mirror.crt "${@:2}"
}

eventually() {
    local deadline=$((SECONDS + 300))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || { echo "FAILED to come true: $*" >&2 && return 1; }
        sleep 1
    done
}
