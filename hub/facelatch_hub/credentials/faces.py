"""Faces at rest, and a recogniser that knows them all."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import islice
from uuid import UUID

from facelatch.control.installed_networks import FileStamp
from facelatch.control.template_sync import TemplateSync
from facelatch.errors import FacelatchError
from facelatch.face.enrolment import Enrolment
from facelatch.fleet.packing import pack, unpack
from facelatch.matching import search_key
from facelatch.messages.sync import PackedFace, face_digest
from facelatch.recognizer import Recognizer
from facelatch_hub.access.policy import site_model
from facelatch_hub.boot import current
from facelatch_hub.doors import networks
from facelatch_hub.errors import HubError
from facelatch_hub.models import Face, Person, Site


def store(
    person: Person, face: PackedFace, anchor: PackedFace | None = None, learned: Sequence[str] = ()
) -> None:
    """Within `changing`. The caller records it and assigns them. See `Face` for the rest."""
    keys = current().keys
    Face(
        person=person,
        views=face.views,
        pictures=face.pictures,
        size=len(face.enrolment) + len(face.signature),
        signature_version=face.signature_version,
        signature=keys.encrypt(face.signature, f"signature of {person.id}"),
        enrolment=keys.encrypt(face.enrolment, f"face of {person.id}"),
        learned=list(learned),
        anchor=keys.encrypt(anchor.enrolment, f"anchor of {person.id}") if anchor else None,
        anchor_digest=face_digest(unpack(anchor)) if anchor else None,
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


def anchor(face: Face) -> PackedFace:
    """The first enrolment, without any learned looks."""
    whole = packed(face)
    if face.anchor is None:
        return whole
    stored = current().keys.decrypt(face.anchor, f"anchor of {face.person_id}")
    return pack(unpack(whole.model_copy(update={"enrolment": stored})), whole.enrolled)


def opened(face: PackedFace) -> Enrolment:
    return Enrolment.from_bytes(unpack(face))


def with_template(face: PackedFace, recognizer: Recognizer) -> PackedFace:
    template = recognizer.make_template(opened(face))
    version = recognizer.template_version
    return face.model_copy(update={"signature": template, "signature_version": version})


class _Templates(TemplateSync[str]):
    """One damaged row must not stop every enrolment, so it counts as no face."""

    def store_version(self) -> int:
        return Site.objects.get().version

    def revisions(self) -> dict[str, str]:
        enrolled = Person.objects.values_list("pk", "face_digest")
        return {str(person_id): digest for person_id, digest in enrolled if digest}

    def cached(self, person_id: str) -> bytes | None:
        ours = Face.objects.filter(signature_version=self.recognizer.template_version)
        with suppress(HubError):
            if (
                stored := ours.filter(pk=UUID(person_id))
                .values_list("signature", flat=True)
                .first()
            ):
                return current().keys.decrypt(stored, f"signature of {person_id}")
        return None

    def search_keys(self) -> Iterator[tuple[str, bytes]]:
        ours = Face.objects.filter(signature_version=self.recognizer.template_version)
        for person_id, stored in ours.values_list("pk", "signature").iterator(200):
            with suppress(HubError):
                template = current().keys.decrypt(stored, f"signature of {person_id}")
                yield str(person_id), search_key.of_template(template)

    def enrolment(self, person_id: str) -> bytes | None:
        with suppress(FacelatchError):
            if face := Face.objects.select_related("person").filter(pk=UUID(person_id)).first():
                return unpack(packed(face))
        return None

    def keep(self, person_id: str, revision: str, template: bytes) -> None:
        Face.objects.filter(pk=UUID(person_id), person__face_digest=revision).update(
            signature=current().keys.encrypt(template, f"signature of {person_id}"),
            signature_version=self.recognizer.template_version,
        )


_turn = threading.RLock()


@lru_cache(1)
def _templates(epoch: str, model_id: str | None, networks_stamp: FileStamp) -> _Templates:
    """One for the process. The model loads at first use, and people only when they are needed."""
    return _Templates(networks.installed().equip(site_model()).model)


@contextmanager
def _holding_templates() -> Iterator[_Templates]:
    with _turn:
        site = Site.objects.get()
        yield _templates(site.epoch, site.model_id, networks.installed().stamp())


@contextmanager
def recognizing(*, everyone: bool) -> Iterator[Recognizer]:
    """The recogniser, for one thread at a time. Never enter this within `changing`: it is slow."""
    with _holding_templates() as templates:
        if everyone:
            templates.refresh()
        yield templates.recognizer


def renew_templates(limit: int) -> int:
    """After a change of model or networks. Returns how many it made."""
    if not Face.objects.exists():
        return 0
    with _holding_templates() as templates:
        outdated = Face.objects.exclude(signature_version=templates.recognizer.template_version)
        people = list(outdated.values_list("pk", "person__face_digest"))
        made = (templates.make(str(one), digest) for one, digest in people if digest)
        return len(list(islice(filter(None, made), limit)))
