"""The real driver on the simulated D435: how soon it settles, how well it registers, its cost.

    python benchmarks/camera_driver.py HEADS PORTRAITS NETWORKS [VISITS]

Each visitor appears at the mark all at once, in a new light, and with the next of the faults.
"""

import itertools
import sys
import time
from pathlib import Path
from typing import get_args

import numpy as np

from facelatch.arrays import use_one_core
from facelatch.bench.d435 import Fault
from facelatch_trainer.cli.options import open_heads
from facelatch_trainer.simulator.appearance import EVERYDAY

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from simulated_doorway import Stage

LIGHTS = ("lamp", "ceiling", "window", "backlit")
FAULTS = [(), *((fault,) for fault in get_args(Fault) if fault != "no-alternation")]
EMPTY_FRAMES, FRAMES = 10, 12


class Timed:
    """Processor time in the driver, without the simulator's."""

    def __init__(self, camera):
        self._camera, self._simulating_s, expose = camera, 0.0, camera.device.expose

        def timed_expose():
            start_s = time.process_time()
            expose()
            self._simulating_s += time.process_time() - start_s

        camera.device.expose = timed_expose

    def read(self, costs_ms):
        start_s, self._simulating_s = time.process_time(), 0.0
        frame = self._camera.read()
        costs_ms.append(1000 * (time.process_time() - start_s - self._simulating_s))
        return frame


def misplaced_mm(stage, pair, time_s, lens, fps):
    """The picture's face from the depth's, before it is registered and after."""
    apart_s = (pair.picture.exposure.number - pair.depth.exposure.number) / fps
    (was, _), (now, z_mm) = (stage.face_px(t, lens) for t in (time_s + apart_s, time_s))
    put = was if pair.motion is None else was @ pair.motion[:, :2].T + pair.motion[:, 2]
    return [np.linalg.norm(each - now, axis=1).mean() * z_mm / lens.fx for each in (was, put)]


def main(heads, visits):
    rng, stage = np.random.default_rng(0), Stage()
    waits, truths, misplaced, idle_ms, busy_ms = [], [], [], [], []
    for count, faults in zip(range(visits), itertools.cycle(FAULTS)):
        light, walks = LIGHTS[count // len(FAULTS) % len(LIGHTS)], rng.random() < 0.5
        stage.light(light, rng)
        stage.visitor, pairs = None, []
        with stage.open(faults=faults, seed=count) as camera:
            camera.witness = lambda _, pair, pairs=pairs: pair and pairs.append(pair)
            timed = Timed(camera)
            for _ in range(EMPTY_FRAMES):
                timed.read(idle_ms)
            person, look = heads.draw_person(rng, False), EVERYDAY.usual(rng)
            stage.enter(heads.kit, person, rng, appearance=look, after_s=0.9 if walks else 2)
            came_s, seen = stage.time_s, []
            for _ in range(FRAMES):
                frame = timed.read(busy_ms)
                truth = stage.truth(frame)
                if truth.fill > 0.3:  # or the door sees no face yet
                    seen.append(truth)
                    misplaced.append(misplaced_mm(stage, pairs[-1], truth.time_s, frame.lens, 60))
        waits.append(next((t.time_s - came_s for t in seen if t.good), np.inf))
        truths += seen
        if poor := [truth for truth in seen if not truth.good]:
            print(f"{count} {light} {faults}: {len(poor)} of {len(seen)} poor, as {poor[0]}")

    waits_ms, (before, after) = 1000 * np.sort(waits), np.transpose(misplaced)
    print(
        f"{visits} visits. The first good frame came after a median of {np.median(waits_ms):.0f} "
        f"ms, and {(waits_ms < 170).sum()} within five frames' time; the latest {waits_ms[-3:]}"
    )
    print(
        f"Of {len(truths)} frames with a face, {sum(t.dot_free for t in truths)} were free of dots "
        f"and {sum(t.good for t in truths)} well exposed too"
    )
    for name, chosen in (("under 2 mm", before < 2), ("2 mm or more", before >= 2)):
        print(
            f"{chosen.sum()} pictures were {name} from their depth (median "
            f"{np.median(before[chosen]):.1f}), and then {np.median(after[chosen]):.2f}; "
            f"95% within {np.percentile(after[chosen], 95):.2f}"
        )
    print(f"A frame costs {np.median(idle_ms):.1f} ms, and {np.median(busy_ms):.1f} with a face")


if __name__ == "__main__":
    use_one_core()
    facekit, portraits, networks = map(Path, sys.argv[1:4])
    main(open_heads(facekit, None, portraits, networks), int((sys.argv[4:] or [128])[0]))
