#!/bin/sh
# `sudo facelatch-hub ...` runs as the home's owner, so that the service can read what it writes
# there. Staff lists and join files lie anywhere, so it starts with root's right to open files. It
# gives that up before it reads the home: see cli/privileges.py.
program=${FACELATCH_HUB_PROGRAM:-/opt/facelatch-hub/bin/facelatch-hub}
home=${FACELATCH_HUB_HOME:-/var/lib/facelatch-hub}
if [ "$(id -u)" != 0 ] || [ ! -d "$home" ] || [ "$(stat -Lc %u "$home")" = 0 ]; then
    exec "$program" "$@"
fi

# The service's cache holds code, and is not read with those rights.
rights=+dac_override,+chown
export SUDO_USER="${SUDO_USER:-root}" USER=facelatch-hub LOGNAME=facelatch-hub
NUMBA_CACHE_DIR=$(mktemp -d) || exit
export NUMBA_CACHE_DIR
trap 'rm -rf "$NUMBA_CACHE_DIR"' EXIT
trap : INT
chown --dereference --reference="$home" "$NUMBA_CACHE_DIR"
setpriv --no-new-privs --reuid "$(stat -Lc %u "$home")" --regid "$(stat -Lc %g "$home")" --clear-groups \
    --securebits +no_setuid_fixup --inh-caps "$rights" --ambient-caps "$rights" "$program" "$@"
