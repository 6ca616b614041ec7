"""A camera that shows sample captures. A door's child process opens it, so it needs no Django."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facelatch.capture.frame import Frame, Lens
from facelatch.capture.reader import read_capture
from facelatch.capture.realsense import RealSenseSettings
from facelatch.demo import SAMPLES

FRAME_S, IDLE_FRAME_S = 0.1, 0.25
_NOBODY = Frame(np.full((64, 64), 2500, np.uint16), 1.0, Lens(64, 64, 100, 100, 32, 32))


@dataclass(frozen=True)
class Stage:
    """The spot before one camera. It is steered through a file, from another process."""

    cue: Path

    def show(self, sample: str) -> None:
        """Such as `visits/member-1`. They stand there until the next call."""
        draft = self.cue.with_suffix(".draft")
        draft.write_text(sample, "ascii")
        draft.replace(self.cue)

    def clear(self) -> None:
        self.show("")

    def open(self, _settings: RealSenseSettings) -> "SimulatedCamera":
        return SimulatedCamera(self.cue)


class SimulatedCamera:
    def __init__(self, cue: Path) -> None:
        self._cue, self._sample = cue, ""
        self._frames: Iterator[Frame] = itertools.repeat(_NOBODY)
        self._random = np.random.default_rng(0)

    def read(self, timeout_s: float = 0) -> Frame:
        time.sleep(FRAME_S if self._sample else IDLE_FRAME_S)
        if (sample := self._cue.read_text("ascii")) != self._sample:
            self._sample = sample
            self._frames = itertools.cycle(read_capture(SAMPLES / sample) if sample else [_NOBODY])
        return self._with_fresh_noise(next(self._frames))

    def close(self) -> None:
        pass

    def _with_fresh_noise(self, frame: Frame) -> Frame:
        """A door takes exact repeats for a frozen camera."""
        flicker = (self._random.random(frame.depth.shape) < 0.005) & (frame.depth > 0)
        return replace(frame, depth=frame.depth + flicker)
