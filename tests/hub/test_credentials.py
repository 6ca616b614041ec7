"""Cards and PINs, from the hub to a door on the bench."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from bench_door import BenchDoor
from facelatch_hub.common import cards
from facelatch_hub.credentials import credentials
from facelatch_hub.errors import Forbidden, Invalid
from facelatch_hub.imports import importing
from facelatch_hub.models import Alert, AuditEntry, Command, Event, Person
from facelatch_hub.people import people
from hub_rig import ADMIN, VIEWER, add_person
from waiting import eventually


@pytest.fixture
def door_at(rig, request):
    def start(name="front", config='[rules]\nmode = "face-or-card"'):
        home = rig.joined_home(name)
        home.config.write_text(f"{home.config.read_text()}\n[bench]\n{config}")
        door = BenchDoor(home, running=True)
        request.addfinalizer(door.close)
        rig.in_step(name)
        return door

    return start


def test_a_card_is_one_card_in_every_spelling(idle, database):
    person = add_person(card="021,15890", other_cards=["0x4D7605", "77-30213"])
    assert person.cards == ("21:15890", "77:30213")
    for printed in ("1392146", "21/15890", "153E12", "77 30213", "5076485"):
        assert list(people.search(printed)) == [person]
        with pytest.raises(Invalid, match="belongs to member-1"):
            add_person("member-2", card=printed)
    assert list(people.search("7:3021")) == []
    with pytest.raises(Invalid, match=r"999:70000 does not fit.*255:65535.*hub\.toml"):
        add_person("member-2", card="999:70000")


def test_the_card_key_speaks_of_one_card(idle):
    person = add_person(card="1:1", other_cards=["1:2"])
    for card, held in [("1:2", ("1:1", "1:2")), ("1:3", ("1:3", "1:2")), (None, ())]:
        assert people.change(ADMIN, person.id, {"card": card}).cards == held


def test_a_stored_card_that_fits_no_format_hinders_nothing(idle):
    person = add_person()
    Person.objects.update(card="999:70000")
    person = people.change(ADMIN, person.id, {"name": "renamed", "card": "999:70000"})
    assert credentials.report_lost(ADMIN, person.id, "999-70000").lost_cards == ["999:70000"]


def test_no_list_brings_a_lost_card_back(idle, command):
    person = add_person(card="1:1", employee_number="7")
    command("cards", "lost", "7", "1/1")
    assert "1:2, 1:1 (lost)" in command("cards", "add", "7", "1:2")
    assert people.change(ADMIN, person.id, {"card": "1:1"}).cards == ("1:2",)
    importing.apply(ADMIN, b"Employee number,Name,Card\n7,member-1,1:1\n")
    assert "1:1" not in people.get(person.id).cards
    with pytest.raises(Invalid, match="belongs to member-1"):
        importing.apply(ADMIN, b"Employee number,Name,Card\n8,member-2,1:1\n")
    with pytest.raises(Forbidden):
        credentials.report_found(VIEWER, person.id, "1:1")
    command("cards", "remove", "7", "1:1")
    assert add_person("member-2", card="1:1").card == "1:1"


def test_cards_reach_the_door_and_one_is_given_by_showing_it(rig, door_at, command):
    config = '[rules]\nmode = "face-or-card"\n[cards]\nformats = ["h10301", "corporate1000"]'
    door = door_at(config=config)
    assert cards.site_formats() == ("h10301", "corporate1000")
    person = add_person(card="1:1", other_cards=["999:70000"])
    rig.in_step()
    assert door.card("1:1").granted and door.card("999:70000").granted

    def show_card():
        eventually(lambda: door.camera.listener._awaiting_new_card)
        door.card("1:77")

    with ThreadPoolExecutor(1) as thread:
        thread.submit(show_card)
        assert "1:77" in command("cards", "add", "member-1", "--door", "front", "--yes")
    assert not Command.objects.exclude(card="").exists()
    credentials.report_lost(ADMIN, person.id, "1:1")
    rig.in_step()
    assert door.card("1:77").granted
    assert door.card("1:1").reason == "the card was reported lost"


def test_a_duress_pin_opens_and_raises_an_alert(rig, door_at, command, monkeypatch):
    door, person = door_at(), add_person(card="1:1")
    monkeypatch.setattr("sys.stdin", io.StringIO("73914682\n50271846\n"))
    command("pin", "set", "member-1", "--duress")
    command("settings", "--door", "front", "require_pin=true")
    rig.in_step()
    assert door.card("1:1") is None and door.pin("73914682").granted
    assert door.card("1:1") is None and door.pin("50271846").granted
    eventually(Alert.objects.filter(kind="duress", door__name="front").exists)
    assert eventually(Event.objects.filter(what="duress").first).person == person
    assert door.status.alarms == {}

    person = people.get(person.id)
    stored = bytes(person.pin).decode("latin-1") + str(list(AuditEntry.objects.values()))
    assert cards.pin_of(person).digest not in stored and "73914682" not in stored
    assert not people.leave(ADMIN, person.id).has_pin


def test_withdrawing_consent_names_the_doors_that_are_lost(rig, door_at, command):
    door_at("front")
    door_at("store", '[rules]\nmode = "card-and-face"')
    door_at("yard", "")
    person = add_person(face="member-1", card="1:1")
    told = command("people", "erase", "member-1", "--face-only", "--yes")
    assert "get in at store" in told and "get in at yard" in told and "at front" not in told
    person = people.change(ADMIN, person.id, {"card_only": True})
    assert credentials.doors_needing_face(person) == {"yard": "it takes no cards"}


def test_cards_that_a_door_with_one_format_would_confuse_have_one_holder(new_rig):
    new_rig(cards={"formats": ["h10301", "h10302"]})
    with pytest.raises(Invalid, match="two formats"):
        add_person(card="1392146")
    assert add_person(card="h10302 1392146").card == "1392146"
    with pytest.raises(Invalid, match="belongs to member-1"):
        add_person("member-2", card="21:15890")
