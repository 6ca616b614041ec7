"""A picture of each stage of one visit, from depth frame to verdict."""

import textwrap
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from facelatch.arrays import Array
from facelatch.capture.frame import Frame
from facelatch.capture.reader import read_capture
from facelatch.face import grid
from facelatch.face.face import make_face
from facelatch.face.find import Head
from facelatch.features.gradients import DIRECTIONS, gradient_maps
from facelatch.features.lndp import REGION, SCALES, describe_patches
from facelatch.matching.verdict import Verdict
from facelatch.recognizer import Recognizer

_TILE = _WIDTH, _HEIGHT = (3 * grid.COLUMNS, 3 * grid.ROWS)
_CAPTION_PX, _GAP_PX, _ACROSS = 36, 8, 4
_PAPER, _INK, _GREEN, _GREY = (24, 27, 33), (235, 238, 243), (74, 201, 126), (125, 133, 146)
_SHOWN = cv2.dilate(grid.FACE.astype(np.uint8), np.ones((13, 13), np.uint8)) > 0


def save_stages(recognizer: Recognizer, capture: Path, folder: Path) -> list[Path]:
    """For a capture with a picture. The last file holds all the others side by side."""
    reference, frames = recognizer.model.reference, list(read_capture(capture))
    track = recognizer.model.track()
    for frame in frames:
        track.see(frame)
    head, first = recognizer.model.finder.find(frames[0]).faces[0], track.views[0]
    face = make_face(track.views, reference).view
    assert face.picture is not None
    stages = {
        "depth frame": _depth(frames[0], head),
        "face found": _found(frames[0], head, reference.supple.bent(head.fit.shape).points_mm),
        "one frame registered": _tile(grid.shaded(first.depth_mm) * (first.seen & _SHOWN)),
        "frames fused": _tile(grid.shaded(face.depth_mm) * _SHOWN),
        "shape patterns": _patterns(face.depth_mm),
        "picture": _tile(np.exp(face.picture) / 1.5 * _SHOWN),
        "picture gradients": _gradients(face.picture),
        "verdict": _verdict(recognizer.identify(frames)),
    }
    paths = []
    cell = (_WIDTH + _GAP_PX, _HEIGHT + _CAPTION_PX + _GAP_PX)
    sheet = Image.new("RGB", (_ACROSS * cell[0] + _GAP_PX, 2 * cell[1] + _GAP_PX), _PAPER)
    for index, (name, tile) in enumerate(stages.items()):
        card = Image.new("RGB", (_WIDTH, _HEIGHT + _CAPTION_PX), _PAPER)
        card.paste(tile, (0, _CAPTION_PX))
        _write(card, (4, 6), f"{index + 1}  {name.capitalize()}", 20)
        paths.append(folder / f"{index + 1}-{name.replace(' ', '-')}.png")
        card.save(paths[-1])
        row, column = divmod(index, _ACROSS)
        sheet.paste(card, (_GAP_PX + column * cell[0], _GAP_PX + row * cell[1]))
    sheet.save(folder / "stages.png")
    return [*paths, folder / "stages.png"]


def _tile(image: Array, resample: int = Image.Resampling.BICUBIC) -> Image.Image:
    """From grey or colour between 0 and 1."""
    pixels = (255 * image.clip(0, 1)).astype(np.uint8)
    return Image.fromarray(pixels).convert("RGB").resize(_TILE, resample)


def _write(image: Image.Image, place: tuple[int, int], text: str, size: int) -> None:
    ImageDraw.Draw(image).text(place, text, _INK, ImageFont.load_default(size))


def _coloured(levels: Array, palette: int) -> Array:
    """From levels between 0 and 1."""
    return np.asarray(
        cv2.applyColorMap((255 * levels.clip(0, 1)).astype(np.uint8), palette)[..., ::-1] / 255
    )


def _window(frame: Frame, head: Head) -> tuple[Array, Array]:
    """The corner and size, in pixels, of what is shown around the head."""
    lens, (x, y, z) = frame.lens, head.pose.nose_mm
    size = np.array([245, 280]) * lens.fx / z
    return np.array([x / z * lens.fx + lens.cx, y / z * lens.fy + lens.cy]) - size / 2, size


def _depth(frame: Frame, head: Head) -> Image.Image:
    nearness = 1 - (frame.depth * frame.unit_mm - head.pose.nose_mm[2] + 10) / 200
    colours = _coloured(nearness, cv2.COLORMAP_TURBO) * (frame.depth > 0)[..., None]
    corner, size = _window(frame, head)
    box = (*corner.tolist(), *(corner + size).tolist())
    return Image.fromarray((255 * colours).astype(np.uint8)).crop(box).resize(_TILE)


def _found(frame: Frame, head: Head, points_mm: Array) -> Image.Image:
    tile = _depth(frame, head).convert("L").point(lambda level: 0.6 * level).convert("RGB")
    lens, (corner, size) = frame.lens, _window(frame, head)
    points = points_mm[head.fit.in_sight] @ head.pose.rotation.T + head.pose.nose_mm
    pixels = points[:, :2] / points[:, 2:] * (lens.fx, lens.fy) + (lens.cx, lens.cy)
    for x, y in (pixels - corner) / size * _TILE:
        ImageDraw.Draw(tile).ellipse((x - 1, y - 1, x + 1, y + 1), _GREEN)
    return tile


def _patterns(depth_mm: Array) -> Image.Image:
    """Each of the finest patches shows its histogram, 32 × 32 bins, where the patch lies."""
    counts = describe_patches(depth_mm)[0].sum(axis=0)
    across = depth_mm[REGION].shape[1] // SCALES[0].patch[1]
    squares = np.log1p(counts).reshape(-1, across, 32, 32) / np.log1p(counts.max())
    mosaic = np.pad(squares, ((0, 0), (0, 0), (1, 1), (1, 1)), constant_values=0.25)
    levels = np.vstack([np.hstack(row) for row in mosaic])
    return _tile(_coloured(levels * 1.3, cv2.COLORMAP_INFERNO), Image.Resampling.NEAREST)


def _gradients(picture: Array) -> Image.Image:
    """Hue is the direction in which brightness rises most."""
    maps = gradient_maps(picture)
    angle = np.angle(maps @ np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS), deg=True) % 360
    strength = (maps.max(axis=2) - maps.min(axis=2)) / 0.7 * _SHOWN
    hsv = np.dstack([angle, np.full(grid.SIZE, 0.65), strength.clip(0, 1)]).astype(np.float32)
    return _tile(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB))


def _verdict(verdict: Verdict) -> Image.Image:
    tile = Image.new("RGB", _TILE)
    _write(tile, (20, 20), verdict.outcome.upper(), 40)
    _write(tile, (20, 74), textwrap.fill(verdict.reason, 32), 18)
    draw, zero = ImageDraw.Draw(tile), 60
    one = zero + round((_WIDTH - 20 - zero) / max(verdict.score or 0, 1.5))
    for place, candidate in enumerate(verdict.candidates[:3]):
        top, end = 150 + 60 * place, np.clip(zero + (one - zero) * candidate.score, 20, _WIDTH - 20)
        colour = _GREEN if candidate.person_id == verdict.person_id else _GREY
        draw.rectangle((min(zero, end), top + 22, max(zero, end), top + 42), colour)
        _write(tile, (20, top), f"{('Best', 'Second', 'Third')[place]}: {candidate.score:.2f}", 16)
    draw.line((one, 150, one, 325), _INK, 2)
    _write(tile, (one - 34, 332), "threshold", 16)
    return tile
