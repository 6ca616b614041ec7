"""What `compare` and `show` share: whom the methods learn from, and where finished work is kept."""

from pathlib import Path
from typing import Annotated

import typer

TrainOption = Annotated[
    Path | None,
    typer.Option(help="Whom to learn from: a database, a folder with enroll/, or ICT-FaceKit."),
]
TrainPeopleOption = Annotated[int, typer.Option(min=3, help="How many of them, at most.")]
TrainSensorOption = Annotated[
    str | None, typer.Option(help="What films ICT-FaceKit's heads: scanner, d415, d435 or tof.")
]
WorkOption = Annotated[
    Path, typer.Option(help="Keeps finished work for the next run. It holds faces.")
]
ModelOption = Annotated[
    Path | None, typer.Option(help="A model's folder. By default, the shipped one.")
]

TRAIN_PEOPLE = 100
WORK = Path("comparison-work")
