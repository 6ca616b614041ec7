"""People, consent, enrolment from captures, retention, roles and the audit trail."""

import json
import uuid
from datetime import date, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from facelatch.demo import SAMPLES
from facelatch.messages.commands import Answer
from facelatch_hub.access import groups, permissions, policy
from facelatch_hub.access.lockdown import set_lockdown
from facelatch_hub.accounts import accounts
from facelatch_hub.assignments import assignments, removals
from facelatch_hub.backups import backup
from facelatch_hub.credentials import enrolment, faces
from facelatch_hub.doors import commands, doors, fleet
from facelatch_hub.errors import Forbidden, HubError, Invalid
from facelatch_hub.events import events
from facelatch_hub.imports import importing
from facelatch_hub.models import AuditEntry, Board, EnrolmentSession, Event, Face, Journal, Person
from facelatch_hub.people import people, retention
from facelatch_hub.reports import personal_data
from facelatch_hub.sync import recorder, review
from hub_rig import ADMIN, OPERATOR, VIEWER, add_person, sample_face

SOMEONE = uuid.uuid4()
FOR_OPERATORS = [
    (people.add, {"name": "x"}),
    (people.change, SOMEONE, {}),
    (people.record_consent, SOMEONE),
    (people.erase_face, SOMEONE),
    (people.erase, SOMEONE),
    (personal_data.export, SOMEONE),
    (importing.preview, b""),
    (importing.apply, b""),
    (enrolment.start, SOMEONE, "front"),
    (enrolment.from_captures, SOMEONE, []),
    (enrolment.preview, SOMEONE),
    (enrolment.confirm, SOMEONE),
    (enrolment.cancel, SOMEONE),
    (commands.send, "front", "unlock"),
    (set_lockdown, None, True),
]
FOR_ADMINISTRATORS = [
    (groups.add, {"name": "x"}),
    (groups.change, "x", {}),
    (groups.remove, "x"),
    (doors.add, "x"),
    (doors.replace, "x"),
    (doors.revoke, "x"),
    (doors.describe, "x", ""),
    (doors.add_listener, "x"),
    (doors.revoke_listener, "x"),
    (policy.change_settings, None, {}),
    (policy.roll_out, None, None),
    (review.approve, []),
    (accounts.add, "x", "viewer", None),
    (accounts.change, "x"),
    (accounts.set_password, "x", "y"),
    (accounts.add_token, "x", "viewer"),
    (accounts.revoke_token, "x"),
    (backup.create, None, ""),
]


def test_a_role_can_do_no_more_than_it_may(idle):
    for actor, barred in (
        (VIEWER, FOR_OPERATORS + FOR_ADMINISTRATORS),
        (OPERATOR, FOR_ADMINISTRATORS),
    ):
        for service, *arguments in barred:
            with pytest.raises(Forbidden):
                service(actor, *arguments)
    assert not AuditEntry.objects.exists()


def test_the_last_administrator_stays_and_passwords_are_not_weak(idle):
    with pytest.raises(Invalid, match="too short"):
        accounts.add(ADMIN, "first", "administrator", "password")
    accounts.add(ADMIN, "first", "administrator", None)
    with pytest.raises(HubError, match="last administrator"):
        accounts.change(ADMIN, "first", role="viewer")
    assert accounts.get("first").role == "administrator"


def test_bad_details_name_their_field_and_change_nothing(idle, database):
    person = add_person(card="0:07", employee_number="007")
    for field, value in (
        ("card", "0:7"),
        ("card", "seven"),
        ("employee_number", "7"),
        ("name", "a\0b"),
        ("groups", ["No such"]),
        ("hours", ["noon"]),
        ("nickname", "x"),
    ):
        with pytest.raises(Invalid) as refused:
            people.add(OPERATOR, {"name": "other", field: value})
        assert refused.value.field == field
    assert list(people.search()) == [person] == list(people.search("MEMBÉR"))
    assert list(people.search("%")) == [] == list(people.search("\0"))


def test_captures_are_enrolled_with_consent_and_no_face_twice(idle, database):
    first, second = add_person("first"), add_person("second")
    capture = [SAMPLES / "enroll" / "member-1"]
    with pytest.raises(HubError, match="consent"):
        enrolment.from_captures(OPERATOR, first.id, capture)
    for person in (first, second):
        people.record_consent(OPERATOR, person.id, "form 1")
    both = [enrolment.from_captures(OPERATOR, each.id, capture) for each in (first, second)]
    assert [(each.state, each.look_alike) for each in both] == [("ready", None)] * 2
    assert len(enrolment.preview(OPERATOR, both[0].pk).views) == both[0].views
    enrolment.confirm(OPERATOR, both[0].pk)
    with pytest.raises(HubError, match="already enrolled as first"):
        enrolment.confirm(OPERATOR, both[1].pk)

    again = enrolment.from_captures(OPERATOR, second.id, capture)
    assert (again.same_face, again.look_alike) == (True, first)
    other = enrolment.from_captures(OPERATOR, first.id, [SAMPLES / "enroll" / "member-2"])
    assert other.matches_earlier is False
    people.erase_face(OPERATOR, first.id)
    with pytest.raises(HubError):
        enrolment.confirm(OPERATOR, other.pk)
    assert not Face.objects.exists()


def test_the_hub_takes_only_an_enrolment_that_it_asked_that_door_for(idle):
    for name in ("front", "lab"):
        doors.add(ADMIN, name)
    Board.objects.update(connected=True, last_seen=timezone.now())
    front, lab = (doors.get(name).board for name in ("front", "lab"))
    person = people.record_consent(OPERATOR, add_person().id)
    session, unlock = (
        enrolment.start(OPERATOR, person.id, "front"),
        commands.send(OPERATOR, "front", "unlock"),
    )
    front.door.commands.update(state="sent")
    recorder._take_answer(front, Answer(id=unlock.pk, face=sample_face()))
    for board, asked in ((lab, session.command_id), (front, uuid.uuid4())):
        with pytest.raises(Exception, match="answers nothing"):
            recorder._take_answer(board, Answer(id=asked, face=sample_face()))
    assert enrolment.get(session.pk).face is None

    damaged = sample_face().model_copy(update={"enrolment": b"no face"})
    recorder._take_answer(front, Answer(id=session.command_id, face=damaged))
    enrolment.examine(session.pk)
    assert (enrolment.get(session.pk).state, EnrolmentSession.objects.get().face) == (
        "failed",
        None,
    )


def test_faces_are_encrypted_and_erasure_leaves_not_even_the_name(idle):
    doors.add(ADMIN, "front")
    person = add_person("Example Person", "member-1", card="123:45678")
    stored = bytes(Face.objects.get().enrolment)

    def on_disk():
        return b"".join(path.read_bytes() for path in idle.hub.home.folder.glob("hub.db*"))

    assert stored[40:80] in on_disk() and sample_face("member-1").enrolment[40:80] not in on_disk()
    people.erase(OPERATOR, person.id)
    retention.scrub()
    assert not any(trace in on_disk() for trace in (stored[40:80], b"xample", b"123:45678"))
    trail = AuditEntry.objects.filter(person=person.id).order_by("pk")
    assert [each.action for each in trail] == ["person_added", "consent_recorded", "person_erased"]


def test_a_face_is_erased_at_its_limit_but_only_after_thirty_days_warning(
    idle, database, monkeypatch
):
    doors.add(ADMIN, "front")
    idler, regular = (add_person(name, "member-1", retention_days=100) for name in "ab")
    visitor = add_person("visitor", valid_until=date.today() + timedelta(10))
    today = timezone.now()

    def on_day(day):
        monkeypatch.setattr(timezone, "now", lambda: today + timedelta(day))
        retention.enforce()
        return retention.expiring(), Face.objects.count()

    assert on_day(9) == ([], 2) and permissions.of_person(visitor)
    assert on_day(69) == ([], 2) and not permissions.of_person(visitor)
    warned, kept = on_day(500)  # a hub that was off, or a clock that leapt
    assert (set(warned), kept) == ({idler, regular}, 2)
    Person.objects.filter(pk=regular.pk).update(last_admitted=timezone.now())
    assert on_day(529) == ([idler], 2)
    assert on_day(530) == ([], 1)
    assert [(each.person_id, each.face_only) for each in removals.listed(idler.id)] == [
        (idler.id, True)
    ]
    assert on_day(0) and permissions.of_person(visitor)


def test_templates_are_made_again_for_another_model(idle):
    add_person(face="member-1")
    Face.objects.update(signature_version="older")
    assert (faces.renew_templates(10), faces.renew_templates(10)) == (1, 0)
    assert faces.packed(Face.objects.get()).signature_version == sample_face().signature_version


def test_events_page_by_an_index_and_export_as_text(idle, database):
    doors.add(ADMIN, "front")
    door, person, now = doors.get("front"), add_person("=cmd()"), timezone.now()
    journal = Journal.objects.create(door=door, journal_id="j")
    Event.objects.bulk_create(
        Event(
            journal=journal,
            door=door,
            seq=seq,
            time=now - timedelta(seq // 3),
            result="granted" if seq % 2 else "refused",
            person=person if seq % 2 else None,
        )
        for seq in range(1200)
    )
    with CaptureQueriesContext(connection) as queries:
        rows = [events.as_row(event) for event in events.page(events.Filter(door="front"))]
        fleet.overview()
    assert len(rows) == 50 and len(queries) <= 10
    everything = list(events.everything(events.Filter()))
    assert len({event.pk for event in everything}) == len(everything) == 1200
    lines = list(events.as_csv(events.everything(events.Filter(person=person.id))))
    assert len(lines) == 601 and '"\'=cmd()"' in lines[1]
    assert (
        len(
            json.loads(json.dumps(personal_data.export(OPERATOR, person.id), default=str))["events"]
        )
        == 600
    )
    if not database:
        for chosen in (
            {},
            {"door": "front"},
            {"person": person.id},
            {"result": "refused"},
            {"what": "x"},
        ):
            plan = events.Filter(**chosen).events().order_by("-time", "-pk")[:50].explain()
            assert "INDEX events_by" in plan and "TEMP B-TREE" not in plan


def test_a_first_day_that_had_passed_when_they_were_added_needs_no_clock(idle):
    doors.add(ADMIN, "front")
    today = timezone.localdate()
    for first_day, limited in [(today - timedelta(2), False), (today + timedelta(1), True)]:
        access = assignments.member(add_person(valid_from=first_day), None).access
        assert access.time_limited == limited


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Søren Łuk", "soren luk"),
        ("O’Connor", "o'connor"),
        ("O'Brien", "obrien"),
        ("José Núñez", "Núñez, José"),
        ("Müller", "mueller"),
        ("Card Holder", "45"),
    ],
)
def test_a_name_is_found_as_a_plain_keyboard_types_it(idle, name, typed):
    person = add_person(name, card="7:45")
    assert list(people.search(typed)) == list(people.search("007,00045")) == [person]
    assert not people.search("7:45", by_card=False)
