"""Cards and PINs, from the hub to a door on the bench."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from facelatch_hub.access import permissions, policy, previews
from facelatch_hub.assignments import removals
from facelatch_hub.common import cards
from facelatch_hub.credentials import credentials
from facelatch_hub.errors import Forbidden, Invalid
from facelatch_hub.imports import importing
from facelatch_hub.models import Alert, AuditEntry, Card, Command, Event
from facelatch_hub.people import people
from hub_rig import ADMIN, VIEWER, add_person
from waiting import eventually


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
    Card.objects.create(person=person, number="999:70000")
    person = people.change(ADMIN, person.id, {"name": "renamed", "card": "999:70000"})
    assert credentials.report_lost(ADMIN, person.id, "999-70000").lost_cards == ["999:70000"]


def test_no_list_brings_a_lost_card_back(idle, command):
    person = add_person(card="1:1", employee_number="7")
    command("cards", "lost", "7", "1/1")
    assert "1:2, 1:1 (lost)" in command("cards", "add", "7", "1:2")
    assert people.change(ADMIN, person.id, {"card": "1:1"}).cards == ("1:2",)
    importing.apply(ADMIN, b"Employee number,Name,Card\n7,member-1,1:1\n")
    assert people.get(person.id).cards == ("1:2",)
    people.leave(ADMIN, person.id)
    people.change(ADMIN, person.id, {"enabled": True})
    importing.apply(ADMIN, b"Employee number,Name,Card\n7,member-1,1:1\n")
    assert (people.get(person.id).cards, people.get(person.id).lost_cards) == ((), ["1:1"])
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

    monkeypatch.setattr("sys.stdin", io.StringIO("50271846\n1357\n2468\n"))
    assert "must differ" in command("pin", "set", "member-1", ok=False)
    assert "the same duress PIN" in command("pin", "set", "member-1")
    checked = map(cards.pin_of(people.get(person.id)).check, ["73914682", "1357", "50271846"])
    assert list(checked) == ["wrong", "right", "duress"]
    assert "no duress PIN" in command("pin", "set", "member-1", "--no-duress")

    person = people.get(person.id)
    stored = bytes(person.pin).decode("latin-1") + str(list(AuditEntry.objects.values()))
    assert cards.pin_of(person).digest not in stored and "73914682" not in stored
    assert not people.leave(ADMIN, person.id).has_pin


def test_withdrawing_consent_names_the_doors_that_are_lost(rig, door_at, command):
    door_at("front")
    door_at("store", '[rules]\nmode = "card-and-face"', allow_looser_mode=True)
    door_at("yard", "")
    person = add_person(face="member-1", card="1:1")
    told = command("people", "erase", "member-1", "--face-only", "--yes")
    assert "get in at store" in told and "get in at yard" in told and "at front" not in told
    person = people.change(ADMIN, person.id, {"card_only": True})
    assert list(previews.doors_needing_face(person)) == ["yard"]


def test_cards_that_a_door_with_one_format_would_confuse_have_one_holder(new_rig):
    new_rig(cards={"formats": ["h10301", "h10302"]})
    with pytest.raises(Invalid, match="two formats"):
        add_person(card="1392146")
    assert add_person(card="h10302 1392146").card == "1392146"
    with pytest.raises(Invalid, match="belongs to member-1"):
        add_person("member-2", card="21:15890")


def test_a_card_with_no_facility_code_opens_nothing_for_one_with_its_bits(rig, door_at):
    front, _ = door_at(), add_person("early", card="7")
    store = door_at("store", '[rules]\nmode = "face-or-card"\n[cards]\nformats = ["h10302"]')
    add_person(card="h10302 1392146")
    rig.in_step("front", "store")
    assert sorted(Card.objects.values_list("number", "format")) == [
        ("0:7", "h10301"),
        ("1392146", "h10302"),
    ]
    assert front.card("21:15890").reason.startswith("unknown card") and front.card("7").granted
    assert store.card("1392146").granted and not store.card("7").granted


def test_every_lost_card_stays_lost_however_many_follow(idle):
    person = add_person()
    for number in range(12):
        credentials.add_card(ADMIN, person.id, f"1:{number}")
        credentials.report_lost(ADMIN, person.id, f"1:{number}")
    assert people.change(ADMIN, person.id, {"card": "1:0"}).cards == ()


def test_a_door_is_named_until_it_confirms_a_lost_card(rig, command):
    person = add_person(card="1:1")
    front, _ = rig.door("front"), rig.door("lab")
    front.close()
    credentials.report_lost(ADMIN, person.id, "1:1")
    rig.in_step("lab")
    assert [(each.door.name, each.what) for each in removals.listed()] == [("front", "card")]
    assert "front" in command("people", "removals") and rig.view().unconfirmed_removals == 1
    rig.start(front.home)
    rig.in_step()
    assert not removals.listed() and all(each.confirmed for each in removals.listed(person.id))


@pytest.mark.parametrize("own", ["card-and-face", "face"])
def test_a_card_alone_is_enough_only_where_the_installer_allows_a_looser_mode(rig, door_at, own):
    strict = door_at("strict", f'[rules]\nmode = "{own}"')
    lenient = door_at("lenient", f'[rules]\nmode = "{own}"', allow_looser_mode=True)
    policy.change_settings(ADMIN, None, {"mode": "card-and-face"})
    person = add_person(card="1:1", card_only=True)
    rig.in_step("strict", "lenient")
    assert lenient.card("1:1").granted and not strict.card("1:1").granted
    assert [may.ways for may in permissions.of_person(person).values()] == [("Card",), ()]
