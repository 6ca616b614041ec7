"""Faces at rest, and a recogniser that knows them all."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.db.models import QuerySet

from facelatch.face.enrolment import Enrolment
from facelatch.fleet.packing import unpack
from facelatch.messages.sync import PackedFace, face_digest
from facelatch.recognizer import Recognizer
from facelatch_hub.boot import current
from facelatch_hub.errors import HubError
from facelatch_hub.models import Face, Person, Site
from facelatch_hub.services.placing import batches
from facelatch_hub.services.policy import site_model


def store(person: Person, face: PackedFace) -> None:
    """Within `changing`. The caller records it and places them."""
    keys = current().keys
    Face(
        person=person,
        views=face.views,
        pictures=face.pictures,
        size=len(face.enrolment) + len(face.signature),
        signature_version=face.signature_version,
        signature=keys.encrypt(face.signature, f"signature of {person.id}"),
        enrolment=keys.encrypt(face.enrolment, f"face of {person.id}"),
    ).save()
    person.face_digest, person.enrolled = face_digest(unpack(face)), face.enrolled
    person.retention_warned = None
    person.save()


def packed(face: Face) -> PackedFace:
    keys = current().keys
    assert face.person.enrolled
    return PackedFace(
        enrolment=keys.decrypt(face.enrolment, f"face of {face.person_id}"),
        views=face.views,
        pictures=face.pictures,
        enrolled=face.person.enrolled,
        signature_version=face.signature_version,
        signature=keys.decrypt(face.signature, f"signature of {face.person_id}"),
    )


def opened(face: PackedFace) -> Enrolment:
    return Enrolment.from_bytes(unpack(face))


def signed(face: PackedFace, recognizer: Recognizer) -> PackedFace:
    signature = recognizer.sign(opened(face))
    version = recognizer.signature_version
    return face.model_copy(update={"signature": signature, "signature_version": version})


class _TemplateLoader:
    """One for the process. The model loads at first use, and people only when they are needed."""

    def __init__(self) -> None:
        self.turn = threading.RLock()
        self._made_for: tuple[str, str | None] | None = None
        self._loaded: dict[UUID, str | None] = {}
        self._recognizer: Recognizer

    def recognizer(self) -> Recognizer:
        site = Site.objects.get()
        if self._made_for != (site.epoch, site.model_id):
            self._recognizer, self._loaded = Recognizer(site_model()), {}
            self._made_for = site.epoch, site.model_id
        return self._recognizer

    def refresh(self) -> None:
        enrolled = dict(Person.objects.exclude(face_digest=None).values_list("pk", "face_digest"))
        for gone in self._loaded.keys() - enrolled.keys():
            self._recognizer.remove(str(gone))
        fresh = [one for one, digest in enrolled.items() if self._loaded.get(one) != digest]
        if fresh:
            self._recognizer.add_many(self._signatures(fresh))
        self._loaded = enrolled

    def _signatures(self, people: list[UUID]) -> Iterator[tuple[str, bytes]]:
        for some in batches(people, 200):
            faces = Face.objects.filter(pk__in=some)
            _sign_again(faces, self._recognizer, len(some))
            current_ones = faces.filter(signature_version=self._recognizer.signature_version)
            for person_id, stored in current_ones.values_list("pk", "signature"):
                try:
                    signature = current().keys.decrypt(stored, f"signature of {person_id}")
                except HubError:  # one damaged row must not stop every enrolment
                    continue
                yield str(person_id), signature


_loader = _TemplateLoader()


@contextmanager
def recognizing(*, everyone: bool) -> Iterator[Recognizer]:
    """The recogniser, for one thread at a time. Never enter this within `changing`: it is slow."""
    with _loader.turn:
        recognizer = _loader.recognizer()
        if everyone:
            _loader.refresh()
        yield recognizer


def renew_signatures(limit: int) -> int:
    """After a change of model. Returns how many it made."""
    if not Face.objects.exists():
        return 0
    with recognizing(everyone=False) as recognizer:
        return _sign_again(Face.objects.all(), recognizer, limit)


def _sign_again(faces: QuerySet[Face], recognizer: Recognizer, limit: int) -> int:
    outdated = faces.exclude(signature_version=recognizer.signature_version)
    made = 0
    for person_id in list(outdated.values_list("pk", flat=True)):
        face = outdated.select_related("person").filter(pk=person_id).first()
        if face is None:
            continue
        try:
            fresh = signed(packed(face), recognizer)
        except HubError:
            continue
        made += Face.objects.filter(pk=person_id, enrolment=face.enrolment).update(
            signature=current().keys.encrypt(fresh.signature, f"signature of {person_id}"),
            signature_version=fresh.signature_version,
        )
        if made >= limit:
            break
    return made
