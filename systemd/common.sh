# shellcheck shell=bash disable=SC2154
# What the door's and the hub's installers share. Each sets these before calling anything here:
#   unit     the service's name, which is also that of its user, its command and its home
#   prefix   the folder of its releases
#   current  the link to the release in use
#   root, python, environment, patience   its options of those names

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

fail() {
    echo "${0##*/}: $*" >&2
    exit 2
}

# Sets the variable that an option is named after.
take_path() {
    local name=${1#--}
    [[ -e ${2:-} ]] || fail "$1 needs a path that exists"
    printf -v "${name//-/_}" %s "$(realpath --no-symlinks "$2")"
}

# The first argument is a pattern for the value, and the second says it in words.
take_value() {
    local name=${3#--}
    [[ ${4:-} =~ ^($1)$ ]] || fail "$3 needs $2"
    printf -v "${name//-/_}" %s "$4"
}

# Whether the running system is ours to change.
live() {
    [[ -z $root ]]
}

begin() {
    ((EUID == 0)) || fail "run this with sudo"
    if live && [[ -z $download_only && ! -d /run/systemd/system ]]; then
        fail "systemd is not running here: to prepare an image, give --root"
    fi
    umask 022
    mkdir -p "$prefix"
    exec 9>"$prefix/lock"
    flock --nonblock 9 || fail "another install or upgrade is running: wait for it"
    state=$root/var/lib/$unit-upgrade
    if live && [[ -z $download_only && -e $state/plan.json ]]; then
        echo "First finishing the upgrade that was interrupted."
        (cd "$state" && ./python -B -m facelatch_upgrade finish "$state") || (($? == 1))
    fi
}

install_packages() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]} ..."
    {
        DEBIAN_FRONTEND=noninteractive dpkg --configure -a &&  # in case one was interrupted
            apt-get update -qq &&
            DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
    } >/dev/null || fail "${missing[*]} could not be installed: is this machine online?"
}

# An upgrade stays with an interpreter that was chosen by hand.
keep_python() {
    [[ -z $python && -x $current/bin/python ]] || return 0
    python=$(realpath "$current/bin/python")
    [[ $python != "$prefix"/python/* ]] || python=''
}

source_digest() {
    cd "$here/.." || exit
    {
        echo "$*"
        find edge hub trainer models systemd pyproject.toml uv.lock \
            -type f ! -path '*/__pycache__/*' -print0 |
            LC_ALL=C sort -z | xargs -0 sha256sum
    } | sha256sum | cut -c1-12
}

# A release is a folder named after its source. So a build that fails leaves the running one as it
# was, and none is made twice. The arguments are a Python version to download, and the extras.
build_environment() {
    local choice=(--managed-python --python "$1") extras=("${@:2}")
    [[ -z $python ]] || choice=(--python "$(realpath "$python")")
    [[ -f $here/../uv.lock ]] || fail "run this from a whole copy of Facelatch's source"
    environment=$prefix/releases/$(source_digest "${choice[@]}")
    [[ ! -e $environment/whole ]] || return 0

    echo "Building Facelatch in $environment, which takes some minutes ..."
    rm -rf "$environment"
    trap 'rm -rf "$environment"' EXIT
    {
        python3 -m venv --clear "$prefix/uv" && "$prefix/uv/bin/pip" install --quiet uv &&
            UV_PROJECT_ENVIRONMENT=$environment UV_PYTHON_INSTALL_DIR=$prefix/python \
                "$prefix/uv/bin/uv" sync --quiet --project "$here/.." "${choice[@]}" --frozen \
                --no-cache --no-dev --no-editable --compile-bytecode "${extras[@]/#/--extra=}"
    } || fail "the build failed, and nothing else was changed: is this machine online?"
    check_environment
    sync --file-system "$environment"
    touch "$environment/whole"
    trap - EXIT
}

# Runs `install_files`, and makes `environment` the release in use. If a service is running another,
# the new one is on trial, and the arguments are the files to put back should it fail.
switch_release() {
    if [[ $current -ef $environment ]] || ! can_go_back; then
        install_files
        link_release
        live || return 0
        systemctl daemon-reload
        [[ -z $ready_made$linked ]] || systemctl try-restart "$unit.service"
        return
    fi
    local old
    old=$(realpath "$current")
    (cd "$here" && "$old/bin/python" -B -m facelatch_upgrade begin "$state" --unit "$unit" \
        --new "$environment" --current "$current" --patience "${patience:-90}" \
        --lock "$prefix/lock" --files "$prefix/previous" "$@")
    trap finish_upgrade EXIT
    install_files
    link_release
    trap - EXIT
    finish_upgrade
}

finish_upgrade() {
    (cd "$state" && ./python -B -m facelatch_upgrade finish "$state")
}

in_service() {
    live && [[ $(systemctl is-active "$unit.service") =~ ^(active|activating)$ ]]
}

can_go_back() {
    in_service && "$current/bin/python" -c 'import facelatch' 2>/dev/null
}

link_release() {
    linked=''
    [[ ! $current -ef $environment ]] || return 0
    ln -sfn "$(realpath "$environment")" "$prefix/next"
    [[ ! -L $current ]] || ln -sfn "$(readlink "$current")" "$prefix/previous"
    mv -T "$prefix/next" "$current"
    linked=yes
}

drop_old_releases() {
    local release
    for release in "$prefix"/releases/*; do
        [[ $release -ef $current || $release -ef $prefix/previous ]] || rm -rf "$release"
    done
}
