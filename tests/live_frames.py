"""A short capture, made to last."""

import itertools
from dataclasses import replace

import numpy as np


def endless(frames):
    """The frames over and over, with a little fresh noise: exact repeats are a frozen camera."""
    random = np.random.default_rng(0)
    for frame in itertools.cycle(frames):
        depth = frame.depth.copy()
        some = depth.reshape(-1)[random.integers(50) :: 97]
        some += (some > 0) & (random.random(len(some)) < 0.5)
        yield replace(frame, depth=depth)
