"""`facelatch commission`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from facelatch.cli.options import HomeOption
from facelatch.errors import FacelatchError


class Wiring(str, Enum):
    pi4 = "pi4"
    pi5 = "pi5"
    jetson = "jetson"
    bench = "bench"
    none = "none"


class Answer(str, Enum):
    yes = "yes"
    no = "no"


def commission(
    join: Annotated[
        Path | None, typer.Option(metavar="FILE", help="From `facelatch-hub add-door`.")
    ] = None,
    wiring: Annotated[
        Wiring | None,
        typer.Option(case_sensitive=False, help="The board whose diagram you followed."),
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="PARTS", help="What of it is not wired, such as fire,tamper."),
    ] = None,
    reader: Annotated[
        str | None, typer.Option(metavar="KIND", help="wiegand, osdp, or an RS-485 adapter's path.")
    ] = None,
    rotation: Annotated[
        int | None, typer.Option(metavar="DEGREES", help="The camera's turn; the diagram has 90.")
    ] = None,
    hub_unlock: Annotated[
        Answer | None,
        typer.Option(case_sensitive=False, help="Whether the hub may unlock and hold this door."),
    ] = None,
    home: HomeOption = None,
) -> None:
    """Set a door up in one step: its wiring from a preset or an earlier board, and its hub."""
    from facelatch.cli.commissioning import Commissioning
    from facelatch.config import open_home

    if (without or reader) and wiring in (None, Wiring.bench, Wiring.none):
        raise FacelatchError("--without and --reader need --wiring pi4, pi5 or jetson")
    door = Commissioning(*open_home(home), join)
    door.restore(with_wiring=wiring is None)
    if wiring is Wiring.bench:
        door.use_bench()
    elif wiring and wiring is not Wiring.none:
        unwired = ",".join(without or ()).lower().replace(",", " ").split()
        door.use_preset(wiring.value, set(unwired), reader)
    door.set_up_camera(rotation)
    door.check()
    door.limit_hub(None if hub_unlock is None else hub_unlock is Answer.yes)
    door.save()
    door.report()
