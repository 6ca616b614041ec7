"""How alike a visitor and one enrolled person are, in shape and in picture."""

from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array
from facelatch.features.gradients import unit
from facelatch.features.signature import Signature
from facelatch.features.template import Template
from facelatch.matching.calibration import Channel

_NEAR_POSE_DEG = 20
_POSE_RIDGE_DEG2 = 30
_WORST_PATCHES = 0.1
_SHAPE_SHARE = 0.45
# Squared distance that is added for what a capture cannot show, so that hiding part of a face,
# or standing where the camera is noisy, never brings anyone closer.
_DOUBT_AT_BEST, _DOUBT_COVERED, _DOUBT_A_MM2 = 0.005, 0.1, 0.05


@dataclass(frozen=True)
class Likeness:
    """`shape` is the logarithm of how many times closer than two strangers the faces are.
    `picture` is the patches' mean correlation, as Fisher's z; None if none could be compared."""

    shape: float
    picture: float | None

    @property
    def channel(self) -> Channel:
        return "shape" if self.picture is None else "both"

    @property
    def fused(self) -> float:
        if self.picture is None:
            return self.shape
        return _SHAPE_SHARE * self.shape + (1 - _SHAPE_SHARE) * self.picture


def compare(visitor: Signature, template: Template, whitening: Array | None = None) -> Likeness:
    """`whitening` shrinks the directions in which a site's people vary from view to view."""
    views = template.views
    expected = (template.shape + _blend(views["pose"], visitor) @ views["shape"]) / 2
    difference = visitor.shape - expected
    if whitening is not None:
        difference = difference @ whitening
    doubt = (
        _DOUBT_AT_BEST + _DOUBT_COVERED * visitor.covered**2 + _DOUBT_A_MM2 * visitor.noise_mm**2
    )
    shape = -0.5 * float(np.log(difference @ difference + doubt))
    return Likeness(shape, _compare_pictures(visitor, template))


def _compare_pictures(visitor: Signature, template: Template) -> float | None:
    views = template.views_of(visitor.kind)
    if visitor.picture is None or not len(views):
        return None
    codes = views["picture"].transpose(1, 0, 2).astype(np.float32)
    blended = _blend(views["pose"], visitor) @ codes
    enrolled = unit(np.concatenate([codes, blended[:, None]], axis=1))
    best = (visitor.picture @ enrolled.transpose(0, 2, 1)).reshape(len(codes), -1).max(axis=1)
    agreement = np.arctanh(best.clip(-0.98, 0.98))
    # Unseen patches go first, then the worst; the same number always counts.
    kept = np.argsort(agreement - 10 * (visitor.patch_seen < 0.6))[
        int(_WORST_PATCHES * len(best)) :
    ]
    return float(agreement[kept].mean())


def _blend(poses_deg: Array, visitor: Signature) -> Array:
    """Weights that carry the views to the visitor's pose, by a local linear fit. The lamp sits
    at the camera, so shading and the camera's own errors both turn with the head."""
    offsets = poses_deg - (visitor.yaw_deg, visitor.pitch_deg)
    nearness = 1 / (1 + (offsets**2).sum(axis=1) / _NEAR_POSE_DEG**2)
    terms = np.column_stack([np.ones(len(offsets)), offsets])
    weighted = terms.T * (nearness / nearness.sum())
    ridge = np.diag([0, _POSE_RIDGE_DEG2, _POSE_RIDGE_DEG2])
    return np.asarray(np.linalg.solve(weighted @ terms + ridge, weighted)[0], np.float32)
