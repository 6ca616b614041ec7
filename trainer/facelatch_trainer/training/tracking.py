"""The parts that need the simulator's truth: reference face, mender, one-head test and finder."""

from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from facelatch.arrays import Array
from facelatch.face.find import Finder
from facelatch.face.reference import Reference
from facelatch.face.same_head import SameHead
from facelatch.onnx_graph import OnnxGraph
from facelatch_trainer.subjects import FOR_TRAINING, Heads
from facelatch_trainer.training.finder import learn_finder
from facelatch_trainer.training.mender import labelled_views, learn_mender
from facelatch_trainer.training.reference import from_facekit
from facelatch_trainer.training.same_head import learn_same_head, paired_views
from facelatch_trainer.training.stays import draw_stay
from facelatch_trainer.work import each

# The finder sees this many for each person of the run, since each takes few frames.
_PEOPLE_FOR_FINDING = 4


def learn_tracking(
    heads: Heads, mender: OnnxGraph, people: int, seed: int
) -> tuple[Finder, SameHead]:
    """The `mender` only holds the place of the new one."""
    heads = heads.kept_for(FOR_TRAINING)
    reference = from_facekit(heads, people, seed, mender)
    drawn = each(partial(_examples, heads, reference, seed), range(people), "Drawing stays")
    *views, pairs = map(np.concatenate, zip(*chain.from_iterable(drawn), strict=True))
    reference = replace(reference, mender=learn_mender(views, seed))
    same_head = learn_same_head(pairs, reference, seed)
    return learn_finder(heads, reference, _PEOPLE_FOR_FINDING * people, seed), same_head


def _examples(heads: Heads, reference: Reference, seed: int, pair: int) -> list[tuple[Array, ...]]:
    """Of two look-alikes, for the mender and for the one-head test."""
    rng = np.random.default_rng([seed, pair])
    stays = [draw_stay(heads, reference, seed, 2 * pair + n) for n in range(2)]
    return [
        (*labelled_views(own, reference, rng), paired_views(own, other, reference, rng))
        for own, other in (stays, stays[::-1])
    ]
