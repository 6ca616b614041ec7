"""What the driver's settings and the mounting were chosen by, on the simulated D435.

    python benchmarks/camera_settings.py HEADS PORTRAITS NETWORKS [laser] [mode] [lamp] [mounting]

HEADS is an ICT-FaceKit checkout or pack, PORTRAITS a folder of faces, and NETWORKS holds SFace
and YuNet.
"""

import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from facelatch.arrays import use_one_core
from facelatch.capture.framesets import turned
from facelatch.capture.metering import Brightness
from facelatch.channels.network import EYES_PX, SIDE_PX, NetworkChannel
from facelatch.networks import Networks
from facelatch_trainer.cli.options import open_heads
from facelatch_trainer.simulator.appearance import EVERYDAY, Appearance
from facelatch_trainer.simulator.doorway import Mount
from facelatch_trainer.simulator.lighting import draw_lighting
from facelatch_trainer.simulator.render import Room, draw_surfaces, window_around
from facelatch_trainer.simulator.scene import dressed
from facelatch_trainer.simulator.stereo import BASE_GAIN, D435
from facelatch_trainer.simulator.visitor import Visitor

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated_doorway import FACE_MM, MOUNT

LIGHTS = ("lamp", "ceiling", "window", "backlit")
LONGEST_US, PEOPLE, LAMP_PEOPLE = 15_000, 8, 100
SUN = 10  # times a window's light
EYES_MM = np.array([(-32, -33, 36), (32, -33, 36)])


class Sitting:
    """Someone at the mark in one light, exposed as the driver would."""

    def __init__(self, heads, person, lighting, rng, sensor=D435, look=None, expression=0):
        figure = dressed(heads.kit, person, look or Appearance(), expression, rng)
        self.visitor = Visitor(figure, rng, height_mm=1600, standing=True)
        self.room, self.sensor, self.rng = Room(lighting, 2500), sensor, rng
        self.look(0)
        light, self.light_us = sensor.light_on_imagers(self.surfaces, 0)[0], 1000.0
        for _ in range(5):
            self.light_us *= Brightness.of(self.expose(light)[self.face]).correction

    def look(self, time_s, lamp=True):
        sensor, lighting = self.sensor, self.room.lighting
        placed = [(it, Mount().seen(pose)) for it, pose in self.visitor.placed_at(time_s)]
        self.pose = placed[0][1]
        self.window = window_around(sensor.lens, self.pose.nose_mm, 150)
        room = replace(self.room, lighting=replace(lighting, lamp=lighting.lamp * lamp))
        rig = {"zoom": sensor.zoom, "projector_mm": sensor.projector_mm}
        self.surfaces = draw_surfaces(placed, room, sensor.lens, self.window, self.rng, **rig)
        self.face = tuple(np.rint(self.pixels_of(FACE_MM)).astype(int).T[::-1])

    def pixels_of(self, face_mm):
        lens, points = self.sensor.lens, self.pose.nose_mm + face_mm @ self.pose.rotation.T
        middle = (lens.cx - self.window[1].start, lens.cy - self.window[0].start)
        return points[:, :2] / points[:, 2:] * lens.fx + middle

    def expose(self, light):
        gain = BASE_GAIN * max(1, self.light_us / LONGEST_US)
        return self.sensor.expose(light, min(self.light_us, LONGEST_US), gain, self.rng)

    def errors_mm(self, laser_mw, unit_mm):
        """Over the face, with NaN for a hole; and the share of it that is burnt out."""
        left, right = map(self.expose, self.sensor.light_on_imagers(self.surfaces, laser_mw))
        depth_mm = self.sensor.measure(left, right, self.surfaces, unit_mm) * unit_mm
        true_mm = cv2.resize(self.surfaces.depth_mm, depth_mm.shape[::-1])
        error = np.where(depth_mm > 0, depth_mm - true_mm, np.nan)[self.face]
        return error.clip(-10, 10), (left[self.face] >= 250).mean()

    def picture(self):
        left = self.expose(self.sensor.light_on_imagers(self.surfaces, 0)[0]).astype(np.float32)
        warp = cv2.estimateAffinePartial2D(self.pixels_of(EYES_MM), np.array(EYES_PX))[0]
        return cv2.warpAffine(left, warp, (SIDE_PX, SIDE_PX), flags=cv2.INTER_CUBIC)


def spread(errors):
    """Robustly, since the steep sides of the nose would hide the rest."""
    return float(1.48 * np.nanmedian(np.abs(errors)))


def sittings(heads, light, **keys):
    rng = np.random.default_rng(1)
    people = [heads.draw_person(rng, False) for _ in range(PEOPLE)]
    return [Sitting(heads, person, draw_lighting(light, rng), rng, **keys) for person in people]


def laser(heads, _networks):
    print("One frame's error over the face in mm, its holes, and how much of it the dots burn out")
    for light in LIGHTS:
        people, cells = sittings(heads, light), []
        for laser_mw in (30, 60, 150, 240, 360):
            errors, burnt = zip(*(one.errors_mm(laser_mw, 0.25) for one in people), strict=True)
            holes = np.isnan(errors).mean()
            cells.append(f"{laser_mw} mW {spread(errors):.2f} {holes:.1%} {np.mean(burnt):.0%}")
        print(f"  {light:8}", " | ".join(cells))


def mode(heads, _networks):
    print("Error over the face in mm, of the mean of the frames that 200 ms give")
    for size, fps, unit_mm in [
        ((848, 480), 30, 1),
        ((848, 480), 30, 0.25),
        ((848, 480), 60, 0.25),
        ((848, 480), 60, 0.1),
        ((640, 360), 60, 0.25),
        ((1280, 720), 30, 0.25),
    ]:
        single, fused = [], []
        for light in ("lamp", "window"):
            for one in sittings(heads, light, sensor=D435.at(*size)):
                errors = []
                for time_s in np.arange(0, 0.199, 2 / fps):
                    one.look(time_s)
                    errors.append(one.errors_mm(360, unit_mm)[0])
                single.append(errors[0])
                fused.append(np.ma.masked_invalid(errors).mean(axis=0).filled(np.nan))
        name = f"{size[0]}×{size[1]} at {fps}, {unit_mm} mm"
        print(f"  {name:28} {spread(fused):.2f}  (one frame: {spread(single):.2f})")


def lamp(heads, networks):
    """The switched lamp is granted perfect timing and registration. Its pictures are lit and unlit
    by turns, so in the time of four plain ones it has two."""
    network, rng = NetworkChannel(Networks.read(networks).sface), np.random.default_rng(2)

    def vectors(person, look, light, expression=0):
        lighting = draw_lighting("window" if light == "sun" else light, rng)
        if light == "sun":
            lighting = replace(lighting, key=SUN * lighting.key, fill=SUN * lighting.fill)
        quick = replace(D435, zoom=1)
        one = Sitting(heads, person, lighting, rng, quick, look, expression)
        plain, switched = [], []
        for frame in range(4):
            one.look(frame / 30)
            plain.append(one.picture())
            if frame % 2:
                one.look(frame / 30, lamp=False)
                switched.append(plain[-2] - one.picture())
        pictures = (np.mean(each, axis=0).clip(0.01) for each in (plain, switched))
        return [network.embed(170 * (p / np.median(p[40:90, 30:82])) ** 0.6) for p in pictures]

    people = [(heads.draw_person(rng, False), EVERYDAY.usual(rng)) for _ in range(LAMP_PEOPLE)]
    enrolled = np.array([vectors(*person, rng.choice(LIGHTS)) for person in people])
    print(f"SFace: {LAMP_PEOPLE} members' scores on another day, in strangers' standard deviations")
    for light in (*LIGHTS, "sun"):
        days = [(person, EVERYDAY.on_a_day(usual, rng)) for person, usual in people]
        visits, cells = np.array([vectors(*day, light, rng.uniform(0, 0.6)) for day in days]), []
        for way, name in enumerate(("plain", "switched")):
            scores = np.arctanh(visits[:, way] @ enrolled[:, way].T)
            others = scores[~np.eye(LAMP_PEOPLE, dtype=bool)]
            own = (scores.diagonal() - others.mean()) / others.std()
            cells.append(f"{name}: median {np.median(own):.1f}, {(own > 4.5).sum()} above 4.5")
        print(f"  {light:8}", " | ".join(cells))


def mounting(_heads, _networks):
    print("Heights to the crown, in m, at which the whole face is in view")
    crown_to_brow_mm, crown_to_chin_mm = 80, 230
    for (name, lens), rotation in product(
        [("depth", D435.lens), ("colour", D435.color_lens)], (0, 90)
    ):
        upright, cells = turned(lens, rotation), []
        for mark_mm in (500, 600, 700):
            reach_mm = (mark_mm + 30) * upright.cy / upright.fy  # brow and chin lie behind the nose
            lowest = MOUNT.height_mm - reach_mm + crown_to_chin_mm
            highest = MOUNT.height_mm + reach_mm + crown_to_brow_mm
            cells.append(f"at {mark_mm} mm {lowest / 1000:.2f} to {highest / 1000:.2f}")
        print(f"  {name:6} turned {rotation:2}°, {MOUNT.height_mm} mm up:", " | ".join(cells))


if __name__ == "__main__":
    use_one_core()
    facekit, portraits, networks = map(Path, sys.argv[1:4])
    source = open_heads(facekit, None, portraits, networks)
    for part in (laser, mode, lamp, mounting):
        if part.__name__ in sys.argv[4:] or not sys.argv[4:]:
            part(source, networks)
