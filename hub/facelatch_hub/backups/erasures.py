"""An erasure outlasts a restore. Doors remember it, and so may the database that is replaced."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db.models import Max

from facelatch.messages.sync import Erased
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.models import AuditEntry, Erasure, LostErasure, Person
from facelatch_hub.people import people


@dataclass
class Remembered:
    people: list[Erasure] = field(default_factory=list)
    faces: dict[UUID, datetime] = field(default_factory=dict)
    unsettled: list[LostErasure] = field(default_factory=list)


def remember(so_far: Remembered) -> None:
    """From a database that is about to be replaced. It may fail halfway, as one from version 1
    does, so the columns that every version has come first."""
    so_far.people = [Erasure(**row) for row in Erasure.objects.values("person_id", "time")]
    faces = AuditEntry.objects.filter(action="face_erased").values_list("person_id")
    so_far.faces = dict(faces.annotate(Max("time")))
    so_far.people = list(Erasure.objects.all())
    so_far.unsettled = list(LostErasure.objects.all())


def carry_over(remembered: Remembered) -> None:
    """Into the restored database."""
    enrolled = dict(Person.objects.values_list("pk", "enrolled"))
    lost = {each.person_id: each.face_only for each in remembered.unsettled}
    for person_id, erased in remembered.faces.items():
        if (since := enrolled.get(person_id)) and since < erased:
            lost.setdefault(person_id, True)
    lost |= {each.person_id: False for each in remembered.people}
    _note({one: face_only for one, face_only in lost.items() if one in enrolled})
    unknown = [each for each in remembered.people if each.person_id not in enrolled]
    Erasure.objects.bulk_create(unknown, batch_size=500, ignore_conflicts=True)


def note_lost(erased: Iterable[Erased]) -> None:
    """On a door's word. Nothing is erased until an administrator has seen the list."""
    erased = list(erased)
    known = Person.objects.filter(pk__in=[each.id for each in erased])
    digests = dict(known.values_list("pk", "face_digest"))
    faces = {each.id: True for each in erased if each.face and each.face == digests.get(each.id)}
    _note(faces | {each.id: False for each in erased if each.id in digests and not each.face})


def repeat(actor: Actor, but: Collection[UUID]) -> None:
    """Within `changing`."""
    for lost in LostErasure.objects.all():
        if lost.person_id in but:
            actor.record("erasure_undone", person=lost.person_id)
        elif lost.face_only:
            people.erase_face(actor, lost.person_id, "again, after a restore")
        else:
            people.erase(actor, lost.person_id)
    LostErasure.objects.all().delete()


def _note(face_only_by_person: dict[UUID, bool]) -> None:
    for person_id, face_only in face_only_by_person.items():
        lost, _ = LostErasure.objects.get_or_create(
            person_id=person_id, defaults={"face_only": face_only}
        )
        if lost.face_only and not face_only:
            LostErasure.objects.filter(pk=person_id).update(face_only=False)
