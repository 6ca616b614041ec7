"""Frame ─find, register─▶ View ─fuse─▶ Face ─describe─▶ Signature ─ELM, else SRC─▶ Verdict."""

from collections.abc import Iterable
from dataclasses import replace

from facelatch.arrays import use_one_core
from facelatch.capture.frame import Frame
from facelatch.face.enrolment import Enrolment
from facelatch.face.face import Face
from facelatch.face.find import find_heads
from facelatch.face.sighting import Sighting, sight
from facelatch.face.sitting import Sitting
from facelatch.features import template
from facelatch.features.template import Template, enrolled_faces, make_template
from facelatch.matching.accept import Acceptor, Claim
from facelatch.matching.calibration import DEFAULT_STRANGER_CHANCE
from facelatch.matching.index import Index
from facelatch.matching.site import Site
from facelatch.matching.verdict import Verdict
from facelatch.matching.visit import Visit
from facelatch.matching.visitor import Visitor
from facelatch.model import Model


class Recognizer:
    """The door, `identify` and the evaluation all decide through this. Use it from one thread."""

    def __init__(self, model: Model, stranger_chance: float = DEFAULT_STRANGER_CHANCE) -> None:
        use_one_core()
        self.model = model
        self.signature_version = f"{template.VERSION}-{model.id}"
        self.index = Index(model.hidden)
        self.acceptor = Acceptor(
            model.describer, model.calibration, stranger_chance, self.index.templates, Site()
        )

    def identify(self, frames: Iterable[Frame]) -> Verdict:
        return self.begin_visit().play(frames)

    def begin_visit(self) -> Visit:
        return Visit(self.model.reference, self.look)

    def look(self, face: Face) -> Verdict:
        return self.judge(Visitor.of(face, self.model.describer))

    def judge(self, visitor: Visitor, besides: str | None = None) -> Verdict:
        gate = self.model.calibration.gate
        shortlist = self.index.shortlist(visitor.signature.shape, gate, besides)
        return self.acceptor.accept(visitor, shortlist)

    def sight(self, frame: Frame) -> Sighting | None:
        """Is anyone there? Nothing is fused or compared."""
        reference = self.model.reference
        return sight(frame, find_heads(frame, reference), reference)

    def enrol(self, frames: Iterable[Frame]) -> Enrolment:
        sitting = self.begin_enrolment()
        for frame in frames:
            sitting.see(frame)
        return sitting.finish()

    def begin_enrolment(self) -> Sitting:
        return Sitting(self.model.reference)

    def already_enrolled(self, enrolment: Enrolment, besides: str | None = None) -> str | None:
        """Whose face this is, even where a close runner-up or a missing picture bars a match."""
        claims = self.resembling(enrolment, besides)
        return next((claim.person_id for claim in claims if claim.holds()), None)

    def resembling(self, enrolment: Enrolment, besides: str | None = None) -> list[Claim]:
        """The few enrolled people who are most like it, best first."""
        visitor = self._as_visitor(enrolment)
        return self.acceptor.claims(
            visitor, self.index.nearest(visitor.signature.shape, 5, besides)
        )

    def same_person(self, enrolment: Enrolment, person_id: str) -> bool:
        return self.acceptor.claims(self._as_visitor(enrolment), [person_id])[0].holds()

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

    def _as_visitor(self, enrolment: Enrolment) -> Visitor:
        return Visitor.of(enrolled_faces(enrolment, self.model.reference)[0], self.model.describer)
