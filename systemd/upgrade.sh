#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=systemd/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

usage() {
    cat <<'END'
Upgrade the hub and the door that are installed on this machine to this copy of the source.

    sudo systemd/upgrade.sh [--download-only] [--patience SECONDS] [--python PATH]
                            [--environment FOLDER]

The new release is built while the old one runs, and is then tried. If it does not work, the old
one is put back, with nothing lost, and the exit status is 1. See docs/upgrade.md.
END
}

options=("$@")
while (($#)); do
    case $1 in
        -h | --help) usage && exit ;;
        --download-only) shift ;;
        --patience | --python | --environment) shift $(($# > 1 ? 2 : 1)) ;;
        *) fail "unknown option $1: see --help" ;;
    esac
done
((EUID == 0)) || fail "run this with sudo"

installers=()
[[ ! -e /var/lib/facelatch-hub/hub.toml ]] || installers+=(install-hub.sh)  # before its doors
[[ ! -L /opt/facelatch/current ]] || installers+=(install.sh)
((${#installers[@]})) || fail "no hub or door is installed here: see docs/install.md"
for installer in "${installers[@]}"; do
    "$here/$installer" "${options[@]}"
done
