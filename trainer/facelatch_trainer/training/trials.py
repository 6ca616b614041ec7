"""Try people who were not trained on as members and as strangers, and keep the raw comparisons."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from facelatch.arrays import Array
from facelatch.channels.shape import Variation
from facelatch.errors import FacelatchError
from facelatch.matching.calibration import Comparison
from facelatch.matching.lineup import Lineup
from facelatch.matching.probe import Probe
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.subjects import Subject
from facelatch_trainer.training.metric import measure_variation, with_usual
from facelatch_trainer.training.takes import Takes, probes_of
from facelatch_trainer.work import each

# Fewer say less of how shapes vary than the people who were trained on do.
_MIN_FOR_VARIATION = 100


@dataclass(frozen=True, eq=False)
class Look:
    """`rivals` are whom a door would verify if the visitor were a stranger, and whoever is likest
    in shape. `shapes` has the shape's likeness to every other person, before any fitting."""

    own: Comparison
    rivals: list[Comparison]
    shapes: Array
    elm_lead: float
    elm_is_right: bool


@dataclass(frozen=True, eq=False)
class Trials:
    people: int
    visits: list[list[Look]]


def try_people(
    model: Model, subjects: Sequence[Subject], gather: Callable[[Subject], Takes]
) -> tuple[Model, Trials]:
    """The model comes back knowing how shapes vary among people whom it has not met."""
    made = each(partial(_enrol, model, gather), subjects, "Enrolling new people")
    templates = {one.name: data for one, data in zip(subjects, made, strict=True) if data}
    if len(templates) < 2:
        raise FacelatchError("the people held back for setting thresholds cannot be enrolled")
    enrolled = [one for one in subjects if one.name in templates]
    variation = _variation(model, templates, gather, enrolled)
    model = replace(model, shape=replace(model.shape, variation=variation))

    groups = [enrolled[n : n + 25] for n in range(0, len(enrolled), 25)]
    visits = each(partial(_visit, model, templates, gather), groups, "Trying visits")
    return model, Trials(len(templates), [visit for some in visits for visit in some])


def _enrol(model: Model, gather: Callable[[Subject], Takes], subject: Subject) -> bytes | None:
    enrolment = gather(subject).enrolment
    return Recognizer(model).make_template(enrolment) if enrolment else None


def _variation(
    model: Model,
    templates: dict[str, bytes],
    gather: Callable[[Subject], Takes],
    subjects: Sequence[Subject],
) -> Variation:
    assert model.shape.variation
    means = np.array([model.unpack(templates[one.name]).shapes.mean(axis=0) for one in subjects])
    if len(subjects) < _MIN_FOR_VARIATION:
        return with_usual(model.shape.variation, means)
    visits = list(each(partial(_shapes, model, gather), subjects, "Measuring how shapes vary"))
    enrolled = np.repeat(means, list(map(len, visits)), axis=0)
    return measure_variation(enrolled, np.array([one for some in visits for one in some]))


def _shapes(model: Model, gather: Callable[[Subject], Takes], subject: Subject) -> list[Array]:
    lasts = (looks[-1] for looks in gather(subject).visits)
    return [probe.features(model.shape) for probe in probes_of(lasts, model.reference)]


def _visit(
    model: Model,
    templates: dict[str, bytes],
    gather: Callable[[Subject], Takes],
    subjects: Sequence[Subject],
) -> list[list[Look]]:
    recognizer, visits = Recognizer(model), []
    recognizer.add_many(templates.items())
    everyone = Lineup.of(recognizer.templates.items())
    for takes in map(gather, subjects):
        for views in takes.visits:
            probes = probes_of(views, model.reference)
            visits.append([_look(recognizer, everyone, probe, takes.name) for probe in probes])
    return list(filter(None, visits))


def _look(recognizer: Recognizer, everyone: Lineup, probe: Probe, owner: str) -> Look:
    shape, index = recognizer.model.shape, recognizer.index
    shapes = dict(zip(everyone.people, everyone.compare(probe, shape)["shape"], strict=True))
    del shapes[owner]
    rivals = [*index.by_elm(probe.features(shape), owner)[0], *recognizer.by_src(probe, owner)]
    own, *others = (
        recognizer.scorer.compare(probe, recognizer.templates[one], one, owner)
        for one in dict.fromkeys([owner, *rivals, max(shapes, key=shapes.__getitem__)])
    )
    choice, lead = index.by_elm(probe.features(shape))
    return Look(own, others, np.array(list(shapes.values()), np.float32), lead, choice == [owner])
