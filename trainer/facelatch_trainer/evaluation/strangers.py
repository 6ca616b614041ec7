"""Every score that a few real people can give against one another, on many kinds of day."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, product

import numpy as np
from numpy.random import Generator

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


@dataclass(frozen=True)
class Pairs:
    """Comparisons with someone else's enrolment, and of visits with their owner's."""

    strangers: list[Comparison] = field(default_factory=list)
    members: list[Comparison] = field(default_factory=list)


def compare_everyone(model: Model, subjects: Sequence[Subject]) -> Pairs:
    """Everyone's captures, whole, frame by frame and changed, against every enrolment."""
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
    pairs = Pairs()
    for some in each(partial(_compare, model, templates), subjects, "Trying them as strangers"):
        pairs.strangers.extend(some.strangers)
        pairs.members.extend(some.members)
    return pairs


def _enrol(model: Model, subject: Subject) -> dict[str, bytes]:
    frames = list(subject.enrolment() or ())
    takes = {_PLAIN: frames} | {worn: _wearing(model, frames, worn) for worn in _SHARED}
    made = {worn: template_of(model, take) for worn, take in takes.items()}
    return {worn: template for worn, template in made.items() if isinstance(template, bytes)}


def _compare(model: Model, templates: Templates, subject: Subject) -> Pairs:
    galleries, pairs = {worn: gallery_of(model, some) for worn, some in templates.items()}, Pairs()
    rng, owner = np.random.default_rng(list(subject.name.encode())), subject.name
    for number, capture in enumerate((subject.enrolment() or (), *subject.visits().values())):
        for worn, frames in _takes(model, list(islice(capture, LOOKS_AT[-1])), rng):
            gallery, looks = galleries[worn], record(model, "", owner, frames).looks
            for look, (name, template) in product(looks, gallery.templates.items()):
                if name != owner or number:  # an enrolment's own frames prove nothing
                    comparison = gallery.scorer.compare(look, template, name, owner)
                    (pairs.members if name == owner else pairs.strangers).append(comparison)
    return pairs


def _takes(
    model: Model, frames: list[Frame], rng: Generator
) -> Iterator[tuple[str, Iterable[Frame]]]:
    """The enrolments to try, and the frames to try against them."""
    yield _PLAIN, frames
    yield from ((_PLAIN, [still]) for still in frames[:_MAX_STILLS])
    yield from ((worn, _wearing(model, frames, worn)) for worn in _SHARED)
    for draw in variations.CHANGES.values():
        yield _PLAIN, variations.varied(frames[: LOOKS_AT[1]], draw(rng), model.finder)


def _wearing(model: Model, frames: list[Frame], worn: str) -> list[Frame]:
    change = variations.CHANGES[worn](np.random.default_rng(0))
    return list(variations.varied(frames, change, model.finder))
