"""Enrol people, and try every visit as a member's and as a stranger's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from heapq import nlargest

import numpy as np

from facelatch.errors import FacelatchError
from facelatch.face.face import Face
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.evaluation.recording import Recording, enrol, record_visits
from facelatch_trainer.evaluation.scores import Scores, Trial
from facelatch_trainer.subjects import Subject
from facelatch_trainer.work import each

DEEPEST_RANK = 20
_SMALLER_SIZES = (1, 2, 10, 100, 1000)
_GALLERIES_A_SIZE = 12
_WORST_CASES = 6

Case = tuple[Trial, Face]


@dataclass(frozen=True, eq=False)
class Evaluation:
    scores: Scores
    weakest_members: list[Case]
    nearest_strangers: list[Case]


def evaluate(model: Model, subjects: Sequence[Subject], source: str) -> Evaluation:
    results = each(partial(enrol, model), subjects, "Enrolling")
    outcomes = {one.name: result for one, result in zip(subjects, results, strict=True) if result}
    templates = {name: data for name, data in outcomes.items() if isinstance(data, bytes)}
    refused = {name: str(why) for name, why in outcomes.items() if name not in templates}
    if not templates:
        raise FacelatchError(f"nobody could be enrolled: {next(iter(refused.values()))}")
    everyone, smaller = gallery_of(model, templates), list(_smaller_galleries(model, templates))

    trials: list[Trial] = []
    members: list[Case] = []
    strangers: list[Case] = []
    for visits in each(partial(record_visits, model), subjects, "Visiting"):
        for visit in visits:
            tried = [run_trial(visit, everyone)]
            if visit.owner in templates and len(templates) > 1:
                tried.append(run_trial(visit, everyone, besides=visit.owner))
            trials += tried + [run_trial(visit, gallery, whole=False) for gallery in smaller]
            for trial in tried:
                if visit.face:
                    (members if trial.member else strangers).append((trial, visit.face))
        members = nlargest(_WORST_CASES, members, key=lambda case: -(case[0].score or 0))
        strangers = nlargest(_WORST_CASES, strangers, key=lambda case: case[0].score or 0)
    if not trials:
        raise FacelatchError(f"{source} has no visits/ to try")

    scores = Scores(
        model=model.id, source=source, threshold=everyone.threshold, refused=refused, trials=trials
    )
    return Evaluation(scores, members, strangers)


def gallery_of(model: Model, templates: dict[str, bytes]) -> Recognizer:
    recognizer = Recognizer(model)
    recognizer.add_many(templates.items())
    return recognizer


def run_trial(
    visit: Recording, gallery: Recognizer, besides: str | None = None, whole: bool = True
) -> Trial:
    said, best = visit.judge(gallery, besides)
    member = visit.owner in gallery.templates and besides is None
    view = visit.face.view if visit.face else None
    return Trial(
        visit=visit.name,
        owner=visit.owner,
        gallery_size=len(gallery.templates) - (besides is not None),
        whole_gallery=whole,
        member=member,
        outcome=said.outcome,
        reason=said.reason,
        person=said.person_id,
        nearest=best.candidates[0].person_id if best.candidates else None,
        score=best.score,
        rank=_rank(visit, gallery) if member and whole else None,
        path=said.path,
        distance_mm=view.distance_mm if view else None,
        turn_deg=view.turn_deg if view else None,
    )


def _rank(visit: Recording, gallery: Recognizer) -> int | None:
    """Among the door's own candidates at the last look, and then by shape."""
    if not visit.looks:
        return None
    look = visit.looks[-1]
    order = [candidate.person_id for candidate in gallery.judge(look).candidates]
    shape = look.features(gallery.model.shape)
    order = list(dict.fromkeys(order + gallery.index.nearest(shape, DEEPEST_RANK)))
    return order.index(visit.owner) + 1 if visit.owner in order else None


def _smaller_galleries(model: Model, templates: dict[str, bytes]) -> Iterator[Recognizer]:
    """Runs of neighbours in the list, evenly spread. With few people, that is every such run."""
    people = list(templates.items())
    count = min(len(people), _GALLERIES_A_SIZE)
    for size in (size for size in _SMALLER_SIZES if size < len(people)):
        for start in np.arange(count) * len(people) // count:
            yield gallery_of(model, dict((people + people)[start : start + size]))
