"""Mail to members. It is sent apart from the request that asks for it, and tried for a day."""

import logging
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from facelatch_hub.alerts import transports
from facelatch_hub.boot import current
from facelatch_hub.common import times
from facelatch_hub.common.authorisation import SYSTEM, changing
from facelatch_hub.common.validation import storable
from facelatch_hub.credentials import self_enrolment
from facelatch_hub.members import links
from facelatch_hub.models import MemberLink, MemberMail, Person, Role, SelfEnrolment

log = logging.getLogger(__name__)

LINK_LASTS = timedelta(2)
LINKS_A_DAY = 3
RETRY_AFTER, GIVE_UP_AFTER = timedelta(minutes=5), timedelta(1)
AT_ONCE = 20

Kind = MemberMail.Kind


def ask_for_link(address: str) -> None:
    """It tells the caller nothing, so that nobody learns who is a member."""
    known = Q(consent_given__isnull=False) | Q(self_enrolment__isnull=False)
    for person in Person.objects.filter(known, email__iexact=storable(address.strip(), 254)):
        lately = MemberMail.objects.filter(person=person, asked__gt=timezone.now() - timedelta(1))
        with changing(SYSTEM, Role.ADMINISTRATOR):
            if lately.filter(kind=Kind.LINK).count() < LINKS_A_DAY:
                self_enrolment.tell(person, Kind.LINK)


def send_due() -> None:
    if current().config.alerts.email is None:
        return
    due = MemberMail.objects.filter(due__lte=timezone.now()).order_by("due")
    # Someone is waiting for a link, so it goes ahead of a whole site's invitations.
    for mail in [*due.filter(kind=Kind.LINK)[:AT_ONCE], *due.exclude(kind=Kind.LINK)[:AT_ONCE]]:
        this, now = MemberMail.objects.filter(pk=mail.pk), timezone.now()
        if not this.filter(due=mail.due).update(due=now + RETRY_AFTER):  # one worker wins
            continue
        failure = _send(mail.person, Kind(mail.kind))
        if failure:
            log.warning("a mail to a member was not sent: %s", failure)
        again = failure and now - mail.asked < GIVE_UP_AFTER
        this.update(failure=storable(failure), due=now + RETRY_AFTER if again else None)


def prune() -> None:
    now = timezone.now()
    MemberLink.objects.filter(expires__lt=now).delete()
    old = Q(failure="", asked__lt=now - timedelta(1))
    old |= Q(asked__lt=now - self_enrolment.INVITATION_LASTS)
    MemberMail.objects.filter(old, due=None).delete()


def _send(person: Person, kind: MemberMail.Kind) -> str:
    """Returns the cause of any failure. What no longer holds is not sent."""
    states = SelfEnrolment.State.INVITED, *SelfEnrolment.UNDER_WAY
    invitation = self_enrolment.in_state(*states).filter(person=person).first()
    holds = {Kind.INVITATION: invitation, Kind.LINK: True, Kind.ENROLLED: person.enrolled}
    if not (person.email and holds[kind]):
        return ""
    expires = timezone.now() + LINK_LASTS
    if invitation and kind == Kind.INVITATION:
        expires = invitation.expires
    link = links.make(person, expires, mailed=True)
    subject, news = _news(person, kind)
    text = (
        f"Hello {person.name},\n\n{news}\n\n{link}\n\n"
        f"The link is for you alone, and works until {times.local(expires)[:16]}. "
        f"You can ask for a fresh one at {links.front_page()}\n"
    )
    try:
        failure = transports.mail([person.email], subject, text).get(person.email, "")
    except transports.FAILURES as error:
        failure = transports.cause(error) or "the mail server cannot be used"
    if failure:
        links.end(link)
    return failure


def _news(person: Person, kind: MemberMail.Kind) -> tuple[str, str]:
    site = current().config.enrolment.site_name
    if kind == Kind.INVITATION:
        return f"Come into {site} by your face", (
            f"The doors at {site} can let you in by your face, if you want that. Open this link "
            "to read what would be kept, and to agree or decline."
        )
    if kind == Kind.LINK:
        return f"Your link for the doors at {site}", (
            "Open this link to see what is kept about you, or to withdraw your consent. If you "
            "did not ask for it, you need do nothing."
        )
    found = self_enrolment.of(person)
    seen = "".join(
        f"\n  {times.local(time)[:16]} at {door}"
        for door, time in (found.sightings if found else ())
    )
    check = f"Your face was taken on these visits:\n{seen}\n\n" if seen else ""
    return f"The doors at {site} now know your face", (
        f"You are enrolled. Next time, just look at the camera.\n\n{check}If that was not you, "
        "withdraw at this link at once, and tell the staff. It also shows what is kept about you."
    )
