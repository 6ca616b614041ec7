"""A camera that shows captures. The door's child process opens it."""

import itertools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facelatch.capture.frame import Frame, Lens
from facelatch.capture.reader import read_capture

FRAME_S, IDLE_FRAME_S = 0.1, 0.25
MAX_FRAMES = 100  # of a capture, since they are kept to be shown again
_NOBODY = Frame(np.full((64, 64), 2500, np.uint16), 1.0, Lens(64, 64, 100, 100, 32, 32))


@dataclass(frozen=True)
class Scene:
    """What stands before one camera. It is steered through a file, from another process."""

    file: Path

    def show(self, capture: Path | None) -> None:
        """Over and over, until the next call. None is nobody."""
        draft = self.file.with_suffix(".draft")
        draft.write_bytes(os.fsencode(capture or ""))
        draft.replace(self.file)

    def open(self, _settings: object) -> "SimulatedCamera":
        return SimulatedCamera(self.file)

    def reset(self, _settings: object) -> None:
        """A capture that has gone, or is damaged, would fail the camera for ever."""
        self.show(None)


class SimulatedCamera:
    def __init__(self, scene: Path) -> None:
        self._scene, self._capture = scene, ""
        self._frames: Iterator[Frame] = itertools.repeat(_NOBODY)
        self._random = np.random.default_rng(0)

    def read(self, timeout_s: float = 0) -> Frame:
        time.sleep(FRAME_S if self._capture else IDLE_FRAME_S)
        if (capture := os.fsdecode(self._scene.read_bytes())) != self._capture:
            frames = read_capture(Path(capture)) if capture else [_NOBODY]
            self._capture = capture
            self._frames = itertools.cycle(itertools.islice(frames, MAX_FRAMES))
        return self._with_fresh_noise(next(self._frames))

    def close(self) -> None:
        pass

    def _with_fresh_noise(self, frame: Frame) -> Frame:
        """A door takes exact repeats for a frozen camera."""
        flicker = (self._random.random(frame.depth.shape) < 0.005) & (frame.depth > 0)
        return replace(frame, depth=frame.depth + flicker)
