"""How alike a door's own people are to each other, and each to themselves."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from facelatch.face.enrolment import GOOD_COVERED, GOOD_NOISE_MM
from facelatch.matching.decide import LOOK_ALIKE
from facelatch.matching.probe import Probe
from facelatch.matching.template import Template
from facelatch.recognizer import Recognizer

_MIN_VIEWS, _MIN_SPREAD_DEG = 3, 12
# One view, in a pose that the rest lack, scores lower than a visit does.
_LEAST_OWN = 0.6


@dataclass
class Likenesses:
    """Scores are shares of the threshold. `own` is each view against
    its owner's other views; `others` is each person against those most like them."""

    own: list[float] = field(default_factory=list)
    others: list[float] = field(default_factory=list)
    look_alikes: dict[frozenset[str], float] = field(default_factory=dict)
    weak: dict[str, str] = field(default_factory=dict)


def examine(recognizer: Recognizer, people: Iterable[str]) -> Likenesses:
    found = Likenesses()
    for person_id in people:
        template = recognizer.templates[person_id]
        probe = Probe.recalled(template, recognizer.model.channels)
        for claim in recognizer.contenders(probe, person_id):
            pair = frozenset((person_id, claim.person_id))
            found.others.append(share := claim.score / claim.threshold)
            if share >= LOOK_ALIKE:
                found.look_alikes[pair] = max(share, found.look_alikes.get(pair, 0))
        own = _own_scores(recognizer, person_id)
        found.own += own
        if weakness := _weakness(template, own):
            found.weak[person_id] = weakness
    return found


def _own_scores(recognizer: Recognizer, person_id: str) -> list[float]:
    template, channels, scores = recognizer.templates[person_id], recognizer.model.channels, []
    for index in range(len(template.views) if len(template.views) > 1 else 0):
        probe = Probe.recalled(Template(template.whole, template.views[[index]]), channels)
        rest = Template(template.whole, np.delete(template.views, index))
        scores.append(recognizer.scorer.score(probe, rest, person_id).score / recognizer.threshold)
    return scores


def _weakness(template: Template, own: list[float]) -> str | None:
    if (
        len(template.views) < _MIN_VIEWS
        or np.ptp(template.views["seen"]["pose_deg"], axis=0).max() < _MIN_SPREAD_DEG
    ):
        return "too few poses: turn the head a little each way"
    if template.whole["covered"] > GOOD_COVERED:
        return "part of the face was covered or unseen"
    if template.whole["noise_mm"] > GOOD_NOISE_MM:
        return "noisy depth: stand closer"
    if np.median(own) < _LEAST_OWN:
        return "its views disagree: keep a neutral face"
    return None
