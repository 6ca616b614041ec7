"""What a site does each month, without a shell; and pages that say what is in force."""

import re
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from console_site import add_event  # isort: skip (it boots Django)

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import override_settings
from django.test.utils import setup_test_environment, teardown_test_environment
from django.utils import timezone

from bench_door import BenchDoor
from facelatch.control.local_socket import call
from facelatch.control.requests import HoldDoorOpen, SetLockdown
from facelatch.door.hours import WEEK
from facelatch.fleet import hub_client
from facelatch.fleet.models import bundle
from facelatch.model import SHIPPED, Model
from facelatch_hub import archive
from facelatch_hub.access import groups, policy
from facelatch_hub.access.lockdown import set_lockdown
from facelatch_hub.accounts import accounts
from facelatch_hub.alerts import alert_routing, alerts
from facelatch_hub.common import cards, times
from facelatch_hub.common.authorisation import Actor
from facelatch_hub.doors import areas, commands, doors
from facelatch_hub.events import passage
from facelatch_hub.events import views as events_views
from facelatch_hub.models import Alert, Area, Command, Recipient, ReportSchedule, Site, Token
from facelatch_hub.people import people
from facelatch_hub.reports import movements
from facelatch_hub.reports import views as reports_views
from hub_rig import ADMIN, add_person
from waiting import eventually

MAIL = {"alerts": {"email": {"host": "127.0.0.1", "sender": "hub@a.example"}}}


def edited(client, address, **changes):
    """Sends a form back as it was shown, but for these."""
    shown = {
        key: value for key, value in client.get(address).context["form"].initial.items() if value
    }
    return client.post(address, shown | changes)


@pytest.fixture
def client(client_of):
    setup_test_environment()
    yield client_of("administrator")
    teardown_test_environment()


def test_holidays_rules_and_areas_reach_a_doors_policy(client):
    doors.add(ADMIN, "front")
    today = timezone.localdate()
    client.post("/site/holidays", {"first": today, "last": today + timedelta(2)})
    client.post(f"/site/holidays/{today.toordinal() + 1}/remove")
    client.post("/site/areas", {"name": "Hall", "anti_passback": "hard", "reset_hours": 2})
    hours = {"hold_open": "limited", "hold_open-0-days": ["mon"]}
    edited(client, "/doors/front/rules", mode="card-and-face", release_s=9, inner="Hall", **hours)
    door = doors.get("front")
    rules = policy.rules_of(door)
    assert rules.holidays == {today, today + timedelta(2)}
    assert (rules.anti_passback, rules.passback_reset_s) == ("hard", 7200)
    assert door.settings == {"mode": "card-and-face", "release_s": 9, "hold_open": ["mon"]}
    edited(client, "/doors/front/rules", hold_open="open")
    assert policy.rules_of(doors.get("front")).hold_open == ()
    assert "unlocked for: none → 9 seconds" in client.get("/audit").text


def test_cards_pins_and_the_muster_list(client):
    doors.add(ADMIN, "front")
    areas.connect(ADMIN, "front", None, Area.objects.create(name="Hall").name)
    person = add_person(card="1:1")
    address = f"/people/{person.pk}"
    client.post(f"{address}/cards", {"card": "001,00002"})
    client.post(f"{address}/cards/1:1/lost")
    client.post(f"{address}/pin", {"pin": "4826", "pin_again": "4826"})
    person = people.get(person.pk)
    assert (person.cards, person.lost_cards) == (("1:2",), ["1:1"])
    assert cards.pin_of(person).check("4826") != "wrong"
    add_event(person=person)
    passage.locate([person.pk])
    assert "member-1" in client.get("/people/inside").text
    client.post(f"{address}/sign-out")
    assert not passage.inside().exists()


@pytest.mark.parametrize(
    ("mode", "card", "told"),
    [
        ("face", "1:1", "no longer get in at front (it takes no cards)"),
        ("face-or-card", "1:1", "goes on working at front"),
        ("face-or-card", None, "no longer get in at front (they have no card)"),
        ("card-and-face", "1:1", "no longer get in at front (it asks for card and face)"),
    ],
)
def test_withdrawing_consent_first_says_which_doors_they_keep(client, mode, card, told):
    doors.add(ADMIN, "front")
    policy.change_settings(ADMIN, ["front"], {"mode": mode})
    address = f"/people/{people.record_consent(ADMIN, add_person(card=card).pk).pk}"
    asked = client.get(f"{address}/erase-face").text
    assert told in asked and asked.count("<li>") == 1
    assert "Withdrawn" in client.post(f"{address}/erase-face", follow=True).text


@pytest.mark.parametrize("hub", [MAIL], indirect=True)
def test_recipients_mutes_tokens_the_model_and_a_backup(client, tmp_path):
    client.post("/site/alerts", {"address": "guard@a.example", "severities": ["critical"]})
    client.post("/site/alerts/mute", {"hours": 1})
    assert alert_routing.recipients("critical") == ["guard@a.example"]
    assert alert_routing.is_muted(None, "disk")
    client.post("/site/alerts", {"address": "guard@a.example", "severities": ["notice"]})
    guard = Recipient.objects.get()
    assert guard.severities == ["critical", "notice"]
    client.post(f"/site/alerts/{guard.pk}", {"severities": ["warning"]})
    assert Recipient.objects.get().severities == ["warning"]
    mailed = {"name": "Daily", "report": "access", "every": "day", "to": "a@a.example"}
    client.post("/reports/mailed", mailed)
    edited(client, f"/reports/mailed/{ReportSchedule.objects.get().pk}", every="week")
    assert "for the whole site, every week, to a@a.example" in client.get("/reports/mailed").text
    about = add_person().pk
    client.post("/reports/mailed", mailed | {"name": "Theirs", "person": "member-1"})
    assert "The mailed report Theirs stops" in client.get(f"/people/{about}/erase").text

    secret = re.search(
        r"fl_[\w-]+", client.post("/site/tokens", {"name": "hr", "role": "viewer"}).text
    )[0]
    assert accounts.bearer_of(secret)
    client.post(f"/site/tokens/{Token.objects.get().pk}/revoke")
    assert not accounts.bearer_of(secret)

    doors.add(ADMIN, "front")
    assert (
        "not a model"
        in client.post("/site/model", {"file": SimpleUploadedFile("a.zip", b"no")}).text
    )
    client.post(
        "/site/model", {"door": "front", "file": SimpleUploadedFile("a.zip", bundle(SHIPPED))}
    )
    assert "Choose either" in client.post("/site/model").text
    assert doors.get("front").model_id == Model.load().id
    client.post("/site/model", {"model": "usual"})
    folder = shutil.make_archive(tmp_path / "model", "zip", SHIPPED.parent, SHIPPED.name)
    client.post("/site/model", {"file": SimpleUploadedFile("a.zip", Path(folder).read_bytes())})
    assert doors.get("front").model_id is None and Site.objects.get().model_id == Model.load().id

    with override_settings(PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"]):
        accounts.set_password(ADMIN, "administrator", password := "a few plain words")
        client.post("/log-in", {"username": "administrator", "password": password})
        typed = {"current": password, "passphrase": password * 2, "again": password * 2}
        assert "not your password" in client.post("/site/backup", typed | {"current": "x"}).text
        (tmp_path / "got").write_bytes(client.post("/site/backup", typed).getvalue())
    with archive.reading(tmp_path / "got", password * 2) as backup:
        assert backup.text("keys")


def test_a_refusal_at_a_door_that_is_not_theirs_is_explained(client):
    doors.add(ADMIN, "front"), doors.add(ADMIN, "lab")
    groups.add(ADMIN, {"name": "Front", "doors": ["front"]})
    add_person(groups=["Front"])
    at_lab, at_front = (
        add_event(door, result="refused", what="unknown") for door in ("lab", "front")
    )
    shown = client.get("/events?name=member-1").text
    assert "would be refused at lab" in shown and "None of their groups" in shown
    assert f"event-{at_lab.pk}" in shown and f"event-{at_front.pk}" not in shown
    for _ in range(events_views.PAGE):
        add_event("lab", result="refused", what="unknown")
    assert "The export has them all" in client.get("/events?name=member-1&door=lab").text
    exported = client.get("/events.csv?name=member-1&door=lab").getvalue()
    assert exported.count(b'"lab"') == events_views.PAGE + 1
    assert b"lab" not in client.get("/events.csv?name=member-1&outcome=admitted").getvalue()


def test_what_would_change_nothing_is_refused_with_its_cause(client):
    doors.add(ADMIN, "front"), Area.objects.create(name="Hall")
    assert (
        "Choose the area"
        in edited(client, "/doors/front/rules", outer="Hall", hold_open="open").text
    )
    today = timezone.localdate()
    assert "has passed" in client.post("/site/holidays", {"first": today - timedelta(1)}).text
    client.post("/site/holidays", {"first": today, "last": today + timedelta(4)})
    assert "holiday already" in client.post("/site/holidays", {"first": today}).text
    [removal] = re.findall(r'href="([^"]*/remove[^"]*)"', client.get("/site/holidays").text)
    client.post(removal)
    assert "No holiday is coming" in client.get("/site/holidays").text


def test_people_move_with_their_doors_area_and_the_printed_list_counts_them(client):
    doors.add(ADMIN, "front"), Area.objects.create(name="Hall"), Area.objects.create(name="Yard")
    areas.connect(ADMIN, "front", None, "Hall")
    passage.locate([add_event(person=add_person()).person_id])
    areas.connect(ADMIN, "front", None, "Yard")
    assert "Head count: 1 (Yard 1)" in client.get("/reports?report=inside&format=html").text


def test_the_audit_trail_says_any_time_and_follows_a_renamed_group(client):
    groups.add(ADMIN, {"name": "Küche", "hours": ["mon"]})
    add_person(groups=["Küche"])
    for old, new in (("Küche", "Canteen"), ("Canteen", "Diner")):
        groups.change(ADMIN, old, {"name": new, "hours": None})
    shown = client.get("/audit?text=diner").text
    assert "mon → at any time" in shown and "member-1" in shown and "Group added</b>" in shown


def test_the_reports_page_shows_the_latest_of_more_passages_than_a_report_holds(
    client, monkeypatch
):
    monkeypatch.setattr(movements, "MAX_ROWS", 1)
    monkeypatch.setattr(reports_views, "MOST_SHOWN", 2)
    doors.add(ADMIN, "front")
    for number in range(3):
        add_event(person=add_person(f"member-{number}"))
    shown = client.get("/reports").text
    assert "the latest 2" in shown and "member-2" in shown and "member-0" not in shown


def test_a_doors_page_gives_its_rules_its_mute_and_the_gravest_alert_first(client):
    doors.add(ADMIN, "front")
    rules = {"mode": "card-and-face", "require_pin": True, "hold_open": ["mon 08:00-09:00"]}
    policy.change_settings(ADMIN, ["front"], rules)
    alert_routing.mute(ADMIN, None, timedelta(hours=1), "new camera")
    for kind in ("paused", "clock", "forced_open"):
        Alert.objects.create(door=doors.get("front"), kind=kind, detail="")
    told = [
        "Forced open",
        "Clock in doubt",
        "Face entry paused",
        "Card, then face",
        "PIN</dt><dd>Yes",
    ]
    shown = client.get("/doors/front").text
    places = [shown.index(each) for each in (*told, "Mon 08:00–09:00", "new camera")]
    assert places == sorted(places)


@pytest.mark.parametrize("hub", [{"alerts": {"stale_s": 1}}], indirect=True)
def test_a_refused_setting_is_told_as_just_that_with_the_allowed_value(hub, client, monkeypatch):
    monkeypatch.setattr(hub_client, "HEARTBEAT_S", 0.2)
    door = hub.serve().door("front", max_release_s=20)
    policy.change_settings(ADMIN, ["front"], {"release_s": 45})
    alert = eventually(lambda: Alert.objects.filter(kind="settings").first())
    eventually(lambda: doors.get("front").board.last_seen > alert.raised + timedelta(seconds=3))
    eventually(lambda: not Alert.objects.filter(kind="stale", cleared=None))
    door.alarms["clock"] = "it is wrong"
    eventually(lambda: "In doubt" in client.get("/doors/front").text)
    for told in (client.get("/doors/front").text, alerts.as_change(alert).text):
        assert "above the 20 seconds that its installer allows" in told
        assert "release_s" not in told and "removed" not in told


@pytest.fixture
def front(hub, request):
    """The real daemon on the bench, joined through the hub's own Mosquitto."""
    allowed = getattr(request, "param", {"allow_hold_open": True, "allow_looser_mode": True})
    home = hub.serve().joined_home("front", **allowed)
    home.config.write_text(f'{home.config.read_text()}\n[bench]\n[rules]\nmode = "face-or-card"')
    request.addfinalizer((door := BenchDoor(home, running=True)).close)
    hub.in_step("front")
    return door


def test_night_and_holiday_hours_from_the_console_hold_at_a_door(hub, client, front):
    eve = timezone.localdate() + timedelta(2)
    night = {"hours-0-days": WEEK, "hours-0-start": "22:00", "hours-0-end": "06:00"}
    holiday = {"hours-1-days": ["holiday"], "hours-1-start": "10:00", "hours-1-end": "12:00"}
    typed = {"name": "member-1", "card": "1:1", "groups": "All doors", "enabled": "on"}
    client.post("/people/add", typed | {"hours": "limited"} | night | holiday)
    client.post("/site/holidays", {"first": eve + timedelta(1)})
    hub.in_step("front")
    for hour, admitted in {
        11: False,
        23: True,
        24 + 5: True,
        24 + 11: True,
        24 + 23: False,
    }.items():
        moment = times.midnight(eve) + timedelta(hours=hour)
        front.wait((moment - front.bench.clock.wall()).total_seconds())
        assert front.card("1:1").granted == admitted, hour
        why = client.get(
            "/reports", {"report": "why", "person": "member-1", "door": "front", "at": moment}
        )
        assert ("<td>admitted</td>" in why.text) == admitted


def test_withdrawal_alarms_and_revocation_at_a_door(hub, client, front):
    person = add_person(face="member-1", card="1:1")
    hub.in_step("front")
    client.post(f"/people/{person.pk}/erase-face")
    for mode in ("face", "card-and-face", "face-or-card"):
        policy.change_settings(ADMIN, ["front"], {"mode": mode})
        hub.in_step("front")
        promised = "goes on working" in client.get(f"/people/{person.pk}/erase-face").text
        decision = front.card("1:1")
        assert bool(decision and decision.granted) == promised == (mode == "face-or-card")
    front.wait(60)

    front.work("open")
    eventually(lambda: '"pill bad">Forced open' in client.get("/").text)
    assert "the door stands open" in client.get("/doors/front").text
    front.work("close", "fire-on")
    eventually(lambda: '"pill bad">Fire alarm' in client.get("/doors/front").text)
    front.work("fire-off")
    assert front.card("1:1").granted
    client.post("/doors/front/revoke")
    eventually(lambda: not front.status.people)
    assert not front.card("1:1").granted


def test_holds_lockdowns_and_changes_show_as_the_doors_report_them(hub, client, front):
    away, person = hub.door("yard"), add_person()
    hub.in_step("front", "yard")

    def shows(text, address="/"):
        return eventually(lambda: text in client.get(address).text)

    hold = commands.send(Actor("Ann_B", ADMIN.role), "front", "hold_open", 1800)
    door_page = f"/doors/front?command={hold.pk}"
    shows(f"Kept unlocked until {timezone.localtime(hold.created + timedelta(minutes=30)):%H:%M}")
    Alert.objects.create(door=doors.get("front"), kind="forced_open", detail="")
    assert '"pill warn">Kept unlocked' in client.get("/").text
    shows("Set by Ann_B.", door_page)
    shows("Keep unlocked for 30 minutes, sent by Ann_B.", "/events")
    commands.send(ADMIN, "front", "hold_open", 0)
    eventually(lambda: not Command.objects.exclude(state="done").exists())
    assert "The door unlocked" not in client.get(door_page).text

    away.close()
    people.change(ADMIN, person.pk, {"card": "1:1"})
    client.post("/lockdown")
    shows("Lockdown: 1 of 2 confirmed")
    hub.in_step("front")
    pills = re.findall(r">(Confirmed|Waiting)<", client.get(f"/people/{person.pk}").text)
    assert pills == ["Confirmed", "Waiting"]
    shows("may be someone else's", f"/people/{person.pk}")
    set_lockdown(Actor("Bo", ADMIN.role), None, False)
    shows("Ordered by Bo.", "/events?outcome=alarms")
    shows("Ordered by administrator.", "/events?outcome=alarms")
    eventually(lambda: "site-lockdown" not in client.get("/").text)


def test_a_scheduled_hold_shows_its_end_and_a_lockdown_at_the_door_says_so(hub, client, front):
    now = timezone.localtime()
    start, end = now - timedelta(hours=1), now + timedelta(hours=2)
    policy.change_settings(ADMIN, ["front"], {"hold_open": [f"daily {start:%H:%M}-{end:%H:%M}"]})
    eventually(lambda: f"Kept unlocked until {end:%H:%M}" in client.get("/").text)
    assert "By its hours." in client.get("/doors/front").text

    client.post("/doors/front/end-hold")
    eventually(lambda: "unlocked hours are suspended" in client.get("/doors/front").text)
    hold = commands.send(ADMIN, "front", "hold_open", 300)
    soon = timezone.localtime(hold.created + timedelta(minutes=5))
    eventually(lambda: f"Kept unlocked until {soon:%H:%M}" in client.get("/").text)
    assert "Set by administrator." in client.get("/doors/front").text
    client.post("/doors/front/resume-hours")
    eventually(lambda: f"Kept unlocked until {end:%H:%M}" in client.get("/").text)
    assert client.post("/doors/front/resume-hours").status_code == 409
    client.post("/lockdown")
    assert "front will unlock at once" in client.get("/lift-lockdown").text
    eventually(lambda: front.status.mode == "lockdown")
    client.post("/lift-lockdown")
    eventually(lambda: front.status.mode == "hold_open")

    call(front.home, SetLockdown(active=True))
    eventually(lambda: "At front it was set at the door" in client.get("/").text)
    assert "Kept unlocked" not in client.get("/").text
    eventually(lambda: "probably set at the door" in client.get("/events?outcome=alarms").text)
    call(front.home, SetLockdown(active=False))
    eventually(lambda: "site-lockdown" not in client.get("/").text)


@pytest.mark.parametrize("front", [{}], indirect=True)
def test_a_hold_set_at_a_door_can_be_ended_where_the_console_may_set_none(client, front):
    call(front.home, HoldDoorOpen(seconds=600))
    eventually(lambda: "Set at the door." in client.get("/doors/front").text)
    assert "Lock again" in client.get("/doors/front").text
    client.post("/doors/front/end-hold")
    eventually(lambda: "Kept unlocked" not in client.get("/").text)
    assert "Keep unlocked<" not in client.get("/doors/front").text


def test_a_card_shown_at_a_door_is_given_once_and_only_when_confirmed(hub, client, front):
    person, other = add_person(), add_person("member-2", card="1:2", groups=[])
    hub.in_step("front")

    def read(card):
        address = client.post(f"/people/{person.pk}/read-card", {"door": "front"}).url
        assert "Show the card at front" in client.get(address).text
        assert client.post(address).status_code == 409
        eventually(lambda: front.camera.listener._awaiting_new_card)
        front.card(card)
        eventually(lambda: f"Card {card}" in client.get(address).text)
        return address

    taken = read("1:2")
    assert other.name in client.get(taken).text and client.post(taken).status_code == 400
    address = read("1:77")
    assert not people.get(person.pk).cards
    client.post(address)
    assert client.post(address.replace(str(person.pk), str(other.pk))).status_code == 409
    hub.in_step("front")
    assert front.card("1:77").person_id == str(person.pk)
