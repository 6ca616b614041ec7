"""A probe: the face at the door, whose features are extracted when a channel first asks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from facelatch.arrays import Array
from facelatch.channels.channel import Channel
from facelatch.face.face import Face, laid_on
from facelatch.face.reference import Reference
from facelatch.matching.quality import how_seen
from facelatch.matching.template import Template, usable_views


@dataclass(frozen=True, eq=False)
class Probe:
    """One that is recalled from a template has no `face`, and all its features from the start."""

    face: Face | None
    seen: Array
    _features: dict[str, Any] = field(default_factory=dict)
    _fitted: dict[bytes, "Probe"] = field(default_factory=dict)

    @classmethod
    def of(cls, face: Face) -> "Probe":
        return cls(face, how_seen(face))

    @classmethod
    def recalled(cls, template: Template, channels: Sequence[Channel]) -> "Probe":
        """An enrolled person as if at the door, for measuring how alike the enrolled are."""
        views = template.views
        seen = views["seen"][views["seen"]["kind"].argmax()].copy()
        seen["pose_deg"] = views["seen"]["pose_deg"].mean(axis=0)
        usable = {one: usable_views(views["seen"], one, seen["kind"]) for one in channels}
        features = {
            channel.name: channel.recall(views[channel.name][some])
            for channel, some in usable.items()
            if some.any()
        }
        return cls(None, seen, features)

    @property
    def has_picture(self) -> bool:
        return bool(self.seen["kind"])

    def features(self, channel: Channel) -> Any:
        if channel.name not in self._features:
            assert self.face
            self._features[channel.name] = channel.extract(self.face)
        return self._features[channel.name]

    def fitted_to(self, template: Template, reference: Reference) -> "Probe":
        """A turned head can lie 7 mm off on the reference, but not on its owner's face."""
        if self.face is None:
            return self
        key = template.shapes[0].tobytes()
        if key not in self._fitted:
            surface = template.surface(reference)
            self._fitted[key] = Probe.of(laid_on(self.face.measured, surface, reference))
        return self._fitted[key]
