"""From an invitation to a face at every door, and the looks that are learned afterwards."""

import re
import threading
import time
import uuid
from datetime import timedelta
from unittest import mock

import pytest

from hub_rig import ADMIN, OPERATOR, VIEWER, add_person, sample_face  # isort: skip

from django.db.models import F
from django.test import Client
from django.utils import timezone

from facelatch.control.requests import Progress
from facelatch.daemon import ipc
from facelatch.face.enrolment import Enrolment
from facelatch.fleet.packing import pack, unpack
from facelatch.fleet.seal import Forgery
from facelatch.messages.looks import LookOffer, TakenLook
from facelatch_hub.access import groups, policy
from facelatch_hub.accounts import accounts
from facelatch_hub.credentials import (
    consent,
    credentials,
    enrolment,
    faces,
    learning,
    looks,
    self_enrolment,
)
from facelatch_hub.doors import doors, fleet
from facelatch_hub.errors import Forbidden, HubError, Invalid
from facelatch_hub.members import invitations, mail, rate_limit
from facelatch_hub.models import (
    Board,
    EnrolmentSession,
    Face,
    Look,
    MemberMail,
    Person,
    SelfEnrolment,
)
from facelatch_hub.people import people
from facelatch_hub.reports import personal_data
from facelatch_hub.sync.connection import Connection
from facelatch_hub.sync.recorder import Recorder
from facelatch_hub.worker.monitor import AlertMonitor
from mailbox_server import REFUSED, mailbox
from sample_looks import look_at
from waiting import eventually

CARD, ADDRESS = "21:15890", "member@a.example"
OWN, OTHER = "member-1", "stranger"


@pytest.fixture
def site(new_rig, request):
    """Not serving, with one door. It gives the mail that is sent."""
    rate_limit.counts.clear()
    with mailbox() as (email, received):
        new_rig(alerts={"email": email}, enrolment=getattr(request, "param", {}))
        doors.add(ADMIN, "front")
        policy.change_settings(ADMIN, None, {"mode": "face-or-card"})
        yield received


def agreed(name="member", card=CARD, **details):
    person = add_person(name, card=card, email=ADDRESS, **details)
    return self_enrolment.agree(OPERATOR, person.id, consent.latest().version)


def chores():
    looks.examine_arrivals()
    for session in EnrolmentSession.objects.filter(state="taken"):
        enrolment.examine(session.pk)
    self_enrolment.settle()


def offer(door="front", **keys):
    request = looks.answer(doors.get(door), LookOffer(id=uuid.uuid4(), **keys))
    return request and request.ticket


def send(ticket, face, company=False):
    face = face and pack(face, timezone.now())
    looks.receive(doors.get("front"), TakenLook(ticket=ticket, face=face, company=company))
    chores()


def comes(person, *seen, hours=48, by_card=True):
    """One entry for each that is `seen`, so many hours apart. Returns whether they are enrolled."""
    for who in seen:
        Look.objects.update(time=F("time") - timedelta(hours=hours))
        if ticket := offer(person=person.id, by_card=by_card):
            send(ticket, None if who == "company" else look_at(who), who == "company")
    return people.get(person.id).enrolled is not None


def knows_as(name):
    with faces.recognizing(everyone=True) as recognizer:
        return recognizer.already_enrolled(faces.opened(sample_face(name)))


def alerts_now():
    AlertMonitor(Connection([]), Recorder()).turn()
    return [alert.kind for alert in fleet.open_alerts()]


def mailed_link(received):
    mail.send_due()
    return re.search(r"/member/\S+", received[-1].get_content())[0]


def phone(address="127.0.0.1"):
    return Client(SERVER_NAME="localhost", REMOTE_ADDR=address)


def test_an_invitation_leads_to_an_enrolment_and_a_link_to_its_erasure(database, site):
    person, client = add_person("A <b>member", card=CARD, email=ADDRESS), phone()
    invitations.invite(OPERATOR, person.id, mail=True)
    link = mailed_link(site)
    assert "A &lt;b&gt;member" in client.get(link).text
    assert offer(person=person.id, by_card=True) is None
    client.post(link, {"answer": "decline", "version": 1})
    assert offer(person=person.id, by_card=True) is None and not invitations.uninvited()
    consent.publish(ADMIN, "Other words.", covers_learning=False)
    assert client.post(link, {"answer": "agree", "version": 1}).status_code == 409
    client.post(link, {"answer": "agree", "version": 2})
    assert people.get(person.id).consent_version == 2
    assert client.post(f"{link}/code").status_code == 303  # they have a card

    assert not comes(person, OWN, OWN) and "2 visits so far" in client.get(link).text
    assert "2 looks" in client.get(f"{link}/kept").text
    assert comes(person, OWN) and knows_as(OWN) == str(person.id) and not Look.objects.exists()
    fresh = mailed_link(site)
    assert site[-1].get_content().count(" at front") == 3
    kept = client.get(f"{fresh}/kept").text
    assert "3 views" in kept and "picture" in kept and "15890" not in kept

    client.post(f"{fresh}/withdraw")
    client.post(link, {"answer": "agree", "version": 2})
    with pytest.raises(HubError, match="invite them"):
        self_enrolment.agree(OPERATOR, person.id, 2)
    assert people.get(person.id).consent_given is None and not Face.objects.exists()


@pytest.mark.parametrize(
    ("history", "hours", "enough"),
    [
        ([OWN] * 6, 2, False),
        ([OWN] * 3, 24, True),
        ([OTHER, OWN, OWN, OWN], 24, True),
        (["company", "company", OWN, OWN, OWN], 24, True),
        ([OWN, OWN, OTHER, OTHER, OTHER, OTHER, OTHER], 24, False),
    ],
    ids=[
        "all in a day",
        "as in a weekend's loan",
        "lent once",
        "often in company",
        "lent for long",
    ],
)
def test_doubt_calls_for_more_visits_or_bars_enrolment(site, history, hours, enough):
    person = agreed()
    assert not comes(person, *history, hours=hours)
    if enough:
        assert comes(person, OWN) and knows_as(OWN) == str(person.id)
        assert Face.objects.get().views == 4


def test_someone_already_enrolled_is_never_kept_under_another_s_card_or_code(site):
    add_person("other", OWN)
    person = agreed()
    assert not comes(person, OWN, OWN, OWN)
    send(offer(code=self_enrolment.give_code(OPERATOR, person.id)[0]), unpack(sample_face(OWN)))
    found = self_enrolment.of(person)
    assert (found.state, found.scan_failed, Face.objects.count()) == ("agreed", True, 1)
    assert not Look.objects.exclude(face=None) and not EnrolmentSession.objects.exclude(face=None)


def test_a_look_counts_once_and_only_while_consent_and_the_card_stand(site):
    person = agreed()
    ticket = offer(person=person.id, by_card=True)
    send(ticket, look_at(OWN))
    with pytest.raises(Forgery):
        send(ticket, look_at(OWN))
    assert not comes(person, OWN)
    people.change(OPERATOR, person.id, {"card": "21:15891"})
    assert not comes(person, OWN) and Look.objects.count() == 1
    ticket = offer(person=person.id, by_card=True)
    people.erase_face(OPERATOR, person.id)
    with pytest.raises(Forgery):
        send(ticket, look_at(OWN))
    assert not Look.objects.exists()


def test_a_card_that_is_lost_takes_the_face_that_it_has_just_enrolled(site):
    person = agreed()
    assert comes(person, OTHER, OTHER, OTHER)
    assert credentials.report_lost(OPERATOR, person.id, CARD).enrolled is None
    assert "I agree" in phone().get(mailed_link(site)).text


def test_an_unfinished_enrolment_expires(site):
    person = agreed()
    comes(person, OWN)
    SelfEnrolment.objects.update(expires=timezone.now())
    assert offer(person=person.id, by_card=True) is None
    chores()
    self_enrolment.agree(OPERATOR, person.id, 1)  # as a membership system repeats it
    assert self_enrolment.of(person).state == "expired" and not Look.objects.exists()
    assert list(invitations.uninvited()) == [person]


@pytest.mark.parametrize("site", [{"confirm": True}], indirect=True)
def test_a_code_works_once_at_their_own_doors_and_an_operator_confirms(site):
    doors.add(ADMIN, "lab")
    groups.add(ADMIN, {"name": "Front", "doors": ["front"]})
    person = agreed(card=None, groups=["Front"])
    link = invitations.invite(OPERATOR, person.id, mail=False).link
    codes = [re.search(r'"code">([\d ]+)', phone().post(f"{link}/code").text)[1] for _ in "12"]
    old, code = (each.replace(" ", "") for each in codes)
    assert offer(code=old) is None and offer("lab", code=code) is None
    ticket = offer(code=code)
    assert offer(code=code) is None
    send(ticket, unpack(sample_face(OWN)))
    [waiting] = self_enrolment.awaiting_an_operator()
    assert not Face.objects.exists() and alerts_now() == ["confirmation"]
    enrolment.confirm(OPERATOR, waiting.session_id)
    chores()
    assert alerts_now() == []
    assert self_enrolment.of(person).state == "enrolled" and knows_as(OWN) == str(person.id)


def test_links_tell_nothing_end_with_the_address_and_are_limited(site):
    person, client = agreed(), phone()
    answers = {
        client.post("/member/", {"email": address}).text
        for address in ["nobody@a.example", "\0", *[ADDRESS.upper()] * 5]
    }
    link = mailed_link(site)
    assert len(answers) == 1 and len(site) == mail.LINKS_A_DAY
    assert client.get(link)["Referrer-Policy"] == "no-referrer"
    people.change(OPERATOR, person.id, {"email": "new@a.example"})
    assert client.get(link).status_code == client.get("/member/guess").status_code == 410
    asked = (client.post("/member/", {"email": ""}) for _ in range(2 * rate_limit.CHANGING.most))
    assert 429 in (each.status_code for each in asked)
    assert phone("127.0.0.2").post("/member/", {"email": ""}).status_code == 200


def test_everyone_is_invited_once_and_a_refused_address_is_shown(site, command, tmp_path):
    for name, address in {"a": ADDRESS, "b": REFUSED, "c": None, "d": None}.items():
        add_person(name, email=address)
    people.erase_face(OPERATOR, people.record_consent(OPERATOR, people.find("d").id).id)
    assert "2 invitations" in command("invitations", "send", "--all", "--mail")
    mail.send_due()
    assert [each["To"] for each in site] == [ADDRESS] and not people.find("b").links.exists()
    assert "Not mailed to b: the mail server answered 550" in command("invitations", "status")
    assert MemberMail.objects.exclude(due=None).count() == 1
    command("invitations", "send", "--all", "--qr", "sheet.html")
    sheet = (tmp_path / "sheet.html").read_text()
    assert sheet.count("<svg") == 1
    assert ", c?" in phone().get(re.search(r"/member/[\w-]+", sheet)[0]).text
    assert "no email" in command("invitations", "send", "c", "--mail", ok=False)


def test_a_membership_system_records_consent_by_its_version(site):
    person, token = add_person(), accounts.add_token(ADMIN, "gym", "operator")
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {token}"})

    def call(method, leaf, **body):
        address = f"/api/v1/people/{person.id}/{leaf}"
        return getattr(client, method)(address, body or "", content_type="application/json")

    assert call("post", "enrolment-code").status_code == 409
    assert "/member/" in call("post", "invitation", mail=False).json()["link"]
    assert call("put", "consent", version=2).status_code == 404
    assert call("put", "consent", version=1).json()["consent_version"] == 1
    assert call("get", "invitation").json()["state"] == "agreed"
    assert offer(code=call("post", "enrolment-code").json()["code"])
    assert call("delete", "invitation").json()["state"] == "ended" and not Look.objects.exists()
    with pytest.raises(Forbidden):
        invitations.invite(VIEWER, person.id, mail=False)
    with pytest.raises(Invalid, match="empty"):
        consent.publish(ADMIN, " \n", covers_learning=True)


def long_enrolled(name=OWN):
    person = add_person(name, name, card=CARD)
    Person.objects.update(enrolled=timezone.now() - timedelta(30))
    return people.get(person.id)


def test_looks_are_learned_only_under_consent_and_from_the_anchor_s_owner(site):
    person = long_enrolled()
    first = person.face_digest
    assert offer(person=person.id, by_card=True) is None
    self_enrolment.agree(OPERATOR, person.id, 1)
    comes(person, OTHER)
    assert learning.times(person) == []
    for count in (1, 2, 2):
        Face.objects.update(learned=["2020-01-01T00:00:00+00:00"] * len(learning.times(person)))
        comes(person, OWN, hours=25)
        assert len(learning.times(person)) == count
        assert faces.opened(faces.packed(Face.objects.get())).learned == count
        assert offer(person=person.id, by_card=True) is None  # not again so soon
    now = people.get(person.id)
    assert now.face_digest != first and now.enrolled == person.enrolled
    assert people.first_digests([person.id]) == {person.id: first}
    assert "2 of those views" in personal_data.in_words(now)["Learned looks"]
    assert not Look.objects.exclude(face=None)
    assert learning.drop(OPERATOR, person.id).face_digest == first
    comes(person, OWN, hours=25)
    narrower = consent.publish(ADMIN, "No later looks.", covers_learning=False)
    assert self_enrolment.agree(OPERATOR, person.id, narrower.version).face_digest == first


def test_no_look_is_learned_while_a_door_could_not_read_it(rig):
    rig.door()
    person = long_enrolled()
    self_enrolment.agree(OPERATOR, person.id, 1)
    report = Board.objects.get().latest
    older = report.model_copy(update={"features": ()})
    for latest, learned in ((older, 0), (report, 1)):
        with mock.patch.object(Board, "latest", latest):
            look = Look.objects.create(person=person, door=doors.get("front"), by_card=True)
            learning.learn(look, Enrolment.from_bytes(look_at(OWN)))
        assert len(learning.times(person)) == learned


def test_a_restore_brings_back_no_dropped_look_link_code_or_unfinished_enrolment(site, command):
    person, newcomer = long_enrolled(), agreed(card="21:2")
    self_enrolment.agree(OPERATOR, person.id, 1)
    comes(person, OWN), comes(newcomer, "member-2")
    link = invitations.invite(OPERATOR, newcomer.id, mail=False).link
    self_enrolment.give_code(OPERATOR, newcomer.id)
    assert learning.times(person) and Look.objects.exclude(face=None)
    command("backup", "old.backup")
    learning.drop(OPERATOR, person.id)
    command("restore", "old.backup", "--replace")
    assert people.get(person.id).face_digest == person.face_digest and not Look.objects.exists()
    assert phone().get(link).status_code == 410 and self_enrolment.of(newcomer).code is None
    assert offer(person=newcomer.id, by_card=True) is None  # until the review


def test_a_door_offers_looks_and_codes_and_every_door_gets_the_face(rig, door_at):
    front, lab = door_at("front"), rig.door("lab")
    person, cardless = agreed(), agreed("cardless", None)
    add_person("without consent", card="21:1")
    rig.in_step("front", "lab")

    def orders(kind):
        return [each for each in front.camera.orders if isinstance(each, kind)]

    assert front.card("21:1").granted and not orders(ipc.MarkVisitor)
    for count in (1, 2, 3):
        Look.objects.update(time=F("time") - timedelta(2))
        assert front.card(CARD).granted
        [wanted] = eventually(lambda n=count: orders(ipc.TakeLook)[n - 1 :])
        front.camera.listener.on_look(ipc.LookTaken(wanted.offer, look_at(OWN)))
        eventually(lambda: not Look.objects.filter(state__in=["asked", "arrived"]).exists())
    eventually(lambda: str(person.id) in lab.gallery.face_revisions())

    front.camera.run_task = lambda *_: unpack(sample_face("member-2"))
    front.bench.press_keys(self_enrolment.give_code(OPERATOR, cardless.id)[0] + "#")
    eventually(lambda: str(cardless.id) in lab.gallery.face_revisions())
    assert front.bench.readers.cue == "scanned" and front.releases <= 4
    front.bench.press_keys("0123456789#" * 6)
    eventually(lambda: len(front.events("code_refused")) == 6)
    assert sum("too many" in each.detail for each in front.events("code_refused")) == 1


@pytest.mark.parametrize("end", [people.erase_face, people.leave, people.erase])
def test_a_scan_by_code_stops_when_consent_ends(rig, door_at, end):
    def scan_on(_, coach):
        began.set()
        while True:
            coach(Progress(hint="hold still", fraction=0.5))
            time.sleep(0.05)

    door, person, began = door_at(), agreed(card=None), threading.Event()
    rig.in_step()
    door.camera.run_task = scan_on
    door.bench.press_keys(self_enrolment.give_code(OPERATOR, person.id)[0] + "#")
    eventually(began.is_set)
    end(OPERATOR, person.id)
    assert eventually(lambda: door.events("scan_failed"))[0].detail == "the hub has called it off"
