"""Every score that a few real people can give as strangers to one another."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, product

from facelatch.errors import FacelatchError
from facelatch.features.template import Template
from facelatch.matching.calibration import LOOKS_AT
from facelatch.matching.compare import Likeness, compare
from facelatch.matching.site import learn_whitening
from facelatch.model import Model
from facelatch_trainer.evaluation.probe import record, sign
from facelatch_trainer.subjects import Subject
from facelatch_trainer.work import each

MIN_PEOPLE, MAX_PEOPLE = 4, 30
_MAX_STILLS = 15


@dataclass(frozen=True)
class Pair:
    """One look of a stranger, fitted to one enrolled person."""

    stranger: str
    enrolled: str
    likeness: Likeness


def stranger_pairs(model: Model, subjects: Sequence[Subject]) -> list[Pair]:
    """Everyone's captures, whole and frame by frame, against everyone else."""
    subjects = subjects[:MAX_PEOPLE]
    signed = zip(
        subjects, each(partial(sign, model), subjects, "Enrolling real people"), strict=True
    )
    enrolled = {one.name: data for one, data in signed if isinstance(data, bytes)}
    if len(enrolled) < MIN_PEOPLE:
        raise FacelatchError(
            f"setting thresholds takes {MIN_PEOPLE} people who can be enrolled, not {len(enrolled)}"
        )
    pairs = each(partial(_as_stranger, model, enrolled), subjects, "Trying them as strangers")
    return list(chain.from_iterable(pairs))


def _as_stranger(model: Model, enrolled: dict[str, bytes], subject: Subject) -> list[Pair]:
    """Both as a small gallery scores them, and as one that has learned from its people."""
    others = {name: Template.from_bytes(data, model.describer) for name, data in enrolled.items()}
    others.pop(subject.name, None)
    whitenings = (None, learn_whitening(tuple(others.values())))
    pairs = []
    for capture in (subject.enrolment() or (), *subject.visits().values()):
        frames = list(islice(capture, LOOKS_AT[-1]))
        for take in (frames, *([still] for still in frames[:_MAX_STILLS])):
            for look, name in product(record(model, "", subject.name, take).looks, others):
                fitted = look.fitted_to(others[name], model.describer)
                likenesses = (compare(fitted, others[name], one) for one in whitenings)
                pairs += [Pair(subject.name, name, likeness) for likeness in likenesses]
    return pairs
