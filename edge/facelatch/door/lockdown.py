"""Lockdown, kept over a restart as a file in the home. A damaged file still means lockdown."""

from pathlib import Path
from typing import Literal, get_args

from facelatch.home import Home

Source = Literal["door", "hub"]
"""Who set it. The door is in lockdown while either says so."""


def in_lockdown(home: Home, by: Source | None = None) -> bool:
    return any(_flag(home, source).exists() for source in ([by] if by else get_args(Source)))


def remember_lockdown(home: Home, active: bool, by: Source = "door") -> None:
    """Waits for the disk, so call it off the door loop, and lock the door first.

    Lifting it at the door lifts the hub's too, for the day when the hub cannot.
    """
    if active:
        with home.drafting(_flag(home, by)) as draft:
            draft.write_text('{"v": 1}\n', "ascii")
    else:
        _flag(home, "hub").unlink(missing_ok=True)
        _flag(home, by).unlink(missing_ok=True)


def _flag(home: Home, by: Source) -> Path:
    return home.folder / ("lockdown.json" if by == "door" else "lockdown-by-hub.json")
