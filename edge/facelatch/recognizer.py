"""Frame ─find, register─▶ View ─fuse─▶ Face ─describe─▶ Signature ─ELM, else SRC─▶ Verdict."""

from collections.abc import Iterable
from dataclasses import replace

from facelatch.capture.frame import Frame
from facelatch.face.enrolment import Enrolment
from facelatch.face.face import Face
from facelatch.face.find import find_heads
from facelatch.face.sighting import Sighting, sight
from facelatch.face.sitting import Sitting
from facelatch.features import template
from facelatch.features.signature import Signature
from facelatch.features.template import Template, enrolled_faces, make_template
from facelatch.matching.accept import Acceptor, Claim
from facelatch.matching.calibration import DEFAULT_STRANGER_CHANCE
from facelatch.matching.index import Index
from facelatch.matching.site import Site
from facelatch.matching.verdict import Verdict
from facelatch.matching.visit import Visit
from facelatch.model import Model


class Recognizer:
    """The door, `identify` and the evaluation all decide through this. Use it from one thread."""

    def __init__(self, model: Model, stranger_chance: float = DEFAULT_STRANGER_CHANCE) -> None:
        self.model = model
        self.signature_version = f"{template.VERSION}-{model.id}"
        self.index = Index(model.hidden)
        self.acceptor = Acceptor(model.calibration, stranger_chance, self.index.templates, Site())

    def identify(self, frames: Iterable[Frame]) -> Verdict:
        return self.begin_visit().play(frames)

    def begin_visit(self) -> Visit:
        return Visit(self.model.reference, self.look)

    def look(self, face: Face) -> Verdict:
        return self.judge(self.model.describer.describe(face))

    def judge(self, signature: Signature, besides: str | None = None) -> Verdict:
        shortlist = self.index.shortlist(signature.shape, self.model.calibration.gate, besides)
        return self.acceptor.accept(signature, shortlist)

    def sight(self, frame: Frame) -> Sighting | None:
        """Is anyone there? Nothing is fused or compared."""
        return sight(frame, find_heads(frame, self.model.reference))

    def enrol(self, frames: Iterable[Frame]) -> Enrolment:
        sitting = self.begin_enrolment()
        for frame in frames:
            sitting.see(frame)
        return sitting.finish()

    def begin_enrolment(self) -> Sitting:
        return Sitting(self.model.reference)

    def already_enrolled(self, enrolment: Enrolment, besides: str | None = None) -> str | None:
        """Whose face this is, even where a close runner-up or a missing picture bars a match."""
        visitor = self._as_visitor(enrolment)
        nearest = self.index.nearest(visitor.shape, 5, besides)
        claims = [self.acceptor.claim(visitor, person_id) for person_id in nearest]
        best = max(filter(Claim.holds, claims), key=lambda claim: claim.score, default=None)
        return best.person_id if best else None

    def same_person(self, enrolment: Enrolment, person_id: str) -> bool:
        return self.acceptor.claim(self._as_visitor(enrolment), person_id).holds()

    def sign(self, enrolment: Enrolment) -> bytes:
        """A template to cache under `signature_version`, and to `add`."""
        # By way of its stored form, so that a template made again is the same.
        stored = Enrolment.from_bytes(enrolment.to_bytes())
        return make_template(stored, self.model.describer).to_bytes()

    def add(self, person_id: str, signed: bytes) -> None:
        self.add_many([(person_id, signed)])

    def add_many(self, people: Iterable[tuple[str, bytes]]) -> None:
        describer = self.model.describer
        self.index.add((one, Template.from_bytes(signed, describer)) for one, signed in people)
        self._learn_site()

    def remove(self, person_id: str) -> None:
        self.index.remove(person_id)
        self._learn_site()

    def _learn_site(self) -> None:
        site = self.acceptor.site.relearned(self.index.templates, self.model.describer)
        self.acceptor = replace(self.acceptor, site=site)

    def _as_visitor(self, enrolment: Enrolment) -> Signature:
        return self.model.describer.describe(enrolled_faces(enrolment, self.model.reference)[0])
