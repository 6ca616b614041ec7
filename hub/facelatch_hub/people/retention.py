"""What is erased by age. A face goes only after a warning, however the hub's clock may jump."""

from datetime import timedelta

from django.db import connection
from django.db.models import F
from django.utils import timezone

from facelatch_hub.assignments import removals
from facelatch_hub.assignments.assignments import PEOPLE_AT_ONCE, assign, is_refused
from facelatch_hub.boot import BUSY_WAIT_S, current
from facelatch_hub.common.authorisation import SYSTEM, changing, give_way, in_steps
from facelatch_hub.models import (
    Alert,
    Command,
    EnrolmentSession,
    Event,
    Person,
    Presence,
    Role,
    Site,
)
from facelatch_hub.models.people import WARNING
from facelatch_hub.people import people

EVENTS_AT_ONCE, FACES_AT_ONCE = 5000, 10
_FACE_DATES = "enrolled", "last_admitted", "retention_days", "retention_warned"


def expiring() -> list[Person]:
    """Those whose faces will be erased within 30 days, soonest first."""
    warned = Person.objects.exclude(retention_warned=None)
    due = [(person.face_expires, person) for person in warned if _is_near(person)]
    return [person for _, person in sorted(due, key=lambda pair: pair[0] or timezone.now())]


def enforce() -> None:
    """Who is due is found without the lock, and looked at again under it."""
    enrolled = Person.objects.exclude(enrolled=None).only(*_FACE_DATES)
    due = [each.pk for each in enrolled.iterator() if _is_due(each)]
    for some in in_steps(due, FACES_AT_ONCE):
        with changing(SYSTEM, Role.ADMINISTRATOR) as site:
            for person in enrolled.filter(pk__in=some):
                _warn_or_erase(person, site)
    _end_freezes()
    dated = Person.objects.exclude(valid_until=None, suspended=None).filter(groups__isnull=False)
    held = dict(dated.values_list("pk", "assignment__refused"))
    dated = dated.only("enabled", "valid_until", "suspended").distinct()
    due = [each.pk for each in dated.iterator() if is_refused(each) != held.get(each.pk)]
    for some in in_steps(due, PEOPLE_AT_ONCE):
        with changing(SYSTEM, Role.ADMINISTRATOR) as site:
            assign(site, some, edited=False)
    with changing(SYSTEM, Role.ADMINISTRATOR):
        removals.prune()
    _prune()


def _end_freezes() -> None:
    """Once they are over in every zone, since a door needs its clock for as long as one stands."""
    over = Person.objects.filter(frozen_until__lt=timezone.localdate() - timedelta(1))
    for some in in_steps(over.values_list("pk", flat=True), FACES_AT_ONCE):
        with changing(SYSTEM, Role.ADMINISTRATOR):
            for person_id in over.filter(pk__in=some).values_list("pk", flat=True):
                people.change(SYSTEM, person_id, {"frozen_from": None, "frozen_until": None})


def _is_due(person: Person) -> bool:
    expired = person.face_expires and person.face_expires <= timezone.now()
    return bool(expired) or _is_near(person) != bool(person.retention_warned)


def _warn_or_erase(person: Person, site: Site) -> None:
    now = timezone.now()
    if _is_near(person) != bool(person.retention_warned):
        person.retention_warned = now if _is_near(person) else None
        person.save(update_fields=["retention_warned"])
    # A restored hub has yet to hear who came in since its backup.
    elif person.face_expires and person.face_expires <= now and not site.restored:
        people.erase_face(SYSTEM, person.id, "past the retention limit")


def scrub() -> None:
    """SQLite zeroes deleted rows in its file, but they live on in its log until this."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            # While it waits for a reader, such as a backup, every writer waits for it.
            cursor.execute("PRAGMA busy_timeout = 200")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            cursor.execute(f"PRAGMA busy_timeout = {BUSY_WAIT_S * 1000}")


def _is_near(person: Person) -> bool:
    return bool(person.face_expires and person.face_expires - timezone.now() <= WARNING)


def _prune() -> None:
    """Age counts from the newest event too, so a clock that leaps ahead does not empty the log."""
    now, kept = timezone.now(), timedelta(current().config.retention.event_days)
    timely = Event.objects.filter(time__lte=F("received") + timedelta(1))  # a door's may leap too
    newest = timely.order_by("-time").values_list("time", flat=True).first()
    before = min(now, newest or now) - kept
    old = Event.objects.filter(time__lt=before, received__lt=before)
    while ids := list(old.values_list("pk", flat=True)[:EVENTS_AT_ONCE]):
        Event.objects.filter(pk__in=ids).delete()
        give_way()
    for leaver in Person.objects.filter(left__lt=before):
        with changing(SYSTEM, Role.ADMINISTRATOR):
            still_gone = Person.objects.filter(pk=leaver.pk, left__lt=before).exists()
            if still_gone and not Event.objects.filter(person=leaver).exists():
                people.erase(SYSTEM, leaver.id)
        give_way()
    Presence.objects.filter(since__lt=before).delete()
    Alert.objects.filter(cleared__lt=before).delete()
    EnrolmentSession.objects.filter(started__lt=before).delete()
    Command.objects.filter(created__lt=before, enrolment_session=None).delete()
