"""All that the hub keeps of one person, for when they ask."""

from typing import Any
from uuid import UUID

from django.db.models import Count, Max, Min

from facelatch.cli.options import counted
from facelatch_hub.access import permissions
from facelatch_hub.boot import current
from facelatch_hub.common import formatting, times
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.credentials import learning
from facelatch_hub.events import events
from facelatch_hub.models import (
    AuditEntry,
    Door,
    Event,
    Face,
    Look,
    Person,
    Presence,
    Role,
    SelfEnrolment,
)
from facelatch_hub.people import people
from facelatch_hub.people.person_details import Details

_PICTURES = {"infrared": "the infrared camera", "color": "the colour camera"}


def export(actor: Actor, person_id: UUID | str) -> dict[str, Any]:
    """For `DjangoJSONEncoder`. The face is described, not included: it leaves only encrypted."""
    actor.require(Role.OPERATOR)
    person = people.get(person_id)
    face = Face.objects.filter(person=person).values("views", "pictures", "learned").first()
    permitted = permissions.of_person(person)
    actor.record("person_exported", person=person.id)
    changes = AuditEntry.objects.filter(person=person).order_by("pk")
    return {
        "v": 1,
        "in_words": _in_words(person, permitted, online=False),
        "id": person.id,
        **Details.of(person).model_dump(mode="json"),
        "lost_cards": person.lost_cards,
        "has_pin": person.has_pin,
        "added": person.added,
        "left": person.left,
        "inside": _whereabouts(person),
        "consent": person.consent_given
        and {
            "given": person.consent_given,
            "note": person.consent_note,
            "version": person.consent_version,
        },
        "face": face and {**face, "enrolled": person.enrolled, "expires": person.face_expires},
        "looks": list(person.looks.filter(state__in=Look.WITH_FACE).values("time")),
        "doors": [{"door": door.name, "hours": may.hours} for door, may in permitted.items()],
        "events": [events.as_row(e) for e in events.everything(events.Filter(person=person.id))],
        "changes": list(changes.values("time", "actor", "action", "detail", "changes")),
    }


def in_words(person: Person, *, online: bool = False) -> dict[str, str]:
    """`online` is for a page that a link opens. It shows too little of a card to copy it."""
    return _in_words(person, permissions.of_person(person), online=online)


def _in_words(
    person: Person, permitted: dict[Door, permissions.Permission], *, online: bool
) -> dict[str, str]:
    days = current().config.retention.event_days
    log = Event.objects.filter(person=person).aggregate(
        count=Count("pk"), first=Min("time"), last=Max("time")
    )
    visits = f"{log['count']:,}, from {times.local(log['first'])} to {times.local(log['last'])}"
    doors = [f"{door.name} ({may})" for door, may in permitted.items()]
    groups = sorted(group.name for group in person.groups.all())
    version = f", to version {person.consent_version} of the text" * bool(person.consent_version)
    note = formatting.sentence(person.consent_note)
    consent = f"Given {times.local(person.consent_given)}{version}. {note}"
    shown = {card: f"ending in {card[-2:]}" if online else card for card, _ in person.held_cards}
    cards = [*(shown[e] for e in person.cards), *(f"{shown[e]} (lost)" for e in person.lost_cards)]
    changes = AuditEntry.objects.filter(person=person).count()
    told = {
        "Name": person.name,
        "Employee number": person.employee_number,
        "Email address": person.email,
        "Note": "The staff keep one: ask them for it." if online and person.note else person.note,
        "Added": times.local(person.added),
        "Access": _standing(person),
        "Groups": ", ".join(groups),
        "Doors": ", ".join(doors),
        "Cards": ", ".join(cards),
        "PIN": person.has_pin and "One is kept, in a form that cannot be read back.",
        "Consent": person.consent_given and consent.strip(),
        "Face": _face(person),
        "Learned looks": _learned(person),
        "Unfinished enrolment": _unfinished(person),
        "Whereabouts": (area := _whereabouts(person)) and f"Last let into {area}.",
        "Door events": log["count"]
        and f"{visits}. Each has a time, a door and an outcome, and no picture. "
        f"Each is kept for {days:,} days.",
        "Changes to their record": f"{changes:,}, each with who made it. "
        "Erasure takes their name, number, address, note and cards out of these.",
    }
    return {what: str(kept or "None") for what, kept in told.items()}


def _face(person: Person) -> str | None:
    if not (face := Face.objects.filter(person=person).values("views", "pictures").first()):
        return None
    kinds = " or ".join(_PICTURES[kind] for kind in face["pictures"])
    pictures = f"each with a black-and-white picture of it from {kinds}" if kinds else "no picture"
    return (
        f"{counted(face['views'], 'view')} of the face in 3D, {'and ' * (not kinds)}{pictures}, "
        f"enrolled {times.local(person.enrolled)}. These and the measurements made from them are "
        "kept encrypted, at the hub and at each door listed above. Unless the face is used, they "
        f"are erased on {times.local(person.face_expires)}."
    )


def _learned(person: Person) -> str | None:
    if not (learned := learning.times(person)):
        return None
    return (
        f"{len(learned)} of those views, with any picture, came from later visits: "
        f"{formatting.listed(list(map(times.local, learned)))}. The hub keeps the first enrolment "
        "whole beside them, and they are erased with it."
    )


def _unfinished(person: Person) -> str | None:
    looks = person.looks.filter(state__in=Look.WITH_FACE).count()
    scans = person.enrolment_sessions.filter(face__isnull=False).count()
    kept = [counted(n, what) for n, what in ((looks, "look"), (scans, "unconfirmed scan")) if n]
    if not kept:
        return None
    found = SelfEnrolment.objects.filter(person=person, state__in=SelfEnrolment.UNDER_WAY).first()
    return (
        f"{' and '.join(kept)}, with the face's 3D shape and black-and-white pictures of it, kept "
        "encrypted at the hub alone"
        + (f" until {times.local(found.expires)} at the latest." if found else ".")
    )


def _standing(person: Person) -> str:
    if person.left:
        return f"They left on {times.local(person.left)}. Their name goes with their last event."
    limits = [
        "Switched on" if person.enabled else "Switched off",
        person.visitor and "a visitor",
        str(person.period),
        person.card_only and "their card alone is enough",
        person.longer_release and "with longer to open the door",
    ]
    return ", ".join(str(each) for each in limits if each) + "."


def _whereabouts(person: Person) -> str | None:
    return Presence.objects.filter(person=person).values_list("area__name", flat=True).first()
