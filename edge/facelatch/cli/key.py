"""`facelatch key`."""

import sys
from typing import TYPE_CHECKING

import typer

from facelatch.cli.options import HomeOption, YesOption, agreed, new_app, say
from facelatch.errors import FacelatchError

if TYPE_CHECKING:
    from facelatch.config import Config
    from facelatch.home import Home
    from facelatch.key_wrap import Binding

app = new_app("Bind the door's keys to its board, so that its memory card alone opens nothing.")


@app.command()
def status(home: HomeOption = None) -> None:
    """Say what the keys are bound to. Exits 1 if `key bind` would do better."""
    from facelatch.config import open_home
    from facelatch.control.key_binding import is_bound
    from facelatch.key_wrap import best_binding

    found, config = open_home(home)
    bound = is_bound(found, config, best_binding())
    _tell(found)
    if not bound:
        say("`facelatch key bind` has work to do.")
        raise typer.Exit(1)


@app.command()
def bind(home: HomeOption = None) -> None:
    """Bind the keys to the best secret that the board has. The door must be stopped."""
    from facelatch.config import open_home
    from facelatch.key_wrap import best_binding

    found, config = open_home(home)
    _move(found, config, best_binding())
    if found.binding not in ("none", "elsewhere") and not found.membership.exists():
        say("A copy of the card is no backup now. Make one with `facelatch people export`.")


@app.command()
def unbind(home: HomeOption = None) -> None:
    """Put the keys back on the card, before you move it or clear the TPM."""
    from facelatch.config import open_home

    _move(*open_home(home), "none")


@app.command()
def write_otp(yes: YesOption = False) -> None:
    """Give a Raspberry Pi a secret of its own, if it needs one. This cannot be undone."""
    from facelatch import board
    from facelatch.key_wrap import best_binding

    if best_binding() == "tpm" or not board.otp_is_blank():
        if yes:
            say("Nothing was written: this board has a secret, or no blank memory for one.")
        return
    if not yes:
        say("A random key in this Raspberry Pi's one-time-programmable memory would protect its")
        say("faces and PINs if the memory card is taken. That key can never be changed or erased.")
    if not (yes or (sys.stdin.isatty() and agreed("Write it?"))):
        say("Nothing was written. To do so later, run the installer with --write-otp yes.")
        return
    board.write_otp()
    board.publish()
    say("The board now has a secret of its own.")


@app.command()
def reset(yes: YesOption = False, home: HomeOption = None) -> None:
    """Start afresh on a card from another board. Its config and any lockdown stay."""
    from facelatch.config import open_home
    from facelatch.control.key_binding import set_aside

    found, config = open_home(home)
    _require_stopped(found)
    if not (yes or agreed("Set this card's people, events and keys aside?")):
        raise FacelatchError("nothing was changed")
    say(f"They are in {set_aside(found, config)}. Delete that once the door works again.")
    say("Next, join with a file from `facelatch-hub replace-door`, or `facelatch people import`.")


def _move(home: "Home", config: "Config", binding: "Binding") -> None:
    from facelatch.control import key_binding

    if not key_binding.is_bound(home, config, binding):
        _require_stopped(home)
        key_binding.bind(home, config, binding)
    _tell(home)


def _require_stopped(home: "Home") -> None:
    from facelatch.doctor.running import STOP_FIRST, running_status

    if running_status(home):
        raise FacelatchError(STOP_FIRST)


def _tell(home: "Home") -> None:
    from facelatch.messages.status import KEY_PROTECTION

    say(f"The door's keys are {KEY_PROTECTION[home.binding]}.")
