#!/usr/bin/env bash
set -euo pipefail

usage() {
    cat <<'END'
Install or upgrade Facelatch as a service on Debian, Raspberry Pi OS, Ubuntu or JetPack.

    sudo systemd/install.sh [--python PATH | --environment FOLDER] [--networks FOLDER]
                            [--root FOLDER]
    sudo systemd/install.sh --gpu [--root FOLDER]

    --python PATH         build on this interpreter, instead of downloading one
    --environment FOLDER  use this ready-made virtual environment, and download nothing
    --networks FOLDER     take the two face networks from FOLDER, instead of downloading them
    --root FOLDER         install under FOLDER, and leave the running system alone
    --gpu                 only let the installed service use a Jetson's GPU

Config, gallery and journal in /var/lib/facelatch are never touched.
END
}

fail() {
    echo "install.sh: $*" >&2
    exit 2
}

# On ARM the RealSense SDK has wheels for Python 3.12 (from glibc 2.38) and 3.10 (from 2.34) only.
python_for() {
    local machine=$1 glibc_minor=${2#2.}
    case $machine in
        x86_64) echo 3.12 ;;
        aarch64)
            ((glibc_minor >= 34)) || fail "this OS is too old for the RealSense SDK: see hw/README.md"
            ((glibc_minor >= 38)) && echo 3.12 || echo 3.10
            ;;
        *) fail "a 64-bit OS is needed, and this one is $machine" ;;
    esac
}

# Each install is a new folder, so one that fails leaves the running door as it was.
build_environment() {
    local choice=(--python "$python")
    if [[ -z $python ]]; then
        local version
        version=$(python_for "$(python3 -c 'import sys, platform
print(platform.machine() if sys.maxsize > 2**32 else "32-bit")')" \
            "$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)")
        [[ $version != 3.10 ]] || echo "Note: this OS needs Python 3.10, which has no OSDP."
        choice=(--managed-python --python "$version")
    fi
    if [[ -z $root ]]; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq libusb-1.0-0 python3-venv tzdata
        install_hwclock
    fi
    python3 -m venv "$prefix/uv"
    "$prefix/uv/bin/pip" install --quiet uv

    environment=$prefix/releases/$(date -u +%Y%m%dT%H%M%SZ)
    trap 'rm -rf "$environment"' EXIT
    UV_PROJECT_ENVIRONMENT=$environment UV_PYTHON_INSTALL_DIR=$prefix/python \
        "$prefix/uv/bin/uv" sync --project "$here/.." "${choice[@]}" --frozen --no-cache \
        --no-dev --no-editable --compile-bytecode --extra camera --extra pins --extra osdp
    check_environment
    trap - EXIT
}

check_environment() {
    "$environment/bin/python" -c 'import facelatch, gpiod, pyrealsense2' ||
        fail "$environment cannot load the camera's or the pins' library"
}

install_service() {
    install -D -m 644 "$here/facelatch.sysusers" "$root/usr/lib/sysusers.d/facelatch.conf"
    install -D -m 644 "$here/facelatch.tmpfiles" "$root/usr/lib/tmpfiles.d/facelatch.conf"
    install -D -m 644 -t "$root/etc/udev/rules.d" "$here/99-facelatch.rules"
    install -D -m 644 -t "$root/etc/systemd/system" "$here/facelatch.service"
    install -D -m 644 "$here/facelatch-watchdog.conf" \
        "$root/etc/systemd/system.conf.d/90-facelatch-watchdog.conf"
    systemd-sysusers ${root:+"--root=$root"} facelatch.conf
    systemd-tmpfiles ${root:+"--root=$root"} --create facelatch.conf

    ln -sfn "$environment" "$prefix/next"
    [[ ! -L $prefix/current ]] || ln -sfn "$(readlink "$prefix/current")" "$prefix/previous"
    mv -T "$prefix/next" "$prefix/current"
    mkdir -p "$root/usr/local/bin"
    ln -sfn ../../../opt/facelatch/current/bin/facelatch "$root/usr/local/bin/facelatch"
    systemctl ${root:+"--root=$root"} --quiet enable facelatch.service
}

# A door works without them. Beside a ready-made environment, only a named mirror is asked.
install_networks() {
    local command=("$environment/bin/facelatch" networks install --home "$root/var/lib/facelatch")
    if [[ -n $networks ]]; then
        "${command[@]}" --from "$networks" && return
    elif [[ -z $ready_made || -n ${HF_ENDPOINT:-} ]]; then
        timeout 120 "${command[@]}" && return
    elif [[ -d $root/var/lib/facelatch/networks ]]; then
        return
    fi
    echo "Without the face networks, more members are refused in glasses, hats and daylight."
    echo "Add them at any time with: sudo facelatch networks install"
}

# Debian moved it out of util-linux, and the other package does not exist on JetPack 6.
install_hwclock() {
    command -v hwclock >/dev/null ||
        DEBIAN_FRONTEND=noninteractive apt-get install -y -qq util-linux-extra
}

grant_gpu() {
    install -D -m 644 "$here/facelatch-gpu.conf" "$root/etc/systemd/system/facelatch.service.d/gpu.conf"
    if [[ -z $root ]]; then
        systemctl daemon-reload
        systemctl try-restart facelatch.service
    fi
    echo "The service may use the GPU."
}

drop_old_releases() {
    local release
    for release in "$prefix"/releases/*; do
        [[ $release -ef $prefix/current || $release -ef $prefix/previous ]] || rm -rf "$release"
    done
}

main() {
    root='' python='' environment='' networks='' gpu=''
    while (($#)); do
        case $1 in
            -h | --help) usage && exit ;;
            --gpu) gpu=yes && shift ;;
            --root | --python | --environment | --networks)
                [[ -e ${2:-} ]] || fail "$1 needs a path that exists"
                printf -v "${1#--}" %s "$(realpath --no-symlinks "$2")"
                shift 2
                ;;
            *) fail "unknown option $1: see --help" ;;
        esac
    done
    ((EUID == 0)) || fail "run this with sudo"
    here=$(dirname "$(realpath "$0")")
    prefix=$root/opt/facelatch
    umask 022
    if [[ -n $gpu ]]; then
        grant_gpu
        exit
    fi

    ready_made=$environment
    if [[ -n $ready_made ]]; then check_environment; else build_environment; fi
    mkdir -p "$prefix"
    install_service
    install_networks
    drop_old_releases
    if [[ -z $root ]]; then
        udevadm control --reload
        udevadm trigger --subsystem-match=gpio --subsystem-match=usb --subsystem-match=video4linux
        systemctl daemon-reexec  # which reads the watchdog's setting too
        systemctl try-restart facelatch.service
    fi
    if [[ -e $root/var/lib/facelatch/config.toml ]]; then
        echo "Facelatch is upgraded. Check it with: sudo facelatch doctor"
    else
        echo "Facelatch is installed. Next: sudo facelatch setup"
    fi
}

[[ ${BASH_SOURCE[0]} != "$0" ]] || main "$@"
