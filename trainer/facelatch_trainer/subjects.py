"""People to train or measure on: simulated, or in a folder with enroll/ and visits/."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.random import Generator

from facelatch.capture.frame import CaptureError, Frame, PictureKind
from facelatch.capture.reader import list_captures, read_capture
from facelatch_trainer.simulator.appearance import EVERYDAY, Population
from facelatch_trainer.simulator.facekit import FaceKit, load_facekit
from facelatch_trainer.simulator.makehuman import load_targets
from facelatch_trainer.simulator.person import Person, draw_person
from facelatch_trainer.simulator.portraits import Portrait, draw_skin
from facelatch_trainer.simulator.scene import Scene, Shot, shoot
from facelatch_trainer.simulator.sensor import SENSORS, Sensor
from facelatch_trainer.simulator.stereo import StereoSensor

# Each use of a seed draws other people, so nobody is measured who was trained on.
FOR_REFERENCE, FOR_TRAINING, FOR_CALIBRATION, FOR_MEASURING, FOR_DEMO = range(5)
FOR_FINDING, FOR_FOLLOWING = range(5, 7)

_MIXED = {"d435": 0.68, "tof": 0.28, "d415": 0.04}


class Subject(Protocol):
    @property
    def name(self) -> str: ...

    def enrolment(self) -> Iterable[Frame] | None: ...

    def visits(self) -> dict[str, Iterable[Frame]]: ...


@dataclass(frozen=True)
class Heads:
    """Where ICT-FaceKit is, and perhaps MakeHuman's targets, which `varied` people then have.
    Without `portraits`, skin is painted."""

    facekit: Path
    makehuman: Path | None = None
    portraits: tuple[Portrait, ...] = ()

    @property
    def kit(self) -> FaceKit:
        return load_facekit(self.facekit)

    def draw_person(self, rng: Generator, varied: bool) -> Person:
        targets = load_targets(self.makehuman, self.kit) if self.makehuman else None
        person = draw_person(self.kit, rng, varied, targets)
        return replace(person, skin=draw_skin(self.portraits, rng)) if self.portraits else person

    def kept_for(self, use: int) -> "Heads":
        """Every other portrait is kept for measuring, and so is never trained on."""
        return replace(self, portraits=self.portraits[use == FOR_MEASURING :: 2])

    def checked(self) -> "Heads":
        """A wrong path should fail here, not in a worker."""
        makehuman = self.makehuman and self.makehuman.resolve()
        heads = replace(self, facekit=self.facekit.resolve(), makehuman=makehuman)
        heads.draw_person(np.random.default_rng(0), varied=False)
        return heads


@dataclass(frozen=True)
class Recipe:
    """With no `sensor`, each person meets a camera of their own. Scaling its `noise` down lets a
    few frames stand for many. `varied` is the share of heads that go beyond ICT-FaceKit. The
    camera looks up or down at a person by up to `elevation_deg`."""

    sensor: Sensor | None = SENSORS["d435"]
    population: Population = EVERYDAY
    enrolment_frames: int = 30
    enrolment_mm: tuple[float, float] = (500, 700)
    visits: int = 2
    visit_frames: int = 15
    visit_mm: tuple[float, float] = (500, 700)
    turn_deg: float = 12
    elevation_deg: float = 12
    expressive: float = 0.5
    noise: float = 1
    varied: float = 0
    picture: PictureKind | None = "infrared"
    cued_at: int | None = None
    whole: bool = False


@dataclass(frozen=True)
class SimulatedSubject:
    heads: Heads
    recipe: Recipe
    seed: tuple[int, ...]
    name: str

    def enrolment(self) -> Iterable[Frame] | None:
        return self._film(0) if self.recipe.enrolment_frames else None

    def visits(self) -> dict[str, Iterable[Frame]]:
        return {f"{self.name}-{n}": self._film(n) for n in range(1, self.recipe.visits + 1)}

    def shots(self, take: int) -> Iterator[Shot]:
        """Take 0 is the enrolment."""
        recipe = self.recipe
        own, rng = (np.random.default_rng([*self.seed, part]) for part in (1, 2 + take))
        person = _person(self.heads, self.seed, recipe.varied)
        sensor = recipe.sensor or draw_sensor(own)
        scene = Scene(
            replace(sensor, noise=sensor.noise * recipe.noise),
            recipe.visit_frames if take else recipe.enrolment_frames,
            rng.uniform(*(recipe.visit_mm if take else recipe.enrolment_mm)),
            elevation_deg=own.uniform(-1, 1) * recipe.elevation_deg,
            appearance=recipe.population.usual(own),
            tour=not take,
            picture=recipe.picture,
            whole=recipe.whole,
        )
        if take:
            yaw, pitch = rng.uniform(-1, 1, 2) * recipe.turn_deg
            strength = rng.uniform(0.3, 1) * (rng.random() < recipe.expressive)
            day = recipe.population.on_a_day(scene.appearance, rng)
            scene = replace(
                scene, yaw_deg=yaw, pitch_deg=pitch, expression=strength, appearance=day
            )
            scene = replace(scene, cued_at=recipe.cued_at)
        yield from shoot(self.heads.kit, person, scene, rng)

    def _film(self, take: int) -> Iterator[Frame]:
        return (shot.frame for shot in self.shots(take))


def simulated(
    heads: Heads, recipe: Recipe, count: int, seed: int, use: int
) -> list[SimulatedSubject]:
    heads, digits = heads.checked().kept_for(use), len(str(count))
    return [
        SimulatedSubject(heads, recipe, (seed, use, n), f"person{n + 1:0{digits}}")
        for n in range(count)
    ]


@lru_cache(maxsize=1)
def _person(heads: Heads, seed: tuple[int, ...], varied: float) -> Person:
    rng = np.random.default_rng([*seed, 0])
    return heads.draw_person(rng, rng.random() < varied)


def draw_sensor(rng: Generator) -> Sensor:
    sensor = SENSORS[rng.choice(list(_MIXED), p=list(_MIXED.values()))].varied(rng)
    return replace(sensor, zoom=1) if isinstance(sensor, StereoSensor) else sensor


@dataclass(frozen=True)
class FolderSubject:
    """Without an enrolment, a stranger."""

    name: str
    enrolment_path: Path | None
    visit_paths: dict[str, Path]

    def enrolment(self) -> Iterable[Frame] | None:
        return read_capture(self.enrolment_path) if self.enrolment_path else None

    def visits(self) -> dict[str, Iterable[Frame]]:
        return {name: read_capture(path) for name, path in self.visit_paths.items()}


def in_folder(folder: Path) -> list[Subject]:
    """`enroll/NAME`, and `visits/NAME` or `visits/NAME-1`, `visits/NAME-2` and so on."""
    if not (folder / "enroll").is_dir():
        raise CaptureError(f"{folder} has no enroll/ folder with one capture a person")
    enrolments = list_captures(folder / "enroll")
    visits: dict[str, dict[str, Path]] = {name: {} for name in enrolments}
    if (folder / "visits").is_dir():
        for name, path in list_captures(folder / "visits").items():
            visits.setdefault(_owner(name, enrolments), {})[name] = path
    return [FolderSubject(name, enrolments.get(name), paths) for name, paths in visits.items()]


def _owner(visit: str, enrolments: dict[str, Path]) -> str:
    stem = re.sub(r"[-_][0-9]+$", "", visit)
    if visit != stem and visit in enrolments and stem in enrolments:
        raise CaptureError(f"visits/{visit} could be of {stem} or of {visit}: rename it")
    return visit if visit in enrolments else stem


@dataclass(frozen=True)
class DepthOnly:
    """The same captures, as a camera with no picture would have taken them."""

    subject: Subject

    @property
    def name(self) -> str:
        return self.subject.name

    def enrolment(self) -> Iterable[Frame] | None:
        frames = self.subject.enrolment()
        return None if frames is None else without_pictures(frames)

    def visits(self) -> dict[str, Iterable[Frame]]:
        return {name: without_pictures(frames) for name, frames in self.subject.visits().items()}


def without_pictures(frames: Iterable[Frame]) -> Iterator[Frame]:
    return (replace(frame, picture=None) for frame in frames)
