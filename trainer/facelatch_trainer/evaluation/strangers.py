"""Every score that a few real people can give as strangers to one another, on many kinds of day."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest
from itertools import chain, islice

import numpy as np

from facelatch.capture.frame import Frame
from facelatch.channels.channel import Evidence
from facelatch.errors import FacelatchError
from facelatch.matching.calibration import LOOKS_AT
from facelatch.matching.cohort import adapted
from facelatch.model import Model
from facelatch_trainer.evaluation import variations
from facelatch_trainer.evaluation.recording import record, template_of
from facelatch_trainer.subjects import Subject
from facelatch_trainer.work import each

MIN_PEOPLE, MAX_PEOPLE = 4, 30
_MAX_STILLS, _FULLY_FITTED = 15, 2
# Everyone also enrols and visits in one same pair of glasses, and in one same hat.
_SHARED = ("glasses", "hat")
_PLAIN = "plain"

Templates = Mapping[str, Mapping[str, bytes]]  # by what is worn, then by name


@dataclass(frozen=True)
class Pair:
    """One look of a stranger against one enrolled person, as the door would compare them."""

    stranger: str
    enrolled: str
    evidence: Mapping[str, Evidence]


def stranger_pairs(model: Model, subjects: Sequence[Subject]) -> list[Pair]:
    """Everyone's captures, whole, frame by frame and changed, against everyone else."""
    subjects = subjects[:MAX_PEOPLE]
    templates: dict[str, dict[str, bytes]] = {worn: {} for worn in (_PLAIN, *_SHARED)}
    enrolled = each(partial(_enrol, model), subjects, "Enrolling real people")
    for subject, own in zip(subjects, enrolled, strict=True):
        for worn, template in own.items():
            templates[worn][subject.name] = template
    if (count := len(templates[_PLAIN])) < MIN_PEOPLE:
        raise FacelatchError(
            f"setting thresholds takes {MIN_PEOPLE} people who can be enrolled, not {count}"
        )
    pairs = each(partial(_as_stranger, model, templates), subjects, "Trying them as strangers")
    return list(chain.from_iterable(pairs))


def _enrol(model: Model, subject: Subject) -> dict[str, bytes]:
    frames = list(subject.enrolment() or ())
    takes = {_PLAIN: frames} | {worn: _wearing(model, frames, worn) for worn in _SHARED}
    made = {worn: template_of(model, take) for worn, take in takes.items()}
    return {worn: template for worn, template in made.items() if isinstance(template, bytes)}


def _as_stranger(model: Model, templates: Templates, subject: Subject) -> list[Pair]:
    """Both as a small gallery scores them, and as one that has learned from its people."""
    others = {
        worn: {name: model.unpack(data) for name, data in some.items() if name != subject.name}
        for worn, some in templates.items()
    }
    quick = [channel for channel in model.channels if channel.quick]
    slow = [channel for channel in model.channels if not channel.quick]
    learned = adapted(quick, list(others[_PLAIN].values()))
    pairs = []
    for worn, frames in _takes(model, subject):
        for look in record(model, "", subject.name, frames).looks:
            fitted = {
                name: look.fitted_to(one, model.reference) for name, one in others[worn].items()
            }
            first = {name: fitted[name].compare(one, quick) for name, one in others[worn].items()}
            scores = {name: model.calibration.fused(one) for name, one in first.items()}
            # The slow channels are too dear to run for every pair, and only high scores set a line.
            likest = nlargest(_FULLY_FITTED, first, key=scores.__getitem__)
            for name, template in others[worn].items():
                rest = fitted[name if name in likest else likest[0]].compare(template, slow)
                for evidence in (first[name], fitted[name].compare(template, learned)):
                    pairs.append(Pair(subject.name, name, evidence | rest))
    return pairs


def _takes(model: Model, subject: Subject) -> Iterator[tuple[str, Iterable[Frame]]]:
    """Frames, and the enrolments to try them against."""
    rng = np.random.default_rng(list(subject.name.encode()))
    for capture in (subject.enrolment() or (), *subject.visits().values()):
        frames = list(islice(capture, LOOKS_AT[-1]))
        yield _PLAIN, frames
        yield from ((_PLAIN, [still]) for still in frames[:_MAX_STILLS])
        yield from ((worn, _wearing(model, frames, worn)) for worn in _SHARED)
        for draw in variations.CHANGES.values():
            yield _PLAIN, variations.varied(frames[: LOOKS_AT[0]], draw(rng), model.finder)


def _wearing(model: Model, frames: list[Frame], worn: str) -> list[Frame]:
    change = variations.CHANGES[worn](np.random.default_rng(0))
    return list(variations.varied(frames, change, model.finder))
