"""Whether a door is running in this home, and so holds its devices."""

from facelatch.control.channel import NotRunning, call
from facelatch.control.requests import GetStatus
from facelatch.home import Home
from facelatch.messages.status import Status

STOP_FIRST = "stop the door first: sudo systemctl stop facelatch"


def running_status(home: Home) -> Status | None:
    try:
        return call(home, GetStatus()).status
    except NotRunning:
        return None
