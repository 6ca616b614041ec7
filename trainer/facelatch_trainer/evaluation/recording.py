"""A visit recorded once by the door's own code, and then tried against any number of galleries."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

from facelatch.capture.frame import Frame
from facelatch.face.enrolment import PoorCapture
from facelatch.face.face import Face
from facelatch.matching.calibration import LOOKS_AT
from facelatch.matching.probe import Probe
from facelatch.matching.verdict import Verdict
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch.tracking.visit import Visit, is_over, prevailing
from facelatch_trainer.subjects import Subject


@dataclass(frozen=True, eq=False)
class Recording:
    """`looks` are what the door would judge, in order. `ending` stands if there are none."""

    name: str
    owner: str
    looks: tuple[Probe, ...]
    ending: Verdict

    @property
    def face(self) -> Face | None:
        return self.looks[-1].face if self.looks else None

    def judge(self, recognizer: Recognizer, besides: str | None = None) -> tuple[Verdict, Verdict]:
        """What `identify` would say, and the look that came nearest to a match."""
        verdicts: list[Verdict] = []
        for number, probe in enumerate(self.looks, 1):
            verdicts.append(recognizer.judge(probe, besides))
            if is_over(reduce(prevailing, verdicts), LOOKS_AT[number - 1]):
                break
        if not verdicts:
            return self.ending, self.ending
        return reduce(prevailing, verdicts), max(verdicts, key=lambda verdict: verdict.score or 0)


def record(model: Model, name: str, owner: str, frames: Iterable[Frame]) -> Recording:
    looks: list[Probe] = []

    def keep(probe: Probe) -> Verdict:
        probe.features(model.shape)  # here, since this is what runs on every core
        looks.append(probe)
        return Verdict("retry", "not judged yet", path="src")

    ending = Visit(model.track(), model.reference, keep).play(frames)
    return Recording(name, owner, () if ending.outcome == "spoof" else tuple(looks), ending)


def record_visits(model: Model, subject: Subject) -> list[Recording]:
    return [record(model, name, subject.name, frames) for name, frames in subject.visits().items()]


def enrol(model: Model, subject: Subject) -> bytes | PoorCapture | None:
    """The subject's template, or why the door would refuse to enrol them."""
    frames = subject.enrolment()
    return None if frames is None else template_of(model, frames)


def template_of(model: Model, frames: Iterable[Frame]) -> bytes | PoorCapture:
    recognizer = Recognizer(model)
    try:
        return recognizer.make_template(recognizer.enrol(frames))
    except PoorCapture as refusal:
        return refusal
