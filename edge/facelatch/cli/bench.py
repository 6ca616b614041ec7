"""`facelatch bench`: does this board keep up with the camera?"""

from typing import Annotated

import typer

from facelatch.cli.options import HomeOption, counted, print_table, say


def bench(
    people: Annotated[
        int, typer.Option(min=1, max=20_000, help="How many made-up people to enrol.")
    ] = 1000,
    home: HomeOption = None,
) -> None:
    """Time each stage on this board, and say whether it keeps up with the camera."""
    from facelatch.capture.realsense import FPS
    from facelatch.config import open_home
    from facelatch.doctor.timing import time_stages

    _, config = open_home(home)
    timings = time_stages(config.recognition.load_model(), people)
    print_table(["Stage", "ms"], [[stage, f"{ms:8.2f}"] for stage, ms in timings.stages.items()])
    print()
    say(f"Simulated 848×480 frames, one core, {counted(people, 'person', 'people')} enrolled.")
    say(timings.verdict(FPS))
