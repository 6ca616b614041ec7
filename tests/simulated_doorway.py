"""The trainer's doorway before the simulated D435, and what is true of the frames that come out."""

from collections import deque
from dataclasses import asdict, dataclass, replace

import numpy as np

from facelatch.bench.d435 import LockStepCamera, SimulatedD435
from facelatch.capture.camera import LiveSettings
from facelatch_trainer.simulator.appearance import Appearance
from facelatch_trainer.simulator.doorway import Doorway, Mount
from facelatch_trainer.simulator.lighting import draw_lighting
from facelatch_trainer.simulator.scene import dressed
from facelatch_trainer.simulator.stereo import D435, Controls
from facelatch_trainer.simulator.visitor import Visitor

SENSOR = replace(D435, zoom=1)
MOUNT = Mount(height_mm=1420, rotation=90)
FACE_MM = np.array([(x, y, 25 + x * x / 90) for x in range(-45, 46, 3) for y in range(-55, 46, 3)])
DIMMEST, BRIGHTEST, MOST_BURNT = 45, 200, 0.1


@dataclass(frozen=True)
class Truth:
    """Of one frame. `level` and `burnt` are its picture's, where the face truly is."""

    time_s: float
    distance_mm: float
    kind: str | None
    dot_free: bool
    level: float
    burnt: float
    fill: float

    @property
    def good(self):
        exposed = DIMMEST <= self.level <= BRIGHTEST and self.burnt <= MOST_BURNT
        return self.dot_free and exposed and self.fill > 0.7


class Stage:
    """A scene for `SimulatedD435`. Its time starts again with each arrival."""

    def __init__(self, sensor=SENSOR, mount=MOUNT):
        self.sensor, self.mount = sensor, mount
        self.doorway = self.visitor = None
        self.shown = deque(maxlen=16)  # the visitor's time, the setting and the upright images
        self._now_s = self._began_s = 0.0

    @property
    def time_s(self):
        return self._now_s - self._began_s

    def light(self, kind, rng):
        self.doorway = Doorway(self.sensor, draw_lighting(kind, rng), rng, self.mount)

    def enter(self, kit, person, rng, *, appearance=None, after_s=0, **visitor):
        """They have already walked for `after_s`."""
        figure = dressed(kit, person, appearance or Appearance(), 0, rng)
        self.visitor = Visitor(figure, rng, camera_height_mm=self.mount.height_mm, **visitor)
        self._began_s = self._now_s - after_s

    def open(self, settings=None, **device):
        optics = {"color_lens": self.sensor.color_lens, "color_mm": self.sensor.color_mm}
        device = SimulatedD435(self, self.sensor.lens, **optics, **device)
        self._began_s -= self._now_s
        self._now_s = 0.0
        return LockStepCamera(settings or LiveSettings(rotation=self.mount.rotation), device)

    def __call__(self, setting, time_s):
        self._now_s = time_s
        images = self.doorway.expose(Controls(**asdict(setting)), self.visitor, self.time_s)
        turns = -self.mount.rotation // 90
        upright = (np.rot90(image, turns) for image in (images.depth, images.infrared))
        self.shown.append((self.time_s, setting, *upright))
        return images

    def face_px(self, time_s, lens):
        """Points (n, 2) all over the face in an upright frame, and the nose's distance."""
        pose = replace(self.mount, rotation=0).seen(self.visitor.pose_at(time_s))
        points = pose.nose_mm + FACE_MM @ pose.rotation.T
        return points[:, :2] / points[:, 2:] * lens.fx + (lens.cx, lens.cy), pose.nose_mm[2]

    def truth(self, frame):
        """The exposures that it was made of are told by their noise, and not by the driver."""
        some, picture = np.s_[::7, ::7], frame.picture
        time_s = max(self.shown, key=lambda each: (each[2][some] == frame.depth[some]).sum())[0]
        points, distance_mm = self.face_px(time_s, frame.lens)
        columns, rows = np.rint(points).astype(int).T
        face = np.ravel_multi_index((rows, columns), frame.depth.shape, mode="clip")
        seen = np.abs(frame.depth.take(face) * frame.unit_mm - distance_mm) < 120
        if picture is None or not seen.any():
            return Truth(time_s, distance_mm, None, False, 0, 0, seen.mean())
        source = max(self.shown, key=lambda each: (each[3][some] == picture.pixels[some]).sum())
        dot_free = picture.kind == "color" or not source[1].projector
        pixels = picture.pixels.take(face[seen] if picture.kind == "color" else face)
        level, burnt = float(np.median(pixels)), float((pixels >= 250).mean())
        return Truth(time_s, distance_mm, picture.kind, dot_free, level, burnt, seen.mean())
