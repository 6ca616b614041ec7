"""Inviting people to enrol themselves, and how far they have come."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from facelatch_hub.access import groups, permissions
from facelatch_hub.alerts import transports
from facelatch_hub.common.authorisation import Actor, changing, in_steps
from facelatch_hub.credentials import self_enrolment
from facelatch_hub.errors import HubError, Invalid
from facelatch_hub.members import links
from facelatch_hub.models import AuditEntry, MemberMail, Person, Role, SelfEnrolment
from facelatch_hub.people import people

PEOPLE_AT_ONCE = 25

State = SelfEnrolment.State
STATES = {
    State.INVITED: "Invited, with no answer yet",
    State.DECLINED: "Declined",
    State.AGREED: "Agreed, and not yet enrolled",
    State.CHECKING: "Waiting to be confirmed",
    State.ENROLLED: "Enrolled",
    State.EXPIRED: "Expired",
    State.ENDED: "Withdrawn or stopped",
}


@dataclass(frozen=True)
class Invitation:
    person: Person
    link: str | None  # None if it is mailed, since then nobody else need see it
    expires: datetime


def invite(actor: Actor, person_id: UUID | str, *, mail: bool) -> Invitation:
    """Their earlier links end."""
    with changing(actor, Role.OPERATOR):
        person = people.get(person_id)
        if mail and transports.require_email() and not person.email:
            raise Invalid(f"{person.name} has no email address")
        expires = self_enrolment.invite(actor, person).expires
        person.links.all().delete()
        MemberMail.objects.filter(person=person, kind=MemberMail.Kind.INVITATION).delete()
        if mail:
            self_enrolment.tell(person, MemberMail.Kind.INVITATION)
        return Invitation(person, None if mail else links.make(person, expires), expires)


def uninvited(group: str | None = None) -> QuerySet[Person]:
    """Those with access and no face, who were never invited or let it expire. Nobody is asked again
    who declined or withdrew."""
    withdrew = AuditEntry.objects.filter(action="face_erased", person__isnull=False)
    found = Person.objects.filter(enrolled=None, enabled=True, assignment__isnull=False)
    never = Q(self_enrolment=None) & ~Q(pk__in=withdrew.values("person"))
    found = found.filter(never | Q(self_enrolment__state=State.EXPIRED))
    return (found.filter(groups=groups.get(group)) if group else found).order_by("name_key", "id")


def invite_all(
    actor: Actor, group: str | None = None, *, mail: bool, limit: int | None = None
) -> list[Invitation]:
    """The `uninvited`. By mail, only those with an address."""
    actor.require(Role.OPERATOR)
    found = uninvited(group)
    if mail and transports.require_email():
        found = found.exclude(email=None)
    made = []
    for some in in_steps(found.values_list("pk", flat=True)[:limit], PEOPLE_AT_ONCE):
        with changing(actor, Role.OPERATOR):
            made += [invite(actor, each.pk, mail=mail) for each in found.filter(pk__in=some)]
    return made


def stop(actor: Actor, person_id: UUID | str) -> None:
    """Their links end, and what the doors have taken towards an enrolment is erased."""
    with changing(actor, Role.OPERATOR):
        person = people.get(person_id)
        if self_enrolment.of(person) is None:
            raise HubError(f"{person.name} has not been invited")
        people.end_self_enrolment(person)
        person.links.all().delete()
        MemberMail.objects.filter(person=person).delete()
        actor.record("invitation_stopped", person=person.id)


def counts() -> dict[SelfEnrolment.State, int]:
    """By state, in the order of `STATES`."""
    found = dict(SelfEnrolment.objects.values_list("state").annotate(Count("pk")))
    return {state: found.get(state, 0) for state in STATES}


def unsent() -> QuerySet[MemberMail]:
    """Mail that has failed so far, or for good."""
    return MemberMail.objects.exclude(failure="").select_related("person").order_by("-asked")


def enters_by_card(person: Person) -> bool:
    """Whoever does needs no code, so that their link alone gives nobody a way in."""
    return any(permissions.CARD in each.ways for each in permissions.of_person(person).values())
