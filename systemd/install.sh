#!/usr/bin/env bash
set -euo pipefail
# shellcheck source=systemd/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

usage() {
    cat <<'END'
Install or upgrade a Facelatch door as a service on Debian, Raspberry Pi OS, Ubuntu or JetPack.

    sudo systemd/install.sh --join FILE --wiring pi5    a new door of a hub
    sudo systemd/install.sh --join FILE                 a replaced board, wired as the last one
    sudo systemd/install.sh                             only the software

Any of these sets the door up, starts it and checks it:
    --join FILE           join the hub that wrote FILE
    --wiring BOARD        pi4, pi5 or jetson, as in hw/README.md; bench, to simulate it; or none
    --without PARTS       what of that diagram is not wired, such as fire,tamper
    --reader KIND         the card reader: wiegand, osdp, or the path of its RS-485 adapter
    --rotation DEGREES    the camera's turn, if it is not the diagram's 90
    --hub-unlock yes|no   whether the hub may unlock and hold this door. Else you are asked,
                          and with no terminal the answer is no

The door's keys are bound to the board's TPM, or else to its own secret or its serial number:
    --write-otp yes|no    whether a Raspberry Pi may be given that secret, which cannot be undone.
                          Else you are asked, and with no terminal the answer is no

The software:
    --python PATH         build on this interpreter, instead of downloading one
    --environment FOLDER  use this ready-made virtual environment, and download nothing
    --networks FOLDER     take the two face networks from FOLDER, instead of downloading them
    --download-only       download and build now, so that the next run needs no internet
    --patience SECONDS    how long camera, reader and broker may take to come up; else 90
    --root FOLDER         install under FOLDER, and leave the running system alone
    --gpu                 only let the installed service use a Jetson's GPU

It is safe to run again, also after an interruption. People and events are kept.
END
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

build() {
    local version=''
    if live; then
        install_packages libusb-1.0-0 python3-venv tzdata
        install_hwclock
        [[ ! -e /dev/tpmrm0 ]] || install_packages tpm2-tools
    fi
    keep_python
    if [[ -z $python ]]; then
        version=$(python_for "$(python3 -c 'import sys, platform
print(platform.machine() if sys.maxsize > 2**32 else "32-bit")')" \
            "$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)")
        [[ $version != 3.10 ]] || echo "Note: this OS needs Python 3.10, which has no OSDP."
    fi
    build_environment "$version" camera pins osdp
}

check_environment() {
    "$environment/bin/python" -c 'import facelatch, gpiod, pyrealsense2' ||
        fail "$environment cannot load the camera's or the pins' library"
}

# Debian moved it out of util-linux, and the other package does not exist on JetPack 6.
install_hwclock() {
    command -v hwclock >/dev/null || install_packages util-linux-extra
}

declare -A FILES=(
    [facelatch.sysusers]=/usr/lib/sysusers.d/facelatch.conf
    [facelatch.tmpfiles]=/usr/lib/tmpfiles.d/facelatch.conf
    [99-facelatch.rules]=/etc/udev/rules.d/99-facelatch.rules
    [facelatch.service]=/etc/systemd/system/facelatch.service
    [facelatch-board.service]=/etc/systemd/system/facelatch-board.service
    [facelatch-watchdog.conf]=/etc/systemd/system.conf.d/90-facelatch-watchdog.conf
)
DROP_INS=/etc/systemd/system/facelatch.service.d

install_files() {
    local name
    for name in "${!FILES[@]}"; do
        install -D -m 644 "$here/$name" "$root${FILES[$name]}"
    done
    systemd-sysusers ${root:+"--root=$root"} facelatch.conf
    systemd-tmpfiles ${root:+"--root=$root"} --create facelatch.conf
    mkdir -p "$root/usr/local/bin"
    ln -sfn ../../../opt/facelatch/current/bin/facelatch "$root/usr/local/bin/facelatch"
    # A door that was taken out of service stays so.
    [[ -L $current ]] || systemctl ${root:+"--root=$root"} --quiet enable facelatch.service
    live || return 0
    if udevadm control --reload 2>/dev/null; then  # a container has no udev
        udevadm trigger --subsystem-match={gpio,tty,usb,video4linux}
    fi
    systemctl daemon-reexec  # which reads the watchdog's setting too
}

# That takes minutes on a board, in which the door would know no face. A door that has to do it
# itself is only slower to start, so no failure here is the installer's.
compile_kernels() {
    local cache=/var/cache/facelatch
    live && [[ -z $compiled ]] && id facelatch &>/dev/null || return 0
    echo "Preparing the recogniser ..."
    install -d -m 700 -o facelatch -g facelatch "$cache"
    (cd / && NUMBA_CACHE_DIR=$cache setpriv --reuid facelatch --regid facelatch --clear-groups \
        nice "$environment/bin/python" -m facelatch.daemon.warm_up) 2>/dev/null || true
    compiled=yes
}

facelatch() {
    "$environment/bin/facelatch" --home "$home" "$@"
}

# A door works without them. Beside a ready-made environment, only a named mirror is asked.
install_networks() {
    if [[ -n $networks ]]; then
        facelatch networks install --from "$networks" && return
    elif [[ -z $ready_made || -n ${HF_ENDPOINT:-} ]]; then
        timeout 120 "$environment/bin/facelatch" --home "$home" networks install && return
    elif [[ -d $home/networks ]]; then
        return
    fi
    echo "Without the face networks, more members are refused in glasses, hats and daylight."
    echo "A hub that has them passes them on. Else add them with: sudo facelatch networks install"
}

# Only once a release is kept, since the one before it may not read bound keys. The status is 1 if
# there is work to do. An image is bound by its own board, when the door first makes its keys.
bind_keys() {
    live || return 0
    if ! systemctl start facelatch-board.service; then
        echo "The board's secrets could not be read: see journalctl -u facelatch-board"
        return
    fi
    [[ $write_otp != yes ]] || facelatch key write-otp --yes
    local status=0
    facelatch key status >/dev/null || status=$?
    ((status == 1)) || return 0
    [[ -n $write_otp ]] || facelatch key write-otp
    if in_service; then
        trap 'systemctl start --no-block facelatch.service' EXIT
        systemctl stop facelatch.service
        facelatch key bind
        trap - EXIT
        systemctl start facelatch.service
    else
        facelatch key bind
    fi
}

# Raspberry Pi OS swaps to its memory card, and its kernel ignores the unit's MemorySwapMax.
keep_swap_off_the_card() {
    local drop_in=$root/etc/rpi/swap.conf.d/90-facelatch.conf
    if [[ -e $root/usr/lib/systemd/system-generators/rpi-swap-generator && ! -e $drop_in ]]; then
        install -D -m 644 "$here/facelatch-swap.conf" "$drop_in"
        echo "From the next boot, this board swaps only to compressed memory, and not to its card."
    fi
    systemctl ${root:+"--root=$root"} --quiet is-enabled dphys-swapfile.service 2>/dev/null || return 0
    systemctl ${root:+"--root=$root"} --quiet disable dphys-swapfile.service
    if live; then
        dphys-swapfile swapoff && dphys-swapfile uninstall || return 0  # the doctor then warns
    fi
    echo "This board no longer swaps to its memory card."
}

grant_gpu() {
    install -D -m 644 "$here/facelatch-gpu.conf" "$root$DROP_INS/gpu.conf"
    if live; then
        systemctl daemon-reload
        systemctl try-restart facelatch.service
    fi
    echo "The service may use the GPU."
}

# A door that was running is started again, however this ends.
commission() {
    if in_service; then
        trap 'systemctl start --no-block facelatch.service' EXIT
        systemctl stop facelatch.service
    fi
    facelatch commission "${answers[@]}"
    if grep -q '^\[bench\]' "$home/config.toml"; then
        install -D -m 644 "$here/facelatch-bench.conf" "$root$DROP_INS/bench.conf"
    else
        rm -f "$root$DROP_INS/bench.conf"
    fi
    systemctl ${root:+"--root=$root"} --quiet enable facelatch.service
    trap - EXIT
    live || return 0
    systemctl daemon-reload
    echo "Starting the door, and checking it ..."
    # A door that cannot start is stopped while the doctor tries its devices, and then keeps trying.
    if ! systemctl start facelatch.service 2>/dev/null; then
        trap 'systemctl start --no-block facelatch.service' EXIT
        systemctl stop facelatch.service
        facelatch doctor || true
        echo "The door does not start. Mend the above, or read: journalctl -u facelatch" >&2
        exit 1
    fi
    facelatch doctor --wait "${patience:-90}" || {
        echo "The door is installed and running. Mend the above, then run: sudo facelatch doctor" >&2
        exit 1
    }
    echo "The door is ready."
}

main() {
    root='' python='' environment='' networks='' patience='' gpu='' download_only='' compiled=''
    write_otp='' answers=()
    while (($#)); do
        case $1 in
            -h | --help) usage && exit ;;
            --gpu) gpu=yes && shift && continue ;;
            --download-only) download_only=yes && shift && continue ;;
            --root | --python | --environment | --networks | --join) take_path "$@" ;;
            --patience) take_value '[1-9][0-9]{0,4}' 'a number of seconds' "$@" ;;
            --wiring) take_value 'pi4|pi5|jetson|bench|none' 'pi4, pi5, jetson, bench or none' "$@" ;;
            --without) take_value '[a-zA-Z, ]+' 'a list such as fire,tamper' "$@" ;;
            --reader) take_value 'wiegand|osdp|/.+' "wiegand, osdp or an adapter's path" "$@" ;;
            --rotation) take_value '0|90|180|270' '0, 90, 180 or 270' "$@" ;;
            --hub-unlock | --write-otp) take_value 'yes|no' 'yes or no' "$@" ;;
            *) fail "unknown option $1: see --help" ;;
        esac
        [[ ! $1 =~ ^--(join|wiring|without|reader|rotation|hub-unlock)$ ]] || answers+=("$1" "$2")
        shift 2
    done
    unit=facelatch prefix=$root/opt/facelatch current=$root/opt/facelatch/current
    home=$root/var/lib/facelatch ready_made=$environment
    begin
    if [[ -n $gpu ]]; then
        grant_gpu
        exit
    fi

    if [[ -n $ready_made ]]; then check_environment; else build; fi
    if [[ -n $download_only ]]; then
        echo "Facelatch is built. Run this again without --download-only."
        exit
    fi
    environment=$(realpath "$environment")  # it may be a link that is about to change
    compile_kernels  # while the old release still runs
    switch_release "${FILES[@]}"
    compile_kernels  # or, on a first install, now that its user exists
    keep_swap_off_the_card
    bind_keys
    install_networks
    drop_old_releases
    if ((${#answers[@]})); then
        commission
    elif [[ -e $home/config.toml ]]; then
        echo "Facelatch is upgraded. Check it with: sudo facelatch doctor"
    else
        echo "Facelatch is installed. Next: run this again with --join FILE, or sudo facelatch setup"
    fi
}

[[ ${BASH_SOURCE[0]} != "$0" ]] || main "$@"
