"""Several people's templates side by side, to compare a probe with all of them at once."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from facelatch.arrays import Array, compiled
from facelatch.channels.channel import Channel
from facelatch.face.enrolment import MAX_VIEWS
from facelatch.matching.probe import Probe
from facelatch.matching.template import NO_VIEW, Template, usable_views

_NEAR_POSE_DEG, _POSE_RIDGE_DEG2 = 20, 30
# The rest of a blend is the views' plain mean, which has less of the camera's noise.
_POSED_SHARE = 0.8

Owned = tuple[str, Template]  # by the person with that id


@dataclass(frozen=True, eq=False)
class Lineup:
    """`views` is (people, MAX_VIEWS), and those that someone lacks are of the kind `NO_VIEW`."""

    people: tuple[str, ...] = ()
    views: Array | None = None

    @classmethod
    def of(cls, rows: Collection[Owned]) -> "Lineup":
        if not rows:
            return cls()
        people, templates = zip(*rows, strict=True)
        views = np.zeros((len(people), MAX_VIEWS), templates[0].views.dtype)
        views["seen"]["kind"] = NO_VIEW
        for row, template in zip(views, templates, strict=True):
            row[: len(template.views)] = template.views
        return cls(people, views)

    def compare(self, probe: Probe, channel: Channel) -> dict[str, Array]:
        """The channel's likenesses (people), which are NaN for anyone whom it cannot compare."""
        if self.views is None:
            return {}
        usable = usable_views(self.views["seen"], channel, int(probe.seen["kind"]))
        comparable: Array = np.any(usable, axis=1)
        if not comparable.any():
            return {}
        offsets_deg = np.subtract(self.views["seen"]["pose_deg"], probe.seen["pose_deg"], order="C")
        blends = pose_blends(offsets_deg, usable | ~comparable[:, None])
        likenesses = channel.compare(probe.features(channel), self.views[channel.name], blends)
        return {name: np.where(comparable, some, np.nan) for name, some in likenesses.items()}


@compiled
def pose_blends(offsets_deg: Array, usable: Array) -> Array:
    """Weights (people, views) that carry the views to the probe's pose, by a local linear fit.
    The lamp sits at the camera, so shading and the camera's own errors both turn with the head."""
    blends = np.empty(usable.shape, np.float32)
    for person in range(len(usable)):
        yaws, pitches = offsets_deg[person, :, 0], offsets_deg[person, :, 1]
        shares = usable[person] / (1 + (yaws**2 + pitches**2) / _NEAR_POSE_DEG**2)
        shares /= shares.sum()
        mean_yaw, mean_pitch = (shares * yaws).sum(), (shares * pitches).sum()
        yaw, pitch = yaws - mean_yaw, pitches - mean_pitch
        a = (shares * yaw**2).sum() + _POSE_RIDGE_DEG2
        b = (shares * yaw * pitch).sum()
        c = (shares * pitch**2).sum() + _POSE_RIDGE_DEG2
        tilt = (c * mean_yaw - b * mean_pitch) * yaw + (a * mean_pitch - b * mean_yaw) * pitch
        posed, plain = shares * (1 - tilt / (a * c - b * b)), usable[person] / usable[person].sum()
        blends[person] = _POSED_SHARE * posed + (1 - _POSED_SHARE) * plain
    return blends
