"""From frames to a verdict, for the door, `identify`, the evaluation and other programs alike.

Frame ─find, register─▶ View ─fuse, mend─▶ Face ─ELM, else SRC─▶ Claims ─decide─▶ Verdict
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import islice

from facelatch.capture.frame import Frame
from facelatch.face.enrolled import enrolled_faces
from facelatch.face.enrolment import Enrolment
from facelatch.face.sighting import Sighting, sight
from facelatch.matching import search_key, template
from facelatch.matching.calibration import DEFAULT_STRANGER_CHANCE
from facelatch.matching.decide import MARGIN, Claim, decide
from facelatch.matching.index import Index
from facelatch.matching.lineup import Lineup, Owned
from facelatch.matching.probe import Probe
from facelatch.matching.scorer import COHORT_SIZE
from facelatch.matching.template import Template
from facelatch.matching.template_cache import ReadTemplate, TemplateCache
from facelatch.matching.verdict import Verdict
from facelatch.model import Model
from facelatch.tracking.presence import PresenceDetector
from facelatch.tracking.session import EnrolmentSession
from facelatch.tracking.visit import Visit


class Recognizer:
    """Use it from one thread. With `read_template`, it holds little but search keys."""

    def __init__(
        self,
        model: Model | None = None,
        stranger_chance: float = DEFAULT_STRANGER_CHANCE,
        read_template: ReadTemplate | None = None,
    ) -> None:
        self.model = model = model or Model.load()
        self.stranger_chance = stranger_chance
        self.visits_to_a_chance = 1
        self.template_version = f"{template.VERSION}-{model.id}" + "-network" * bool(model.network)
        self.index = Index(model.hidden)
        self.templates = TemplateCache(model.unpack, read_template)
        self.scorer = model.scorer()
        self._presence = PresenceDetector()

    def identify(self, frames: Iterable[Frame]) -> Verdict:
        return self.begin_visit().play(frames)

    def begin_visit(self) -> Visit:
        """It finds the head in each frame, fuses its views, and has each look judged."""
        return Visit(self.model.track(), self.model.reference, self.judge)

    def judge(self, probe: Probe, besides: str | None = None) -> Verdict:
        """One look, against everyone but the person `besides`."""
        assert probe.face
        calibration = self.model.calibration

        # Who: the ELM chooses among the nearest shapes.
        choice, lead = self.index.by_elm(probe.features(self.model.shape), besides)

        # If it is sure, shape and gradient maps verify its choice, and a clear member is in.
        for claim in self.claims(probe, choice * (lead > calibration.gate), besides, quick=True):
            clear = claim.score >= claim.threshold + MARGIN and not claim.lacks_picture
            if clear and calibration.agrees(claim.evidence):
                return decide(probe.face, [claim], calibration, "elm")

        # Otherwise SRC chooses by shape and picture. Every channel verifies that and a rival.
        claims = self.contenders(probe, besides)
        if not claims:
            return Verdict("unknown", "nobody is enrolled")

        # Whether: one score, one threshold, one margin.
        return decide(probe.face, claims, calibration, "src")

    def by_src(self, probe: Probe, besides: str | None = None) -> list[str]:
        network = self.model.network
        embedding = probe.features(network) if network and probe.has_picture else None
        return self.index.by_src(probe.features(self.model.shape), embedding, besides)

    def contenders(self, probe: Probe, besides: str | None = None) -> list[Claim]:
        """SRC's choice and its rival, the better first, with the probe fitted to that one."""
        people = self.by_src(probe, besides)
        claims = self.claims(probe, people, besides)
        overtaken = claims and claims[0].person_id != people[0]
        return self.claims(probe, people[::-1], besides) if overtaken else claims

    def claims(
        self, probe: Probe, people: Iterable[str], besides: str | None = None, quick: bool = False
    ) -> list[Claim]:
        """The best first. The probe is fitted to the first of the `people`."""
        scorer = self.scorer.quick() if quick else self.scorer
        enrolled = self._enrolled(people)
        scored = scorer.score_each(probe, enrolled, besides) if enrolled else []
        claims = (
            Claim(one, evidence, self.threshold, template.has_picture and evidence.picture is None)
            for (one, template), evidence in zip(enrolled, scored, strict=True)
        )
        return sorted(claims, key=lambda claim: -claim.score)

    @property
    def threshold(self) -> float:
        people, visits = len(self.templates), self.visits_to_a_chance
        return self.model.calibration.threshold(people, self.stranger_chance, visits)

    def sight(self, frame: Frame) -> Sighting | None:
        """Is anyone there? Nothing is fused or compared."""
        return sight(frame, self.model.finder.find(frame))

    def watch(self, frame: Frame, now_s: float) -> Sighting | None:
        """`sight` for a camera's stream, which is seldom searched while it is empty and still."""
        return self._presence.see(frame, self.model.finder, now_s)

    def enrol(self, frames: Iterable[Frame]) -> Enrolment:
        session = self.begin_enrolment()
        for frame in frames:
            session.see(frame)
        return session.finish()

    def begin_enrolment(self) -> EnrolmentSession:
        model = self.model
        return EnrolmentSession(model.finder, model.one_head_test(quick=False))

    def already_enrolled(self, enrolment: Enrolment, besides: str | None = None) -> str | None:
        """Whose face this is, even where a close runner-up or a missing picture bars a match."""
        claims = self.resembling(enrolment, besides)
        return next((claim.person_id for claim in claims if claim.holds()), None)

    def resembling(self, enrolment: Enrolment, besides: str | None = None) -> list[Claim]:
        """The few enrolled people who are most like it, best first."""
        return self.contenders(self.as_probe(enrolment), besides)

    def same_person(self, enrolment: Enrolment, person_id: str) -> bool:
        return any(claim.holds() for claim in self.claims(self.as_probe(enrolment), [person_id]))

    def make_template(self, enrolment: Enrolment) -> bytes:
        """A template to cache under `template_version`, and to `add`."""
        # By way of its stored form, so that a template made again is the same.
        stored = Enrolment.from_bytes(enrolment.to_bytes())
        return Template.of(stored, self.model.reference, self.model.channels).to_bytes()

    def add(self, person_id: str, face: Enrolment | bytes) -> None:
        """From their enrolment, or from its template."""
        self.change((), {person_id: face if isinstance(face, bytes) else self.make_template(face)})

    def add_many(self, people: Iterable[tuple[str, bytes]]) -> None:
        self.change((), dict(people))

    def remove(self, *people: str) -> None:
        self.change(people, {})

    def change(self, leaving: Collection[str], coming: Mapping[str, bytes]) -> None:
        """`coming` holds templates, or just their search keys if the rest can be read."""
        self.templates.change(leaving, coming)
        keys = {one: search_key.of_template(data) for one, data in coming.items()}
        self.index.change(leaving, keys)
        ids = tuple(islice(self.index.sample, COHORT_SIZE))
        if ids != self.scorer.cohort.people or any(one in coming for one in ids):
            self.scorer = replace(self.scorer, cohort=Lineup.of(self._enrolled(ids)))

    def as_probe(self, enrolment: Enrolment) -> Probe:
        return Probe.of(enrolled_faces(enrolment, self.model.reference)[0])

    def _enrolled(self, people: Iterable[str]) -> list[Owned]:
        """Without whoever has been erased this instant."""
        return [(one, found) for one in people if (found := self.templates.get(one))]
