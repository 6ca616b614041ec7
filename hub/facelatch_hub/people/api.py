"""People."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from django.utils import timezone
from ninja import Router, Status
from pydantic import BaseModel, Field

from facelatch.door.settings import Settings
from facelatch_hub.api.auth import Request
from facelatch_hub.api.parameters import Exact, Limit, Offset, changes_to, given
from facelatch_hub.assignments import assignments, removals
from facelatch_hub.common.validation import storable
from facelatch_hub.credentials import self_enrolment
from facelatch_hub.doors import doors
from facelatch_hub.models import Person, Role
from facelatch_hub.people import people
from facelatch_hub.people.person_details import Details, employee_key
from facelatch_hub.reports import personal_data

router = Router(tags=["people"])


PersonChanges = changes_to(Details)

_HIDDEN_FROM_VIEWERS: dict[str, Any] = dict.fromkeys(("card", "email", "note")) | {
    "other_cards": (),
    "lost_cards": [],
}


class PersonOut(Details):
    id: UUID
    consent_given: datetime | None
    consent_version: int | None
    enrolled: datetime | None
    face_expires: datetime | None
    last_admitted: datetime | None
    left: datetime | None
    lost_cards: list[str]
    has_card: bool
    has_pin: bool

    @classmethod
    def of(cls, person: Person, *, whole: bool = True) -> "PersonOut":
        more = {key: getattr(person, key) for key in cls.model_fields.keys() - Details.model_fields}
        hidden = {} if whole else _HIDDEN_FROM_VIEWERS
        return cls.model_validate(Details.of(person).model_dump() | more | hidden)


class People(BaseModel):
    count: int
    items: list[PersonOut]


class ConsentIn(Settings):
    note: str = ""
    version: int | None = Field(None, description="Of the text. It starts enrolment by use")


class RemovalOut(BaseModel):
    person_id: UUID
    door: str
    what: Literal["person", "face", "card"]
    face_only: bool
    withdrawn: datetime
    confirmed: datetime | None


@router.get("/people", response=People)
def list_people(
    request: Request,
    search: str = "",
    group: str = "",
    employee_number: Exact = None,
    door: Exact = None,
    offset: Offset = 0,
    limit: Limit = 100,
) -> People:
    """`search` takes part of a name. `door` keeps those whose groups give them that door now.

    Only operators and administrators see cards, email addresses and notes, or search by card.
    """
    whole = request.auth.may(Role.OPERATOR)
    found = people.search(search, group, by_card=whole)
    if employee_number:
        found = found.filter(employee_key=employee_key(storable(employee_number).strip()))
    if door:
        there = assignments.people_at(doors.get(door)).values("pk")
        found = found.filter(pk__in=there).exclude(valid_until__lt=timezone.localdate())
    items = [PersonOut.of(each, whole=whole) for each in found[offset:][:limit]]
    return People(count=found.count(), items=items)


@router.post("/people", response={201: PersonOut})
def add_person(request: Request, body: Details, add_erased: bool = False) -> Any:
    """`add_erased` allows the employee number of someone who was erased."""
    return Status(
        201, PersonOut.of(people.add(request.auth, body.model_dump(), add_erased=add_erased))
    )


@router.get("/people/{uuid:person_id}", response=PersonOut)
def get_person(request: Request, person_id: UUID) -> PersonOut:
    return PersonOut.of(people.get(person_id), whole=request.auth.may(Role.OPERATOR))


@router.patch("/people/{uuid:person_id}", response=PersonOut)
def change_person(request: Request, person_id: UUID, body: PersonChanges) -> PersonOut:  # type: ignore[valid-type]
    """Keys left out stay as they are; null clears one."""
    return PersonOut.of(people.change(request.auth, person_id, given(body)))


@router.delete("/people/{uuid:person_id}", response=list[RemovalOut])
def erase_person(request: Request, person_id: UUID) -> list[RemovalOut]:
    """For good. Follow the doors' confirmations at `/removals`."""
    people.erase(request.auth, person_id)
    return list_removals(request, person_id)


@router.post("/people/{uuid:person_id}/leave", response=PersonOut)
def record_leaving(request: Request, person_id: UUID) -> PersonOut:
    """Their face, cards and access go. Their name stays on past events."""
    return PersonOut.of(people.leave(request.auth, person_id))


@router.get("/employees/{path:employee_number}", response=PersonOut)
def get_employee(request: Request, employee_number: str) -> PersonOut:
    found = people.employee(employee_number)
    return PersonOut.of(found, whole=request.auth.may(Role.OPERATOR))


@router.put("/employees/{path:employee_number}", response={200: PersonOut, 201: PersonOut})
def put_employee(
    request: Request,
    employee_number: str,
    body: PersonChanges,  # type: ignore[valid-type]
    add_erased: bool = False,
) -> Any:
    """Adds them, or changes the keys that are given. Someone erased needs `add_erased`."""
    person, added = people.upsert(request.auth, employee_number, given(body), add_erased=add_erased)
    return Status(201 if added else 200, PersonOut.of(person))


@router.put("/people/{uuid:person_id}/consent", response=PersonOut)
def record_consent(request: Request, person_id: UUID, body: ConsentIn) -> PersonOut:
    if body.version is not None:
        return PersonOut.of(self_enrolment.agree(request.auth, person_id, body.version, body.note))
    return PersonOut.of(people.record_consent(request.auth, person_id, body.note))


@router.delete("/people/{uuid:person_id}/face", response=PersonOut)
def erase_face(request: Request, person_id: UUID) -> PersonOut:
    """Their consent ends with it."""
    return PersonOut.of(people.erase_face(request.auth, person_id))


@router.get("/people/{uuid:person_id}/export")
def export_person(request: Request, person_id: UUID) -> dict[str, Any]:
    return personal_data.export(request.auth, person_id)


@router.get("/removals", response=list[RemovalOut])
def list_removals(request: Request, person: UUID | None = None) -> list[RemovalOut]:
    """One person's, door by door; or else all that are not yet confirmed."""
    return [
        RemovalOut(**vars(each) | {"door": each.door.name, "face_only": each.face_only})
        for each in removals.listed(person)
    ]
