"""Lockdown, kept over a restart as a flag in the home."""

from typing import Literal, get_args

from facelatch.door.flags import Flag
from facelatch.home import Home

Source = Literal["door", "hub"]
"""Who set it. The door is in lockdown while either says so."""


def in_lockdown(home: Home, by: Source | None = None) -> bool:
    return any(_flag(home, source).is_set() for source in ([by] if by else get_args(Source)))


def remember_lockdown(home: Home, active: bool, by: Source = "door") -> None:
    """Waits for the disk, so call it off the door loop, and lock the door first.

    Lifting it at the door lifts the hub's too, for the day when the hub cannot.
    """
    if active:
        _flag(home, by).set()
    else:
        _flag(home, "hub").clear()
        _flag(home, by).clear()


def _flag(home: Home, by: Source) -> Flag:
    return Flag(home, "lockdown" if by == "door" else "lockdown-by-hub")
