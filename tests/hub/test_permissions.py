"""The hub's answer to who may pass a door: against a real door, and in pages and previews."""

import random
import re
from datetime import date, datetime, timedelta, timezone

import pytest
from django.test import Client
from hypothesis import given, seed, settings
from hypothesis import strategies as some

from facelatch.door.hours import HOLIDAY, WEEK, among, minutes, spans_of, within
from facelatch.door.keypad import PinHash
from facelatch.fleet.limits import DEFAULTS
from facelatch_hub.access import groups, permissions, policy
from facelatch_hub.access.permissions import BOTH, CARD, FACE
from facelatch_hub.accounts import accounts
from facelatch_hub.credentials import credentials
from facelatch_hub.doors import doors
from facelatch_hub.models import Person
from facelatch_hub.reports import catalogue
from hub_rig import ADMIN, add_person

PIN = "2468"
HOURS = (None, None, ["daily 08:00-20:00"], ["mon-fri 20:00-08:00"], ["sat,sun,holiday"], [])
MODES = ("face", "face-or-card", "card-and-face")

_clock = some.integers(0, 47).map(lambda half: f"{half // 2:02}:{half % 2 * 30:02}")
_spans = some.builds(
    lambda day, times: f"{day} {times[0]}-{times[1]}",
    some.sampled_from([*WEEK, HOLIDAY, "daily", "fri-mon"]),
    some.lists(_clock, min_size=2, max_size=2, unique=True),
)


@seed(1)
@settings(max_examples=100, database=None, deadline=None)
@given(some.lists(_spans, max_size=3), some.sets(some.integers(0, 8)))
def test_hours_as_a_set_of_minutes_are_those_that_a_door_keeps(hours, days_off):
    start, as_set = datetime(2027, 3, 1), minutes(hours)
    holidays = {start.date() + timedelta(day) for day in days_off}
    for moment in (start + timedelta(minutes=90 * step) for step in range(16 * 9)):
        assert among(as_set, moment, holidays) == within(hours, moment, holidays)
        assert within(spans_of(as_set), moment, ()) == within(hours, moment, ())


def _tried(door, person):
    """The ways in which the real door lets them in now."""

    def granted(decision):
        return decision or (door.pin(PIN) if door.camera.listener._pin_pad.entry else None)

    ways, card = set(), person.card
    held = any(each.name == person.name and each.face for each in door.people())
    if held and (found := granted(door.face(person.name))) and found.granted:
        ways.add(FACE)
    if card:
        if found := granted(door.card(card)):
            ways |= {CARD} if found.granted else set()
        elif granted(door.face(person.name)).granted:
            ways.add(BOTH)
    return ways


@pytest.mark.parametrize("allow_looser_mode", [False, True])
def test_the_hub_says_what_a_real_door_does(rig, door_at, allow_looser_mode):
    chance, pin = random.Random(allow_looser_mode), PinHash.of(PIN)
    door = door_at(config='[rules]\ntimezone = "Asia/Tokyo"', allow_looser_mode=allow_looser_mode)
    today, tally = datetime.now(timezone.utc).date(), {True: 0, False: 0}
    days = [today + timedelta(number) for number in range(1, 9)]
    for number, hours in enumerate(HOURS):
        groups.add(ADMIN, {"name": f"g{number}", "all_doors": True, "hours": hours})
    for number in range(14):
        person = add_person(
            f"member-{number}",
            chance.choice(["member-1", "member-1", None]),
            chance.sample([f"g{n}" for n in range(len(HOURS))], 2),
            card=chance.choice([f"1:{number}", f"2:{number}", None]),
            card_only=chance.random() < 0.4,
            enabled=chance.random() < 0.9,
            hours=chance.choice([None, None, *HOURS]),
            **chance.choice([{}, {}, {"frozen_from": days[0], "frozen_until": days[1]}]),
            valid_from=chance.choice([None, None, None, days[1]]),
            valid_until=chance.choice([None, None, None, days[3]]),
        )
        if chance.random() < 0.7:
            credentials.set_pin(ADMIN, person.id, pin)
    rig.in_step()
    for mode, require_pin in [(mode, each) for mode in MODES for each in (False, True)]:
        rules = {"mode": mode, "require_pin": require_pin, "holidays": chance.sample(days, 2)}
        policy.change_settings(ADMIN, None, rules | {"require_consent": chance.random() < 0.5})
        rig.heard("front")
        door.wait(chance.uniform(12, 36) * 3600)
        now, there = door.bench.clock.wall(), doors.get("front")
        local = policy.rules_of(there).local(now)
        for person in Person.objects.all():
            said = {
                way for way, ruling in permissions.at_moment(person, there, now) if ruling.granted
            }
            assert _tried(door, person) == said, (rules, person.name)
            may = permissions.of_person(person).get(there, permissions.Permission())
            in_dates = not may.period.refusal(local)
            in_time = in_dates and among(minutes(may.hours), local, rules["holidays"])
            assert said == set(may.ways if in_time else ())
            tally[bool(said)] += 1
    assert min(tally.values()) >= 5, tally


@pytest.fixture
def client(idle):
    doors.add(ADMIN, "front"), doors.add(ADMIN, "lab")
    client = Client(SERVER_NAME="localhost")
    account = accounts.add(ADMIN, "chief", "administrator", None)
    client.force_login(account, "django.contrib.auth.backends.ModelBackend")
    return client


def _seen(client, address):
    return re.search('name="seen" value="(.*?)"', client.get(address).text)[1]


def test_a_preview_says_who_loses_what_and_when(client, command):
    groups.add(ADMIN, {"name": "Days", "all_doors": True, "hours": ["daily 08:00-20:00"]})
    nights = groups.add(ADMIN, {"name": "Nights", "doors": ["lab"], "hours": ["daily 20:00-08:00"]})
    add_person("both", "member-1", ["Days", "Nights"])
    add_person("carded", "member-1", ["Days"], card="1:1")
    add_person("gone", groups=["Nights"], valid_until="2020-01-01")
    lost = "1 person loses lab (Every day 00:00–08:00; Every day 20:00–24:00): both."
    assert lost in client.get(f"/groups/{nights.pk}/remove").text
    told = command("groups", "set", "Days", "--hours", "mon-fri 08:00-18:00")
    assert "Mon–Fri 18:00–20:00; Sat, Sun, Holidays 08:00–20:00" in " ".join(told.split())

    timing = {key: DEFAULTS[key] for key in ("release_s", "longer_release_s", "held_open_s")}
    posted = timing | {"mode": "card-and-face", "seen": _seen(client, "/doors/lab/rules")}
    warning = "1 person loses lab, since they have no card that works: both."
    assert warning in client.post("/doors/lab/rules", posted).text and not doors.get("lab").settings
    client.post("/doors/lab/rules", posted | {"warned": warning})
    assert doors.get("lab").settings == {"mode": "card-and-face"}


def test_someone_who_would_be_refused_is_shown_so_everywhere(client, command):
    policy.change_settings(ADMIN, None, {"mode": "card-and-face"})
    faceless = add_person("faceless", card="1:1")
    ended = add_person("ended", "member-1", card="1:2", valid_until=date.today() - timedelta(1))
    for person, why in [(faceless, "they have no face enrolled"), (ended, "access ended on")]:
        page = client.get(f"/people/{person.pk}").text
        assert f"Refused: {why}" in page and "At any time" not in page
        assert why in " ".join(command("people", "show", person.name).split())
    rows = catalogue.make(ADMIN, "access", catalogue.Filters(door="lab")).rows
    assert [(row[1], row[4]) for row in rows] == [
        ("faceless", "Refused: they have no face enrolled")
    ]


def test_unlocked_hours_are_part_of_the_answer(client):
    policy.change_settings(ADMIN, ["front"], {"hold_open": ["mon-fri 09:00-17:00"]})
    person = add_person(hours=["sat"])
    assert "Unlocked for anyone: Mon–Fri 09:00–17:00" in client.get(f"/people/{person.pk}").text
    asked = catalogue.Filters(person="member-1", door="front", at="2027-03-01 10:00")
    assert catalogue.make(ADMIN, "why", asked).rows[-1][:2] == ["Nothing", "admitted"]


def test_editing_someone_takes_no_card_or_duress_pin_without_a_word(client):
    person = add_person(card="1:1", other_cards=["1:2"])
    credentials.set_pin(ADMIN, person.id, PinHash.of("1234", "4321"))
    seen = _seen(client, f"/people/{person.pk}/edit")
    posted = {"seen": seen, "name": "member-1", "card": "", "enabled": "on"}
    assert "To take a card away" in client.post(f"/people/{person.pk}/edit", posted).text
    twice = {"pin": "5678", "pin_again": "5678"}
    assert "The two differ" in client.post(f"/people/{person.pk}/pin", twice | {"pin": "5679"}).text
    client.post(f"/people/{person.pk}/pin", twice)
    person = Person.objects.get()
    assert (
        person.cards == ("1:1", "1:2")
        and "with a duress PIN" in client.get(f"/people/{person.pk}").text
    )
    form = client.get(f"/people/{person.pk}/pin").text
    assert form.count('inputmode="numeric"') == 4 and "4 to 12 digits" in form
    client.post(f"/people/{person.pk}/pin", twice | {"no_duress": "on"})
    assert not credentials.has_duress_pin(Person.objects.get())


def test_a_card_that_changes_nothing_is_not_called_saved(client):
    person = add_person(card="1:1", other_cards=["1:2"])
    credentials.report_lost(ADMIN, person.id, "1:2")
    address = f"/people/{person.pk}"
    posted = {"seen": _seen(client, f"{address}/edit"), "name": "member-1", "card": "1-2"}
    assert "was reported lost" in client.post(f"{address}/edit", posted).text
    assert "have that card already" in client.post(f"{address}/cards", {"card": "1/1"}).text


def test_a_visitor_who_joins_the_staff_keeps_their_face_as_staff_do(client):
    person = add_person(valid_until="2040-01-01", retention_days=7, visitor=True)
    address = f"/people/{person.pk}/edit"
    posted = {"seen": _seen(client, address), "name": "member-1", "retention_days": 7}
    client.post(address, posted | {"employee_number": "5"})
    assert Person.objects.get().retention_days is None
