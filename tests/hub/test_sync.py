"""Gallery sync, with the doors' real sync code and a real Mosquitto."""

import json
import shutil
from contextlib import closing
from dataclasses import replace
from random import getrandbits
from uuid import UUID

import pytest

from facelatch.fleet.packing import unpack
from facelatch.fleet.seal import Keyring, SecretKeys, read_envelope
from facelatch.gallery.person import Person
from facelatch.gallery.replica import Replica
from facelatch.gallery.store import Gallery
from facelatch.messages import sync
from facelatch.storage import StorageError
from facelatch_hub.access import groups, policy
from facelatch_hub.access.lockdown import set_lockdown
from facelatch_hub.assignments import removals
from facelatch_hub.imports import importing
from facelatch_hub.models import Board, Withdrawal
from facelatch_hub.models import Person as HubPerson
from facelatch_hub.people import people
from facelatch_hub.sync import gateway, pages
from hub_rig import ADMIN, add_person, names_at, sample_face
from waiting import eventually


def messages(listener, way="to-door"):
    return [each for each in listener.messages if f"/{way}" in each.topic]


def settle(rig, name="front"):
    """Returns once the door has dealt with everything that was sent to it before now."""
    policy.change_settings(ADMIN, [name], {"held_open_s": 30})
    rig.in_step(name)


def test_each_door_gets_only_its_own_people_and_follows_every_change(rig, database):
    front, lab = rig.door("front"), rig.door("lab")
    groups.add(ADMIN, {"name": "Office", "doors": ["front"], "hours": ["mon-fri 08:00-18:00"]})
    groups.add(ADMIN, {"name": "Weekend", "doors": ["front"], "hours": ["sat"]})
    clerk = add_person("clerk", "member-1", ["Office", "Weekend"], card="7")
    boss = add_person("boss", "member-2")
    add_person("nowhere", groups=[])
    rig.in_step("front", "lab")
    assert (names_at(front), names_at(lab)) == (["boss", "clerk"], ["boss"])
    stored = front.gallery.holder_of("7")
    assert stored.access.hours == ("mon-fri 08:00-18:00", "sat")
    assert front.gallery.enrolment(stored.id) == unpack(sample_face("member-1"))
    assert front.gallery.template(stored.id, sample_face().signature_version)

    people.change(ADMIN, clerk.id, {"card": None})
    people.change(ADMIN, boss.id, {"card": "7"})
    people.erase_face(ADMIN, boss.id)
    groups.change(ADMIN, "Office", {"doors": ["lab"]})
    groups.remove(ADMIN, "Weekend")
    rig.in_step("front", "lab")
    assert (names_at(front), names_at(lab)) == (["boss"], ["boss", "clerk"])
    assert lab.gallery.holder_of("7").name == "boss"
    assert lab.gallery.enrolment(str(boss.id)) is None

    people.change(ADMIN, clerk.id, {"enabled": False})
    rig.in_step("lab")
    assert names_at(lab) == ["boss"]


def test_the_hub_shows_which_doors_have_yet_to_confirm_a_removal(rig, database):
    person = add_person(face="member-1")
    front, lab = rig.door("front"), rig.door("lab")
    lab.close()
    people.erase(ADMIN, person.id)
    eventually(lambda: [each.door.name for each in removals.listed()] == ["lab"])
    assert names_at(front) == []
    assert (rig.view("lab").sync, rig.view("lab").unconfirmed_removals) == ("behind", 1)

    lab = rig.start(lab.home)
    eventually(lambda: not removals.listed())
    assert names_at(lab) == []
    assert [bool(each.confirmed) for each in removals.listed(person.id)] == [True, True]


def test_a_returning_door_takes_removals_and_lockdown_before_any_face(rig, monkeypatch):
    leaver = add_person("leaver", "member-1")
    door = rig.door()
    door.close()
    for number in range(8):
        add_person(f"newcomer-{number}", "member-2")
    people.erase(ADMIN, leaver.id)
    set_lockdown(ADMIN, policy.doors_of("All doors"), True)

    applied, apply = [], Replica.apply

    def watched(replica, state, changes, faces, erased):
        applied.append((len(changes.removed), len(faces), state.policy.lockdown))
        apply(replica, state, changes, faces, erased)

    monkeypatch.setattr(Replica, "apply", watched)
    door = rig.start(door.home)
    rig.in_step()
    assert applied[:2] == [(0, 0, True), (1, 0, True)]
    assert len(applied) > 2 and sum(faces for _, faces, _ in applied) == 8
    assert door.status().mode == "lockdown"


def test_a_removal_overtakes_a_large_change_that_waits_its_turn(rig, monkeypatch):
    leaver, *_ = (add_person(f"person-{number}") for number in range(30))
    door = rig.door()
    monkeypatch.setattr(gateway, "BULK_AT_ONCE", 0)
    groups.change(ADMIN, "All doors", {"hours": ["mon"]})
    people.change(ADMIN, leaver.id, {"enabled": False})
    eventually(lambda: leaver.name not in names_at(door))
    assert rig.view().sync == "behind"
    monkeypatch.setattr(gateway, "BULK_AT_ONCE", 1)
    rig.in_step()
    assert {each.access.hours for each in door.gallery.people()} == {("mon",)}


def test_a_damaged_record_at_the_hub_holds_up_no_removal(rig, monkeypatch):
    # These ids all fall into the first bucket.
    monkeypatch.setattr(HubPerson._meta.pk, "_get_default", lambda: UUID(int=getrandbits(120)))
    damaged, leaver, stayer = (add_person(name) for name in ("damaged", "leaver", "stayer"))
    door = rig.door()
    HubPerson.objects.filter(pk=damaged.id).update(pin=b"not what was stored")
    people.erase(ADMIN, leaver.id)
    people.change(ADMIN, stayer.id, {"name": "renamed"})
    eventually(lambda: names_at(door) == ["renamed"])
    assert rig.view().sync == "behind"


def test_a_page_that_fails_halfway_leaves_nothing_and_is_fetched_again(rig, monkeypatch):
    door, save, failing = rig.door(), Gallery.save, [True]

    def failing_save(gallery, person, face=None):
        if person.name == "second" and failing:
            raise StorageError("the disk is full")
        save(gallery, person, face)

    monkeypatch.setattr(Gallery, "save", failing_save)
    importing.apply(ADMIN, b"Employee number,Name,Groups\n1,first,All doors\n2,second,All doors")
    eventually(lambda: "sync" in [alert.kind for alert in rig.view().alerts])
    assert "second" not in names_at(door) and rig.view().sync == "behind"
    failing.clear()
    rig.in_step()
    assert names_at(door) == ["first", "second"]


def test_a_slow_door_that_asks_again_gets_no_second_copy_until_the_first_is_overdue(
    rig, monkeypatch
):
    monkeypatch.setattr(gateway, "ON_ITS_WAY_S", 3600)
    door, withheld = rig.door(), []
    take = door.hub_client._take

    def slowly(message):
        (withheld.append if getattr(message, "faces", None) else take)(message)

    monkeypatch.setattr(door.hub_client, "_take", slowly)
    add_person(face="member-1")
    eventually(lambda: withheld)
    asked = rig.view().door.board.serial
    eventually(lambda: rig.view().door.board.serial >= asked + 3)
    assert len({page.nonce for page in withheld}) == len(withheld)
    monkeypatch.setattr(door.hub_client, "_take", take)
    monkeypatch.setattr(gateway, "ON_ITS_WAY_S", 0)
    eventually(door.gallery.face_revisions)


def test_more_removals_than_fit_a_page_all_arrive(rig, monkeypatch):
    monkeypatch.setattr(pages, "MEMBERS_A_PAGE", 3)
    monkeypatch.setattr(Withdrawal, "MOST_PEOPLE", 2)
    groups.add(ADMIN, {"name": "Temps", "all_doors": True})
    for number in range(10):
        add_person(f"temp-{number}", groups=["Temps"])
    door = rig.door()
    assert door.gallery.size == 10
    door.close()
    for number in range(5):
        people.erase(ADMIN, people.find(f"temp-{number}").id)
    groups.remove(ADMIN, "Temps")
    door = rig.start(door.home)
    rig.in_step()
    assert (door.gallery.size, removals.listed()) == (0, [])
    assert len(Replica(door.gallery).holdings(sync.FIRST_ID).erased) == 5


def test_a_gallery_that_differs_repairs_itself(rig, database):
    lost, faceless, renamed, sound = (add_person(name, "member-1") for name in "abcd")
    door = rig.door()
    door.close()
    with closing(Gallery.open(door.home)) as gallery:
        untouched = gallery.face_revisions()[str(sound.id)]
        gallery.remove(str(lost.id))
        gallery.erase_face(str(faceless.id))
        gallery.save(gallery.get(str(renamed.id)).model_copy(update={"name": "someone else"}))
        gallery.save(Person(name="intruder"))
    door = rig.start(door.home)
    eventually(lambda: names_at(door) == list("abcd") and len(door.gallery.face_revisions()) == 4)
    rig.in_step()
    assert door.gallery.face_revisions()[str(sound.id)] == untouched


def test_a_door_put_back_to_an_old_image_or_without_its_gallery_catches_up(rig, tmp_path):
    leaver, _ = add_person("leaver"), add_person("stayer")
    door = rig.door()
    door.close()
    shutil.copy(door.home.gallery, tmp_path / "image")
    door = rig.start(door.home)
    people.erase(ADMIN, leaver.id)
    rig.in_step()
    door.close()
    shutil.copy(tmp_path / "image", door.home.gallery)
    imaged = rig.start(door.home)
    eventually(lambda: names_at(imaged) == ["stayer"])
    imaged.close()
    door.home.gallery.unlink()
    emptied = rig.start(door.home)
    eventually(lambda: names_at(emptied) == ["stayer"])


def test_the_broker_sees_no_name_card_or_face_in_a_message(rig, open_broker):
    listener = open_broker.listen("facelatch/#")
    add_person("Example Person", "member-1", card="123:45678")
    rig.door()
    eventually(lambda: any(len(each.payload) > 50_000 for each in messages(listener)))
    face = sample_face()
    in_json = json.loads(face.model_dump_json())["enrolment"][:40].encode()
    for message in listener.messages:
        seen = message.payload
        if "/to-" in message.topic:
            assert json.loads(seen).keys() == {"v", "board", "ciphertext", "signature"}
            seen += read_envelope(seen).ciphertext
        for secret in (b"Example Person", b"123:45678", face.enrolment[20:60], in_json):
            assert secret not in seen


@pytest.mark.parametrize("restarted", [False, True])
def test_replayed_reordered_altered_and_misdirected_messages_change_nothing(
    rig, open_broker, restarted
):
    listener = open_broker.listen("facelatch/#")
    front, _ = rig.door("front"), rig.door("lab")
    groups.add(ADMIN, {"name": "Lab", "doors": ["lab"]})
    leaver, _ = add_person("leaver", card="1"), add_person("chemist", groups=["Lab"])
    rig.in_step("front", "lab")
    people.erase(ADMIN, leaver.id)
    for active in (False, True):
        set_lockdown(ADMIN, None, active)
        rig.in_step("front", "lab")
    if restarted:
        front.close()
        front = rig.start(front.home)
        eventually(lambda: front.hub_client.in_touch)
    version, board = front.gallery.version, Board.objects.get(door__name="front")
    topic = f"facelatch/front/to-door/{board.id}"

    old = [json.loads(each.payload) for each in messages(listener)]
    assert len({each["board"] for each in old}) == 2
    altered = [each | {"ciphertext": "AAAA" + each["ciphertext"][4:]} for each in old]
    readdressed = [each | {"board": board.id} for each in old]
    junk = ["", "{}", "[" * 100_000, "x" * 2_100_000]
    for payload in [*map(json.dumps, [*old, *reversed(old), *altered, *readdressed]), *junk]:
        listener.client.publish(topic, payload, qos=1).wait_for_publish(60)
        eventually(front.hub_client._inbox.empty)  # or it would be dropped unread, as a flood
    settle(rig)
    assert (names_at(front), front.gallery.version) == ([], version)
    assert front.status().mode == "lockdown"


def test_a_page_made_with_another_key_is_ignored_even_with_the_right_nonce(rig, open_broker):
    door, publisher = rig.door(), open_broker.listen("nothing").client
    rig.stop()  # the door's nonce now stays as it is
    eventually(lambda: not door.hub_client._answered)
    board, state = Board.objects.get(), door.hub_client._gallery_sync.report_keys()

    def send(seal, name, number):
        member = sync.Member(id=Person(name=name).id, name=name, access={})
        page = sync.Page(
            nonce=state["nonce"],
            challenge="",
            position={"version": number},
            policy={},
            buckets=[{"number": sync.bucket_of(member.id), "members": [member]}],
        )
        publisher.publish(f"facelatch/front/to-door/{board.id}", seal.close(page, "to-door"), qos=1)

    send(replace(board.seal, ours=Keyring(SecretKeys.new())), "forged", 98)
    send(board.seal, "genuine", 99)
    assert eventually(lambda: names_at(door)) == ["genuine"]


def test_old_reports_neither_confirm_a_removal_nor_make_a_door_look_alive(rig, open_broker):
    listener = open_broker.listen("facelatch/#")
    person = add_person()
    rig.door().close()
    eventually(lambda: rig.view().connection == "offline")
    people.erase(ADMIN, person.id)
    seen = Board.objects.get().last_seen
    for each in messages(listener, "to-hub"):
        listener.client.publish(each.topic, each.payload, qos=1).wait_for_publish(60)
    rig.door("lab")  # by now the hub has read them all
    assert Board.objects.get(door__name="front").last_seen == seen
    assert rig.view().unconfirmed_removals == 1
