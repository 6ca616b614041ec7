"""Photo-real skin, from a folder of portraits."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from scipy.interpolate import RBFInterpolator

from facelatch.arrays import Array
from facelatch.errors import FacelatchError
from facelatch.face import grid
from facelatch.face.landmarks import LandmarkDetector
from facelatch_trainer.simulator.noise import FRONT_SIDE_MM, smooth_noise
from facelatch_trainer.simulator.skin import SKIN_X, SKIN_Y, Skin

MIN_PORTRAITS, MAX_PORTRAITS = 8, 5000
_SIDE_PX, _FOR_THE_USUAL = 256, 40
# YuNet's five points on ICT-FaceKit's mean head.
_POINTS_MM = np.array([(-32, -33.5), (32, -33.5), (0, -1), (-25.5, 36), (25.5, 36)])
_MOST_ASKEW = 0.14  # of the distance between the eyes, for the nose
# Beyond this outline a portrait shows hair or its background.
_FACE = (np.abs(SKIN_X / (60 - 0.0034 * SKIN_Y.clip(0) ** 2)) ** 4 + ((SKIN_Y - 2) / 76) ** 4) < 1
_CHEEKS = (np.abs(np.abs(SKIN_X) - 30) < 12) & (np.abs(SKIN_Y) < 14)
# Brows, eyes, nose and mouth each come from two other portraits, and meet at these heights.
_SEAMS_MM, _SEAM_MM = (-42, -18, 16), 3
_BAKED_LIGHT_MM = 22
_WARP_MM, _WARP_WIDTH_MM = 1.4, 12
# Skin of any tone is lighter in infrared than it looks, and its markings are fainter.
_INFRARED_TONE, _INFRARED_CONTRAST = 0.45, 1.35


@dataclass(frozen=True)
class Portrait:
    path: Path
    points_px: tuple[tuple[float, float], ...]


def find_portraits(folder: Path, detector: LandmarkDetector) -> tuple[Portrait, ...]:
    """The PNG and JPEG files that show a face from the front."""
    paths = (p for p in folder.glob("[!.]*") if p.suffix.lower() in (".jpg", ".jpeg", ".png"))
    portraits = []
    for path in sorted(paths)[:MAX_PORTRAITS]:
        points = detector.detect(cv2.cvtColor(_read(path), cv2.COLOR_RGB2GRAY))
        if points is not None:
            across = points[1] - points[0]
            askew = (points[2] - points[[0, 1, 3, 4]].mean(axis=0)) @ across / (across @ across)
            if abs(askew) < _MOST_ASKEW:
                portraits.append(Portrait(path.resolve(), tuple(map(tuple, points.tolist()))))
    if len(portraits) < MIN_PORTRAITS:
        raise FacelatchError(
            f"{folder} must hold {MIN_PORTRAITS} portraits from the front, not {len(portraits)}"
        )
    return tuple(portraits)


def draw_skin(portraits: tuple[Portrait, ...], rng: Generator) -> Skin:
    """A few hundred portraits make any number of people, since each is a mixture of eight."""
    pairs = rng.integers(len(portraits), size=(len(_SEAMS_MM) + 1, 2))
    markings = usual = _usual_markings(portraits)
    for seam_mm, pair in zip((-np.inf, *_SEAMS_MM), pairs, strict=True):
        one, other = (_unwrapped(portraits[n])[1][:, :: rng.choice([1, -1])] for n in pair)
        # A plain mean of two would be blander than a person is.
        part = usual + (one + other - 2 * usual) * np.float32(0.5**0.5)
        share = (1 + np.tanh((SKIN_Y[:, :1, None] - seam_mm) / _SEAM_MM)) / 2
        markings = markings + share * (part - markings)
    across, down = (smooth_noise(rng, SKIN_X.shape, _WARP_WIDTH_MM) * _WARP_MM for _ in range(2))
    across, down = across - across[:, ::-1], down + down[:, ::-1]
    x, y = (np.float32(FRONT_SIDE_MM // 2) + at for at in (SKIN_X + across / 2, SKIN_Y + down))
    markings = cv2.remap(markings, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    tone = _unwrapped(portraits[pairs[0, 0]])[0]
    infrared = np.exp(_INFRARED_TONE * tone[0] + _INFRARED_CONTRAST * markings[..., 0])
    visible = cv2.cvtColor(np.exp(tone + markings), cv2.COLOR_RGB2GRAY) ** 2.2
    return Skin(infrared.clip(0, 1.2), visible.clip(0, 1.2))


@lru_cache(maxsize=2)
def _usual_markings(portraits: tuple[Portrait, ...]) -> Array:
    usual: Array = np.mean([_unwrapped(one)[1] for one in portraits[:_FOR_THE_USUAL]], axis=0)
    return usual


@lru_cache(maxsize=300)
def _unwrapped(portrait: Portrait) -> tuple[Array, Array]:
    """The skin's tone (3) and its markings (side, side, 3), as logarithms of RGB."""
    coarse = np.dstack([SKIN_X, SKIN_Y])[4::8, 4::8] - 0.5
    spline = RBFInterpolator(_POINTS_MM, portrait.points_px, kernel="thin_plate_spline")
    places = spline(coarse.reshape(-1, 2)).reshape(coarse.shape).astype(np.float32)
    x, y = cv2.split(cv2.resize(places, SKIN_X.shape))
    picture = cv2.remap(_read(portrait.path), x, y, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
    logs = np.log((picture + np.float32(12)) / 267)
    tone = np.median(logs[_CHEEKS], axis=0)
    markings = np.dstack([grid.fill(plane, _FACE) for plane in cv2.split(logs - tone)])
    # The portrait's own light from one side would be taken for skin.
    broad = cv2.GaussianBlur(markings, (0, 0), _BAKED_LIGHT_MM)
    markings -= (broad - broad[:, ::-1]) / 2
    inside = cv2.GaussianBlur(_FACE.astype(np.float32), (0, 0), 5)[..., None]
    return tone, markings * inside


def _read(path: Path) -> Array:
    size = path.stat().st_size
    picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB) if size else None
    if picture is None:
        raise FacelatchError(f"{path} is damaged, or no picture")
    zoom = _SIDE_PX / max(picture.shape)
    return cv2.resize(picture, None, None, zoom, zoom, cv2.INTER_AREA)
