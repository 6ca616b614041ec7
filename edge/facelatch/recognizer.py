"""From frames to a verdict, for the door, `identify` and the evaluation alike.

Frame ─find, register─▶ View ─fuse, mend─▶ Face ─ELM, else SRC─▶ Claims ─decide─▶ Verdict
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import islice

from facelatch.arrays import use_one_core
from facelatch.capture.frame import Frame
from facelatch.face.enrolled import enrolled_faces
from facelatch.face.enrolment import Enrolment
from facelatch.face.sighting import Sighting, sight
from facelatch.matching import search_key, template
from facelatch.matching.calibration import DEFAULT_STRANGER_CHANCE
from facelatch.matching.claims import MOST_FITTED, Claim, Matcher
from facelatch.matching.cohort import MAX_MEMBERS, Cohort
from facelatch.matching.decide import decide, is_sure, is_unrivalled
from facelatch.matching.index import RIVALS, Index
from facelatch.matching.probe import Probe
from facelatch.matching.template import Template
from facelatch.matching.template_cache import ReadTemplate, TemplateCache
from facelatch.matching.verdict import MatchPath, Verdict
from facelatch.model import Model
from facelatch.tracking.presence import PresenceDetector
from facelatch.tracking.session import EnrolmentSession
from facelatch.tracking.visit import Visit


class Recognizer:
    """Use it from one thread. With `read_template`, it holds little but search keys."""

    def __init__(
        self,
        model: Model,
        stranger_chance: float = DEFAULT_STRANGER_CHANCE,
        read_template: ReadTemplate | None = None,
    ) -> None:
        use_one_core()
        self.model = model
        self.template_version = f"{template.VERSION}-{model.id}" + "-network" * bool(model.network)
        self._presence = PresenceDetector()
        self.index = Index(model.hidden)
        self.templates = TemplateCache(model.unpack, read_template)
        self.matcher = Matcher(
            model.reference,
            model.calibration,
            stranger_chance,
            self.templates,
            Cohort(model.channels),
        )

    def identify(self, frames: Iterable[Frame]) -> Verdict:
        return self.begin_visit().play(frames)

    def begin_visit(self) -> Visit:
        """It finds the head in each frame, fuses its views, and has each look judged."""
        return Visit(self.model.track(), self.model.reference, self.judge)

    def judge(self, probe: Probe, besides: str | None = None) -> Verdict:
        """One look, against everyone but the person `besides`."""
        assert probe.face
        matcher, calibration = self.matcher, self.model.calibration

        # Who: the ELM names a candidate, or SRC does if the ELM is unsure.
        people, path = self._shortlist(probe, besides)
        if not people:
            return Verdict("unknown", "nobody is enrolled")

        # Whether: many members stand out at once, by shape and gradient maps.
        claims = matcher.compare_quickly(probe, people)
        verdict = decide(probe.face, claims, calibration, path)
        if is_unrivalled(verdict, claims):
            return verdict

        # Otherwise the probe is fitted to the best, and the network is asked if doubt remains.
        runners_up = [claim.person_id for claim in claims[1:MOST_FITTED]]
        quick = matcher.fit_the_best(probe, claims)
        claims = self._settled(probe, quick, path)

        # A hat or a turn can put the probe so far off on the reference that its owner scores as a
        # stranger until it is fitted to them, or, among very many people, is not even shortlisted.
        if not claims[0].holds():
            others = runners_up + self._search_again(probe, people, besides)
            claims = self._settled(probe, matcher.with_fitted(probe, quick, others), path)
        return decide(probe.face, claims, calibration, path)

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
        return EnrolmentSession(self.model.finder, self.model.one_head_test(self.model.channels))

    def already_enrolled(self, enrolment: Enrolment, besides: str | None = None) -> str | None:
        """Whose face this is, even where a close runner-up or a missing picture bars a match."""
        claims = self.resembling(enrolment, besides)
        return next((claim.person_id for claim in claims if claim.holds()), None)

    def resembling(self, enrolment: Enrolment, besides: str | None = None) -> list[Claim]:
        """The few enrolled people who are most like it, best first."""
        probe = self._as_probe(enrolment)
        shape = probe.features(self.model.shape).vector
        return self.claims(probe, self.index.nearest(shape, RIVALS, besides))

    def same_person(self, enrolment: Enrolment, person_id: str) -> bool:
        return any(claim.holds() for claim in self.claims(self._as_probe(enrolment), [person_id]))

    def claims(self, probe: Probe, people: Iterable[str]) -> list[Claim]:
        """On all the evidence, best first."""
        claims = self.matcher.compare_quickly(probe, people)
        best = [claim.person_id for claim in claims[:MOST_FITTED]]
        return self.matcher.compare_fully(probe, self.matcher.with_fitted(probe, claims, best))

    def make_template(self, enrolment: Enrolment) -> bytes:
        """A template to cache under `template_version`, and to `add`."""
        # By way of its stored form, so that a template made again is the same.
        stored = Enrolment.from_bytes(enrolment.to_bytes())
        return Template.of(stored, self.model.reference, self.model.channels).to_bytes()

    def add(self, person_id: str, packed: bytes) -> None:
        self.change((), {person_id: packed})

    def add_many(self, people: Iterable[tuple[str, bytes]]) -> None:
        self.change((), dict(people))

    def remove(self, *people: str) -> None:
        self.change(people, {})

    def change(self, leaving: Collection[str], coming: Mapping[str, bytes]) -> None:
        """`coming` holds templates, or just their search keys if the rest can be read."""
        before = self._cohort_ids()
        self.templates.change(leaving, coming)
        self.index.change(
            leaving, {one: search_key.of_template(data) for one, data in coming.items()}
        )
        ids = self._cohort_ids()
        if ids != before or any(one in coming for one in ids):
            members = tuple(filter(None, map(self.templates.get, ids)))
            cohort = Cohort.learn(members, self.model.channels, self.model.calibration)
            self.matcher = replace(self.matcher, cohort=cohort)

    def _shortlist(self, probe: Probe, besides: str | None) -> tuple[list[str], MatchPath]:
        """Without anyone who has been erased this instant."""
        shape = probe.features(self.model.shape).vector
        shortlist = self.index.shortlist(shape, self.model.calibration.gate, besides)
        return [one for one in shortlist.people if self.templates.get(one)], shortlist.path

    def _search_again(self, probe: Probe, tried: list[str], besides: str | None) -> list[str]:
        if len(tried) == len(self.templates):
            return []
        lists = (self._shortlist(slid, besides)[0] for slid in probe.slid(self.model.reference))
        choices = dict.fromkeys(people[0] for people in lists if people)
        return [one for one in choices if one not in tried]

    def _settled(self, probe: Probe, claims: list[Claim], path: MatchPath) -> list[Claim]:
        assert probe.face
        verdict = decide(probe.face, claims, self.model.calibration, path)
        return claims if is_sure(verdict, claims[0]) else self.matcher.compare_fully(probe, claims)

    def _cohort_ids(self) -> list[str]:
        return list(islice(self.index.sample, MAX_MEMBERS))

    def _as_probe(self, enrolment: Enrolment) -> Probe:
        return Probe.of(enrolled_faces(enrolment, self.model.reference)[0])
