"""No change keeps the site's lock for long, so whatever narrows access never waits behind one."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from unittest.mock import Mock

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from facelatch.messages.sync import BUCKETS, FIRST_ID, Page, Report, bucket_of
from facelatch_hub.access import groups, lockdown, policy
from facelatch_hub.assignments import assignments, removals
from facelatch_hub.common.authorisation import changing
from facelatch_hub.credentials import credentials
from facelatch_hub.doors import commands, doors
from facelatch_hub.errors import HubError, Invalid
from facelatch_hub.imports import import_plan, import_steps, importing
from facelatch_hub.models import Board, Door, Person, Site, Withdrawal
from facelatch_hub.people import people
from facelatch_hub.people.person_details import Details
from facelatch_hub.sync import gateway, pages, reconciliation, review
from facelatch_hub.sync.desired_state import DesiredState, Overtaken
from hub_rig import ADMIN, add_person, names_at
from waiting import eventually


def staff(rows):
    lines = (",".join(map(str, row)) for row in rows)
    return "\n".join(["Employee number,Name,Card,Groups,Status", *lines]).encode()


def members(count, group="All doors", card=lambda number: number, status="Active"):
    return [(n, f"member-{n}", f"1:{card(n)}", group, status) for n in range(1, count + 1)]


def details():
    return {each.name: Details.of(each) for each in people.search()}


@pytest.fixture
def between_steps(monkeypatch):
    """Imports take two people a step, and call what is appended here between each two."""
    calls = []

    def give_way():
        assert not connection.in_atomic_block
        for call in calls:
            call()

    monkeypatch.setattr(import_steps, "STEP", 2)
    monkeypatch.setattr(importing, "give_way", give_way)
    return calls


@contextmanager
def pages_sent(monkeypatch):
    sent, send = [], gateway.DoorGateway._send
    with monkeypatch.context() as patch:
        patch.setattr(gateway.DoorGateway, "_send", lambda *a: (sent.append(a[2]), send(*a)))
        yield sent
    assert all(isinstance(each, Page) for each in sent)


def test_an_import_is_planned_without_the_lock(idle, monkeypatch):
    make, locked = import_plan.make, []
    monkeypatch.setattr(
        import_plan, "make", lambda *a: locked.append(connection.in_atomic_block) or make(*a)
    )
    importing.apply(ADMIN, staff(members(3)))
    assert locked == [False]


def test_every_kind_of_narrowing_reaches_a_door_in_the_middle_of_an_import(
    open_broker, new_rig, database, between_steps
):
    def narrow():
        between_steps.clear()
        people.change(ADMIN, disabled.id, {"enabled": False})
        people.erase(ADMIN, erased.id)
        credentials.report_lost(ADMIN, loser.id, "7")
        credentials.remove_card(ADMIN, loser.id, "8")
        groups.change(ADMIN, "Days", {"hours": ["mon"]})
        groups.remove(ADMIN, "Going")
        commands.send(ADMIN, "front", "hold_open", 0)
        eventually(lambda: held() == {"loser": (("9",), ("mon",))} and door.released == [0])
        halfway.append(Person.objects.exclude(list_entries=None).count())

    def held():
        ours = (each for each in door.gallery.people() if not each.name.startswith("member"))
        return {e.name: (e.access.cards, e.access.hours) for e in ours if e.access.enabled}

    rig, halfway = new_rig(broker={"url": open_broker.url, "managed": False}).serve(), []
    for name in ("Days", "Going"):
        groups.add(ADMIN, {"name": name, "all_doors": True})
    disabled, erased = add_person("disabled"), add_person("erased")
    loser = add_person("loser", groups=["Days"], cards=["7", "8", "9"])
    add_person("of the group", groups=["Going"])
    door = rig.door()
    between_steps.append(narrow)
    importing.apply(ADMIN, staff(members(6)))
    rig.in_step()
    assert halfway == [2] and len(names_at(door)) == 7


def test_no_step_of_an_import_gives_what_neither_hub_nor_file_does(idle, database, between_steps):
    groups.add(ADMIN, {"name": "Lab"})
    importing.apply(ADMIN, staff(members(8)))
    before, seen = details(), []
    between_steps.append(lambda: seen.append(details()))
    rows = members(6, "Lab", card=lambda number: number % 6 + 1)  # their cards go round
    rows += [(7, "member-7", "1:7", "All doors", "Inactive"), (9, "new", "1:9", "Lab", "Active")]
    importing.apply(ADMIN, staff(rows), disable_leavers=True)
    after = details()
    assert [after[f"member-{n}"].card for n in range(1, 7)] == [row[2] for row in rows[:6]]
    assert len(seen) > 3 and "new" in after
    for state in seen:
        assert not (state["member-7"].enabled or state["member-8"].enabled)
        for name, was in before.items():
            assert state[name] in (was, after[name], was.model_copy(update={"card": None}))


def test_an_edit_during_an_import_stands(idle, database, between_steps):
    def edit():
        between_steps.clear()
        later[:] = Person.objects.exclude(groups__name="Lab")
        people.change(ADMIN, later[0].id, {"enabled": False})
        credentials.report_lost(ADMIN, later[1].id, later[1].card)
        people.erase(ADMIN, later[2].id)
        people.leave(ADMIN, later[3].id)

    groups.add(ADMIN, {"name": "Lab"})
    importing.apply(ADMIN, staff(members(6)))
    later = []
    between_steps.append(edit)
    importing.apply(ADMIN, staff(members(6, "Lab")))
    disabled, loser, erased, leaver = (details().get(each.name) for each in later)
    assert (disabled.enabled, disabled.groups) == (False, ("Lab",))
    assert (loser.card, loser.groups, erased) == (None, ("Lab",), None)
    assert (leaver.enabled, leaver.groups, leaver.card) == (False, (), None)


@pytest.mark.parametrize("taken", ["card", "employee_number", "groups"])
def test_a_row_that_an_edit_gets_in_the_way_of_is_named(idle, between_steps, taken):
    def edit():
        between_steps.clear()
        number = min({1, 2, 3} - {int(each.employee_number) for each in Person.objects.all()})
        if taken == "groups":
            groups.remove(ADMIN, "All doors")
        else:
            add_person("other", **{taken: f"1:{number}" if taken == "card" else str(number)})

    between_steps.append(edit)
    with pytest.raises(HubError, match=r"imported but for .* line \d"):
        importing.apply(ADMIN, staff(members(3)))
    assert Person.objects.filter(name__startswith="member").count() == 2


def test_a_list_without_numbers_that_is_imported_twice_at_once_doubles_nobody(idle, between_steps):
    names = b"Name\nAnn One\nBo Two\nCy Three\nDi Four\n"
    between_steps.append(lambda: (between_steps.clear(), importing.apply(ADMIN, names)))
    with pytest.raises(HubError, match="import it again"):
        importing.apply(ADMIN, names)
    assert Person.objects.count() == 4


def test_an_import_that_was_cut_short_is_finished_by_the_next(idle, between_steps):
    importing.apply(ADMIN, staff(members(6)))
    swapped = staff(members(6, card=lambda number: 7 - number))
    between_steps.append(Mock(side_effect=[None, None, None, KeyboardInterrupt]))
    with pytest.raises(KeyboardInterrupt):
        importing.apply(ADMIN, swapped)
    between_steps.clear()
    importing.apply(ADMIN, swapped)
    assert [each.card for each in details().values()] == [f"1:{n}" for n in range(6, 0, -1)]


@pytest.mark.parametrize("what", ["nothing", "addition", "removal", "lockdown"])
def test_an_import_pauses_once_for_whatever_narrows_access(idle, between_steps, monkeypatch, what):
    doors.add(ADMIN, "front")
    importing.apply(ADMIN, staff(members(8)))
    other, clock = add_person("other"), Mock()
    meanwhile = {
        "nothing": Mock(),
        "addition": lambda: add_person("new"),
        "removal": lambda: people.change(ADMIN, other.id, {"enabled": False}),
        "lockdown": lambda: lockdown.set_lockdown(ADMIN, None, True),
    }
    monkeypatch.setattr(import_steps, "time", clock)
    between_steps.append(lambda: (between_steps.clear(), meanwhile[what]()))
    importing.apply(ADMIN, staff(members(8, card=lambda number: 100 + number)))
    assert clock.sleep.call_count == (what in ("removal", "lockdown"))


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_change_that_is_waiting_goes_before_the_next_step(idle, database):
    def disable():
        with closing(connection):
            people.change(ADMIN, person.id, {"enabled": False})

    def someone_waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
            return cursor.fetchone()

    person = add_person()
    with ThreadPoolExecutor(1) as thread:
        with changing(ADMIN, ADMIN.role):
            thread.submit(disable)
            eventually(someone_waits)
        with changing(ADMIN, ADMIN.role):
            assert not people.get(person.id).enabled


def test_a_group_or_a_door_is_changed_without_writing_to_its_people(idle):
    importing.apply(ADMIN, staff(members(30)))
    with CaptureQueriesContext(connection) as queries:
        doors.add(ADMIN, "front")
        groups.change(ADMIN, "All doors", {"hours": ["mon"]})
        groups.change(ADMIN, "All doors", {"all_doors": False})
    writes = [each["sql"] for each in queries if not each["sql"].startswith("SELECT")]
    assert not [sql for sql in writes if '"hub_assignment"' in sql or '"hub_person"' in sql]
    assert [len(each.person_ids) for each in Withdrawal.objects.all()] == [30, 30]
    assert len(removals.listed()) == sum(removals.unconfirmed_counts().values()) == 30


def test_a_group_is_refused_hours_that_would_be_too_many_for_a_member(idle):
    doors.add(ADMIN, "front")
    spans = [f"mon {hour:02}:{minute}0-23:00" for hour in range(10) for minute in range(6)]
    groups.add(ADMIN, {"name": "Lab", "all_doors": True, "hours": spans[:30]})
    add_person(groups=["Lab", "All doors"])
    with pytest.raises(Invalid, match="member-1's groups add up to too many"):
        groups.change(ADMIN, "All doors", {"hours": spans[30:]})
    assert groups.get("All doors").hours is None


def test_a_worker_s_digests_follow_each_change_as_a_door_would_add_them_up(idle, database):
    chance, desired = random.Random(1), DesiredState()
    names, hours = ["a", "b", "c"], [None, [], ["mon"], ["tue", "wed 09:00-17:00"]]
    for name in names:
        doors.add(ADMIN, name)
        groups.add(ADMIN, {"name": name, "doors": [name]})
    everyone = [add_person(f"member-{n}", groups=chance.sample(names, 2)) for n in range(6)]
    for _ in range(12):
        some, when = chance.sample(names, chance.randrange(4)), chance.choice(hours)
        if chance.random() < 0.5:
            groups.change(ADMIN, chance.choice(names), {"doors": some, "hours": when})
        else:
            people.change(ADMIN, chance.choice(everyone).id, {"groups": some, "hours": when})
        desired.follow(Site.objects.get())
        for door in Door.objects.all():
            digests = [0] * BUCKETS
            for person in Person.objects.filter(groups__doors=door).distinct():
                theirs = [each.hours for each in person.groups.filter(doors=door)]
                theirs = theirs if person.hours is None else [person.hours]
                spans = None if None in theirs else sorted(set(itertools.chain(*theirs)))
                member = assignments.member(person, spans)
                digests[bucket_of(person.id)] += member.fingerprint
                assert member in desired.bucket(door.pk, bucket_of(person.id))[0].members
            assert desired.differing(door.pk, digests) == []


def test_a_group_s_old_doors_are_never_given_to_its_new_member(idle):
    doors.add(ADMIN, "front")
    desired, door = DesiredState(), doors.get("front")
    desired.follow(Site.objects.get())
    groups.change(ADMIN, "All doors", {"all_doors": False})
    person = add_person()
    with pytest.raises(Overtaken):
        desired.bucket(door.pk, bucket_of(person.id))
    with pytest.raises(Overtaken):
        desired.among(door.pk, [person.id])


def test_removals_go_by_id_however_many_they_are(rig, monkeypatch):
    monkeypatch.setattr(Withdrawal, "MOST_PEOPLE", 7)
    stayer = groups.add(ADMIN, {"name": "Stay", "all_doors": True})
    importing.apply(ADMIN, staff(members(30)))
    add_person("stayer", groups=[stayer.name])
    door = rig.door()
    with pages_sent(monkeypatch) as sent:
        people.erase(ADMIN, people.employee("1").id)
        groups.remove(ADMIN, "All doors")
        rig.in_step()
    assert names_at(door) == ["stayer"] and not removals.listed()
    assert not any(page.buckets for page in sent) and max(len(p.removals) for p in sent) <= 8


def test_a_lost_card_goes_ahead_of_a_large_change_that_the_door_has_yet_to_fetch(rig, monkeypatch):
    importing.apply(ADMIN, staff(members(30)))
    door, losers = rig.door(), [people.employee(str(number)) for number in range(1, 4)]
    monkeypatch.setattr(gateway, "BULK_AT_ONCE", 0)  # other doors have every turn
    monkeypatch.setattr("facelatch_hub.sync.pages.MEMBERS_A_PAGE", 1)
    groups.change(ADMIN, "All doors", {"hours": ["mon"]})
    for each in losers:
        credentials.report_lost(ADMIN, each.id, each.card)
    eventually(lambda: all(door.gallery.get(str(e.id)).access.lost_cards for e in losers))
    assert rig.view().sync == "behind"


def test_a_page_that_is_slow_to_fill_goes_as_it_is(rig, monkeypatch):
    importing.apply(ADMIN, staff(members(5)))
    monkeypatch.setattr(pages, "FILLING_S", -1)
    with pages_sent(monkeypatch) as sent:
        assert len(names_at(rig.door())) == 5
    assert max(len(page.buckets) for page in sent) == 1


def test_a_review_compares_a_few_of_the_hub_s_people_at_a_time(rig, monkeypatch):
    monkeypatch.setattr(reconciliation, "PEOPLE_AT_ONCE", 2)
    add_person("held")
    rig.door()
    Board.objects.update(review=Board.Review.RESTORED)
    importing.apply(ADMIN, staff(members(7)))
    Board.objects.update(audit_after=FIRST_ID, audited=None)
    assignments.wake(Door.objects.all())
    found = eventually(lambda: (pending := review.pending()).ready and pending)
    assert len(found.would_regain) == 7 and not found.only_at_doors


@pytest.fixture
def by_hand(rig, monkeypatch):
    """A gateway that no thread turns, its recorder, and a way to have it hear two doors."""
    reports, take, serials = {}, gateway.DoorGateway._take, itertools.count(1000)

    def noted(self, board, message):
        if isinstance(message, Report):
            reports[board.door.name] = board, message
        take(self, board, message)

    def hear(*names):
        for board, report in map(reports.get, names):
            take(still, board, report.model_copy(update={"serial": next(serials)}))

    monkeypatch.setattr(gateway.DoorGateway, "_take", noted)
    rig.door("front"), rig.door("back")
    rig.stop()
    still = gateway.DoorGateway(recorder := Mock())
    still.connection = Mock()
    return still, recorder, hear


def test_a_door_that_asks_again_keeps_its_place_at_a_hub_that_is_behind(by_hand, monkeypatch):
    behind, recorder, hear = by_hand
    monkeypatch.setattr(gateway, "DOORS_A_TURN", 1)
    hear("front", "back", "front")
    behind.answer()
    assert recorder.put.call_args.args[0].comparison.board.door.name == "front"


def test_a_lockdown_has_every_report_heard_before_any_is_compared(by_hand, monkeypatch):
    behind, recorder, hear = by_hand
    monkeypatch.setattr(gateway, "LOCKING_S", 600)
    lockdown.set_lockdown(ADMIN, None, True)
    for name in ("front", "back"):
        hear(name)
        behind.answer(more_to_hear=True)
        board, page = behind.connection.send_sealed.call_args.args
        assert (board.door.name, page.policy.lockdown) == (name, True)
    assert not recorder.put.called
    behind.answer()
    assert len(recorder.put.call_args.args) == 2


def test_a_door_that_awaits_its_turn_is_compared_again_only_for_what_cannot_wait(
    by_hand, monkeypatch
):
    def compared_after(change, *arguments):
        change(ADMIN, *arguments)
        compare.reset_mock()
        waiting.answer()
        return compare.called

    def new_cards(first):
        return staff(members(30, card=lambda number: first + number))

    waiting, _, hear = by_hand
    monkeypatch.setattr(gateway, "BULK_AT_ONCE", 0)  # other doors have every turn
    monkeypatch.setattr(gateway, "compare", compare := Mock(wraps=gateway.compare))
    hear("front")
    assert compared_after(importing.apply, new_cards(0))
    assert not compared_after(importing.apply, new_cards(100))
    assert compared_after(policy.change_settings, None, {"release_s": 2})
    assert compared_after(policy.change_settings, None, {"release_s": None})
    assert not compared_after(importing.apply, new_cards(200))
    assert compared_after(credentials.report_lost, people.employee("1").id, "1:201")
    assert compared_after(people.erase, gone := people.employee("2").id)
    assert [each.id for each in waiting.connection.send_sealed.call_args.args[1].erased] == [gone]
