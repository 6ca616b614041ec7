"""Training, from people to a calibrated model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from joblib import Memory

from facelatch.arrays import Array
from facelatch.errors import FacelatchError
from facelatch.face.reference import Reference
from facelatch.features.encoder import Encoder, OnnxEncoder
from facelatch.features.signature import Describer, shape_features
from facelatch.model import Model
from facelatch_trainer.evaluation.strangers import MIN_PEOPLE, stranger_pairs
from facelatch_trainer.subjects import FOR_CALIBRATION, FOR_TRAINING, Recipe, Subject, simulated
from facelatch_trainer.training import calibrate, picture, reference
from facelatch_trainer.training.encoder import learn_encoders, to_onnx
from facelatch_trainer.training.faces import Faces, gather_faces
from facelatch_trainer.training.metric import draw_hidden_layer, learn_metric
from facelatch_trainer.work import each, step

MIN_TRAINING_PEOPLE = 10
# Few frames with little noise stand for many with more, and render sooner.
_TRAINING = Recipe(
    sensor=None,
    enrolment_frames=5,
    enrolment_mm=(450, 750),
    visits=4,
    visit_frames=2,
    visit_mm=(450, 850),
    turn_deg=22,
    expressive=0.7,
    noise=0.5,
    varied=0.75,
)
_MEMBERS = Recipe(enrolment_frames=10, visits=1, visit_frames=6, noise=0.63)
_STRANGERS = replace(_MEMBERS, enrolment_frames=0)
_SHIPPED_COUNTS_FOR = 100
_MIN_FACES = 24


@dataclass(frozen=True)
class Run:
    """`real` people set the thresholds, and teach the model nothing."""

    seed: int = 0
    real: Sequence[Subject] = ()
    cache: Path | None = None


def train_on_simulated(heads: Path, people: int, run: Run) -> Model:
    mean_face = reference.from_facekit(heads, people, run.seed)
    pictured = simulated(heads, _TRAINING, people, run.seed, FOR_TRAINING)
    plain = simulated(heads, replace(_TRAINING, picture=False), people, run.seed, FOR_TRAINING)
    subjects = pictured[: picture.PEOPLE] + plain[picture.PEOPLE :]
    model = _learn(mean_face, _gather(mean_face, subjects, run), run.seed)

    members = min(200, people)
    held_back = partial(simulated, heads, count=4 * members, seed=run.seed, use=FOR_CALIBRATION)
    model = calibrate.fit_model_side(
        model, held_back(_MEMBERS)[:members], held_back(_STRANGERS)[members:]
    )
    return _with_floors(model, run.real, may_fall=len(run.real) >= MIN_TRAINING_PEOPLE)


def train_on_captures(subjects: Sequence[Subject], run: Run) -> Model:
    """A third of the people are held back to set the thresholds."""
    if len(subjects) < MIN_TRAINING_PEOPLE:
        raise FacelatchError(f"training takes {MIN_TRAINING_PEOPLE} people, not {len(subjects)}")
    shuffled = [subjects[n] for n in np.random.default_rng(run.seed).permutation(len(subjects))]
    cut = max(MIN_PEOPLE, len(subjects) // 3)
    held_back, taught = shuffled[:cut], shuffled[cut:]

    start = Model.load().reference
    maps = [faces.depths_mm(start) for faces in _gather(start, taught, run)]
    mean_face = reference.learn(maps, start, _SHIPPED_COUNTS_FOR)
    model = _learn(mean_face, _gather(mean_face, taught, run), run.seed)
    model = calibrate.fit_model_side(model, held_back, ())
    return _with_floors(_with_floors(model, held_back, may_fall=False), run.real, may_fall=False)


def _gather(mean_face: Reference, subjects: Sequence[Subject], run: Run) -> list[Faces]:
    gather: Callable[..., Faces | None] = Memory(run.cache, verbose=0).cache(gather_faces)
    bare = replace(mean_face)  # without what it has worked out, which would change the cache's key
    people = [one for one in each(partial(gather, bare), subjects, "Gathering faces") if one]
    if (count := sum(len(faces.behind_mm) for faces in people)) < _MIN_FACES:
        raise FacelatchError(
            f"only {count} usable faces of {len(people)} people were found: "
            "give more people, each enrolled in several poses"
        )
    return people


def _learn(mean_face: Reference, people: Sequence[Faces], seed: int) -> Model:
    """With the shipped model's thresholds for a start, and its picture coder if there are no
    pictures to learn from."""
    rng, shipped = np.random.default_rng(seed), Model.load()
    encoder = OnnxEncoder(to_onnx(learn_encoders((f.depths_mm(mean_face) for f in people), rng)))
    features = list(each(partial(_features, mean_face, encoder), people, "Describing faces", 50))
    with step("Learning the metric"):
        centre, metric = learn_metric(features)
        hidden = draw_hidden_layer((np.vstack(features[:500]) - centre) @ metric, rng)
    with step("Learning the picture's coder"):
        pictures = [f.pictures for f in people if f.pictures is not None][: picture.PEOPLE]
        coder = picture.learn_coder(pictures) if pictures else shipped.describer.picture_coder
    describer = Describer(mean_face, encoder, centre, metric, coder)
    return Model("unsaved", describer, hidden, shipped.calibration)


def _features(mean_face: Reference, encoder: Encoder, faces: Faces) -> Array:
    return np.stack([shape_features(one, mean_face, encoder) for one in faces.depths_mm(mean_face)])


def _with_floors(model: Model, real: Sequence[Subject], may_fall: bool) -> Model:
    if not real:
        return model
    pairs = stranger_pairs(model, real)
    return replace(model, calibration=calibrate.set_floors(model.calibration, pairs, may_fall))
