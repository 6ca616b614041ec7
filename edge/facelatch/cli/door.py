"""`facelatch run`, and the commands that talk to the door that it runs."""

import logging
import signal
import threading
from enum import Enum
from typing import Annotated

import typer

from facelatch.cli.options import HomeOption, JsonOption, open_gallery, print_table, say
from facelatch.errors import FacelatchError
from facelatch.time_text import seconds_in


class Switch(str, Enum):
    on = "on"
    off = "off"


def run(home: HomeOption = None) -> None:
    """Run the door: recognise, decide, journal and publish."""
    from facelatch.config import open_home
    from facelatch.daemon.service import Devices, serve

    serve(*open_home(home), until_stopped(), Devices())


def until_stopped() -> threading.Event:
    """Set by Ctrl-C or by systemd. Meanwhile the door's log goes to the terminal."""
    stopping = threading.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: stopping.set())
    logging.basicConfig(format="%(message)s")
    logging.getLogger("facelatch").setLevel(logging.INFO)
    return stopping


def status(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show the running door's lock, camera, clock, broker and alarms."""
    from facelatch.control.local_socket import call
    from facelatch.control.requests import GetStatus
    from facelatch.home import Home

    now = call(Home.locate(home), GetStatus()).status
    assert now
    if as_json:
        print(now.model_dump_json())
        return
    facts = now.model_dump(exclude={"v", "timings", "alarms", "notices"})
    facts["card_formats"] = ", ".join(now.card_formats) or "none"
    rows = [[key.replace("_", " "), str(value)] for key, value in facts.items()]
    if now.timings.visits:
        rows.append(["visits", f"{now.timings.visits}, median {now.timings.median_ms} ms"])
    rows += [["note", notice] for notice in now.notices.values()]
    rows += [["ALARM", f"{name}: {meaning}"] for name, meaning in now.alarms.items()]
    print_table(["", ""], rows)


def lockdown(switch: Switch, home: HomeOption = None) -> None:
    """Refuse everyone, even after a restart. Exit and fire release still work."""
    from facelatch.config import open_home
    from facelatch.control.lockdown import set_lockdown

    found, config = open_home(home)
    running = set_lockdown(found, config, switch is Switch.on)
    idle = "" if running else f" No door is running in {found.folder} now."
    say(f"Lockdown is {switch.value}.{idle}")


def hold_open(
    duration: Annotated[
        str,
        typer.Argument(
            metavar="DURATION",
            help="Such as 15m or 2h; `off` to lock; `resume` for its hours.",
        ),
    ],
    home: HomeOption = None,
) -> None:
    """Keep the running door unlocked for a time."""
    from facelatch.control.local_socket import call
    from facelatch.control.requests import MAX_HOLD_S, HoldDoorOpen
    from facelatch.home import Home

    if duration == "resume":
        call(Home.locate(home), HoldDoorOpen(seconds=0, resume_hours=True))
        say("The door keeps its hold-open hours again.")
        return
    seconds = 0 if duration == "off" else seconds_in(duration)
    if seconds is None or seconds > MAX_HOLD_S:
        raise FacelatchError(f"{duration} is not `off`, or a time such as 90s, 15m or 2h, up to 7d")
    call(Home.locate(home), HoldDoorOpen(seconds=seconds))
    say(f"The door is held open for {duration}." if seconds else "The door is not held open.")


def forgive(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="A name, or an id.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Everyone, as after a drill.")] = False,
    home: HomeOption = None,
) -> None:
    """Let someone in again whom anti-passback takes to be inside."""
    from facelatch.control.local_socket import call
    from facelatch.control.requests import Forgive

    if everyone == (name is not None):
        raise FacelatchError("give a name, or --all")
    with open_gallery(home) as client:
        person = None if name is None else client.gallery.require(name)
    call(client.home, Forgive(person_id=person and person.id))
    say(f"{person.name if person else 'Everyone'} may go in again.")
