"""Learn the mender: from a view to the bare face at rest, where skin shows, and any mask."""

from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.face.align import locate, redraw
from facelatch.face.fuse import fuse
from facelatch.face.pose import Pose
from facelatch.face.reference import Reference
from facelatch.face.view import View, relief_maps
from facelatch.onnx_graph import OnnxGraph
from facelatch_trainer.subjects import Heads
from facelatch_trainer.training.convnet import INPUT, Layout, weights_of
from facelatch_trainer.training.descent import Weights, cross_entropy, descend, mirrored_by_chance
from facelatch_trainer.training.overlays import cloth, odd_things
from facelatch_trainer.training.stays import FRAMES_A_POSE, draw_stay
from facelatch_trainer.work import each

_WIDTHS, _CODE_LENGTH = (16, 32, 48, 32), 128
_PASSES, _DECAY, _PEAK_RATE = 12, 0.02, 6e-4
# Real faces have shapes that the simulator's lack, which the mender must not take for noise.
_SWELLING = 0.3
# Slopes tell people apart as well as depth does, though they are far smaller.
_SLOPES_WEIGHT = 20
# A camera smears a thin frame over the skin beside it, so that counts as worn too.
_SMEAR_MM, _WORN_SHARE = 2, 0.17
# Skin that lies this far from the bare face, over as wide a patch, is not at rest.
_MOVED_MM = 3
_ASKEW_DEG, _ASKEW_MM = 0.8, 0.6
_MATTERS = grid.halved(grid.blur(grid.FACE.astype(np.float32), 6)) + np.float32(0.02)


def learn_mender(heads: Heads, reference: Reference, people: int, seed: int) -> OnnxGraph:
    """It goes on from the reference's own, since learning from nothing takes a processor hours."""
    # Each odd number would wear the same as the one before.
    drawn = each(partial(_examples, heads, reference, seed), range(0, people, 2), "Drawing stays")
    examples = list(map(np.concatenate, zip(*drawn, strict=True)))
    layout = Layout((2, *grid.HALF_SIZE), seed)
    outputs = _lay_out(layout)

    def loss(weights: Weights, batch: list[jax.Array], key: jax.Array) -> jax.Array:
        mirroring, swelling = jax.random.split(key)
        relief, weight, bare, *labels = jnp.unstack(mirrored_by_chance(batch[0], mirroring), axis=1)
        # A blend of two others takes the face's place, so that no face is met twice.
        new = 0.8 * (jnp.roll(bare, 1, axis=0) - jnp.roll(bare, 2, axis=0))
        new += _SWELLING * _swellings(len(bare), swelling)
        maps = jnp.stack([(relief + new - bare) * (weight > 0), weight], axis=1)
        said, masked = layout.run(weights, maps, outputs)
        # The logarithm keeps the hopeless views from outweighing the rest.
        wrong = jnp.log(_size(said[:, 0] - new) / _size(new).mean() + 0.05)
        of_skin = cross_entropy(said[:, 1:], jnp.stack(labels, axis=1)) * _MATTERS
        of_masks = cross_entropy(masked.ravel(), batch[1])
        return wrong.mean() + 3 * of_skin.mean() + of_masks.mean()

    start = weights_of(reference.mender)
    learned = descend(loss, start, examples, _PASSES, _DECAY, "Learning to mend faces", _PEAK_RATE)
    return layout.built(learned, outputs)


def _size(reliefs: jax.Array) -> jax.Array:
    slopes = jnp.square(jnp.array(jnp.gradient(reliefs, axis=(1, 2)))).sum(axis=0)
    return ((_SLOPES_WEIGHT * slopes + jnp.square(reliefs)) * _MATTERS).mean(axis=(1, 2))


def _swellings(count: int, key: jax.Array) -> jax.Array:
    """Smooth fields of about 1, nearly the same on both sides."""
    (rows, columns), fields = grid.HALF_SIZE, jnp.zeros(())
    for grain, part in zip((2, 4), jax.random.split(key), strict=True):
        coarse = jax.random.normal(part, (count, rows // grain, columns // grain)) * grain / 4
        fields += jax.image.resize(coarse, (count, rows, columns), "cubic")
    return 0.85 * fields + 0.45 * fields[..., ::-1]


def _lay_out(layout: Layout) -> list[str]:
    """A U-Net with a dense layer at its waist, where the whole face is seen."""
    levels = [layout.rectify(layout.placed(layout.convolve(INPUT, _WIDTHS[0])))]
    for width in _WIDTHS[1:]:
        levels.append(layout.rectify(layout.convolve(levels[-1], width, stride=2)))
    top = code = layout.gather(levels[-1], _CODE_LENGTH)
    for level, width in zip(levels[:0:-1], _WIDTHS[:0:-1], strict=True):
        top = layout.rectify(layout.convolve(layout.rectify(layout.spread_onto(top, level)), width))
    top = layout.rectify(layout.spread_onto(top, levels[0]))
    return [layout.convolve(top, 3), layout.gather(layout.rectify(code), 1)]


def _examples(heads: Heads, reference: Reference, seed: int, number: int) -> tuple[Array, Array]:
    """Maps (n, 5, rows, columns) of the input, the bare face, the skin and what is at rest, and
    which are masked. All of a stay is fused, as an enrolment is, and each pose alone, as a
    visit is."""
    stay, rng = draw_stay(heads, reference, seed, number), np.random.default_rng([seed, number])
    # What is worn goes through the fusing and the registration as the picture would.
    frames = [
        replace(v, picture=w, kind="infrared") for v, w in zip(stay.views, stay.worn, strict=True)
    ]
    poses = [frames[n : n + FRAMES_A_POSE] for n in range(0, len(frames), FRAMES_A_POSE)]
    views = [fuse(group, reference.depth_mm) for group in (frames, *poses, frames[:1])]
    some = [views[n] for n in rng.permutation(len(views))[:4]]
    views += [odd_things(view, rng) for view in some[:3]] + [cloth(view, rng) for view in some[3:]]
    bare = grid.halved(reference.relief(stay.bare_mm))
    maps = []
    for view in (_registered(view, reference, rng) for view in views):
        assert view.picture is not None
        skin = view.seen & (grid.blur(view.picture, _SMEAR_MM) < _WORN_SHARE)
        moved_mm = grid.blur_within(
            (view.depth_mm - stay.bare_mm) * reference.slant, skin.astype(np.float32), _MOVED_MM
        )
        labels = (grid.halved(one.astype(np.float32)) for one in (skin, abs(moved_mm) < _MOVED_MM))
        maps.append([*relief_maps(view, reference), bare, *labels])
    return np.array(maps, np.float16), np.arange(len(views)) == len(views) - 1


def _registered(view: View, reference: Reference, rng: Generator) -> View:
    """Often a little askew, as a view is that was registered to another."""
    pose, (turn, shift) = locate(view, reference.supple), rng.normal(0, rng.random(), (2, 3))
    askew = Rotation.from_rotvec(turn * _ASKEW_DEG, degrees=True).as_matrix()
    return redraw(view, Pose(pose.rotation @ askew, pose.nose_mm + shift * _ASKEW_MM))
