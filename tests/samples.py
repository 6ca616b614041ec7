"""The demo's simulated captures, and ways to spoil them."""

from dataclasses import replace
from functools import cache

import numpy as np

from facelatch.capture.reader import read_capture
from facelatch.demo import SAMPLES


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
