"""Finding and changing people, from their adding to their erasure."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Annotated, Any
from uuid import UUID

from django.db.models import Q, QuerySet, TextField, Value
from django.db.models.functions import Coalesce, Replace
from django.utils import timezone
from pydantic import Field

from facelatch.door.period import Period
from facelatch.door.settings import Settings
from facelatch.messages.sync import Erased
from facelatch_hub.access import groups
from facelatch_hub.assignments.assignments import assign
from facelatch_hub.common import cards, restrictions
from facelatch_hub.common.authorisation import Actor, changing
from facelatch_hub.common.restrictions import keyed_hash
from facelatch_hub.common.validation import Note, as_uuid, checked, storable
from facelatch_hub.doors import commands
from facelatch_hub.errors import Invalid, NotFound
from facelatch_hub.models import (
    AuditEntry,
    Card,
    Command,
    Discrepancy,
    EnrolmentSession,
    Erasure,
    Face,
    Look,
    Person,
    Role,
    SelfEnrolment,
)
from facelatch_hub.people.edits import Edit, Unnumbered, require_present, revised, store
from facelatch_hub.people.person_details import Details, employee_key, name_key

# What the audit trail keeps of someone erased: where they could go, but not who they were.
_IMPERSONAL = ("groups", "enabled", "hours", *Period._fields)


class _Consent(Settings):
    note: Annotated[Note, Field(max_length=500)]


def get(person_id: UUID | str) -> Person:
    if person := Person.objects.filter(Q(pk=as_uuid(person_id))).first():
        return person
    raise NotFound(f"there is no person with the id {person_id}")


def employee(number: str) -> Person:
    if person := Person.objects.filter(_numbered(storable(number).strip())).first():
        return person
    raise NotFound(f"nobody has the employee number {storable(number, 100)}")


def find(text: str) -> Person:
    """By id, employee number or whole name. Case and accents count only to tell two apart."""
    text = unicodedata.normalize("NFC", storable(text)).strip()
    match = Q(pk=as_uuid(text)) | _numbered(text) | Q(name=text)
    found = list(
        Person.objects.filter(match)[:5] or Person.objects.filter(name_key=name_key(text))[:5]
    )
    if len(found) > 1:
        ids = ", ".join(str(person.id) for person in found)
        raise Invalid(f"{text} is more than one person: give an employee number or an id ({ids})")
    if not found:
        raise NotFound(f"nobody is called {text}: see `facelatch-hub people list`")
    return found[0]


def by_name(text: str) -> QuerySet[Person]:
    """Those whose name holds each of these words, in order of name.

    Punctuation does not count, and `ue` may stand for `ü`.
    """
    words = name_key(storable(text, 200)).replace("'", "").replace(",", " ").split()
    people = Person.objects.alias(plain=Replace("name_key", Value("'"), output_field=TextField()))
    for word in words:
        spellings = {word, re.sub("([aou])e", r"\1", word)}
        people = people.filter(Q(*(Q(plain__contains=each) for each in spellings), _connector=Q.OR))
    return people.order_by("name_key", "id") if words or not text.strip() else people.none()


def search(text: str = "", group: str | None = None, *, by_card: bool = True) -> QuerySet[Person]:
    """By part of a name, a whole employee number, or a card. In order of name, with groups."""
    people = Person.objects.order_by("name_key", "id").prefetch_related("groups", "card_rows")
    if text := storable(text, 200).strip():
        named = Q(pk__in=by_name(text).values("pk"))
        card_like = by_card and re.search("[0-9]", text)
        holding = cards.holding(text, cards.site_formats()) if card_like else Q()
        if by_card and re.fullmatch("[0-9]+", text):  # often only this part is printed
            printed = Card.objects.filter(number__endswith=f":{int(text)}")
            holding |= Q(pk__in=printed.values("person"))
        people = people.filter(named | Q(employee_key=employee_key(text)) | holding)
    return people.filter(groups=groups.get(group)) if group else people


def add(actor: Actor, values: Mapping[str, Any], *, add_erased: bool = False) -> Person:
    """`values` are keys of `Details`."""
    with changing(actor, Role.OPERATOR) as site:
        edit = Edit(Person(), None, revised(None, values), add_erased=add_erased)
        store(actor, site, [edit])
    return edit.person


def change(
    actor: Actor, person_id: UUID | str, values: Mapping[str, Any], *, for_good: bool = False
) -> Person:
    """Keys that `values` lacks stay as they are. `for_good` is for switching a leaver off."""
    with changing(actor, Role.OPERATOR) as site:
        person = get(person_id)
        edit = Edit(person, Details.of(person), revised(person, values), for_good=for_good)
        store(actor, site, [edit])
    return person


def upsert(
    actor: Actor, number: str, values: Mapping[str, Any], *, add_erased: bool = False
) -> tuple[Person, bool]:
    """By employee number. Returns the person, and whether they are new."""
    rest, number = dict(values), number.strip()
    with changing(actor, Role.OPERATOR):
        if employee_key(rest.pop("employee_number", None) or number) != employee_key(number):
            raise Invalid("employee_number: it differs from the one in the address")
        if known := Person.objects.filter(employee_key=employee_key(storable(number))).first():
            return change(actor, known.id, rest), False
        rest["employee_number"] = number
        if brought := Unnumbered().find(rest.get("name"), storable(number)):
            return change(actor, brought.id, rest), False
        return add(actor, rest, add_erased=add_erased), True


def record_consent(
    actor: Actor, person_id: UUID | str, note: str = "", version: int | None = None
) -> Person:
    """`note` says who took it, or where the signed form is kept. `version` is the text's."""
    with changing(actor, Role.OPERATOR) as site:
        person = get(person_id)
        require_present(person)
        person.consent_note = checked(_Consent, {"note": note}).note
        person.consent_given = timezone.now().replace(microsecond=0)
        person.consent_version = version or person.consent_version
        person.save()
        actor.record(
            "consent_recorded", f"to version {version}" if version else "", person=person.id
        )
        assign(site, [person.id])
    return person


def erase_face(actor: Actor, person_id: UUID | str, why: str = "on request") -> Person:
    """Their consent ends with it. The person stays, and so does their card."""
    with changing(actor, Role.OPERATOR) as site:
        person = get(person_id)
        if not (person.enrolled or person.consent_given or person.enrolment_sessions.exists()):
            return person
        digest = first_digests([person.id]).get(person.id)
        erased = Erased(id=person.id, face=digest) if digest else None
        _stop_scans(actor, person)
        Face.objects.filter(person=person).delete()
        EnrolmentSession.objects.filter(person=person).delete()
        person.face_digest = person.enrolled = person.retention_warned = None
        person.consent_given, person.consent_note, person.consent_version = None, "", None
        person.save()
        end_self_enrolment(person)
        actor.record("face_erased", why, person=person.id)
        restrictions.note("person", person.id, face_erased=timezone.now().isoformat())
        assign(site, [person.id], erased=erased)
    return person


def first_digests(ids: Collection[UUID]) -> dict[UUID, str | None]:
    """An erasure names a face by its first enrolment, which learned looks do not change."""
    digest = Coalesce("face__anchor_digest", "face_digest")
    return dict(Person.objects.filter(pk__in=ids).values_list("pk", digest))


def end_self_enrolment(person: Person, state: str = SelfEnrolment.State.ENDED) -> None:
    """Within `changing`. The doors' looks are erased, and no more are taken."""
    person.looks.all().delete()
    person.enrolment_sessions.filter(unattended=True, state__in=EnrolmentSession.OPEN).delete()
    theirs = SelfEnrolment.objects.filter(person=person)
    theirs.update(state=state, code=None, code_expires=None)
    if not person.enrolled:
        theirs.update(seen_at=[], session=None)


def leave(actor: Actor, person_id: UUID | str) -> Person:
    """Face, cards, PIN and access go at once. Their name and lost cards stay until erasure."""
    with changing(actor, Role.OPERATOR):
        if (person := get(person_id)).left:
            return person
        end_self_enrolment(erase_face(actor, person.id, "they left"))
        person = change(actor, person.id, {"enabled": False, "groups": (), "card": None})
        person.left, person.pin = timezone.now(), None
        person.save(update_fields=["left", "pin"])
        restrictions.note("person", person.id, left=True, pin=None)
        actor.record("person_left", person=person.id)
    return person


def erase(actor: Actor, person_id: UUID | str) -> None:
    """For good. Their events stay, without a name. `removals` tells which doors have followed."""
    with changing(actor, Role.OPERATOR) as site:
        person = get(person_id)
        erased = Erasure.objects.create(
            person_id=person.id,
            number_hash=person.awaited_number or keyed_hash(person.employee_key),
            name_hash=keyed_hash(person.name_key),
        )
        for entry in AuditEntry.objects.filter(person=person).exclude(changes={}):
            entry.changes = {key: pair for key, pair in entry.changes.items() if key in _IMPERSONAL}
            entry.save(update_fields=["changes"])
        Discrepancy.objects.filter(person_id=person.id).delete()
        _stop_scans(actor, person)
        restrictions.note("person", person.id, erased=[erased.number_hash, erased.name_hash])
        person.delete()
        actor.record("person_erased", person=erased.person_id)
        assign(site, [erased.person_id], erased=Erased(id=erased.person_id))


def _numbered(number: str) -> Q:
    key = employee_key(number)
    return Q(employee_key=key) | Q(awaited_number=keyed_hash(key) or "-")


def _stop_scans(actor: Actor, person: Person) -> None:
    scans = person.enrolment_sessions.filter(state=EnrolmentSession.State.SITTING)
    for command in Command.objects.filter(enrolment_session__in=scans):
        commands.cancel(actor, command)
    for look in person.looks.filter(Look.awaited(), purpose=Look.Purpose.SCAN):
        commands.stop_scan(actor, look.door)
