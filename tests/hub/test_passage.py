"""Areas, the muster list, anti-passback and the bell, across hub and doors."""

import itertools
import uuid
from datetime import datetime, timedelta, timezone

import pytest

from bench_door import BenchDoor
from facelatch.messages.log import ENTRY
from facelatch.messages.passage import GOOD_FOR_S, Occupants
from facelatch_hub.doors import areas, doorbell, doors
from facelatch_hub.errors import Forbidden
from facelatch_hub.events import passage
from facelatch_hub.models import Alert
from facelatch_hub.sync import ingest
from hub_rig import ADMIN, OPERATOR, VIEWER, add_person
from waiting import eventually

JOURNAL = uuid.uuid4().hex
_seqs = itertools.count(1)


@pytest.fixture
def clinic():
    """Call it once the doors `front`, `back` and `store` exist."""

    def lay_out(anti_passback="off"):
        areas.add(ADMIN, {"name": "Clinic", "anti_passback": anti_passback})
        areas.add(ADMIN, {"name": "Store"})
        for door, *sides in [
            ("front", None, "Clinic"),
            ("back", None, "Clinic"),
            ("store", "Clinic", "Store"),
        ]:
            areas.connect(ADMIN, door, *sides)

    return lay_out


@pytest.fixture
def plan(idle, clinic):
    for name in ("front", "back", "store"):
        doors.add(ADMIN, name)
    clinic()


def entry(door, person, ago_s, **keys):
    """A grant, unless `event` is given."""
    granted = {"kind": "decision", "outcome": "match", "reason": "card", "granted": True}
    stamp = {"id": str(uuid.uuid4()), "seq": next(_seqs), "door": door, "journal_id": JOURNAL}
    time = datetime.now(timezone.utc) - timedelta(seconds=ago_s)
    body = ({"kind": "event"} if "event" in keys else granted) | keys
    body |= {"time": time, "person_id": person and str(person.id)}
    return doors.get(door).board, ENTRY.validate_python(body | stamp)


def whereabouts(area=None):
    return {each.name: each.area for each in passage.muster(area).people}


def test_the_muster_list_follows_the_log_in_whatever_order_it_comes(plan, database):
    person = add_person()
    went_in, on_to_store = entry("front", person, 90), entry("store", person, 80)
    ingest.store([on_to_store])
    ingest.store([went_in, entry("back", person, 70, granted=False, direction="out")])
    assert whereabouts() == whereabouts("clinic") == whereabouts("Store") == {"member-1": "Store"}
    ingest.store([entry("store", person, 60, direction="out"), on_to_store])
    assert (whereabouts(), whereabouts("Store")) == ({"member-1": "Clinic"}, {})
    ingest.store([entry("back", person, 50, direction="out")])
    assert whereabouts() == {}
    ingest.store([entry("back", person, 45, event="grant_unused")])
    assert whereabouts() == {"member-1": "Clinic"}


def test_a_door_whose_clock_is_ahead_keeps_nobody_inside(plan):
    person = add_person()
    ingest.store([entry("front", person, -86_400)])
    ingest.store([entry("back", person, 0, direction="out")])
    assert whereabouts() == {}


def test_forgiving_keeps_them_on_the_list_and_signing_out_does_not(plan, command):
    person = add_person(employee_number="7")
    late = entry("back", person, 5)
    ingest.store([entry("front", person, 3 * 86_400)])
    assert "Forgave 1 person" in command("forgive", "--area", "Clinic")
    assert "member-1" in command("muster")
    with pytest.raises(Forbidden):
        passage.sign_out(VIEWER, person.id)
    command("sign-out", "7")
    ingest.store([late])
    assert "0 people inside" in command("muster")
    ingest.store([entry("front", person, 0)])
    assert whereabouts() == {"member-1": "Clinic"}


def test_areas_from_the_shell(plan, command):
    command("areas", "set", "store", "--anti-passback", "hard", "--reset", "2h")
    assert "store (from Clinic)" in command("areas", "list")
    assert areas.passback_rules(doors.get("store")) == {
        "anti_passback": "hard",
        "passback_reset_s": 7200,
    }
    for words, why in [
        (["areas", "add", "CLINIC"], "taken"),
        (["areas", "add", "Yard", "--anti-passback", "firm"], "'hard'"),
        (["areas", "add", "Yard", "--reset", "soon"], "not a time"),
        (["areas", "connect", "front", "--from", "Store", "--to", "Store"], "another"),
        (["areas", "remove", "Store"], "the door store"),
        (["muster", "--area", "Yard"], "no area"),
        (["forgive"], "say who"),
    ]:
        assert why in command(*words, ok=False)
    with pytest.raises(Forbidden):
        areas.change(OPERATOR, "Store", {"anti_passback": "off"})
    command("areas", "connect", "store", "--to", "none")
    command("areas", "remove", "Store")


def test_a_ring_lasts_until_the_door_is_released_and_an_old_one_never_rings(plan, command):
    ingest.store([entry("back", None, 3600, event="doorbell")])
    assert "Nobody" in command("rings")
    ingest.store(
        [entry("front", None, 2, event="released"), entry("front", None, 1, event="doorbell")]
    )
    assert "ringing at front" in command("rings")
    ingest.store([entry("front", None, 0, event="released")])
    assert doorbell.ringing() == []


def test_hard_anti_passback_across_doors(rig, clinic, request):
    def start(name):
        home = rig.joined_home(name)
        home.config.write_text(
            f'{home.config.read_text()}\n[bench]\n[rules]\nmode = "face-or-card"'
        )
        request.addfinalizer((door := BenchDoor(home, running=True)).close)
        return door

    def goes(door, direction="in"):
        decision = door.card("1:1", direction)
        if decision.granted:
            door.walk_through()
        return decision.granted

    def comes_to_think(door, verdict):
        controller = door.camera.listener
        ask = controller._passage.violation
        eventually(lambda: ask(str(person.id), controller.rules, controller._door.state) == verdict)

    front, back, store = map(start, ("front", "back", "store"))
    person = add_person(card="1:1")
    clinic("hard")
    rig.in_step("front", "back", "store")

    assert goes(front)
    comes_to_think(back, "hard")
    assert not goes(back) and goes(store)
    eventually(lambda: whereabouts() == {"member-1": "Store"})
    assert not goes(front) and goes(back, "out")
    comes_to_think(front, "off")
    assert goes(front)
    comes_to_think(back, "hard")
    passage.forgive(OPERATOR, person.id)
    comes_to_think(back, "off")
    assert goes(back)

    comes_to_think(front, "hard")
    store.close()  # they might leave by it unheard
    comes_to_think(front, "soft")
    assert passage.muster().unheard_doors == ["store"]
    doors.revoke(ADMIN, "store")
    comes_to_think(front, "hard")
    rig.stop()
    comes_to_think(front, "soft")
    assert goes(front) and len(front.events("passback")) == 1


def test_a_door_whose_clock_is_behind_can_still_ring_and_call_for_help(rig, monkeypatch):
    door, behind = rig.door(), timedelta(days=400)
    monkeypatch.setattr(door.clock, "wall", lambda: datetime.now(timezone.utc) - behind)
    eventually(Alert.objects.filter(kind="clock").exists)
    ago_s = behind.total_seconds()
    ingest.store([entry("front", None, ago_s, event=name) for name in ("doorbell", "duress")])
    assert len(doorbell.ringing()) == Alert.objects.filter(kind="duress").count() == 1


def test_old_news_of_who_is_inside_is_ignored(rig):
    door, learnt = rig.door(), []
    door.learn_occupants = lambda ages_s, heard_seq, sure: learnt.append(heard_seq)
    report = doors.get("front").board.latest
    now = {"connection": report.connection, "journal_id": report.journal_id, "sent_s": 1e6}
    for number, keys in enumerate(
        [{"sent_s": -GOOD_FOR_S}, {"connection": "0" * 32}, {"journal_id": "0" * 32}, {}]
    ):
        door.hub_client._take(Occupants(**now | keys, heard_seq=number, sure=True, ages_s={}))
    assert learnt == [3]
