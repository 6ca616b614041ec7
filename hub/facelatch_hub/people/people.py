"""Finding and changing people, from their adding to their erasure."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Annotated, Any
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone
from pydantic import Field

from facelatch.door.cards import Formats
from facelatch.door.settings import Settings
from facelatch.messages.sync import Erased
from facelatch_hub.access import groups
from facelatch_hub.assignments.assignments import hours_by_door, place
from facelatch_hub.common import cards
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.common.validation import Note, as_uuid, check_hours, checked, storable
from facelatch_hub.errors import Invalid, NotFound
from facelatch_hub.models import (
    AuditEntry,
    Discrepancy,
    Door,
    EnrolmentSession,
    Erasure,
    Face,
    Group,
    Person,
    Role,
)
from facelatch_hub.people.person_details import Details, employee_key, keyed_hash, name_key

# What the audit trail keeps of someone erased: where they could go, but not who they were.
_IMPERSONAL = ("groups", "enabled", "valid_from", "valid_until", "hours")


class _Consent(Settings):
    note: Annotated[Note, Field(max_length=500)]


def get(person_id: UUID | str) -> Person:
    if person := Person.objects.filter(Q(pk=as_uuid(person_id))).first():
        return person
    raise NotFound(f"there is no person with the id {person_id}")


def employee(number: str) -> Person:
    if person := Person.objects.filter(employee_key=employee_key(storable(number).strip())).first():
        return person
    raise NotFound(f"nobody has the employee number {storable(number, 100)}")


def find(text: str) -> Person:
    """By id, employee number or whole name. Case and accents count only to tell two apart."""
    text = unicodedata.normalize("NFC", storable(text)).strip()
    match = Q(pk=as_uuid(text)) | Q(employee_key=employee_key(text)) | Q(name=text)
    found = list(
        Person.objects.filter(match)[:5] or Person.objects.filter(name_key=name_key(text))[:5]
    )
    if len(found) > 1:
        ids = ", ".join(str(person.id) for person in found)
        raise Invalid(f"{text} is more than one person: give an employee number or an id ({ids})")
    if not found:
        raise NotFound(f"nobody is called {text}: see `facelatch-hub people list`")
    return found[0]


def may_pass(door: Door) -> Q:
    """Selects those whose groups have this door, unless they are switched off or past their end."""
    its_groups = Group.objects.filter(Q(all_doors=True) | Q(doors=door))
    members = Person.groups.through.objects.filter(group__in=its_groups).values("person")
    return Q(pk__in=members, enabled=True) & ~Q(valid_until__lt=timezone.localdate())


def by_name(text: str) -> QuerySet[Person]:
    """Those whose name holds each of these words, in order of name."""
    words = name_key(storable(text, 200)).split()
    return Person.objects.filter(*(Q(name_key__contains=word) for word in words)).order_by(
        "name_key", "id"
    )


def search(text: str = "", group: str | None = None, *, by_card: bool = True) -> QuerySet[Person]:
    """By part of a name, or a whole employee number or card. In order of name, with groups."""
    people = Person.objects.order_by("name_key", "id").prefetch_related("groups")
    if text := storable(text, 200).strip():
        named = Q(pk__in=by_name(text).values("pk"))
        card_like = by_card and re.search("[0-9]", text)
        holding = cards.holding(text, cards.site_formats()) if card_like else Q()
        people = people.filter(named | Q(employee_key=employee_key(text)) | holding)
    return people.filter(groups=groups.get(group)) if group else people


def revised(person: Person | None, values: Mapping[str, Any], formats: Formats = ()) -> Details:
    """Their details with these changes. `cards` may stand for `card` and `other_cards`.

    A lost card stays lost. Pass `cards.site_formats()` when calling this for many.
    """
    merged = (Details.of(person).model_dump() if person else {}) | dict(values)
    merged.pop("cards", None)
    details = checked(Details, merged)
    if values.keys().isdisjoint(cards.KEYS):
        return details
    return details.model_copy(update=cards.settle(person, values, formats or cards.site_formats()))


def add(actor: Actor, values: Mapping[str, Any]) -> Person:
    """`values` are keys of `Details`."""
    with changing(actor, Role.OPERATOR) as site:
        details = revised(None, values)
        person = store(Person(), details)
        actor.record("person_added", person=person.id, changes=details.differences_from(None))
        place(site, [person.id])
    return person


def change(actor: Actor, person_id: UUID | str, values: Mapping[str, Any]) -> Person:
    """Keys that `values` lacks stay as they are. Enabling someone who left takes them back."""
    with changing(actor, Role.OPERATOR) as site:
        person = get(person_id)
        before = Details.of(person)
        after = revised(person, values)
        if changes := after.differences_from(before):
            action = "person_returned" if person.left and after.enabled else "person_changed"
            person.left = None if after.enabled else person.left
            if after.groups or after.card:
                require_present(person)
            store(person, after)
            actor.record(action, person=person.id, changes=changes)
            place(site, [person.id])
    return person


def upsert(actor: Actor, number: str, values: Mapping[str, Any]) -> tuple[Person, bool]:
    """By employee number. Returns the person, and whether they are new."""
    rest, number = dict(values), number.strip()
    who = Q(employee_key=employee_key(storable(number)))
    with changing(actor, Role.OPERATOR):
        if employee_key(rest.pop("employee_number", None) or number) != employee_key(number):
            raise Invalid("employee_number: it differs from the one in the address")
        if known := Person.objects.filter(who).first():
            return change(actor, known.id, rest), False
        return add(actor, rest | {"employee_number": number}), True


def store(person: Person, details: Details) -> Person:
    """Within `changing`. The caller records it and places them."""
    check_hours(details.hours, person.hours)
    cards.refuse_taken(person, details.cards)
    details.copy_to(person)
    others = Person.objects.exclude(pk=person.pk)
    if person.employee_key and (twin := others.filter(employee_key=person.employee_key).first()):
        raise Invalid(f"that employee number already belongs to {twin.name}", "employee_number")
    chosen = [groups.get(name, as_field="groups") for name in details.groups]
    person.save()
    person.groups.set(chosen)
    return person


def record_consent(actor: Actor, person_id: UUID | str, note: str = "") -> Person:
    """`note` says who took it, or where the signed form is kept."""
    with changing(actor, Role.OPERATOR) as site:
        person = get(person_id)
        require_present(person)
        person.consent_note = checked(_Consent, {"note": note}).note
        person.consent_given = timezone.now().replace(microsecond=0)
        person.save()
        actor.record("consent_recorded", person=person.id)
        place(site, [person.id])
    return person


def erase_face(actor: Actor, person_id: UUID | str, why: str = "on request") -> Person:
    """Their consent ends with it. The person stays, and so does their card."""
    with changing(actor, Role.OPERATOR) as site:
        person = get(person_id)
        if not (person.enrolled or person.consent_given or person.enrolment_sessions.exists()):
            return person
        erased = Erased(id=person.id, face=person.face_digest) if person.face_digest else None
        Face.objects.filter(person=person).delete()
        EnrolmentSession.objects.filter(person=person).delete()
        person.face_digest = person.enrolled = person.retention_warned = None
        person.consent_given, person.consent_note = None, ""
        person.save()
        actor.record("face_erased", why, person=person.id)
        place(site, [person.id], erased=erased)
    return person


def leave(actor: Actor, person_id: UUID | str) -> Person:
    """Face, cards, PIN and access go at once. Their name stays until their events age out."""
    with changing(actor, Role.OPERATOR):
        if (person := get(person_id)).left:
            return person
        erase_face(actor, person.id, "they left")
        person = change(actor, person.id, {"enabled": False, "groups": (), "card": None})
        person.left, person.pin, person.lost_cards = timezone.now(), None, []
        person.save(update_fields=["left", "pin", "lost_cards"])
        actor.record("person_left", person=person.id)
    return person


def require_present(person: Person) -> None:
    if person.left:
        raise Invalid(f"{person.name} has left: switch their access on to take them back")


def erase(actor: Actor, person_id: UUID | str) -> None:
    """For good. Their events stay, without a name. `removals` tells which doors have followed."""
    with changing(actor, Role.OPERATOR) as site:
        person = get(person_id)
        erased = Erasure.objects.create(
            person_id=person.id,
            number_hash=keyed_hash(person.employee_key),
            name_hash=keyed_hash(person.name_key),
        )
        for entry in AuditEntry.objects.filter(person=person).exclude(changes={}):
            entry.changes = {key: pair for key, pair in entry.changes.items() if key in _IMPERSONAL}
            entry.save(update_fields=["changes"])
        Discrepancy.objects.filter(person_id=person.id).delete()
        person.delete()
        actor.record("person_erased", person=erased.person_id)
        place(site, [erased.person_id], erased=Erased(id=erased.person_id))


def access(person: Person) -> list[tuple[Door, list[str] | None]]:
    """Each door that they may pass, and in which hours. None is always."""
    hours = hours_by_door(person)
    serving = Door.objects.filter(pk__in=hours).exclude(board=None).order_by("name")
    return [(door, hours[door.pk]) for door in serving]
