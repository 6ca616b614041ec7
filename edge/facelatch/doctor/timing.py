"""How long each stage takes here, on the demo's simulated captures."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import median

import cv2
import numpy as np

from facelatch.arrays import Array, use_one_core
from facelatch.capture.frame import Frame
from facelatch.capture.reader import read_capture
from facelatch.demo import SAMPLES
from facelatch.doctor import crowd
from facelatch.face.face import make_face
from facelatch.matching import search_key
from facelatch.matching.probe import Probe
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch.tracking.track import Track

EMPTY, FRAME, VISIT = "A frame with nobody in it", "A frame: find, register, fuse", "A whole visit"
_WALL_MM, _WALL_NOISE_MM = 1500, 9


@dataclass(frozen=True)
class Timings:
    stages: dict[str, float]

    def verdict(self, camera_fps: int) -> str:
        fps = 1000 / self.stages[FRAME]
        if fps >= camera_fps:
            return f"This board keeps up: it follows {fps:.0f} frames a second, of {camera_fps}."
        return (
            f"This board does not keep up: it follows {fps:.0f} frames a second, of {camera_fps}. "
            f"The door skips to the newest, and decides in {self.stages[VISIT] / 1000:.1f} s."
        )


def time_stages(model: Model, people: int) -> Timings:
    use_one_core()
    template = sample_template(Recognizer(model))
    recognizer = among_a_crowd(model, template, people)
    frames, empty = sample_frames()
    views = follow(recognizer, frames).views
    face = make_face(views, model.reference)
    probe, network = Probe.of(face), model.network
    shape = probe.features(model.shape)
    slow = (
        {"Ask the network, if unsure": median_ms(lambda: network.extract(face))} if network else {}
    )
    return Timings(
        {
            EMPTY: median_ms(lambda: recognizer.sight(empty)),
            FRAME: median_ms(lambda: follow(recognizer, frames)) / len(frames),
            "Make one face of six frames": median_ms(lambda: make_face(views, model.reference)),
            "Describe its shape": median_ms(lambda: model.shape.extract(face)),
            "Name a candidate by ELM": median_ms(lambda: recognizer.index.by_elm(shape)),
            "Fit to the candidate, and verify": median_ms(
                lambda: recognizer.claims(Probe.of(face), ["member"], quick=True)
            ),
            **slow,
            "Name a few by SRC, if unsure": median_ms(lambda: recognizer.by_src(probe)),
            VISIT: median_ms(lambda: recognizer.identify(frames)),
            "Enrol again one of the people": median_ms(
                lambda: recognizer.add("member", template), 3
            ),
        }
    )


def median_ms(work: Callable[[], object], times: int = 15) -> float:
    """The first run, which may compile, does not count."""
    spent = []
    for _ in range(times + 1):
        start = time.process_time()
        work()
        spent.append(1000 * (time.process_time() - start))
    return median(spent[1:])


def follow(recognizer: Recognizer, frames: list[Frame]) -> Track:
    track = recognizer.model.track()
    for frame in frames:
        track.see(frame)
    return track


def sample_frames() -> tuple[list[Frame], Frame]:
    """A member's six frames before a noisy wall, and the wall alone."""
    frames = list(read_capture(SAMPLES / "visits" / "member-1"))
    grain: Array = np.random.default_rng(0).standard_normal(frames[0].depth.shape)
    grain = cv2.GaussianBlur(grain, (0, 0), 1.8)
    wall = (_WALL_MM + _WALL_NOISE_MM * grain / grain.std()).astype(np.uint16)
    before_it = [replace(one, depth=np.where(one.depth, one.depth, wall)) for one in frames]
    return before_it, replace(frames[0], depth=wall)


def sample_template(recognizer: Recognizer) -> bytes:
    return recognizer.make_template(recognizer.enrol(read_capture(SAMPLES / "enroll" / "member-1")))


def among_a_crowd(model: Model, member: bytes, people: int) -> Recognizer:
    """A recogniser that knows "member", and made-up others."""
    others = crowd.Crowd(model, [model.unpack(member)], None)

    def template(person_id: str) -> bytes:
        return member if person_id == "member" else others.template(person_id)

    recognizer, everyone = Recognizer(model, read_template=template), crowd.ids(people - 1)
    recognizer.add_many(
        (one, search_key.of_template(template(one))) for one in ["member", *everyone]
    )
    return recognizer
