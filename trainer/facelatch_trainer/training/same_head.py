"""Learn whether two views are of one head."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from numpy.random import Generator

from facelatch.arrays import Array
from facelatch.face.align import locate, redraw
from facelatch.face.fuse import fuse
from facelatch.face.reference import Reference
from facelatch.face.same_head import Glimpse, SameHead
from facelatch_trainer.subjects import Heads
from facelatch_trainer.training.convnet import INPUT, Layout
from facelatch_trainer.training.descent import Weights, cross_entropy, descend, mirrored_by_chance
from facelatch_trainer.training.stays import Stay, draw_stay
from facelatch_trainer.work import each

_ANCHORS_A_STAY, _PAIRS_AN_ANCHOR = 4, 3
_WIDTHS, _PASSES, _DECAY = (16, 32, 32), 16, 0.1


def learn_same_head(heads: Heads, reference: Reference, people: int, seed: int) -> SameHead:
    work = partial(_look_alikes, heads, reference, seed)
    pairs = np.concatenate(list(each(work, range(0, people, 2), "Drawing look-alikes")))
    layout, top = Layout(pairs.shape[1:], seed), INPUT
    for width in _WIDTHS:
        top = layout.rectify(layout.convolve(top, width, 5 if top == INPUT else 3, stride=2))
    outputs = [layout.gather(layout.rectify(layout.gather(top, _WIDTHS[-1])), 1)]

    def loss(weights: Weights, batch: list[jax.Array], key: jax.Array) -> jax.Array:
        (maps, two), keys = batch, jax.random.split(key, 4)
        seen, gaps, one, other = jnp.unstack(mirrored_by_chance(maps, keys[0]), axis=1)
        swapped, pictured = jax.random.bernoulli(keys[1], shape=(2, len(maps), 1, 1))
        pictures = jnp.where(swapped, jnp.stack([other, one]), jnp.stack([one, other]))
        # Skins differ in contrast, and cameras in grain.
        contrast, grain = jax.random.uniform(keys[2], (2, len(maps), 1, 1))
        noise = 0.05 * grain * jax.random.normal(keys[3], pictures.shape)
        pictures = ((0.5 + contrast) * pictures + noise) * seen * pictured
        maps = jnp.stack([seen, jnp.where(swapped, -gaps, gaps), *pictures], axis=1)
        return cross_entropy(layout.run(weights, maps, outputs)[0].ravel(), two).mean()

    examples = [pairs, np.arange(len(pairs)) % 2]
    learned = descend(loss, layout.weights, examples, _PASSES, _DECAY, "Learning to tell heads")
    return SameHead(reference, layout.built(learned, outputs))


def _look_alikes(heads: Heads, reference: Reference, seed: int, number: int) -> Array:
    one, other = (draw_stay(heads, reference, seed, number + n) for n in range(2))
    rng = np.random.default_rng([seed, number])
    return np.concatenate([_pairs(*two, reference, rng) for two in ((one, other), (other, one))])


def _pairs(own: Stay, other: Stay, reference: Reference, rng: Generator) -> Array:
    """A few views fused, as a track has them, against one or a few more: of the same person and of
    the other by turns."""
    pairs = []
    for _ in range(_ANCHORS_A_STAY):
        # In the order taken, or not: a stay's frames come two to a pose.
        order = np.arange(len(own.views)) if rng.random() < 0.3 else rng.permutation(len(own.views))
        count = int(rng.choice([1, 1, 2, 3, 5]))
        anchor = fuse([own.views[n] for n in order[:count]], reference.depth_mm)
        surface = reference.surface_of(anchor.depth_mm, anchor.seen)
        glimpse = Glimpse.of(anchor, reference)
        for start in range(count, count + _PAIRS_AN_ANCHOR):
            chosen = order[start : start + int(rng.choice([1, 1, 3]))]
            for stay in (own, other):
                view = fuse([stay.views[n] for n in chosen], reference.depth_mm)
                # An enrolment's views are registered to a third, and so less well to each other.
                if rng.random() < 0.7:
                    view = redraw(view, locate(view, surface))
                pairs.append(Glimpse.of(view, reference).beside(glimpse))
    return np.array(pairs, np.float16)
