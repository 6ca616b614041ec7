"""The face's shape: LNDP codes and relief, projected to where two strangers are about 1 apart."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from facelatch.arrays import Array, unit
from facelatch.channels.channel import blended
from facelatch.face.face import Face
from facelatch.face.reference import Reference
from facelatch.features.encoder import Encoder
from facelatch.features.lndp import describe_patches, patch_shares

_NEVER_NEARER = 0.01  # squared, so that a copy of an enrolled view has a finite likeness
# An unusual enrolment may owe that to its camera or its owner's origin, which strangers share.
# Such people are taken to vary by this many times its excess, and to have this much of that in
# common. It has a cost besides.
_WIDENING, _SHARED, _UNUSUAL_COST = 2, 0.7, 0.15
# The rest is their own, up to what it comes to for the most unusual real face that was measured.
_MOST_OWN = 1.7
# A probe's noise is the likeliest of these multiples of an enrolment's.
_PROBE_NOISES = 2 * 1.7 ** np.arange(6, dtype=np.float32)
# A power of the variances, which keeps the few numbers that vary most from ruling a direction.
_EVENING = -3 / 8
# Far from the mean face all directions draw together, so two shapes' own distance bounds theirs.
_LEAST_CHORD = 1.6  # as a multiple of it, both squared


@dataclass(frozen=True, eq=False)
class Variation:
    """Less `middle` and after `whitening`, a visit strays from its enrolment alike in every
    direction. Then come the variances: of each number among people (`signal`), and of an
    enrolment's `noise` in any. Most enrolments are less `unusual` than this."""

    middle: Array
    whitening: Array
    signal: Array
    noise: float
    unusual: float

    @cached_property
    def _usual(self) -> Array:
        """Each number's variance among enrolments."""
        return self.signal + np.float32(self.noise)

    @cached_property
    def _evening(self) -> Array:
        return self._usual ** np.float32(_EVENING)

    def whitened(self, shapes: Array) -> Array:
        """As the other methods take them."""
        white: Array = (shapes - self.middle) @ self.whitening
        return white

    def unusualness(self, shapes: Array) -> Array:
        """The mean square, in enrolments' standard deviations from the mean face."""
        squares: Array = (np.square(shapes) / self._usual).mean(axis=-1)
        return squares

    def squared_chords(self, probe: Array, enrolled: Array) -> Array:
        """Between the directions in which shapes depart from the mean face. A covering changes
        those less than how far, and faces near the mean are not thereby near each other."""
        one, others = (unit((some - self.middle) * self._evening) for some in (probe, enrolled))
        squares: Array = np.square(one - others).sum(axis=1)
        return squares

    def log_ratio(self, probe: Array, enrolled: Array, unusualness: Array) -> Array:
        """For each of the enrolled (people, length), how much likelier the probe is as them than
        as a stranger of their kind, for each number. Noise speaks for neither."""
        beyond = _WIDENING * (unusualness - self.unusual).clip(0)
        shared, usual = np.maximum(_SHARED * beyond, beyond - _MOST_OWN), self._usual
        among_people = self.signal + np.outer(beyond, usual)

        def log_likelihood(in_common: Array) -> Array:
            repeats = in_common / (among_people + self.noise)
            variances = (
                among_people - repeats * in_common + self.noise * _PROBE_NOISES[:, None, None]
            )
            costs = np.square(probe - repeats * enrolled) / variances + np.log(variances)
            likeliest: Array = -costs.mean(axis=2).min(axis=0) / 2
            return likeliest

        ratio: Array = log_likelihood(among_people) - log_likelihood(np.outer(shared, usual))
        ratio -= _UNUSUAL_COST * np.log((unusualness / self.unusual).clip(1))
        return ratio


@dataclass(frozen=True, eq=False)
class ShapeChannel:
    """`metric` (measures, length) projects a face's measures, less `centre`. The likenesses are
    logarithms. `distance` is how many times closer the faces are than two strangers. `shape` is
    the ratio of likelihoods of probabilistic LDA, which tells noisy faces apart far better, but is
    held back for unusual ones. `direction` speaks for those. A model with no `variation` has only
    the first."""

    name: ClassVar[str] = "shape"
    needs_picture: ClassVar[bool] = False
    quick: ClassVar[bool] = True

    reference: Reference
    encoder: Encoder
    centre: Array
    metric: Array
    variation: Variation | None

    @property
    def record(self) -> np.dtype[np.void]:
        return np.dtype([("vector", "<f4", (self.metric.shape[1],))])

    def extract(self, face: Face) -> Array:
        measures = measure_shape(face.view.depth_mm, face.skin, self.reference, self.encoder)
        vector: Array = (measures - self.centre) @ self.metric
        return vector

    def pack(self, face: Face) -> tuple[Array]:
        return (self.extract(face),)

    def recall(self, records: Array) -> Array:
        mean: Array = records["vector"].mean(axis=0)
        return mean

    def compare(self, features: Array, records: Array, blends: Array) -> dict[str, Array]:
        enrolled = blended(blends, records["vector"])
        squares = np.square(features - enrolled).sum(axis=1)
        if not (variation := self.variation):
            return {"distance": _closeness(squares)}
        chords = variation.squared_chords(features, enrolled)
        used = np.abs(np.sign(blends))
        means = blended(used / used.sum(axis=1, keepdims=True), records["vector"])
        probe, means = variation.whitened(features), variation.whitened(means)
        return {
            "distance": _closeness(squares),
            "direction": _closeness(np.maximum(chords, _LEAST_CHORD * squares)),
            # A stereo camera's noise outweighs what the pose changes, so all views count alike.
            "shape": variation.log_ratio(probe, means, variation.unusualness(means)),
        }


def _closeness(squares: Array) -> Array:
    closeness: Array = -np.log(squares + _NEVER_NEARER) / 2
    return closeness


def measure_shape(depth_mm: Array, skin: Array, reference: Reference, encoder: Encoder) -> Array:
    """The patterns say how the surface folds; the relief, which they are blind to, how far. A
    patch's code counts for as much of it as was skin."""
    codes, shares = encoder.encode(describe_patches(depth_mm)), patch_shares(skin)
    weighted = codes.reshape(len(shares), -1) * np.sqrt(shares)[:, None]
    return np.concatenate([weighted.ravel(), reference.coarse_gaps_mm(depth_mm)])
