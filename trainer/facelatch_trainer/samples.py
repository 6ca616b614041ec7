"""The demo's sample captures."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from facelatch.capture.folder import write_folder
from facelatch.capture.frame import Frame, Picture
from facelatch_trainer.simulator.facekit import load_facekit
from facelatch_trainer.simulator.person import draw_person
from facelatch_trainer.simulator.scene import Scene, film
from facelatch_trainer.simulator.sensor import SENSORS
from facelatch_trainer.subjects import FOR_DEMO

_ENROLMENT = Scene(SENSORS["d435"], frames=10, distance_mm=500, tour=True)
_VISIT = Scene(SENSORS["d435"], frames=6, distance_mm=520)
_WALL_MM = 800


def write_samples(heads: Path, folder: Path) -> None:
    kit, rng = load_facekit(heads), np.random.default_rng([0, FOR_DEMO])
    one, two, three, stranger = (draw_person(kit, rng) for _ in range(4))
    takes = {
        "enroll/member-1": (one, _ENROLMENT),
        "enroll/member-2": (two, _ENROLMENT),
        "enroll/member-3": (three, _ENROLMENT),
        "visits/member-1": (one, replace(_VISIT, yaw_deg=12, pitch_deg=-5)),
        "visits/member-2": (two, replace(_VISIT, yaw_deg=-8, expression=0.4)),
        "visits/member-3": (three, replace(_VISIT, pitch_deg=8)),
        "visits/stranger": (stranger, _VISIT),
        "visits/flat-photo": (one, replace(_VISIT, photo=True)),
    }
    for name, (person, scene) in takes.items():
        write_folder(folder / name, _without_wall(film(kit, person, scene, rng)))


def _without_wall(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Its noise would double the size of the files."""
    for frame in frames:
        assert frame.picture
        wall = frame.depth * frame.unit_mm > _WALL_MM
        picture = Picture(frame.picture.pixels * ~wall, frame.picture.kind)
        yield replace(frame, depth=frame.depth * ~wall, picture=picture)
