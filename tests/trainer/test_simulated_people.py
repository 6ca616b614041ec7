"""The door's own code on people from the simulator."""

import pytest

from facelatch.face.enrolment import PoorCapture
from facelatch.model import Model
from facelatch_trainer.evaluation.recording import enrol
from facelatch_trainer.subjects import FOR_MEASURING, DepthOnly, Heads, Recipe, simulated


@pytest.mark.parametrize("number", range(4))
def test_one_person_s_noisy_poses_are_not_refused_as_two_people(heads, number):
    person = simulated(Heads(heads), Recipe(enrolment_mm=(660, 700)), 4, 0, FOR_MEASURING)[number]
    made = enrol(Model.load(), DepthOnly(person))
    assert not isinstance(made, PoorCapture) or "too noisy" in str(made)
