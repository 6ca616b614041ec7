"""All that the hub keeps of one person, for when they ask."""

from typing import Any
from uuid import UUID

from django.db.models import Count, Max, Min

from facelatch_hub.access import permissions
from facelatch_hub.boot import current
from facelatch_hub.common import formatting, times
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.events import events
from facelatch_hub.models import AuditEntry, Event, Face, Person, Presence, Role
from facelatch_hub.people import people
from facelatch_hub.people.person_details import Details


def export(actor: Actor, person_id: UUID | str) -> dict[str, Any]:
    """For `DjangoJSONEncoder`. The face is described, not included: it leaves only encrypted."""
    actor.require(Role.OPERATOR)
    person = people.get(person_id)
    face = Face.objects.filter(person=person).values("views", "pictures").first()
    actor.record("person_exported", person=person.id)
    changes = AuditEntry.objects.filter(person=person).order_by("pk")
    return {
        "v": 1,
        "in_words": in_words(person),
        "id": person.id,
        **Details.of(person).model_dump(mode="json"),
        "lost_cards": person.lost_cards,
        "has_pin": person.has_pin,
        "added": person.added,
        "left": person.left,
        "inside": _whereabouts(person),
        "consent": person.consent_given
        and {"given": person.consent_given, "note": person.consent_note},
        "face": face and {**face, "enrolled": person.enrolled, "expires": person.face_expires},
        "doors": [
            {"door": door.name, "hours": may.hours}
            for door, may in permissions.of_person(person).items()
        ],
        "events": [events.as_row(e) for e in events.everything(events.Filter(person=person.id))],
        "changes": list(changes.values("time", "actor", "action", "detail", "changes")),
    }


def in_words(person: Person) -> dict[str, str]:
    days = current().config.retention.event_days
    log = Event.objects.filter(person=person).aggregate(
        count=Count("pk"), first=Min("time"), last=Max("time")
    )
    visits = f"{log['count']:,}, from {times.local(log['first'])} to {times.local(log['last'])}"
    doors = [f"{door.name} ({may})" for door, may in permissions.of_person(person).items()]
    groups = sorted(group.name for group in person.groups.all())
    consent = (
        f"Given {times.local(person.consent_given)}. {formatting.sentence(person.consent_note)}"
    )
    changes = AuditEntry.objects.filter(person=person).count()
    told = {
        "Name": person.name,
        "Employee number": person.employee_number,
        "Email address": person.email,
        "Note": person.note,
        "Added": times.local(person.added),
        "Access": _standing(person),
        "Groups": ", ".join(groups),
        "Doors": ", ".join(doors),
        "Cards": ", ".join([*person.cards, *(f"{card} (lost)" for card in person.lost_cards)]),
        "PIN": person.has_pin and "One is kept, in a form that cannot be read back.",
        "Consent": person.consent_given and consent.strip(),
        "Face": person.enrolled
        and (
            f"A 3D scan from {times.local(person.enrolled)} is kept encrypted, at the hub and at "
            f"their doors. Unless it is used, it is erased on {times.local(person.face_expires)}."
        ),
        "Whereabouts": (area := _whereabouts(person)) and f"Last let into {area}.",
        "Door events": log["count"]
        and f"{visits}. Each has a time, a door and an outcome, and no picture. "
        f"Each is kept for {days:,} days.",
        "Changes to their record": f"{changes:,}, each with who made it. "
        "Erasure takes their name, number, address, note and cards out of these.",
    }
    return {what: str(kept or "None") for what, kept in told.items()}


def _standing(person: Person) -> str:
    if person.left:
        return f"They left on {times.local(person.left)}. Their name goes with their last event."
    limits = [
        "Switched on" if person.enabled else "Switched off",
        person.valid_from and f"from {person.valid_from}",
        person.valid_until and f"until {person.valid_until}",
        person.card_only and "their card alone is enough",
        person.longer_release and "with longer to open the door",
    ]
    return ", ".join(str(each) for each in limits if each) + "."


def _whereabouts(person: Person) -> str | None:
    return Presence.objects.filter(person=person).values_list("area__name", flat=True).first()
