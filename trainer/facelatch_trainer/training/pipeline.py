"""Training, from people to a calibrated model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from joblib import Memory

from facelatch.arrays import Array
from facelatch.channels.gradient_maps import GradientChannel
from facelatch.channels.shape import ShapeChannel, measure_shape
from facelatch.errors import FacelatchError
from facelatch.face.find import Finder
from facelatch.face.reference import Reference
from facelatch.face.same_head import SameHead
from facelatch.features.encoder import Encoder, OnnxEncoder
from facelatch.model import Model
from facelatch.networks import Networks
from facelatch_trainer.evaluation.photographs import stranger_likenesses
from facelatch_trainer.evaluation.strangers import MIN_PEOPLE, stranger_pairs
from facelatch_trainer.simulator.appearance import CHANGEABLE
from facelatch_trainer.subjects import (
    FOR_CALIBRATION,
    FOR_TRAINING,
    Heads,
    Recipe,
    Subject,
    simulated,
)
from facelatch_trainer.training import picture, reference
from facelatch_trainer.training.calibrate import measure_strangers, set_floors
from facelatch_trainer.training.encoder import learn_encoders, to_onnx
from facelatch_trainer.training.faces import Faces, gather_faces
from facelatch_trainer.training.finder import learn_finder
from facelatch_trainer.training.metric import draw_hidden_layer, learn_metric
from facelatch_trainer.training.same_head import learn_same_head
from facelatch_trainer.training.skin import learn_skin
from facelatch_trainer.training.stays import draw_stay
from facelatch_trainer.training.tails import fit_tails
from facelatch_trainer.work import each, step

MIN_TRAINING_PEOPLE = 10
# Fewer people than this teach finding and following worse than the shipped model knows them.
_MIN_FOR_TRACKING, _MOST_FOR_FINDING, _MOST_FOR_FOLLOWING = 500, 1500, 600
# Few frames with little noise stand for many with more, and render sooner.
_TRAINING = Recipe(
    sensor=None,
    population=CHANGEABLE,
    enrolment_frames=5,
    enrolment_mm=(450, 750),
    visits=5,
    visit_frames=2,
    visit_mm=(450, 850),
    turn_deg=22,
    elevation_deg=15,
    expressive=0.7,
    noise=0.5,
    varied=0.75,
)
_MEMBERS = Recipe(enrolment_frames=10, visits=1, visit_frames=6, noise=0.63)
_STRANGERS = replace(_MEMBERS, enrolment_frames=0)
_SHIPPED_COUNTS_FOR = 100
_MIN_FACES = 24

_Step = TypeVar("_Step", bound=Callable[..., Any])


@dataclass(frozen=True)
class Run:
    """`real` people and `photographs` set the thresholds, and teach the model nothing. Without the
    `networks`, the network's threshold is carried over from the shipped model."""

    seed: int = 0
    real: Sequence[Subject] = ()
    cache: Path | None = None
    networks: Networks | None = None
    photographs: Path | None = None

    def cached(self, work: _Step) -> _Step:
        return cast(_Step, Memory(self.cache, verbose=0).cache(work))


def train_on_simulated(heads: Heads, people: int, run: Run) -> Model:
    shipped, heads = Model.load(), heads.checked()
    photographs = _photographs(shipped, run)
    mean_face = reference.from_facekit(heads, people, run.seed, shipped.reference.skin_classifier)
    finder, same_head = shipped.finder, shipped.same_head
    if people >= _MIN_FOR_TRACKING:
        finder, same_head = run.cached(learn_tracking)(heads, mean_face, people, run.seed)
        mean_face = finder.reference

    pictured = simulated(heads, _TRAINING, people, run.seed, FOR_TRAINING)
    plain = simulated(heads, replace(_TRAINING, picture=None), people, run.seed, FOR_TRAINING)
    subjects = pictured[: picture.PEOPLE] + plain[picture.PEOPLE :]
    start = replace(shipped, finder=finder, same_head=same_head)
    model = _learn(start, mean_face, _gather(start, mean_face, subjects, run), run.seed)

    pairs = stranger_pairs(model.with_networks(run.networks), run.real) if run.real else []
    may_fall = len(run.real) >= MIN_TRAINING_PEOPLE
    if may_fall:
        model = replace(model, calibration=measure_strangers(model.calibration, pairs))
    count = min(200, people)
    held_back = partial(simulated, heads, count=4 * count, seed=run.seed, use=FOR_CALIBRATION)
    members, strangers = held_back(_MEMBERS)[:count], held_back(_STRANGERS)[count:]
    calibration = fit_tails(model, members, strangers, photographs)
    return replace(
        model, calibration=set_floors(calibration, pairs, may_fall) if pairs else calibration
    )


def train_on_captures(subjects: Sequence[Subject], run: Run) -> Model:
    """A third of the people are held back to set the thresholds."""
    if len(subjects) < MIN_TRAINING_PEOPLE:
        raise FacelatchError(f"training takes {MIN_TRAINING_PEOPLE} people, not {len(subjects)}")
    shuffled = [subjects[n] for n in np.random.default_rng(run.seed).permutation(len(subjects))]
    cut = max(MIN_PEOPLE, len(subjects) // 3)
    held_back, taught = shuffled[:cut], shuffled[cut:]

    shipped = Model.load()
    photographs, start = _photographs(shipped, run), shipped.reference
    maps = [faces.depths_mm(start) for faces in _gather(shipped, start, taught, run)]
    mean_face = reference.learn(maps, start, _SHIPPED_COUNTS_FOR)
    model = _learn(shipped, mean_face, _gather(shipped, mean_face, taught, run), run.seed)
    calibration = fit_tails(model, held_back, (), photographs)
    for real in filter(None, (held_back, run.real)):
        pairs = stranger_pairs(model.with_networks(run.networks), real)
        calibration = set_floors(calibration, pairs, may_fall=False)
    return replace(model, calibration=calibration)


def learn_tracking(
    heads: Heads, mean_face: Reference, people: int, seed: int
) -> tuple[Finder, SameHead]:
    """The parts that need the simulator's truth: skin, the one-head test and the finder."""
    numbers = range(min(people, _MOST_FOR_FOLLOWING))
    stays = list(each(partial(draw_stay, heads, mean_face, seed), numbers, "Drawing stays"))
    mean_face = replace(mean_face, skin_classifier=learn_skin(stays, mean_face, seed))
    same_head = learn_same_head(stays, mean_face, seed)
    return learn_finder(heads, mean_face, min(people, _MOST_FOR_FINDING), seed), same_head


def _photographs(shipped: Model, run: Run) -> Array | None:
    """Read first, so that a wrong folder is not found out after half an hour."""
    if run.photographs is None:
        return None
    return stranger_likenesses(shipped.with_networks(run.networks), run.photographs)


def _gather(
    start: Model, mean_face: Reference, subjects: Sequence[Subject], run: Run
) -> list[Faces]:
    gather = partial(run.cached(gather_faces), start.finder, mean_face)
    people = [one for one in each(gather, subjects, "Gathering faces") if one]
    if (count := sum(len(faces.behind_mm) for faces in people)) < _MIN_FACES:
        raise FacelatchError(
            f"only {count} usable faces of {len(people)} people were found: "
            "give more people, each enrolled in several poses"
        )
    return people


def _learn(start: Model, mean_face: Reference, people: Sequence[Faces], seed: int) -> Model:
    """It keeps `start`'s thresholds for now, and its picture coder if there are no pictures."""
    rng = np.random.default_rng(seed)
    encoder = OnnxEncoder(to_onnx(learn_encoders((f.depths_mm(mean_face) for f in people), rng)))
    described = each(partial(_measures, mean_face, encoder), people, "Describing faces", 50)
    measures = [one for both in described for one in both]
    with step("Learning the metric"):
        centre, metric = learn_metric(measures)
        hidden = draw_hidden_layer((np.vstack(measures[:500]) - centre) @ metric, rng)
    with step("Learning the picture's coder"):
        pictures = [f.pictures for f in people if f.pictures is not None][: picture.PEOPLE]
        gradients = GradientChannel(picture.learn_coder(pictures)) if pictures else start.gradients
    shape = ShapeChannel(mean_face, encoder, centre, metric)
    return replace(start, id="unsaved", shape=shape, gradients=gradients, hidden=hidden)


def _measures(mean_face: Reference, encoder: Encoder, faces: Faces) -> list[Array]:
    """Of the person, and of their mirror image, who is one more to learn from."""
    maps = list(zip(faces.depths_mm(mean_face), faces.skin / np.float32(255), strict=True))
    return [
        np.stack(
            [
                measure_shape(d[:, side].copy(), skin[:, side], mean_face, encoder)
                for d, skin in maps
            ]
        )
        for side in (slice(None), slice(None, None, -1))
    ]
