"""A hub with one of everything, and the console's addresses for it."""

import time
import uuid
from datetime import timedelta

from hub_rig import ADMIN, add_person, sample_face  # isort: skip (it boots Django)

from django.urls import reverse
from django.utils import timezone

from facelatch.demo import SAMPLES
from facelatch_hub.access import groups
from facelatch_hub.accounts import accounts
from facelatch_hub.console.urls import urlpatterns
from facelatch_hub.credentials import enrolment
from facelatch_hub.doors import doors
from facelatch_hub.events import passage
from facelatch_hub.models import (
    Area,
    ColumnMapping,
    Command,
    EnrolmentSession,
    Event,
    Journal,
    Mute,
    Recipient,
    ReportSchedule,
    Sides,
    Token,
)
from facelatch_hub.people import people
from waiting import eventually

OUTSIDE = ("log-in", "welcome")


def add_event(door="front", person=None, **values):
    door = doors.get(door)
    journal = Journal.objects.create(door=door, journal_id=uuid.uuid4().hex, complete_seq=1)
    admitted = {"result": "granted", "what": "match", "method": "face", "time": timezone.now()}
    return Event.objects.create(
        journal=journal, seq=1, door=door, person=person, **admitted | values
    )


def add_enrolment_session(person, face):
    """Ready to confirm."""
    session = EnrolmentSession.objects.create(
        person=people.record_consent(ADMIN, person.pk, person.name)
    )
    enrolment.receive(session, sample_face(face))
    enrolment.examine(session.pk)
    return session


def visit(door, door_name, name):
    """They come back every few seconds until the door has had a good look at them."""
    decisions = Event.objects.filter(door__name=door_name, what__in=["match", "unknown", "spoof"])
    before, began = decisions.count(), time.monotonic()

    def decided():
        door.stage.show(SAMPLES / "visits" / name if (time.monotonic() - began) % 12 < 9 else None)
        return decisions.count() > before

    eventually(decided)
    door.stage.show(None)


def furnish(text="Example"):
    """`text` is every name and note that may be free text. Returns each page's address."""
    doors.add(ADMIN, "front", text)
    group = groups.add(ADMIN, {"name": text, "doors": ["front"], "hours": ["mon-fri 08:00-18:00"]})
    person = add_person(text, groups=[text], employee_number=text[:64].strip())
    add_event(person=person, ms=100)
    add_event(result="refused", what="retry", reason=text)
    add_event(result="event", what=text[:40], reason=text)
    mailed = {"report": "access", "every": "day", "recipients": ["a@a.example"], "failure": text}
    due = {"next_day": timezone.localdate(), "due": timezone.now() + timedelta(1)}
    area = Area.objects.create(name=text, anti_passback="hard")
    Sides.objects.create(door=doors.get("front"), inner=area)
    passage.locate([person.pk])
    muted = {"started": timezone.now(), "until": timezone.now() + timedelta(1), "reason": text}
    read = {"action": "read_card", "state": "done", "card": "1:2", "expires": timezone.now()}
    parts = {
        "command_id": Command.objects.create(door=doors.get("front"), **read).pk,
        "area_id": area.pk,
        "mute_id": Mute.objects.create(**muted).pk,
        "recipient_id": Recipient.objects.create(address="a@a.example", severities=["notice"]).pk,
        "mapping_id": ColumnMapping.objects.create(key="k", heading=text, meaning="ignore").pk,
        "token_id": Token.objects.create(name="payroll", role="viewer").pk,
        "ordinal": timezone.localdate().toordinal(),
        "card": "1:2",
        "change": "lost",
        "schedule_id": ReportSchedule.objects.create(name=text[:64], **mailed, **due).pk,
        "name": "front",
        "group_id": group.pk,
        "person_id": person.pk,
        "session_id": add_enrolment_session(person, "member-1").pk,
        "account_id": accounts.add(ADMIN, "colleague", "viewer", None).pk,
    }
    return {
        each.name: reverse(each.name, kwargs={key: parts[key] for key in each.pattern.converters})
        for each in urlpatterns
        if each.name not in OUTSIDE
    }
