"""Lockdown, kept over a restart as a file in the home. A damaged file still means lockdown."""

from pathlib import Path

from facelatch.home import Home


def in_lockdown(home: Home) -> bool:
    return _flag(home).exists()


def remember_lockdown(home: Home, active: bool) -> None:
    """Waits for the disk, so call it off the door loop, and lock the door first."""
    if active:
        with home.drafting(_flag(home)) as draft:
            draft.write_text('{"v": 1}\n', "ascii")
    else:
        _flag(home).unlink(missing_ok=True)


def _flag(home: Home) -> Path:
    return home.folder / "lockdown.json"
