"""The checks that stand between an enrolment and the gallery."""

from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Literal

from facelatch.control.enrolment_checks import Resemblance, consent_refusal, resemblance
from facelatch.control.gallery_client import Change, GalleryClient
from facelatch.control.template_loader import TemplateLoader
from facelatch.door.access import Consent
from facelatch.door.clock import SystemClock, TrustedClock
from facelatch.face.enrolment import Enrolment
from facelatch.gallery.person import (
    CachedTemplate,
    FaceSummary,
    GalleryError,
    Person,
    StoredFace,
    clean_name,
)

Intent = Literal["new", "namesake", "add", "replace"]


class AlreadyEnrolled(GalleryError):
    """That very face is already there under that very name."""


@dataclass(frozen=True)
class Applicant:
    name: str
    intent: Intent = "new"
    consent: Consent | None = None


class Enroller:
    def __init__(self, client: GalleryClient) -> None:
        client.require_own_people()
        self._client = client
        self.loader = TemplateLoader(client)
        self.recognizer = self.loader.recognizer

    def check(self, applicant: Applicant) -> None:
        """Refuse what can be refused before anyone sits for the camera."""
        person = self._person(applicant)
        if person.face and applicant.intent == "new":
            raise GalleryError(_name_taken(person))

    def enrol(self, applicant: Applicant, enrolment: Enrolment) -> Person:
        return self._client.save(lambda: self._decide(applicant, enrolment))

    def restore(self, person: Person, face: StoredFace | None) -> None:
        """Store someone from a backup, unless their face is here under another id."""
        if face:
            enrolment = Enrolment.from_bytes(face.enrolment)
            self._refuse_double(resemblance(self.recognizer, enrolment, person.id))
            face = face.model_copy(update={"template": self._template(enrolment)})
        # The backup knows of no later admission, so its date would have a regular's face erased.
        restored = person.model_copy(update={"retained_from": None})
        self._client.save(lambda: (restored, face))

    def _decide(self, applicant: Applicant, enrolment: Enrolment) -> Change:
        self.loader.refresh()
        person = self._person(applicant)
        found = resemblance(self.recognizer, enrolment, person.id)
        if person.face and applicant.intent == "new":
            raise (AlreadyEnrolled if found.matches_earlier else GalleryError)(_name_taken(person))
        self._refuse_double(found)
        if applicant.intent == "add" and (earlier := self._client.gallery.enrolment(person.id)):
            if not found.matches_earlier:
                raise GalleryError(
                    f"this face does not match {person.name}'s enrolment: "
                    "if it is theirs all the same, use --replace"
                )
            enrolment = Enrolment.from_bytes(earlier).joined(enrolment)
        summary = FaceSummary(
            views=len(enrolment.views),
            pictures=tuple(sorted(enrolment.picture_kinds)),
            enrolled=datetime.now(timezone.utc).replace(microsecond=0),
        )
        face = StoredFace(
            summary=summary, enrolment=enrolment.to_bytes(), template=self._template(enrolment)
        )
        trusted_now = TrustedClock(SystemClock(self._client.config.clock)).now()
        return person.model_copy(update={"face": summary, "retained_from": trusted_now}), face

    def _person(self, applicant: Applicant) -> Person:
        gallery, name = self._client.gallery, clean_name(applicant.name)
        if applicant.intent in ("add", "replace"):
            person = gallery.require(name)
        else:
            known = gallery.find(name) if applicant.intent == "new" else None
            person = known or Person(name=name)
        consent = applicant.consent or person.access.consent
        required = self._client.config.rules.require_consent
        if why := consent_refusal(name, consent.given_at if consent else None, required=required):
            raise GalleryError(f"{why}, with --consent NOTE")
        access = person.access.model_copy(update={"consent": consent})
        return person.model_copy(update={"access": access})

    def _refuse_double(self, found: Resemblance) -> None:
        if other_id := found.double:
            other = self._client.gallery.get(other_id)
            raise GalleryError(
                f"this face is already enrolled as {other.name if other else other_id}"
            )

    def _template(self, enrolment: Enrolment) -> CachedTemplate:
        version = self.recognizer.template_version
        return CachedTemplate(version=version, data=self.recognizer.make_template(enrolment))


def _name_taken(person: Person) -> str:
    return (
        f"{person.name} is already enrolled: use --add for more views, --replace to start again, "
        "or --namesake for another person of that name"
    )
