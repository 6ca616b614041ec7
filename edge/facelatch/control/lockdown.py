"""A command's lockdown. Beginning one needs no key or store, since a door may be about to mend."""

from contextlib import closing
from datetime import datetime, timezone
from functools import partial

from facelatch.config import Config
from facelatch.control.local_socket import call_or_serve
from facelatch.control.requests import ControlError, Reply, SetLockdown
from facelatch.door.lockdown import in_lockdown, remember_lockdown
from facelatch.errors import FacelatchError
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.messages.log import EventBody


def set_lockdown(home: Home, config: Config, active: bool) -> bool:
    """Returns whether a door is running."""
    without_door = partial(_begin if active else _lift, home, config)
    return call_or_serve(home, SetLockdown(active=active), without_door).status is not None


def _begin(home: Home, config: Config) -> Reply:
    is_new = not in_lockdown(home)
    remember_lockdown(home, True)
    if is_new:
        try:
            _record(home, config, "lockdown")
        except FacelatchError as error:
            raise ControlError(f"lockdown is on, but that cannot be logged: {error}") from None
    return Reply()


def _lift(home: Home, config: Config) -> Reply:
    if in_lockdown(home):
        _record(home, config, "lockdown_lifted")  # first, so that none is lifted unlogged
        remember_lockdown(home, False)
    return Reply()


def _record(home: Home, config: Config, event: str) -> None:
    with closing(Journal.open(home, config.door.id)) as journal:
        journal.append(EventBody(event=event), datetime.now(timezone.utc))
