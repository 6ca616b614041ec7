"""Cards and PINs at a standalone door, from the shell to the lock."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bench_door import BenchDoor
from facelatch.control.local_socket import call
from facelatch.control.requests import ControlError, ReadCard
from facelatch.daemon.ipc import Look
from facelatch.door.keypad import PIN_WAIT_S
from facelatch.gallery.store import Gallery
from waiting import eventually

PIN, DURESS = "73914682", "50271846"


@pytest.fixture
def door_with(members, later, facelatch):
    facelatch("cards", "add", "member-1", "21:1")

    def start(rules='mode = "face-or-card"', more=""):
        members.config.write_text(f"[bench]\n[rules]\n{rules}\n{more}")
        return later.enter_context(closing(BenchDoor(members)))

    return start


@pytest.fixture
def set_pin(facelatch, monkeypatch):
    def set_pin(*pins, ok=True):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{pin}\n" for pin in pins)))
        return facelatch("pin", "set", "member-1", *["--duress"] * (len(pins) - 1), ok=ok)

    return set_pin


@pytest.fixture
def pin_door(door_with, set_pin):
    def start(mode="face-or-card"):
        return door_with(f'mode = "{mode}"\nrequire_pin = true')

    set_pin(PIN, DURESS)
    return start


def test_each_card_opens_until_it_is_lost(door_with, facelatch, refusal):
    door = door_with(more='[cards]\nformats = ["h10301", "corporate1000"]')
    facelatch("cards", "add", "member-1", "999-70000")
    assert door.card("21:1").granted and door.card("999:70000").granted
    assert "21:1 (lost)" in facelatch("cards", "lost", "member-1", "021,00001").out
    refused = door.card("21:1")
    assert (refused.granted, refused.person) == (False, "member-1")
    assert refused.reason == "the card was reported lost"
    assert not door.card("21:1", "out").granted
    assert door.card("999:70000").granted and door.face("member-1").granted
    for words, why in [
        (["cards", "add", "member-2", "21:1"], "belongs to member-1"),
        (["cards", "add", "member-1", "21:1"], "reported lost"),
        (["people", "set", "member-1", "--card", "21:1"], "reported lost"),
        (["cards", "lost", "member-2", "21:1"], "not theirs"),
    ]:
        assert why in facelatch(*words, ok=False).complaint
    facelatch("cards", "found", "member-1", "21:1")
    assert door.card("21:1").granted
    facelatch("people", "set", "member-1", "--card", "none")
    assert not door.card("21:1").granted and not door.card("999:70000").granted


def test_a_number_that_fits_no_format_is_refused(members, refusal, facelatch):
    assert "ends at 255:65535" in refusal("people", "add", "someone", "--card", "999:70000")
    for number in range(10):
        facelatch("cards", "add", "member-1", f"1:{number}")
    assert "at most 10" in facelatch("cards", "add", "member-1", "1:10", ok=False).complaint


def test_a_card_stored_as_one_number_is_the_same_card(door_with, members, facelatch):
    with closing(Gallery.open(members)) as gallery:  # as the first release stored it
        person = gallery.require("member-2")
        access = person.access.model_copy(update={"card": "1392146"})
        gallery.save(person.model_copy(update={"access": access}))
    door = door_with()
    assert door.card("21:15890").person == "member-2"
    assert "member-2" in facelatch("cards", "add", "member-1", "21:15890", ok=False).complaint
    facelatch("cards", "lost", "member-2", "21/15890")
    assert not door.card("21:15890").granted


def test_a_card_is_given_by_showing_it(door_with, facelatch):
    def show_cards():
        eventually(lambda: door.camera.listener._awaiting_new_card)
        assert door.card("21:1").granted  # someone else, on their way in
        assert door.card("21:77") is None

    door = door_with()
    with ThreadPoolExecutor(1) as thread:
        showing = thread.submit(show_cards)
        assert "21:77" in facelatch("cards", "add", "member-2", "--yes").out
        showing.result()
    assert door.card("21:77").person == "member-2"
    with pytest.raises(ControlError, match="no new card"):
        call(door.home, ReadCard(limit_s=0.01))
    assert door.card("21:78").reason == "unknown card 21:78"


@pytest.mark.parametrize(
    ("rules", "card_only", "why"),
    [
        ('mode = "face"', False, "takes no cards"),
        ('mode = "card-and-face"', False, "--card-only"),
        ('mode = "face-or-card"\nrequire_pin = true', False, "no PIN"),
        ('mode = "card-and-face"', True, None),
    ],
)
def test_withdrawing_consent_says_if_the_way_in_goes_too(members, facelatch, rules, card_only, why):
    members.config.write_text(f"[bench]\n[rules]\n{rules}")
    facelatch("people", "set", "member-1", "--card", "1:1", *["--card-only"] * card_only)
    told = facelatch("people", "remove", "member-1", "--face-only", "--yes").out
    assert (why in told) if why else ("cannot get in" not in told)


def test_a_pin_follows_a_card_or_a_face_and_opens_nothing_alone(pin_door, facelatch):
    door = pin_door()
    door.bench.press_keys(f"{PIN}#")
    assert door.card("21:1") is None and door.releases == 0
    assert door.pin(PIN + "1").reason == "wrong PIN" and door.releases == 0
    door.card("21:1")
    door.bench.press_keys("99*" + PIN[:3])
    assert door.face("member-1") is None  # the camera sees them as they type
    decision = door.pin(PIN[3:])
    assert (decision.granted, decision.method, door.releases) == (True, "card+pin", 1)

    assert door.face("member-1") is None
    door.camera.orders.clear()
    assert not door.pin("0000").granted and Look(0) in door.camera.orders
    door.face("member-1")
    assert door.pin(PIN).method == "face+pin"
    assert "they have none" in door.face("member-2").reason
    assert door.card("21:1", "out").granted

    door.card("21:1")
    door.wait(PIN_WAIT_S)
    assert door.decisions()[-1].reason == "no PIN followed"


def test_a_face_that_is_seen_while_another_types_is_journalled_and_looked_at_again(pin_door):
    door = pin_door()
    door.card("21:1")
    door.camera.orders.clear()
    seen = door.face("member-2")
    assert (seen.person, seen.granted) == ("member-2", False)
    assert seen.reason == "someone else's PIN was awaited"
    assert door.face("member-1") is None
    door.wait(0)
    assert len(door.events("seen_typing")) == 1
    assert door.bench.readers.cue == "waiting" and Look(0) not in door.camera.orders
    assert door.pin(PIN).granted and Look(0) in door.camera.orders


def test_card_face_and_pin_together(pin_door):
    door = pin_door("card-and-face")
    assert door.card("21:1") is None and door.face("member-1") is None and door.releases == 0
    assert (door.pin(PIN).method, door.releases) == ("card+face+pin", 1)


@pytest.mark.parametrize(
    "words",
    [
        ("lockdown", "on"),
        ("people", "set", "member-1", "--disable"),
        ("cards", "lost", "member-1", "21:1"),
        ("people", "remove", "member-1", "--yes"),
    ],
)
def test_what_narrows_access_while_they_type_counts(pin_door, facelatch, words):
    door = pin_door()
    door.card("21:1")
    facelatch(*words)
    assert not door.pin(PIN).granted and door.releases == 0


def test_a_duress_pin_opens_and_shows_nothing_at_the_door(pin_door):
    def passage(pin):
        cues = door.bench.readers.cues
        door.card("21:1")
        decision = door.pin(pin).model_dump(exclude={"id", "seq", "time"})
        seen = decision, door.status, door.bench.readers.cue, door.bench.readers.cues - cues
        door.walk_through()
        return seen

    door = pin_door()
    usual = passage(PIN)
    assert door.events("duress") == []
    assert passage(DURESS) == usual and door.releases == 2
    assert [event.person_id for event in door.events("duress")] == [usual[0]["person_id"]]


def test_wrong_pins_earn_a_wait_that_grows_and_outlasts_a_restart(pin_door, set_pin):
    door = pin_door()
    for guess in range(5):
        assert door.card("21:1") is None
        door.pin(f"{guess:04}")
    assert door.card("21:1").reason == "too many wrong PINs: wait 5 min"
    assert len(door.events("pin_locked")) == 1
    door.close()
    door = pin_door()
    assert "wait 5 min" in door.face("member-1").reason
    door.wait(300)
    door.card("21:1")
    door.pin("0005")
    assert "wait 10 min" in door.card("21:1").reason and door.releases == 0
    set_pin("2580")
    door.card("21:1")
    assert door.pin("2580").granted


def test_one_card_gets_few_tries_at_a_card_and_face_door(door_with, facelatch):
    facelatch("cards", "add", "member-2", "21:2")
    door, tries = door_with('mode = "card-and-face"'), 0
    for _ in range(20):
        if door.card("21:1") is None:
            tries += not door.face().granted
        door.wait(10)
    assert tries == 5 and "too many failed faces" in door.decisions()[-1].reason
    assert door.card("21:2") is None and door.face("member-2").granted


def test_a_pin_is_shown_and_stored_nowhere(pin_door, facelatch, set_pin, members, caplog):
    caplog.set_level("DEBUG")
    door = pin_door()
    door.card("21:1")
    door.pin(PIN)
    with closing(Gallery.read(members)) as gallery:
        stored = gallery.require("member-1").access
    listing = facelatch("people", "list", "--json").out
    shown = (
        listing + facelatch("people", "show", "member-1").out + str(door.entries()) + caplog.text
    )
    assert PIN not in stored.model_dump_json() + shown and stored.pin.digest not in shown
    assert json.loads(listing)[0]["access"]["card"] == "21:1"
    for pins in (["123"], ["12a4"], [""], ["1" * 13], ["4711", "4711"], ["4711", ""]):
        assert "4711" not in set_pin(*pins, ok=False).complaint
