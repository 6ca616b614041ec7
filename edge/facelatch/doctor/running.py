"""Whether a door is running in this home, and so holds its devices."""

import time
from contextlib import closing

from facelatch.control.local_socket import NotRunning, call
from facelatch.control.requests import GetStatus
from facelatch.fleet.membership import Membership
from facelatch.gallery.replica import Replica
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.messages.status import Status

STOP_FIRST = "stop the door first: sudo systemctl stop facelatch"


def running_status(home: Home) -> Status | None:
    try:
        return call(home, GetStatus()).status
    except NotRunning:
        return None


def awaits_hub(home: Home) -> bool:
    """Whether the door has joined a hub, and has had no page from it yet."""
    if (membership := Membership.read(home)) is None:
        return False
    with closing(Gallery.read(home)) as gallery:
        return Replica(gallery).state.board != membership.board


def await_start(home: Home, limit_s: float) -> None:
    """Returns once a door is running and has tried its camera and hub, or the time is up."""
    deadline_s = time.monotonic() + limit_s
    while time.monotonic() < deadline_s:
        status = running_status(home)
        if status and "standby" in status.alarms:
            return
        if (
            status
            and status.camera != "starting"
            and status.broker != "away"
            and not awaits_hub(home)
        ):
            return
        time.sleep(0.5)
