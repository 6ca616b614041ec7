#!/bin/sh
# `sudo facelatch-hub ...` runs as the home's owner, so that the service can read what it writes
# there. It keeps root's right to open files, since staff lists and join files lie anywhere.
program=${FACELATCH_HUB_PROGRAM:-/opt/facelatch-hub/bin/facelatch-hub}
home=${FACELATCH_HUB_HOME:-/var/lib/facelatch-hub}
if [ "$(id -u)" != 0 ] || [ ! -d "$home" ] || [ "$(stat -Lc %u "$home")" = 0 ]; then
    exec "$program" "$@"
fi

# The service's cache holds code, and is not read with those rights.
rights=+dac_override,+chown
export SUDO_USER="${SUDO_USER:-root}" USER=facelatch-hub LOGNAME=facelatch-hub
unset NUMBA_CACHE_DIR
exec setpriv --reuid "$(stat -Lc %u "$home")" --regid "$(stat -Lc %g "$home")" --clear-groups \
    --securebits +no_setuid_fixup --inh-caps "$rights" --ambient-caps "$rights" "$program" "$@"
