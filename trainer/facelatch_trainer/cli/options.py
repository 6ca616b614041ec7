"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from facelatch.errors import FacelatchError

HEADS_HELP = "An ICT-FaceKit checkout, or its .npz pack."
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
MakeHumanOption = Annotated[
    Path | None, typer.Option(help="MakeHuman's data (3dobjs/, targets/), for more kinds of face.")
]
NetworksOption = Annotated[
    Path | None, typer.Option(help="A folder with SFace and YuNet, such as a home's networks/.")
]
JobsOption = Annotated[int, typer.Option(min=0, help="How many cores to use; 0 for all.")]


def make_empty_folder(folder: Path) -> None:
    """Before any long work, and without writing over anything."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FacelatchError(f"{folder} is not empty: choose a new folder")
