"""All that the hub keeps of one person, for when they ask."""

from typing import Any
from uuid import UUID

from facelatch_hub.models import AuditEntry, Face, Role
from facelatch_hub.services import events, people
from facelatch_hub.services.acting import Actor


def export(actor: Actor, person_id: UUID | str) -> dict[str, Any]:
    """For `DjangoJSONEncoder`. The face is described, not included: it leaves only encrypted."""
    actor.require(Role.OPERATOR)
    person = people.get(person_id)
    face = Face.objects.filter(person=person).values("views", "pictures").first()
    actor.record("person_exported", person=person.id)
    changes = AuditEntry.objects.filter(person=person).order_by("pk")
    return {
        "v": 1,
        "id": person.id,
        **people.Details.of(person).model_dump(mode="json"),
        "added": person.added,
        "consent": person.consent_given
        and {"given": person.consent_given, "note": person.consent_note},
        "face": face and {**face, "enrolled": person.enrolled, "expires": person.face_expires},
        "doors": [{"door": door.name, "hours": hours} for door, hours in people.access(person)],
        "events": [events.as_row(e) for e in events.everything(events.Filter(person=person.id))],
        "changes": list(changes.values("time", "actor", "action", "detail")),
    }
