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
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import large_gallery
import numpy as np
from dlib_faces import Dlib, as_photo

from facelatch.capture.camera import FPS
from facelatch.capture.frame import Frame
from facelatch.capture.reader import list_captures
from facelatch.channels.network import NetworkChannel
from facelatch.config import Config
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.template_loader import TemplateLoader
from facelatch.doctor.timing import follow, median_ms, sample_frames
from facelatch.face import grid
from facelatch.features.lndp import REGION, SCALES, lndp_histograms
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.networks import Networks
from facelatch.recognizer import Recognizer
from facelatch.tracking.presence import PresenceDetector
from facelatch_trainer.evaluation import variations
from running_door import IDLE_S, with_a_cameras_noise

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from twins import plain_lndp_histograms

ROUNDS, WATCHED_FRAMES = 15, 2 * FPS
Task = Callable[[], object]


def visit(recognizer: Recognizer, frames: list[Frame], *, network: bool) -> Task:
    """The candidates' templates are read from the gallery each time, as for a new visitor."""
    with patch.object(
        NetworkChannel, "embed", autospec=True, side_effect=NetworkChannel.embed
    ) as spy:
        verdict = recognizer.identify(frames)
    assert (verdict.person_id, spy.called) == (large_gallery.MEMBER, network), verdict
    candidates = dict.fromkeys((one.person_id for one in verdict.candidates), b"")
    return lambda: (recognizer.templates.change((), candidates), recognizer.identify(frames))


def in_hard_light(recognizer: Recognizer, frames: list[Frame]) -> Task:
    """The first of some days on which the member is admitted, but only with the network."""
    for seed in range(50):
        rng, changed = np.random.default_rng(seed), frames
        for change in (variations.daylight, variations.ripple):
            changed = list(variations.varied(changed, change(rng), recognizer.model.finder))
        try:
            return visit(recognizer, changed, network=True)
        except AssertionError:
            continue
    raise SystemExit("no visit needed the network")


def watching(recognizer: Recognizer, capture: Path) -> tuple[Task, Task]:
    """One search of the scene, and two seconds of watching it."""
    frames, presence = with_a_cameras_noise(capture), PresenceDetector()
    clock = (count / FPS for count in range(sys.maxsize))

    def watch() -> None:
        for _ in range(WATCHED_FRAMES):
            assert presence.see(next(frames), recognizer.model.finder, next(clock)) is None

    return lambda: recognizer.sight(next(frames)), watch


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
        work: dict[str, Task] = {
            "dlib": partial(dlib.describe, photo),
            "frames": partial(follow, recognizer, frames),
            "visit": visit(recognizer, frames, network=False),
            "network": in_hard_light(recognizer, frames),
            "add and remove": coming_and_going(loader, gallery),
            "kernel": lambda: [lndp_histograms(normals, scale, 3) for scale in SCALES],
            "twin": lambda: [plain_lndp_histograms(normals, scale, 3) for scale in SCALES],
        }
        for name, capture in scenes.items():
            work[f"search {name}"], work[f"watch {name}"] = watching(recognizer, capture)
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
        row(f"Nobody, a whole search: {name}", ms[f"search {name}"])
    row("A visit that the quick channels settle", ms["visit"])
    row("A visit that needs the network", ms["network"])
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
