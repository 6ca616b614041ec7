"""Erasures that a restore has undone. Doors drop those people at once, but since erasing them
again cannot be taken back, that waits until an administrator has seen the list."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from uuid import UUID

from facelatch.messages.sync import Erased
from facelatch_hub.common import restrictions
from facelatch_hub.common.authorisation import Actor, batches
from facelatch_hub.common.restrictions import State
from facelatch_hub.models import Erasure, LostErasure, Person
from facelatch_hub.people import people


def note_logged(states: Mapping[str, State]) -> None:
    """From the log of restrictions."""
    erased = [
        key for key, state in states.items() if state.get("erased") or state.get("face_erased")
    ]
    for some in batches(map(UUID, erased), 500):
        known = Person.objects.in_bulk(some)
        for person_id in some:
            person, state = known.get(person_id), states[str(person_id)]
            if person is None and (hashes := state.get("erased")):
                keys = {"number_hash": hashes[0], "name_hash": hashes[1]}
                Erasure.objects.get_or_create(person_id=person_id, defaults=keys)
            elif person and state.get("erased"):
                _note({person_id: False})
            elif person and is_erased_face(person.enrolled or person.consent_given, state):
                _note({person_id: True})


def is_erased_face(enrolled: datetime | None, state: State) -> bool:
    erased = state.get("face_erased")
    return bool(enrolled and erased and enrolled <= datetime.fromisoformat(erased))


def note_lost(erased: Iterable[Erased]) -> None:
    """On a door's word."""
    erased = list(erased)
    digests = people.first_digests([each.id for each in erased])
    faces = {each.id: True for each in erased if each.face and each.face == digests.get(each.id)}
    _note(faces | {each.id: False for each in erased if each.id in digests and not each.face})


def repeat(actor: Actor, but: Collection[UUID]) -> None:
    """Within `changing`."""
    for lost in LostErasure.objects.all():
        if lost.person_id in but:
            actor.record("erasure_undone", person=lost.person_id)
            restrictions.note("person", lost.person_id, erased=None, face_erased=None)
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
