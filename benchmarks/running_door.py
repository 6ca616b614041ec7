"""The whole daemon on a home, with a camera at 30 frames a second. `speed.py` starts it.

    python benchmarks/running_door.py HOME SCENE

A member stands there from the start until the lock opens. Then SCENE is watched for a minute.
"""

import itertools
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import psutil

from facelatch.bench.camera import Scene
from facelatch.bench.door import Bench
from facelatch.capture.camera import FPS
from facelatch.capture.frame import Frame
from facelatch.capture.reader import read_capture
from facelatch.config import open_home
from facelatch.demo import SAMPLES

IDLE_S, LEAVING_S = 60, 6
_NOISE_PER_MM2, _LOST_SHARE, _VARIANTS = 4e-6, 0.02, 12


def with_a_cameras_noise(capture: Path) -> Iterator[Frame]:
    """A still scene as a D435 would give it: 4 mm of ripple at a metre, and holes that flicker."""
    rng, frames = np.random.default_rng(0), []
    for frame in itertools.islice(itertools.cycle(read_capture(capture)), _VARIANTS):
        ripple, loss = (
            cv2.GaussianBlur(rng.standard_normal(frame.depth.shape, np.float32), (0, 0), 2)
            for _ in range(2)
        )
        depth_mm = frame.depth * frame.unit_mm
        depth_mm += _NOISE_PER_MM2 * depth_mm**2 * ripple / ripple.std()
        depth = (depth_mm / frame.unit_mm).clip(0, 65535) * (loss > np.quantile(loss, _LOST_SHARE))
        frames.append(replace(frame, depth=depth.astype(np.uint16)))
    return itertools.cycle(frames)


class Camera:
    def __init__(self, scene: Path) -> None:
        self._scene, self._showing = scene, False
        self._frames: Iterator[Frame] = itertools.cycle(read_capture(SAMPLES / "visits/member-1"))

    def read(self, timeout_s: float = 0) -> Frame:
        time.sleep(-time.monotonic() % (1 / FPS))
        if not self._showing and (capture := self._scene.read_text()):
            self._frames, self._showing = with_a_cameras_noise(Path(capture)), True
        return next(self._frames)

    def close(self) -> None:
        pass


class AtFullRate(Scene):
    def open(self, _settings: object) -> Camera:
        return Camera(self.file)


def processor_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def peak_mb(process: psutil.Process) -> float:
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


def main(folder: Path, scene: Path) -> None:
    bench, daemon = Bench(*open_home(folder)), psutil.Process()
    bench.scene = AtFullRate(bench.scene.file)
    with bench.running() as serving:
        while True not in bench.lock.history:
            assert not serving.done() and time.time() < daemon.create_time() + 600, "no admission"
            time.sleep(0.01)
        everything = [daemon, *daemon.children(recursive=True)]
        start_s = processor_s(everything)
        bench.scene.show(scene)
        time.sleep(LEAVING_S)
        before_s = processor_s(everything)
        time.sleep(IDLE_S)
        figures = {
            "start_s": start_s,
            "idle_s": processor_s(everything) - before_s,
            "recognizer_mb": max(map(peak_mb, everything[1:])),
            "daemon_mb": peak_mb(daemon),
        }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
