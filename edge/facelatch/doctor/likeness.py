"""How alike a door's own people are to each other, and each to themselves."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from facelatch.features.signature import Signature
from facelatch.features.template import Template
from facelatch.matching.accept import LOOK_ALIKE, Acceptor
from facelatch.matching.compare import compare
from facelatch.recognizer import Recognizer

_NEIGHBOURS = 3
_MIN_VIEWS, _MIN_SPREAD_DEG = 3, 12
_MAX_NOISE_MM, _MAX_COVERED = 0.3, 0.12
# One view, in a pose that the rest lack, scores lower than a visit does.
_LEAST_OWN = 0.7


@dataclass
class Likenesses:
    """Scores are shares of the threshold that applies to the pair. `own` is each view against
    its owner's other views; `others` is each person against those most like them."""

    own: list[float] = field(default_factory=list)
    others: list[float] = field(default_factory=list)
    look_alikes: dict[frozenset[str], float] = field(default_factory=dict)
    weak: dict[str, str] = field(default_factory=dict)


def examine(recognizer: Recognizer, people: Iterable[str]) -> Likenesses:
    found, acceptor = Likenesses(), recognizer.acceptor
    for person_id in people:
        template = acceptor.templates[person_id]
        signature = template.as_signature(acceptor.describer)
        for other in recognizer.index.nearest(template.shape, _NEIGHBOURS, besides=person_id):
            claim, pair = acceptor.claim(signature, other), frozenset((person_id, other))
            found.others.append(share := claim.score / claim.threshold)
            if share >= LOOK_ALIKE:
                found.look_alikes[pair] = max(share, found.look_alikes.get(pair, 0))
        own = _own_scores(acceptor, template, signature)
        found.own += own
        if weakness := _weakness(template, own):
            found.weak[person_id] = weakness
    return found


def _own_scores(acceptor: Acceptor, template: Template, signature: Signature) -> list[float]:
    scores = []
    for index in range(len(template.views) if len(template.views) > 1 else 0):
        view, whole = template.views[index], template.whole.copy()
        rest = np.delete(template.views, index)
        whole["shape"] = rest["shape"].mean(axis=0)
        picture = view["picture"][:, None] / np.float32(127)
        yaw_deg, pitch_deg = view["pose"]
        visitor = replace(
            signature, shape=view["shape"], picture=picture, yaw_deg=yaw_deg, pitch_deg=pitch_deg
        )
        if view["kind"] != whole["kind"] or not view["kind"]:
            visitor = replace(visitor, picture=None)
        likeness = compare(visitor, Template(whole, rest), acceptor.site.whitening)
        scores.append(acceptor.score(likeness) / acceptor.threshold(likeness.channel))
    return scores


def _weakness(template: Template, own: list[float]) -> str | None:
    if (
        len(template.views) < _MIN_VIEWS
        or np.ptp(template.views["pose"], axis=0).max() < _MIN_SPREAD_DEG
    ):
        return "too few poses: turn the head a little each way"
    if template.whole["covered"] > _MAX_COVERED:
        return "part of the face was covered or unseen"
    if template.whole["noise_mm"] > _MAX_NOISE_MM:
        return "noisy depth: stand closer"
    if np.median(own) < _LEAST_OWN:
        return "its views disagree: keep a neutral face"
    return None
