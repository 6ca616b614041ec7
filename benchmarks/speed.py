"""Our stages beside dlib's detect and describe, one core each, with 100,000 people enrolled.

    python benchmarks/speed.py SCENES NETWORKS [--people N] [--keep FOLDER]

SCENES is a folder of real captures with nobody in them, and NETWORKS one with SFace and YuNet.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from statistics import median

import large_gallery
import numpy as np
from dlib_faces import Dlib, as_photo

from facelatch.capture.camera import FPS
from facelatch.capture.frame import Frame
from facelatch.capture.reader import list_captures, read_capture
from facelatch.config import Config
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.template_loader import TemplateLoader
from facelatch.demo import SAMPLES
from facelatch.doctor.timing import follow, median_ms, sample_frames
from facelatch.face import grid
from facelatch.features.lndp import REGION, SCALES, lndp_histograms
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.matching.calibration import LOOKS_AT
from facelatch.matching.verdict import Verdict
from facelatch.networks import Networks
from facelatch.recognizer import Recognizer
from facelatch.tracking.presence import PresenceDetector
from facelatch_trainer.evaluation import variations
from running_door import IDLE_S, with_a_cameras_noise

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from twins import plain_lndp_histograms

ROUNDS, WATCHED_FRAMES = 15, 2 * FPS
Task = Callable[[], object]


def visits(recognizer: Recognizer, plain: list[Frame]) -> dict[str, Task]:
    """The member's visit by each path, and one look at a stranger."""
    found: dict[str, Task] = {}
    for frames in chain([plain], harder_days(recognizer, plain)):
        verdict = recognizer.identify(frames)
        if verdict.person_id == large_gallery.MEMBER and verdict.conditions.frames == LOOKS_AT[0]:
            found.setdefault(verdict.path, partial(as_a_new_visitor, recognizer, frames, verdict))
        if len(found) == 2:
            frames = list(read_capture(SAMPLES / "visits" / "stranger"))[: LOOKS_AT[0]]
            look = partial(as_a_new_visitor, recognizer, frames, recognizer.identify(frames))
            return found | {"stranger": look}
    raise SystemExit("the member is never admitted, or never by both paths")


def harder_days(recognizer: Recognizer, frames: list[Frame]) -> Iterator[list[Frame]]:
    for seed, change in product(range(20), variations.CHANGES.values()):
        draw = change(np.random.default_rng(seed))
        yield list(variations.varied(frames, draw, recognizer.model.finder))


def as_a_new_visitor(recognizer: Recognizer, frames: list[Frame], verdict: Verdict) -> None:
    """The candidates' templates have to be read from the gallery."""
    recognizer.templates.change((), {one.person_id: b"" for one in verdict.candidates})
    recognizer.identify(frames)


def watching(recognizer: Recognizer, capture: Path) -> dict[str, Task]:
    """One search of the scene; and two seconds of watching it, still or with a swaying branch."""

    def watch(frames: list[Frame]) -> Task:
        presence, clock = PresenceDetector(), (count / FPS for count in range(sys.maxsize))

        def task() -> None:
            for frame in frames:
                assert presence.see(frame, recognizer.model.finder, next(clock)) is None

        task()  # at first, all of it is new
        return task

    noisy = with_a_cameras_noise(capture)
    still = list(islice(noisy, WATCHED_FRAMES))
    return {
        "search": lambda: recognizer.sight(next(noisy)),
        "watch": watch(still),
        "moving": watch([with_a_branch(frame, count / FPS) for count, frame in enumerate(still)]),
    }


def with_a_branch(frame: Frame, now_s: float) -> Frame:
    """A strip at 0.8 m, which sways across an eighth of the top third of the frame."""
    depth, (rows, columns) = frame.depth.copy(), frame.depth.shape
    left = round(columns / 16 * (1 + np.sin(2 * np.pi * now_s)))
    depth[: rows // 3, left : left + columns // 16] = 800 / frame.unit_mm
    return replace(frame, depth=depth)


def coming_and_going(loader: TemplateLoader, gallery: Gallery) -> Task:
    """The lowest id teaches the site, so this is the dearest person to add and to remove."""
    first, recognizer = str(uuid.UUID(int=0, version=4)), loader.recognizer
    template = loader.cached(large_gallery.MEMBER)

    def add_and_remove() -> None:
        large_gallery.enrol(gallery, first, recognizer.template_version, template)
        loader.step()
        assert first in recognizer.templates
        gallery.remove(first)
        loader.step()
        assert first not in recognizer.templates

    return add_and_remove


def measure(home: Home, scenes: dict[str, Path]) -> dict[str, float]:
    with closing(GalleryClient(home, Config())) as client, closing(Gallery.open(home)) as gallery:
        loader, dlib, (frames, _) = TemplateLoader(client), Dlib(), sample_frames()
        loader.refresh()
        recognizer, photo = loader.recognizer, as_photo(frames[0])
        assert dlib.describe(photo) is not None
        normals = grid.normals(recognizer.model.reference.depth_mm)[(slice(None), *REGION)]
        enrolment = recognizer.enrol(read_capture(SAMPLES / "enroll" / "member-1"))
        work: dict[str, Task] = {
            "dlib": partial(dlib.describe, photo),
            "frames": partial(follow, recognizer, frames),
            **visits(recognizer, frames),
            "template": partial(recognizer.make_template, enrolment),
            "add and remove": coming_and_going(loader, gallery),
            "kernel": lambda: [lndp_histograms(normals, scale, 3) for scale in SCALES],
            "twin": lambda: [plain_lndp_histograms(normals, scale, 3) for scale in SCALES],
        }
        for name, capture in scenes.items():
            work |= {f"{how} {name}": task for how, task in watching(recognizer, capture).items()}
        # In turns, so that whatever else the machine does weighs on all alike.
        rounds = [{name: median_ms(task, 1) for name, task in work.items()} for _ in range(ROUNDS)]
    ms = {name: median(one[name] for one in rounds) for name in work}
    return ms | {"frame": ms["frames"] / len(frames), "change": ms["add and remove"] / 2}


def report(home: Home, scenes: dict[str, Path]) -> None:
    ms = measure(home, scenes)

    def row(title: str, spent_ms: float) -> None:
        share = spent_ms / ms["dlib"]
        ratio = f"{1 / share:.0f} times as fast" if share < 0.2 else f"{share:.2f} dlib frames"
        print(f"{title:<48}{spent_ms:9.2f} ms  {ratio}", flush=True)

    row("dlib: detect and describe", ms["dlib"])
    row("One frame: find or follow, register, fuse", ms["frame"])
    for name in scenes:
        row(f"Nobody, a frame of the stream: {name}", ms[f"watch {name}"] / WATCHED_FRAMES)
        row(f"The same with a swaying branch: {name}", ms[f"moving {name}"] / WATCHED_FRAMES)
        row(f"Nobody, a whole search: {name}", ms[f"search {name}"])
    row("A visit on the ELM's path", ms["elm"])
    row("A visit that needs SRC and the network", ms["src"])
    row("A stranger's first look", ms["stranger"])
    row("Making a template anew", ms["template"])
    row("Adding or removing one person", ms["change"])
    print(f"The LNDP kernel is {ms['twin'] / ms['kernel']:.1f} times as fast as its NumPy twin.")

    worst = max(scenes, key=lambda name: ms[f"watch {name}"])
    script = Path(__file__).with_name("running_door.py")
    door = json.loads(subprocess.check_output([sys.executable, script, home.folder, scenes[worst]]))
    row("From start to the first decision", 1000 * door["start_s"])
    row(f"An idle minute before {worst}", 1000 * door["idle_s"] * 60 / IDLE_S)
    print("Most memory: recogniser {recognizer_mb:.0f} MB, rest {daemon_mb:.0f} MB.".format(**door))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("networks", type=Path)
    parser.add_argument("--people", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="where to keep the gallery for the next run")
    given = parser.parse_args()
    with ExitStack() as later:
        folder = given.keep or Path(later.enter_context(tempfile.TemporaryDirectory()))
        home = large_gallery.build(folder, given.people, Networks.read(given.networks))
        report(home, list_captures(given.scenes))


if __name__ == "__main__":
    main()
