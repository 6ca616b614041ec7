"""The simulated people whom a model learns from, and those who set its thresholds."""

from dataclasses import replace

from facelatch_trainer.simulator.appearance import CHANGEABLE, EVERYDAY
from facelatch_trainer.simulator.stereo import D435
from facelatch_trainer.subjects import Recipe

# Few frames with little noise stand for many with more, and render sooner.
TRAINING = Recipe(
    sensor=None,
    population=CHANGEABLE,
    enrolment_frames=5,
    enrolment_mm=(430, 650),
    visits=5,
    visit_frames=2,
    visit_mm=(430, 750),
    turn_deg=22,
    elevation_deg=15,
    expressive=0.6,
    noise=0.5,
    varied=0.6,
)
# One camera for all, since strangers before the same one are the most alike.
CALIBRATION = Recipe(
    sensor=replace(D435, zoom=1),
    population=replace(EVERYDAY, daylight=0.5),
    enrolment_frames=15,
    enrolment_mm=(450, 650),
    visits=2,
    visit_frames=15,
    visit_mm=(400, 750),
    turn_deg=20,
)
