"""The demo's simulated captures, and ways to spoil them."""

import hashlib
import json
import shutil
from dataclasses import replace
from functools import cache

import numpy as np

from facelatch.capture.reader import read_capture
from facelatch.demo import SAMPLES
from facelatch.model import SHIPPED


@cache
def sample(name):
    return tuple(read_capture(SAMPLES / name))


def depth_only(frames):
    return [replace(frame, picture=None) for frame in frames]


def with_picture(frames, change, kind="infrared"):
    return [
        replace(
            frame, picture=replace(frame.picture, pixels=change(frame.picture.pixels), kind=kind)
        )
        for frame in frames
    ]


def moved_aside(frame, columns):
    """As if the camera looked past the head: the lens's centre moves with the image."""
    picture = replace(frame.picture, pixels=np.roll(frame.picture.pixels, columns, axis=1))
    lens = replace(frame.lens, cx=frame.lens.cx + columns)
    return replace(frame, depth=np.roll(frame.depth, columns, axis=1), picture=picture, lens=lens)


def another_model(folder, **files):
    """The shipped one, with its calibration respelt so that its id differs."""
    shutil.copytree(SHIPPED, folder)
    calibration = json.dumps(json.loads((folder / "calibration.json").read_text()), indent=7)
    manifest = json.loads((folder / "manifest.json").read_text())
    for name, data in ({"calibration.json": calibration.encode()} | files).items():
        (folder / name).write_bytes(data)
        manifest["sha256"][name] = hashlib.sha256(data).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder
