"""A probe: the face at the door, whose features are extracted when a channel first asks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from facelatch.arrays import Array
from facelatch.capture.frame import PictureKind
from facelatch.channels.channel import Channel, Evidence
from facelatch.face.align import redraw
from facelatch.face.face import Face, laid_on, mend
from facelatch.face.pose import Pose
from facelatch.face.reference import Reference
from facelatch.matching.template import Template

_SLIDE_MM = 4.0


@dataclass(frozen=True, eq=False)
class Probe:
    """One that is recalled from a template has no `face`, and all its features from the start."""

    face: Face | None
    kind: PictureKind | None
    pose_deg: Array
    _features: dict[str, Any] = field(default_factory=dict)
    _fitted: dict[bytes, "Probe"] = field(default_factory=dict)
    _slid: list["Probe"] = field(default_factory=list)

    @classmethod
    def of(cls, face: Face) -> "Probe":
        return cls(face, face.view.kind, np.array([face.view.yaw_deg, face.view.pitch_deg]))

    @classmethod
    def recalled(cls, template: Template, channels: Sequence[Channel]) -> "Probe":
        """An enrolled person as if at the door, for measuring how alike the enrolled are."""
        views = ((channel, template.views_for(channel, template.kind)) for channel in channels)
        features = {c.name: c.recall(some[c.name]) for c, some in views if len(some)}
        return cls(None, template.kind, template.views["pose_deg"].mean(axis=0), features)

    def features(self, channel: Channel) -> Any:
        if channel.name not in self._features:
            assert self.face
            self._features[channel.name] = channel.extract(self.face)
        return self._features[channel.name]

    def fitted_to(self, template: Template, reference: Reference) -> "Probe":
        """A turned head can lie 3 mm off on the reference, but not on its owner's face."""
        if self.face is None:
            return self
        key = template.shapes[0].tobytes()
        if key not in self._fitted:
            surface = template.surface(reference)
            self._fitted[key] = Probe.of(laid_on(self.face.measured, surface, reference))
        return self._fitted[key]

    def slid(self, reference: Reference) -> list["Probe"]:
        """Moved a little up, and a little down: the way in which a face is least firmly held."""
        assert self.face
        if not self._slid:
            poses = (Pose(np.eye(3), np.array([0, sign * _SLIDE_MM, 0])) for sign in (1, -1))
            views = (redraw(self.face.measured, pose) for pose in poses)
            self._slid.extend(Probe.of(mend(view, reference)) for view in views)
        return self._slid

    def compare(self, template: Template, channels: Iterable[Channel]) -> dict[str, Evidence]:
        """By each of the channels that can compare the two."""
        evidence = {}
        for channel in channels:
            if len(views := template.views_for(channel, self.kind)):
                features = self.features(channel)
                offsets_deg = np.subtract(views["pose_deg"], self.pose_deg, dtype=float, order="C")
                evidence[channel.name] = channel.compare(features, views[channel.name], offsets_deg)
        return evidence
