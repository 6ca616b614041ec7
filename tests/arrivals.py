"""Arrivals at a running door whose camera is the real driver on the simulated D435.

The door's child process holds the camera, so it is told what to stage through a file, and writes
what is true of each frame to another.
"""

import pickle
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facelatch.config import open_home
from facelatch.control.gallery_client import GalleryClient
from facelatch.daemon.visit_detector import GONE_S
from facelatch_trainer.simulator.appearance import EVERYDAY
from facelatch_trainer.subjects import Heads
from running_door import RunningDoor
from simulated_doorway import Stage
from waiting import eventually

NAME = "member"
TOUR, CUE_S = ("left", "right", "front", "up", "down", "front"), 0.7
WITHIN_MM, EMPTY_FRAMES = 1000, 8


@dataclass(frozen=True)
class Act:
    """With no `visitor`, the doorway is empty. The camera starts anew when its faults change."""

    number: int
    seed: int
    light: str
    faults: tuple = ()
    visitor: str | None = None  # "enrols" or "arrives"


@dataclass(frozen=True)
class Arrival:
    """`frames` are those that the door got from a metre's distance until its decision arrived."""

    light: str
    faults: tuple
    frames: list
    decision: dict | None

    @property
    def well_seen(self):
        good = sum(truth.good for truth in self.frames)
        return good >= max(3, 0.75 * len(self.frames))


@dataclass(frozen=True)
class Doorstep:
    folder: Path
    heads: Heads

    def open(self, _settings):
        return _StagedCamera(self)

    def stage(self, act):
        (self.folder / "draft").write_bytes(pickle.dumps(act))
        (self.folder / "draft").replace(self.folder / "act")

    def truths(self, act):
        path = self.folder / f"truths-{act.number}"
        return pickle.loads(path.read_bytes()) if path.exists() else []


class _StagedCamera:
    def __init__(self, doorstep):
        self._doorstep, self._stage = doorstep, Stage()
        self._act = self._camera = None
        rng = np.random.default_rng(0)
        self._person = doorstep.heads.draw_person(rng, varied=False)
        self._usual = replace(EVERYDAY.usual(rng), glasses=None)

    def read(self, timeout_s=None):
        folder = self._doorstep.folder
        if (act := pickle.loads((folder / "act").read_bytes())) != self._act:
            self._begin(act)
        if not act.visitor and len(self._truths) >= EMPTY_FRAMES:
            time.sleep(0.2)
        frame = self._camera.read()
        self._truths.append(self._stage.truth(frame) if act.visitor else None)
        if act.visitor != "enrols":
            (folder / "truths").write_bytes(pickle.dumps(self._truths))
            (folder / "truths").replace(folder / f"truths-{act.number}")
        return frame

    def _begin(self, act):
        before, self._act, self._truths = self._act, act, []
        stage, kit, rng = self._stage, self._doorstep.heads.kit, np.random.default_rng(act.seed)
        stage.visitor = None
        if not before or (before.seed, before.light) != (act.seed, act.light):
            stage.light(act.light, rng)
        if not before or before.faults != act.faults:
            self.close()
            self._camera = stage.open(self._settings(), faults=act.faults, seed=act.seed)
        if act.visitor == "arrives":
            look = EVERYDAY.on_a_day(self._usual, rng)
            stage.enter(kit, self._person, rng, appearance=look, after_s=0.45)
        elif act.visitor:
            stage.enter(
                kit, self._person, rng, appearance=self._usual, standing=True, height_mm=1650
            )
            for count, cue in enumerate(TOUR * 10):
                stage.visitor.follow(cue, count * CUE_S)

    def _settings(self):
        """As a door that starts now has them."""
        with closing(GalleryClient(*open_home(self._doorstep.folder.parent))) as client:
            return client.camera_settings()

    def close(self):
        if self._camera:
            self._camera.close()


class Site:
    def __init__(self, doorstep, door, listener):
        self._doorstep, self.door, self.listener, self._count = doorstep, door, listener, 0

    def _stage(self, **keys):
        self._count += 1
        self._doorstep.stage(act := Act(self._count, **keys))
        return act

    def enrol(self):
        """By a window, through the running door, as a user would."""
        self._stage(seed=0, light="window", visitor="enrols")
        program = Path(sys.executable).with_name("facelatch")
        line = [program, "enroll", NAME, "--home", self.door.home.folder]
        said = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        assert self.door.status.people == 1, said

    def arrive(self, seed, light, faults, patience_s=60):
        empty = self._stage(seed=seed, light=light, faults=faults)
        eventually(lambda: self._doorstep.truths(empty))
        time.sleep(GONE_S)
        gone_at = max(EMPTY_FRAMES, len(self._doorstep.truths(empty)) + 2)
        eventually(lambda: len(self._doorstep.truths(empty)) >= gone_at)
        before = len(self.listener.on("decision"))
        act = self._stage(seed=seed, light=light, faults=faults, visitor="arrives")
        deadline = time.monotonic() + patience_s
        while not (new := self.listener.on("decision")[before:]) and time.monotonic() < deadline:
            time.sleep(0.05)
        frames = [each for each in self._doorstep.truths(act) if each.distance_mm <= WITHIN_MM]
        return Arrival(light, faults, frames, new[0] if new else None)


@contextmanager
def running_site(home, heads, broker):
    (home.folder / "doorstep").mkdir()
    doorstep, listener = Doorstep(home.folder / "doorstep", heads), broker.listen("facelatch/#")
    doorstep.stage(Act(0, 0, "window"))
    config = f'[camera]\nrotation = 90\n[mqtt]\nurl = "{broker.url}"'
    with closing(RunningDoor(home, config, open_camera=doorstep.open)) as door:
        eventually(lambda: listener.latest("status").get("camera") == "ok", 240)
        yield Site(doorstep, door, listener)
