"""Learn the finder from simulated heads in every pose and dress, and from clutter."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from facelatch.arrays import Array
from facelatch.capture.frame import Frame
from facelatch.face import propose
from facelatch.face.find import Finder, fit_cues, fit_head
from facelatch.face.pose import Pose, upright_axes
from facelatch.face.propose import Proposer, find_places, sample_patches, thinned
from facelatch.face.reference import Reference
from facelatch_trainer.simulator.appearance import CHANGEABLE
from facelatch_trainer.simulator.clutter import draw_clutter, draw_furnished, draw_hand
from facelatch_trainer.simulator.lighting import Lighting
from facelatch_trainer.simulator.noise import smooth_noise
from facelatch_trainer.simulator.render import Figure
from facelatch_trainer.simulator.renderer import Renderer
from facelatch_trainer.simulator.scene import Scene, shoot
from facelatch_trainer.subjects import FOR_FINDING, Heads, draw_sensor
from facelatch_trainer.training.perceptron import fit_perceptron
from facelatch_trainer.work import each

_HEADS_A_SEED, _CLUTTER_A_SEED = 4, 4
_DISTANCE_MM = (330, 1450)
_MASKED, _HAND_OVER, _HAND_BESIDE, _BEFORE_CLUTTER, _WHOLE_FRAME = 0.15, 0.08, 0.1, 0.2, 0.12
_LEANING = 0.25
# A place within the first distance of the nose should be proposed, and none beyond the second.
_AT_THE_NOSE_MM, _OFF_THE_NOSE_MM = 20, 42
_EXAMPLES_A_FRAME = 8
_NOTHING_A_FRAME = 100
_PASSES = 12
# A registration is right within the first of each pair, and wrong beyond the second.
_ON_THE_HEAD_MM = 60
_RIGHT_MM, _WRONG_MM, _RIGHT_DEG, _WRONG_DEG = 16, 26, 16, 28


@dataclass(frozen=True, eq=False)
class _Example:
    """`pose` is None if there is no head. `readable` is None where either answer would do."""

    frame: Frame
    pose: Pose | None
    readable: bool | None


def learn_finder(heads: Heads, reference: Reference, people: int, seed: int) -> Finder:
    """The verifier learns from other frames than the proposer, so it meets its real mistakes."""
    seeds = [(seed, FOR_FINDING, n) for n in range(people)]
    cut = len(seeds) // 2
    parts = each(partial(_patches, heads), seeds[:cut], "Drawing heads and clutter")
    noses, targets, others = map(np.vstack, zip(*parts, strict=True))
    noses, targets = np.vstack([noses, _mirrored(noses)]), np.vstack([targets, targets])
    targets[len(targets) // 2 :, [0, 4, 5]] *= -1
    others[::2] = _mirrored(others[::2])
    patches = np.vstack([noses, others])
    at_a_nose = np.arange(len(patches))[:, None] < len(noses)
    proposer = Proposer(
        fit_perceptron(
            patches, at_a_nose, (64, 32), _PASSES, 0.05, seed, "Learning to propose heads"
        ),
        fit_perceptron(
            noses, targets, (96, 48), 5 * _PASSES, 0.05, seed, "Learning to locate them"
        ),
    )
    tried = each(partial(_fits, heads, reference, proposer), seeds[cut:], "Trying its proposals")
    cues, answers = map(np.array, zip(*chain.from_iterable(tried), strict=True))
    verifier = fit_perceptron(cues, answers, (32,), _PASSES, 1.5, seed, "Learning to verify them")
    return Finder(reference, proposer, verifier)


def _patches(heads: Heads, seed: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """Patches at noses, what the locator should say of them, and patches elsewhere."""
    rng = np.random.default_rng([*seed, 1])
    noses, others = ([np.zeros((0, propose.SIDE**2), np.float16)] for _ in range(2))
    targets = [np.zeros((0, 6))]
    for example in _examples(heads, seed):
        scene = thinned(example.frame)
        places_mm, apart_mm = rng.permutation(find_places(scene)), np.inf
        if pose := example.pose:
            sight = pose.nose_mm / pose.distance_mm
            apart_mm = np.linalg.norm(np.cross(places_mm - pose.nose_mm, sight), axis=1)
            behind_mm = (places_mm - pose.nose_mm) @ sight
            at_nose = places_mm[
                (apart_mm < _AT_THE_NOSE_MM) & (np.abs(behind_mm) < _OFF_THE_NOSE_MM)
            ]
            at_nose = at_nose[:_EXAMPLES_A_FRAME]
            if len(at_nose):
                noses.append(sample_patches(scene, at_nose).astype(np.float16))
                targets.append(np.array([_way_to(pose, place) for place in at_nose]))
        elsewhere = places_mm[np.broadcast_to(apart_mm > _OFF_THE_NOSE_MM, len(places_mm))]
        if len(elsewhere):
            others.append(sample_patches(scene, elsewhere[:_NOTHING_A_FRAME]).astype(np.float16))
    return np.vstack(noses), np.vstack(targets).astype(np.float32), np.vstack(others)


def _way_to(pose: Pose, place_mm: Array) -> Array:
    axes = upright_axes(place_mm)
    to_nose = (pose.nose_mm - place_mm) @ axes / propose.NOSE_UNIT_MM
    turn = Rotation.from_matrix(axes.T @ pose.rotation).as_rotvec() / propose.TURN_UNIT
    return np.append(to_nose.clip(-6, 6), turn)


def _mirrored(patches: Array) -> Array:
    return patches.reshape(-1, propose.SIDE, propose.SIDE)[:, :, ::-1].reshape(patches.shape)


def _fits(
    heads: Heads, reference: Reference, proposer: Proposer, seed: tuple[int, ...]
) -> list[tuple[Array, tuple[int, bool]]]:
    """For each registration, its cues and two answers: 1 if it found a face, 0 if not, and -1 if
    either would do; and whether it began on a head."""
    fits = []
    for example in _examples(heads, seed):
        scene, truth = thinned(example.frame), example.pose
        for proposal in proposer.propose(scene, -np.inf, None):
            if head := fit_head(example.frame, scene, reference, proposal.pose):
                off_mm = head.pose.apart_mm(truth) if truth else np.inf
                off_deg = head.pose.apart_deg(truth) if truth else np.inf
                right = example.readable and off_mm < _RIGHT_MM and off_deg < _RIGHT_DEG
                wrong = example.readable is False or off_mm > _WRONG_MM or off_deg > _WRONG_DEG
                on_head = truth is not None and proposal.pose.apart_mm(truth) < _ON_THE_HEAD_MM
                cues = fit_cues(head.fit, proposal.log_odds).astype(np.float16)
                fits.append((cues, (1 if right else 0 if wrong else -1, on_head)))
    return fits


def _examples(heads: Heads, seed: tuple[int, ...]) -> Iterator[_Example]:
    rng = np.random.default_rng(seed)
    person = heads.draw_person(rng, varied=rng.random() < 0.85)
    for _ in range(_HEADS_A_SEED):
        scene, readable = _draw_scene(rng)
        shot = next(shoot(heads.kit, person, scene, rng))
        yield _Example(_holed(shot.frame, rng), shot.pose, readable)
    for _ in range(_CLUTTER_A_SEED):
        pose = Pose(
            np.eye(3), np.array([*rng.uniform(-0.2, 0.2, 2), 1]) * rng.uniform(*_DISTANCE_MM)
        )
        whole = rng.random() < _WHOLE_FRAME
        renderer = Renderer(draw_sensor(rng), pose.nose_mm, Lighting(), whole, rng)
        frame = renderer.render([(Figure(draw_furnished(rng)), pose)], None)[0]
        yield _Example(_holed(frame, rng), None, False)


def _draw_scene(rng: Generator) -> tuple[Scene, bool | None]:
    appearance = CHANGEABLE.on_a_day(CHANGEABLE.usual(rng), rng)
    readable: bool | None = True
    held, luck = [], rng.random()
    if luck < _MASKED:
        appearance, readable = replace(appearance, masked=True), False
    elif luck < _MASKED + _HAND_OVER:
        held, readable = [draw_hand(rng).moved(rng.normal((0, 70, -35), (25, 20, 6)))], None
    elif luck < _MASKED + _HAND_OVER + _HAND_BESIDE:
        beside_mm = rng.choice([-1, 1]) * rng.uniform(130, 220)
        held = [draw_hand(rng).moved(rng.normal((beside_mm, 30, -30), (1, 60, 60)))]
    if rng.random() < _BEFORE_CLUTTER:
        held.append(draw_clutter(rng).moved(rng.normal((0, 0, 260), (130, 80, 20))))
    scene = Scene(
        draw_sensor(rng),
        frames=1,
        distance_mm=float(np.exp(rng.uniform(*np.log(_DISTANCE_MM)))),
        yaw_deg=float(np.clip(rng.normal(0, 27), -65, 65)),
        pitch_deg=float(np.clip(rng.normal(0, 14), -35, 35)),
        lean_deg=rng.uniform(-35, 35) * (rng.random() < _LEANING),
        elevation_deg=rng.uniform(-18, 18),
        expression=rng.random() * (rng.random() < 0.5),
        appearance=appearance,
        held=tuple(held),
        picture=None,
        whole=rng.random() < _WHOLE_FRAME,
    )
    return scene, readable


def _holed(frame: Frame, rng: Generator) -> Frame:
    """Some cameras lose patches of skin and hair, in the sun or at a glancing angle."""
    if rng.random() > 0.4:
        return frame
    rows, columns = np.nonzero(frame.depth)
    depth = frame.depth.copy()
    dim = depth > np.percentile(depth[rows, columns], 2) + rng.uniform(70, 250) / frame.unit_mm
    depth[dim & (smooth_noise(rng, depth.shape, rng.uniform(0.5, 6)) > rng.uniform(-0.7, 2))] = 0
    for index in rng.integers(len(rows), size=rng.integers(40)):
        down, across = (rng.uniform(2, 11, 2) * frame.lens.fx / 600).astype(int)
        depth[
            rows[index] : rows[index] + 2 * down, columns[index] : columns[index] + 2 * across
        ] = 0
    return replace(frame, depth=depth)
