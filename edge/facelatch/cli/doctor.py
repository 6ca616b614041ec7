"""`facelatch doctor`."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.cli.options import HomeOption, JsonOption, one_line, say, terminal
from facelatch.cli.record import require_free_camera
from facelatch.errors import FacelatchError

if TYPE_CHECKING:
    from facelatch.capture.realsense import RealSenseCamera
    from facelatch.config import Config
    from facelatch.doctor.result import Result
    from facelatch.home import Home

STYLES = {"ok": "green", "warning": "yellow", "failed": "bold red", "skipped": "dim"}


def doctor(
    aim: Annotated[
        bool, typer.Option("--aim", help="Show the camera's view, live. Nothing is saved.")
    ] = False,
    wait: Annotated[
        int, typer.Option(min=0, metavar="SECONDS", help="First give the door this long to start.")
    ] = 0,
    report_to: Annotated[
        Path | None,
        typer.Option("--report", metavar="FILE", help="Save a report to send. It holds no face."),
    ] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="On the bench: give the simulated D435 this fault."),
    ] = None,
    as_json: JsonOption = False,
    home: HomeOption = None,
) -> None:
    """Check camera, pins, clock, broker, model, networks, disk and keys. Exits 1 if any fails."""
    from facelatch.config import open_home
    from facelatch.doctor.camera import CameraTrial
    from facelatch.doctor.checks import examine
    from facelatch.doctor.report import refuse_bad_path, save_report
    from facelatch.doctor.running import await_start

    if aim:
        _aim(*open_home(home))
        return
    if report_to:
        refuse_bad_path(report_to)
    found, config = open_home(home)
    trial = CameraTrial(_stand_in(config, fault or []))
    await_start(found, wait)

    def examined() -> Iterator["Result"]:
        results = []
        for result in examine(*open_home(home), trial=trial):
            results.append(result)
            yield result
        if report_to:
            save_report(report_to, results, trial)
            if not as_json:
                say(f"Saved {report_to}. It holds these lines and some numbers, and no face.")

    report(examined(), as_json)


def _stand_in(config: "Config", faults: list[str]) -> Callable[[], "RealSenseCamera"] | None:
    if not config.bench:
        if faults:
            raise FacelatchError("--fault is for a bench's home: see `facelatch bench run`")
        return None
    from facelatch.bench.sample_camera import sample_camera

    return sample_camera(config.camera, faults)


def report(results: Iterable["Result"], as_json: bool) -> None:
    """Ends the command, with status 1 if any check has failed."""
    failed = False
    for result in results:
        failed |= result.state == "failed"
        if as_json:
            print(json.dumps({"v": 1, **asdict(result)}), flush=True)
        else:
            _print(result)
    raise typer.Exit(int(failed))


def _print(result: "Result") -> None:
    from rich.table import Table
    from rich.text import Text

    row = Table.grid(padding=(0, 1))
    row.add_column(min_width=9)
    row.add_column(min_width=8)
    row.add_column(overflow="fold")
    fix = f"\n→ {result.fix}" if result.fix else ""
    row.add_row(
        result.check, Text(result.state, STYLES[result.state]), one_line(result.found) + fix
    )
    terminal().print(row)


def _aim(home: "Home", config: "Config") -> None:
    from rich.live import Live

    from facelatch.capture.camera import open_camera
    from facelatch.control.recognition import model_in_force
    from facelatch.doctor.viewfinder import draw
    from facelatch.recognizer import Recognizer

    console = terminal()
    if not console.is_terminal:
        raise FacelatchError("--aim needs a terminal, since a file or a pipe would keep the faces")
    require_free_camera(home)
    recognizer = Recognizer(model_in_force(home, config).model)
    with (
        suppress(KeyboardInterrupt),
        closing(open_camera(config.camera)) as camera,
        Live(console=console, screen=True, auto_refresh=False) as screen,  # leaves no scrollback
    ):
        while True:
            frame = camera.read()
            screen.update(draw(frame, recognizer.sight(frame), *console.size), refresh=True)
