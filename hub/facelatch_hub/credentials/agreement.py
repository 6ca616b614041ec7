"""Whether looks may make an enrolment, or join one, by the door's own scorer. No database here."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np

from facelatch.face.enrolment import MAX_VIEWS, Enrolment
from facelatch.matching.calibration import Evidence
from facelatch.matching.probe import Probe
from facelatch.matching.template import Template
from facelatch.recognizer import Recognizer
from facelatch_hub.config import EnrolmentSettings

# The first enrolment keeps three of the five views, and so most of the say.
MOST_LEARNED = 2
# How far above the threshold a look must match the first enrolment. A card can be borrowed, so even
# with one, a look-alike who only just gets in is not learned.
FAR_ABOVE, ABOVE_BY_CARD = 0.3, 0.15
# The shape of a few looks is noisier than an enrolment's, which lowers members' and strangers'
# scores alike. So against the others a look needs this score, and this share of the shape's line.
BORNE_OUT, SHAPE_SHARE = 0.7, 0.5
# Below this link, a look shows someone else, and not just a bad day.
RIVAL = 0.5
# One occasion with someone else may be a loan. After two, it is not clear whose card it is.
MOST_RIVALS = 1


@dataclass(frozen=True, eq=False)
class Comparable:
    """A look or an enrolment, with its features made when they are first needed."""

    enrolment: Enrolment
    recognizer: Recognizer

    @cached_property
    def probe(self) -> Probe:
        return self.recognizer.as_probe(self.enrolment)

    @cached_property
    def template(self) -> Template:
        return self.recognizer.model.unpack(self.recognizer.make_template(self.enrolment))

    def against(self, *others: "Comparable", owner: str | None = None) -> Evidence | None:
        """As a visit against their views together. None if a picture could not be compared."""
        views = np.concatenate([other.template.views for other in others])[:MAX_VIEWS]
        template = Template(others[0].template.whole, views)
        evidence = self.recognizer.scorer.score(self.probe, template, owner)
        pictured = self.probe.has_picture or template.has_picture
        return None if pictured and evidence.picture is None else evidence

    def link(self, group: Sequence["Comparable"]) -> float:
        """1 at the door's own line: the picture's, which needs few views, if there is one."""
        if (evidence := self.against(*group)) is None:
            return math.nan
        least = evidence.scale.least_picture
        return evidence.score if evidence.picture is None else evidence.picture / least

    def support(self, others: Sequence["Comparable"]) -> float:
        """1 where the others just bear it out."""
        if not others or (evidence := self.against(*others)) is None:
            return 0
        least_shape = SHAPE_SHARE * self.recognizer.model.calibration.least_shape
        return min(evidence.score / BORNE_OUT, evidence.shape / least_shape)


def occasions(times: Iterable[datetime], apart: timedelta) -> int:
    count, last = 0, None
    for time in sorted(times):
        if last is None or time - last >= apart:
            count, last = count + 1, time
    return count


def agreeing(
    looks: Mapping[Comparable, datetime], company: Iterable[datetime], asked: EnrolmentSettings
) -> list[Comparable]:
    """The looks that show the card's holder beyond doubt, or none.

    `company` holds the times at which someone else was there. Whoever is alone before the camera
    may be that companion, so company and rivals each call for more occasions. Times are the site's.
    """
    apart = timedelta(hours=asked.apart_hours)

    def count(some: Iterable[Comparable]) -> int:
        return occasions((looks[look] for look in some), apart)

    def suffice(some: Collection[Comparable], rivals: int = 0) -> bool:
        """A card that is lent for a weekend is used on three days, so the spread counts too."""
        days = [looks[look].toordinal() for look in some]
        return count(some) >= needed + rivals and max(days) - min(days) + 1 >= asked.spread_days

    needed = asked.visits + occasions(company, apart) // 2
    if not suffice(looks):
        return []
    groups: list[list[Comparable]] = []
    for first in looks:
        if not any(first in group for group in groups):
            groups.append(_linked_to(first, looks))
    group = max(groups, key=count)
    rivals = count(look for look in looks if look not in group and look.link(group) < RIVAL)
    while rivals <= MOST_RIVALS and suffice(group, rivals):
        support = {
            look: look.support([e for e in group if abs(looks[e] - looks[look]) >= apart])
            for look in group
        }
        if min(support.values()) >= 1:
            return [look for look in looks if look in group]
        group.remove(min(group, key=support.__getitem__))
    return []


def _linked_to(first: Comparable, looks: Iterable[Comparable]) -> list[Comparable]:
    """Each joins by its link to those before it, so a second person's looks cannot get in by
    their likeness to each other."""
    group, rest = [first], [look for look in looks if look is not first]
    while links := {look: link for look in rest if (link := look.link(group)) >= 1}:
        group.append(best := max(links, key=links.__getitem__))
        rest.remove(best)
    return group


def enrolment_of(looks: Iterable[Comparable]) -> Enrolment:
    """From the least noisy of them."""
    best = sorted(looks, key=lambda look: float(look.probe.seen["noise_mm"]))[:MAX_VIEWS]
    return Enrolment(tuple(look.enrolment.views[0] for look in best))


def may_learn(
    look: Comparable, anchor: Comparable, person_id: str, threshold: float, *, by_card: bool
) -> bool:
    """Only the first enrolment judges, so that no chain of looks can lead away from it."""
    evidence = look.against(anchor, owner=person_id)
    if evidence is None or not look.recognizer.model.calibration.agrees(evidence):
        return False
    return evidence.score >= threshold + (ABOVE_BY_CARD if by_card else FAR_ABOVE)


def with_learned(anchor: Enrolment, current: Enrolment, look: Enrolment) -> Enrolment:
    """The oldest of the looks that `current` has learned gives way."""
    looks = (*current.learned_views, *look.views)[-MOST_LEARNED:]
    return Enrolment(anchor.joined(Enrolment(looks)).views, learned=len(looks))
