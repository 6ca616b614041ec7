"""Every score that a few real people can give as strangers to one another, on many kinds of day."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np

from facelatch.capture.frame import Frame
from facelatch.errors import FacelatchError
from facelatch.matching.calibration import LOOKS_AT, Comparison
from facelatch.model import Model
from facelatch_trainer.evaluation import variations
from facelatch_trainer.evaluation.recording import record, template_of
from facelatch_trainer.evaluation.trials import gallery_of
from facelatch_trainer.subjects import Subject
from facelatch_trainer.work import each

MIN_PEOPLE, MAX_PEOPLE = 4, 30
_MAX_STILLS = 15
# Everyone also enrols and visits in one same pair of glasses, and in one same hat.
_SHARED = ("glasses", "hat")
_PLAIN = "plain"

Templates = Mapping[str, dict[str, bytes]]  # by what is worn, then by name


def stranger_comparisons(model: Model, subjects: Sequence[Subject]) -> list[Comparison]:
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


def _as_stranger(model: Model, templates: Templates, subject: Subject) -> list[Comparison]:
    galleries = {worn: gallery_of(model, some) for worn, some in templates.items()}
    return [
        galleries[worn].scorer.compare(look, template, name, subject.name)
        for worn, frames in _takes(model, subject)
        for look in record(model, "", subject.name, frames).looks
        for name, template in galleries[worn].templates.items()
        if name != subject.name
    ]


def _takes(model: Model, subject: Subject) -> Iterator[tuple[str, Iterable[Frame]]]:
    """Frames, and the enrolments to try them against."""
    rng = np.random.default_rng(list(subject.name.encode()))
    for capture in (subject.enrolment() or (), *subject.visits().values()):
        frames = list(islice(capture, LOOKS_AT[-1]))
        yield _PLAIN, frames
        yield from ((_PLAIN, [still]) for still in frames[:_MAX_STILLS])
        yield from ((worn, _wearing(model, frames, worn)) for worn in _SHARED)
        for draw in variations.CHANGES.values():
            yield _PLAIN, variations.varied(frames[: LOOKS_AT[1]], draw(rng), model.finder)


def _wearing(model: Model, frames: list[Frame], worn: str) -> list[Frame]:
    change = variations.CHANGES[worn](np.random.default_rng(0))
    return list(variations.varied(frames, change, model.finder))
