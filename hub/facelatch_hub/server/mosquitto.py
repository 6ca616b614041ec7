"""The hub's own Mosquitto: kept running, and told when doors or certificates change."""

import logging
import os
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

from facelatch_hub.boot import current
from facelatch_hub.doors import broker_files
from facelatch_hub.errors import HubError

log = logging.getLogger(__name__)

STARTING_S = 1.0  # until it handles the signal to reload, that signal would end it
APPARMOR = Path("/etc/apparmor.d")


class Mosquitto:
    """Use it from the main thread: the broker is tied to the thread that started it."""

    def __init__(self) -> None:
        path = f"{os.environ.get('PATH', '')}:/usr/sbin:/usr/local/sbin"
        program = shutil.which("mosquitto", path=path)
        if program is None:
            raise HubError("mosquitto is not installed: install it, or use --no-broker")
        # So that a hub that is killed leaves no broker behind on its port.
        tied = ["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else []
        self._command = [*tied, program, "-c", str(current().home.broker_config)]
        self._process: subprocess.Popen[bytes] | None = None
        self._loaded, self._started_at_s = "", 0.0

    def start(self) -> None:
        self._spawn()
        assert self._process
        try:
            self._process.wait(STARTING_S)
        except subprocess.TimeoutExpired:
            return
        raise HubError(f"mosquitto did not start: {_likely_cause()}")

    def tend(self) -> None:
        if self._process is None or time.monotonic() - self._started_at_s < STARTING_S:
            return
        if self._process.poll() is not None:
            log.warning("mosquitto ended with status %s: starting it again", self._process.poll())
            self._spawn()
        elif (files := broker_files.refresh()) != self._loaded:
            self._process.send_signal(signal.SIGHUP)
            self._loaded = files

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _spawn(self) -> None:
        self._loaded, self._started_at_s = broker_files.refresh(), time.monotonic()
        self._process = subprocess.Popen(self._command, start_new_session=True)


def _likely_cause() -> str:
    hub = current()
    listen, port = hub.config.broker.listen, hub.config.broker.as_doors_see_it().port
    family = socket.AF_INET6 if ":" in listen else socket.AF_INET
    try:
        socket.create_server((listen, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        return f"nothing can listen on {listen} port {port}: {cause}"
    if profile := next(APPARMOR.glob("*mosquitto"), None):
        return (
            f"its port is free, so AppArmor's profile {profile} may deny it {hub.home.folder}. "
            "`systemd/install-hub.sh` allows the service's home; for any other, see docs/install.md"
        )
    return "see its message above"
