"""`facelatch bench`: a simulated door to rehearse with, and whether this board is fast enough."""

import re
from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.door import Switch, until_stopped
from facelatch.cli.options import HomeOption, JsonOption, counted, print_table, say
from facelatch.errors import FacelatchError
from facelatch.time_text import seconds_in

app = typer.Typer()

TIME_HELP = "Such as '2027-03-01 08:00', in the door's time zone."


@app.callback(invoke_without_command=True)
def bench(
    context: typer.Context,
    people: Annotated[
        int, typer.Option(min=1, max=100_000, help="How many made-up people to time it with.")
    ] = 1000,
    home: HomeOption = None,
) -> None:
    """Rehearse with a simulated door. With no command, time each stage on this board."""
    if context.invoked_subcommand:
        return
    from facelatch.capture.camera import FPS
    from facelatch.config import open_home
    from facelatch.control.recognition import model_in_force
    from facelatch.doctor.timing import time_stages

    timings = time_stages(model_in_force(*open_home(home)).model, people)
    print_table(["Stage", "ms"], [[stage, f"{ms:8.2f}"] for stage, ms in timings.stages.items()])
    print()
    say(f"Simulated 848×480 frames, one core, {counted(people, 'person', 'people')} enrolled.")
    say(timings.verdict(FPS))


@app.command()
def run(
    samples: Annotated[
        bool, typer.Option("--samples", help="Enrol three simulated people, with cards and PINs.")
    ] = False,
    start: Annotated[str | None, typer.Option(metavar="TIME", help=TIME_HELP)] = None,
    paused: Annotated[
        bool, typer.Option("--paused", help="Time passes only with `bench clock`.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Run the real door with a simulated camera, lock, inputs, readers and clock."""
    from facelatch.bench.door import Bench
    from facelatch.bench.parts import SimulatedClock
    from facelatch.cli import bench_setup

    stopping = until_stopped()
    found, config, began = bench_setup.prepare(home, start)
    if samples:
        bench_setup.enrol_samples(found, config)
    say(f"A simulated door is running in {found.folder}. Work it from another terminal.")
    Bench(found, config, SimulatedClock(began, running=not paused)).serve(stopping)


@app.command()
def face(
    capture: Annotated[
        str,
        typer.Argument(
            metavar="CAPTURE", help="A capture, a sample such as member-1 or stranger, or `none`."
        ),
    ],
    stay: Annotated[
        bool, typer.Option("--stay", help="Leave it before the camera, as for an enrolment.")
    ] = False,
    home: HomeOption = None,
) -> None:
    """Put a capture before the camera until the door has decided."""
    from facelatch.cli.bench_remote import Remote

    Remote(home).show_capture(capture, stay=stay)


@app.command()
def card(
    number: Annotated[str, typer.Argument(metavar="CARD")],
    out: Annotated[bool, typer.Option("--out", help="At the exit reader.")] = False,
    home: HomeOption = None,
) -> None:
    """Show a card to a reader."""
    _act(home, card=number, direction="out" if out else "in")


@app.command()
def pin(digits: Annotated[str, typer.Argument(metavar="PIN")], home: HomeOption = None) -> None:
    """Type a PIN and # on the keypad."""
    if not re.fullmatch("[0-9*]{1,30}#?", digits):
        raise FacelatchError("a keypad has the digits, * and #")
    _act(home, keys=digits.removesuffix("#") + "#")


@app.command("open")
def open_(home: HomeOption = None) -> None:
    """Open the door, released or not."""
    _act(home, inputs=["open"])


@app.command()
def close(home: HomeOption = None) -> None:
    """Close the door."""
    _act(home, inputs=["close"])


@app.command("exit")
def exit_(home: HomeOption = None) -> None:
    """Press the exit button."""
    _act(home, inputs=["exit"])


@app.command()
def bell(home: HomeOption = None) -> None:
    """Press the bell button."""
    _act(home, inputs=["bell"])


@app.command()
def fire(switch: Switch, home: HomeOption = None) -> None:
    """Set the fire input."""
    _act(home, inputs=[f"fire-{switch.value}"])


@app.command()
def tamper(switch: Switch, home: HomeOption = None) -> None:
    """Set the tamper switch."""
    _act(home, inputs=[f"tamper-{switch.value}"])


@app.command()
def clock(
    to: Annotated[
        str, typer.Argument(metavar="TIME", help=f"How far, such as 90s or 2h. Or: {TIME_HELP}")
    ],
    home: HomeOption = None,
) -> None:
    """Put the door's clock forward, timers and all."""
    from facelatch.cli.bench_remote import Remote

    remote, seconds = Remote(home), seconds_in(to.removeprefix("+"))
    remote.act(advance_s=remote.seconds_until(to) if seconds is None else seconds)


@app.command()
def show(as_json: JsonOption = False, home: HomeOption = None) -> None:
    """Show the lock, the door, the reader's light and the clock."""
    from facelatch.cli.bench_remote import Remote

    Remote(home).show(as_json=as_json)


def _act(home: Path | None, **keys: object) -> None:
    from facelatch.cli.bench_remote import Remote

    Remote(home).act(**keys)
