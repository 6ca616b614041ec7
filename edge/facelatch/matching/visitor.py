"""The face at the door, described as it lies on the reference or on an enrolled person's own."""

from dataclasses import dataclass, field

from facelatch.face.face import Face, laid_on
from facelatch.features.signature import Describer, Signature
from facelatch.features.template import Template


@dataclass(frozen=True, eq=False)
class Visitor:
    face: Face
    signature: Signature
    _fitted: dict[bytes, Signature] = field(default_factory=dict)

    @classmethod
    def of(cls, face: Face, describer: Describer) -> "Visitor":
        return cls(face, describer.describe(face))

    def fitted_to(self, template: Template, describer: Describer) -> Signature:
        """A turned head can lie 3 mm off on the reference, but not on its owner's face."""
        key = template.shape.tobytes()
        if key not in self._fitted:
            reference = describer.reference
            face = laid_on(self.face.measured, template.surface(reference), reference)
            self._fitted[key] = describer.describe(face)
        return self._fitted[key]
