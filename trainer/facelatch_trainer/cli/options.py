"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from facelatch.errors import FacelatchError

if TYPE_CHECKING:
    from facelatch_trainer.subjects import Heads

HEADS_HELP = "An ICT-FaceKit checkout, or its .npz pack."
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
MakeHumanOption = Annotated[
    Path | None, typer.Option(help="MakeHuman's data (3dobjs/, targets/), for more kinds of face.")
]
PortraitsOption = Annotated[
    Path | None,
    typer.Option(help="Portraits from the front, for photo-real skin. Needs --networks."),
]
NetworksOption = Annotated[
    Path | None, typer.Option(help="A folder with SFace and YuNet, such as a home's networks/.")
]
JobsOption = Annotated[int, typer.Option(min=0, help="How many cores to use; 0 for all.")]


def open_heads(
    facekit: Path, makehuman: Path | None, portraits: Path | None, networks: Path | None
) -> "Heads":
    from facelatch.face.landmarks import LandmarkDetector
    from facelatch.networks import Networks
    from facelatch_trainer.simulator.portraits import find_portraits
    from facelatch_trainer.subjects import Heads

    if portraits is None:
        return Heads(facekit, makehuman)
    if networks is None:
        raise FacelatchError("YuNet finds the faces in --portraits: give --networks too")
    detector = LandmarkDetector(Networks.read(networks).yunet)
    return Heads(facekit, makehuman, find_portraits(portraits, detector))


def make_empty_folder(folder: Path) -> None:
    """Before any long work, and without writing over anything."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise FacelatchError(f"{folder} is not empty: choose a new folder")
