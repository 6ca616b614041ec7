"""The parts that need the simulator's truth: reference face, mender, one-head test and finder."""

from dataclasses import replace

from facelatch.face.find import Finder
from facelatch.face.same_head import SameHead
from facelatch_trainer.subjects import FOR_TRAINING, Heads
from facelatch_trainer.training.finder import learn_finder
from facelatch_trainer.training.mender import learn_mender
from facelatch_trainer.training.reference import from_facekit
from facelatch_trainer.training.same_head import learn_same_head

# The finder sees this many for each person of the run, since each takes few frames.
_PEOPLE_FOR_FINDING = 4


def learn_tracking(
    finder: Finder, same_head: SameHead, heads: Heads, people: int, seed: int, anew: bool
) -> tuple[Finder, SameHead]:
    """The mender learns some more. The other three stay as they are, unless learned `anew`."""
    heads, reference = heads.kept_for(FOR_TRAINING), finder.reference
    if anew:
        reference = from_facekit(heads, people, seed, reference.mender)
    reference = replace(reference, mender=learn_mender(heads, reference, people, seed))
    if not anew:
        return replace(finder, reference=reference), replace(same_head, reference=reference)
    same_head = learn_same_head(heads, reference, people, seed)
    return learn_finder(heads, reference, _PEOPLE_FOR_FINDING * people, seed), same_head
