"""Captures in Open3D's RGB-D layout: depth/, perhaps infrared/ or color/, and intrinsic.json."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, get_args

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from facelatch.arrays import Array
from facelatch.capture.frame import CaptureError, Frame, Lens, Picture, PictureKind

MAX_FRAMES = 10_000
MAX_INTRINSIC_BYTES = 65_536
INTRINSICS = ("intrinsic.json", "camera_intrinsic.json")
_SIXTEEN_BIT = ("I;16", "I;16B", "I")


class _Intrinsic(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    width: int
    height: int
    intrinsic_matrix: Annotated[list[float], Field(min_length=9, max_length=9)]
    depth_scale: Annotated[float, Field(gt=0)] = 1000  # Open3D's own recorder gives none


def read_folder(folder: Path) -> Iterator[Frame]:
    depths = _images(folder / "depth", (".png",))
    if not depths:
        raise CaptureError("it is no capture: it has no depth/*.png")
    lens, unit_mm = _read_intrinsic(folder)
    kind, pictures = _find_pictures(folder, depths)
    for index, path in enumerate(depths):
        depth = _read_image(path, lens)
        if depth.dtype != np.uint16:
            raise CaptureError(f"depth/{path.name} is not a 16-bit grey PNG, as depth must be")
        picture = Picture(_read_image(pictures[index], lens), kind) if kind else None
        yield Frame(depth, unit_mm, lens, picture)


def write_folder(folder: Path, frames: Iterable[Frame]) -> None:
    for index, frame in enumerate(frames):
        images: dict[str, Array] = {"depth": frame.depth}
        if frame.picture:
            images[frame.picture.kind] = frame.picture.pixels
        for name, pixels in images.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / name / f"{index:05d}.png")
        if index == 0:
            lens = frame.lens
            intrinsic = _Intrinsic(
                width=lens.width,
                height=lens.height,
                intrinsic_matrix=[lens.fx, 0, 0, 0, lens.fy, 0, lens.cx, lens.cy, 1],
                depth_scale=1000 / frame.unit_mm,
            )
            (folder / "intrinsic.json").write_text(intrinsic.model_dump_json() + "\n")


def natural_order(path: Path) -> list[str | int]:
    """A sort key that puts 2 before 10."""
    parts = re.split(r"([0-9]+)", path.stem)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _images(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    if not folder.is_dir():
        return []
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and not path.is_dir()
    ]
    if len(paths) > MAX_FRAMES:
        raise CaptureError(f"{folder.name}/ holds more than {MAX_FRAMES:,} frames")
    return sorted(paths, key=natural_order)


def _find_pictures(folder: Path, depths: list[Path]) -> tuple[PictureKind | None, list[Path]]:
    """Pair pictures with depth by name or, where the names differ, by order."""
    for kind in get_args(PictureKind):
        pictures = _images(folder / kind, (".png", ".jpg", ".jpeg"))
        by_name = {path.stem: path for path in pictures}
        if all(path.stem in by_name for path in depths):
            return kind, [by_name[path.stem] for path in depths]
        if len(pictures) == len(depths):
            return kind, pictures
        if pictures:
            missing = next(path for path in depths if path.stem not in by_name)
            raise CaptureError(f"{kind}/ has no picture for depth/{missing.name}")
    return None, []


def _read_intrinsic(folder: Path) -> tuple[Lens, float]:
    name = next((name for name in INTRINSICS if (folder / name).is_file()), None)
    if name is None:
        raise CaptureError("intrinsic.json is missing")
    path = folder / name
    if path.stat().st_size > MAX_INTRINSIC_BYTES:
        raise CaptureError(f"{name} is larger than {MAX_INTRINSIC_BYTES:,} bytes")
    try:
        intrinsic = _Intrinsic.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"])) or "its content"
        raise CaptureError(f"{name}: {key}: {first['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise CaptureError(f"{name} is not JSON: {error}") from None
    fx, zero_a, zero_b, _skew, fy, zero_c, cx, cy, one = intrinsic.intrinsic_matrix
    if (zero_a, zero_b, zero_c, one) != (0, 0, 0, 1):
        raise CaptureError(
            f"{name}: intrinsic_matrix must run column by column: [fx, 0, 0, 0, fy, 0, cx, cy, 1]"
        )
    try:
        lens = Lens(intrinsic.width, intrinsic.height, fx, fy, cx, cy)
    except CaptureError as error:
        raise CaptureError(f"{name}: {error}") from None
    if not 500 <= intrinsic.depth_scale <= 100_000:
        raise CaptureError(
            f"{name}: a depth_scale of {intrinsic.depth_scale:g} fits no depth camera "
            "(it counts units a metre: 1000 for millimetres)"
        )
    return lens, 1000 / intrinsic.depth_scale


def _read_image(path: Path, lens: Lens) -> Array:
    """Grey pixels of 8 or 16 bits. The size is checked before anything is decoded."""
    name = f"{path.parent.name}/{path.name}"
    if not path.is_file():
        raise CaptureError(f"{name} is not a file")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            with Image.open(path, formats=("PNG", "JPEG")) as image:
                if image.size != (lens.width, lens.height):
                    raise CaptureError(
                        f"{name} is {image.width}×{image.height}, "
                        f"but its intrinsics say {lens.width}×{lens.height}"
                    )
                if image.mode in _SIXTEEN_BIT:
                    return np.array(image, np.uint16)
                return np.array(image.convert("L"))
    except Image.DecompressionBombError:
        raise CaptureError(f"{name} is far too large an image") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise CaptureError(f"{name} is damaged or cut off: {error}") from None
