"""A verdict, with a name put to it. `identify` and the door both tell it this way."""

from facelatch.gallery.person import Person
from facelatch.gallery.store import Gallery
from facelatch.matching.verdict import Verdict
from facelatch.messages.log import Finding


def finding_of(verdict: Verdict, gallery: Gallery) -> tuple[Finding, Person | None]:
    """The gallery has the last word: someone erased during their visit is matched no more."""
    finding = Finding(
        outcome=verdict.outcome,
        reason=verdict.reason,
        score=None if verdict.score is None else round(verdict.score, 4),
        path=verdict.path,
        ms=round(verdict.ms, 2),
    )
    if verdict.outcome != "match":
        return finding, None
    person = gallery.get(verdict.person_id) if verdict.person_id else None
    if person is None or person.face is None:
        erased = {"outcome": "unknown", "reason": "the face was erased during the visit"}
        return finding.model_copy(update=erased), None
    return finding.model_copy(update={"person": person.name, "person_id": person.id}), person
