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
from facelatch.features.encoder import Encoder, OnnxEncoder
from facelatch.matching.calibration import LOOKS_AT, Calibration
from facelatch.model import Model
from facelatch.networks import Networks
from facelatch_trainer.evaluation.photographs import stranger_likenesses
from facelatch_trainer.evaluation.strangers import MIN_PEOPLE, Pairs, compare_everyone
from facelatch_trainer.subjects import FOR_CALIBRATION, FOR_TRAINING, Heads, Subject, simulated
from facelatch_trainer.training import calibrate, fusion, picture, reference
from facelatch_trainer.training.encoder import learn_encoders, to_onnx
from facelatch_trainer.training.faces import Faces, faces_of
from facelatch_trainer.training.metric import draw_hidden_layer, learn_metric
from facelatch_trainer.training.recipes import CALIBRATION, TRAINING
from facelatch_trainer.training.shares import learn_shares
from facelatch_trainer.training.takes import Takes, gather_takes
from facelatch_trainer.training.tracking import learn_tracking
from facelatch_trainer.training.trials import Trials, try_people
from facelatch_trainer.work import each, step

MIN_TRAINING_PEOPLE = 10
# Fewer teach finding, following, mending or fusion worse than the shipped model knows them.
_MIN_FOR_TRACKING, _MIN_VISITS = 500, 200
_MOST_HELD_BACK = 400
_SHIPPED_COUNTS_FOR = 100
_MIN_FACES = 24

_Step = TypeVar("_Step", bound=Callable[..., Any])
Gather = Callable[[Subject], Takes]


@dataclass(frozen=True)
class Run:
    """`real` people and `photographs` set the thresholds, and teach the model nothing. Without the
    `networks`, their calibration is carried over from the shipped model, and without
    `new_finder`, its reference face, finder and quick one-head test."""

    seed: int = 0
    real: Sequence[Subject] = ()
    cache: Path | None = None
    networks: Networks | None = None
    photographs: Path | None = None
    new_finder: bool = False

    def cached(self, work: _Step) -> _Step:
        return cast(_Step, Memory(self.cache, verbose=0).cache(work))

    def gatherer(self, finder: Finder, looks_at: Sequence[int] = ()) -> Gather:
        return partial(self.cached(gather_takes), finder, looks_at)


def train_on_simulated(heads: Heads, people: int, run: Run) -> Model:
    start, heads = Model.load(), heads.checked()
    photographs = _photographs(start, run)
    if people >= _MIN_FOR_TRACKING:
        finder, same_head = run.cached(learn_tracking)(
            start.finder, start.same_head, heads, people, run.seed, run.new_finder
        )
        start = replace(start, finder=finder, same_head=same_head)
    taught = simulated(heads, TRAINING, people, run.seed, FOR_TRAINING)
    count = min(max(people // 4, MIN_TRAINING_PEOPLE), _MOST_HELD_BACK)
    held_back = simulated(heads, CALIBRATION, count, run.seed, FOR_CALIBRATION)

    mean_face = start.finder.reference
    model = _learn(
        start, mean_face, _faces(run.gatherer(start.finder), mean_face, taught), run.seed
    )
    return _calibrated(model, held_back, run.real, photographs, run)


def train_on_captures(subjects: Sequence[Subject], run: Run) -> Model:
    """A third of the people are held back to set the thresholds."""
    if len(subjects) < MIN_TRAINING_PEOPLE:
        raise FacelatchError(f"training takes {MIN_TRAINING_PEOPLE} people, not {len(subjects)}")
    shuffled = [subjects[n] for n in np.random.default_rng(run.seed).permutation(len(subjects))]
    cut = max(MIN_PEOPLE, len(subjects) // 3)
    held_back, taught = shuffled[:cut], shuffled[cut:]

    shipped = Model.load()
    photographs, start = _photographs(shipped, run), shipped.reference
    gather = run.gatherer(shipped.finder)
    maps = [faces.depths_mm(start) for faces in _faces(gather, start, taught)]
    mean_face = reference.learn(maps, start, _SHIPPED_COUNTS_FOR)
    model = _learn(shipped, mean_face, _faces(gather, mean_face, taught), run.seed)
    model = _calibrated(model, held_back, (), photographs, run)
    calibration = model.calibration
    for real in filter(None, (held_back, run.real)):
        strangers = compare_everyone(model.with_networks(run.networks), real).strangers
        calibration = calibrate.set_floors(calibration, strangers, may_fall=False)
    return replace(model, calibration=calibration)


def _calibrated(
    model: Model,
    held_back: Sequence[Subject],
    real: Sequence[Subject],
    photographs: Array | None,
    run: Run,
) -> Model:
    gather = run.gatherer(model.finder, LOOKS_AT)
    equipped, trials = try_people(model.with_networks(run.networks), held_back, gather)
    pairs = compare_everyone(equipped, real) if real else Pairs()
    enough_real = len(real) >= MIN_TRAINING_PEOPLE
    calibration = calibration_from(model.calibration, trials, pairs, enough_real, photographs)
    return replace(model, shape=equipped.shape, calibration=calibration)


def calibration_from(
    calibration: Calibration,
    trials: Trials,
    pairs: Pairs,
    enough_real: bool,
    photographs: Array | None,
) -> Calibration:
    """Whatever there are too few people to measure stays as it is, and the floors rise."""
    looks = [look for visit in trials.visits for look in visit]
    real, own = pairs.strangers, [look.own for look in looks]
    enough_visits = len(trials.visits) >= _MIN_VISITS
    if looks:
        calibration = fusion.measure_shapes(calibration, [look.shapes for look in looks])
    if enough_real:
        calibration = fusion.measure_strangers(calibration, real)
    else:
        calibration = calibrate.raised(calibration, calibrate.UNMEASURED)
    if photographs is not None:
        calibration = fusion.widen_the_network(calibration, photographs)
    if enough_visits:
        calibration = fusion.learn_members(calibration, own)
    if enough_visits and enough_real:  # other shares need floors that are measured for them
        rivals = [one for look in looks for one in look.rivals]
        calibration = learn_shares(calibration, real, rivals, [own, pairs.members])
    if real:
        calibration = calibrate.set_floors(calibration, real, may_fall=enough_real)
    if enough_visits:
        calibration = calibrate.set_by_trials(calibration, trials)
    return calibrate.cover_real_strangers(calibration, real) if real else calibration


def _photographs(shipped: Model, run: Run) -> Array | None:
    """Read first, so that a wrong folder is not found out after half an hour."""
    if run.photographs is None:
        return None
    return stranger_likenesses(shipped.with_networks(run.networks), run.photographs)


def _faces(gather: Gather, mean_face: Reference, subjects: Sequence[Subject]) -> list[Faces]:
    made = each(partial(_faces_of, gather, mean_face), subjects, "Gathering faces")
    people = [faces for faces in made if faces]
    if (count := sum(len(faces.behind_mm) for faces in people)) < _MIN_FACES:
        raise FacelatchError(
            f"only {count} usable faces of {len(people)} people were found: "
            "give more people, each enrolled in several poses"
        )
    return people


def _faces_of(gather: Gather, mean_face: Reference, subject: Subject) -> Faces | None:
    return faces_of(gather(subject), mean_face)


def _learn(start: Model, mean_face: Reference, people: Sequence[Faces], seed: int) -> Model:
    """It keeps `start`'s thresholds for now, and its picture coder if there are no pictures."""
    rng = np.random.default_rng(seed)
    encoder = OnnxEncoder(to_onnx(learn_encoders((f.depths_mm(mean_face) for f in people), rng)))
    described = each(partial(_measures, mean_face, encoder), people, "Describing faces", 50)
    measures = [one for both in described for one in both]
    with step("Learning the metric"):
        centre, metric, variation = learn_metric(measures)
        hidden = draw_hidden_layer((np.vstack(measures[:500]) - centre) @ metric, rng)
    with step("Learning the picture's coder"):
        pictures = [f.pictures for f in people if f.pictures is not None][: picture.PEOPLE]
        coder = picture.learn_coder(pictures, rng) if pictures else start.gradients.coder
    shape = ShapeChannel(mean_face, encoder, centre, metric, variation)
    gradients = GradientChannel(coder)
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
