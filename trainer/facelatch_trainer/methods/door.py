"""The door's own recogniser, scored against everyone enrolled and with no threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from facelatch.arrays import Array
from facelatch.face import grid
from facelatch.matching.probe import Probe
from facelatch.model import Model
from facelatch.recognizer import Recognizer
from facelatch_trainer.methods.interface import Classifier, Descriptor, Panel, Scorer
from facelatch_trainer.methods.portrait import Portrait

# Far below any stranger's score, for someone whose enrolment the door refuses.
_UNENROLLED = -10.0


@dataclass(frozen=True)
class ModelAt:
    """Small enough to send to a worker, which loads the model once."""

    id: str
    folder: Path | None = field(repr=False)

    @classmethod
    def find(cls, folder: Path | None) -> "ModelAt":
        return cls(Model.load(folder).id, folder and folder.resolve())

    def load(self) -> Model:
        return _load(self)


@lru_cache(maxsize=1)
def _load(model: ModelAt) -> Model:
    return Model.load(model.folder)


@dataclass(frozen=True, eq=False)
class DoorFeatures:
    probe: Probe
    template: bytes | None


@dataclass(frozen=True)
class DoorDescriptor(Descriptor):
    model: ModelAt
    picture: bool = True

    def describe(self, face: Portrait, learned: Any) -> DoorFeatures:
        model, seen = self.model.load(), face.at_door
        if not self.picture:
            view, measured = (
                replace(v, picture=None, kind=None) for v in (seen.view, seen.measured)
            )
            seen = replace(seen, view=view, measured=measured)
        template = Recognizer(model).make_template(face.enrolment) if face.enrolment else None
        probe = Probe.of(seen)
        probe.features(model.shape)
        return DoorFeatures(probe, template)

    def draw(self, face: Portrait, learned: Any) -> list[Panel]:
        reference, view = self.model.load().reference, face.at_door.view
        normals = grid.normals(view.depth_mm)
        panels = [Panel("mended depth", view.depth_mm)]
        panels += [Panel(f"normal {axis}", one) for axis, one in zip("xyz", normals, strict=True)]
        if view.picture is not None and self.picture:
            panels.append(Panel("picture", view.picture))
        return [*panels, Panel("weights in registration", reference.weights, is_weights=True)]


@dataclass(frozen=True)
class DoorClaims(Classifier):
    model: ModelAt
    pairwise: ClassVar[bool] = False

    def enrol(self, gallery: Sequence[DoorFeatures], learned: Any) -> Scorer:
        recognizer = Recognizer(self.model.load())
        recognizer.add_many((str(n), one.template) for n, one in enumerate(gallery) if one.template)

        def score(features: DoorFeatures) -> Array:
            scores = np.full((1, len(gallery)), _UNENROLLED)
            for claim in recognizer.claims(features.probe, recognizer.templates):
                scores[0, int(claim.person_id)] = claim.score
            return scores

        return score
