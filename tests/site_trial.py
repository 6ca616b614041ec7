"""A real hub, broker and daemons go through seeded steps, and are held to `site_intent`.

After each step, a door that the hub shows as confirmed admits nobody whom the intent refuses, and
no lock has been released without a cause. Only the steps change what the hub wants, so both must
hold however the threads happen to run.
"""

import random
import shutil
import time
from collections import Counter
from contextlib import ExitStack, closing
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count

import pytest

import hub_rig
from facelatch.home import Home
from facelatch_hub import creation
from facelatch_hub.access import groups, permissions, policy
from facelatch_hub.access.lockdown import set_lockdown
from facelatch_hub.access.permissions import FACE
from facelatch_hub.accounts import accounts
from facelatch_hub.assignments import removals
from facelatch_hub.backups import backup
from facelatch_hub.credentials import credentials
from facelatch_hub.doors import doors
from facelatch_hub.imports import importing
from facelatch_hub.models import Account, Board, Door, Person
from facelatch_hub.people import people
from facelatch_hub.people.edits import WasErased
from facelatch_hub.sync import review
from hub_rig import ADMIN, add_person
from mailbox_server import mailbox
from site_intent import DAY, NIGHT, ZONE, Group, Intent, Place, Someone, narrower, spans
from waiting import eventually
from wired_door import FailingDisk, LossyLink, WiredDoor, stand_alone

NAMES = ("front", "lab", "yard")
HOURS = (None, [DAY], [NIGHT])
PASSPHRASE = "a passphrase for tests"
LIMITS = {"allow_hold_open": True}
GLANCE_S = 0.3  # how long a step waits for confirmations, so that there are some to doubt


@dataclass
class Post:
    """The board that serves a door, and what has happened to it alone."""

    door: WiredDoor
    board: str
    image: Home | None = None
    may_hold: bool = False  # it has been told to, since it was last confirmed
    hold_ended: bool = False
    releases: int = 0
    limits: dict = field(default_factory=dict)


class Trial:
    def __init__(self, folder, broker_url, seed):
        self._later, self.chance, self._numbers = ExitStack(), random.Random(seed), count(1)
        self.folder, self.done, self.tally = folder, [], Counter()
        self.link = self._later.enter_context(LossyLink(seed))
        self.disk = self._later.enter_context(FailingDisk())
        broker = {"url": broker_url, "managed": False}
        email, self.mail = self._later.enter_context(mailbox())
        self.rig = hub_rig.Rig.new(folder, broker=broker, timezone=ZONE, alerts={"email": email})
        # Everyone shares one sample face here, so it must not tell who is who.
        self.rig.web_patches["facelatch.recognizer.Recognizer.already_enrolled"] = hub_rig.nothing
        self.rig.serve()
        self._later.callback(self.rig.close)
        self.intent, self.posts, self.saved = Intent(groups={"All doors": Group(None)}), {}, None
        self.erased, self.faceless, self.edited = set(), set(), set()
        self.later, self.ever = {}, {}  # what was changed since the backup, and since the start
        self.lost_cards, self.numbered = {}, set()

    def close(self):
        self._later.close()

    def run(self, steps, cards=None):
        """Dealt like cards, so that a short run has every kind of step too."""
        for name, hours in (("Days", [DAY]), ("Nights", [NIGHT])):
            groups.add(ADMIN, {"name": name, "all_doors": True, "hours": hours})
            self.intent.groups[name] = Group(None, hours)
        for name in ("chief", "deputy"):
            accounts.add(ADMIN, name, "administrator", None)
        Account.objects.update(password="unknown")  # or neither would count as an administrator
        for step in (*[self.hire] * 4, self.add_door, self.settle, self.back_up):
            self._take(step)
        deck, cards = [], cards or self._deck()
        for _ in range(steps):
            deck = deck or self.chance.sample(cards, len(cards))
            self._take(deck.pop())
        self._take(self.settle)

    def _deck(self):
        return [
            *[self.hire, self.disable, self.regroup, self.edit_group, self.lockdown] * 2,
            *(self.enable, self.limit_hours, self.erase, self.erase_face, self.import_list),
            *(self.leave, self.lose_card, self.import_old_card, self.put_from_hr),
            *(self.shut_out_offline_and_restore, self.lift_under_review),
            *(self.set_hold_open, self.end_hold, self.set_mode),
            *(self.add_door, self.join_with_people, self.revoke, self.replace),
            *(self.back_up, self.restore, self.review),
            *(self.restart, self.take_image, self.roll_back, self.copy_home, self.step_clock),
            *(self.fill_disk, self.cut_link, self.lose_messages, self.link.overtake),
            *[self.settle] * 4,
        ]

    def _take(self, step):
        self.done.append(step.__name__)
        try:
            step()
            self._check()
        except AssertionError as error:
            raise AssertionError(f"{error}\nafter: {', '.join(self.done)}") from error

    # The two promises.

    def _check(self):
        until_s = time.monotonic() + GLANCE_S
        while not all(map(self._confirmed, self.posts)) and time.monotonic() < until_s:
            time.sleep(0.02)
        for name, post in self.posts.items():
            door, wanted = post.door, self.intent.holds_open(name) and not post.hold_ended
            post.may_hold |= wanted
            self._check_releases(name, post)
            if self._confirmed(name):
                self.tally["confirmed doors"] += 1
                for person in door.people():
                    assert self.lost_cards.get(person.id) not in person.access.cards, "a lost card"
                    if not self.intent.admits(person.name, name, door.clock.time):
                        self.tally["refusals tried"] += 1
                        assert not door.admits_face_of(person), f"{name} admits {person.name}"
                door.turn()
                assert wanted or not door.relay[-1], f"{name} is confirmed, and stands open"
                self._check_releases(name, post)
                post.may_hold = wanted

    def _check_releases(self, name, post):
        releases, grants = post.door.relay.count(True), post.door.grants
        assert post.may_hold or releases - post.releases <= grants, f"{name} opened by itself"
        post.releases, post.door.grants = releases, 0

    def _confirmed(self, name):
        """The hub cannot know what became of a card while its door was off."""
        view = self.rig.view(name)
        return view.sync == "in step" and view.report.time >= self.posts[name].door.started

    # The office.

    def hire(self, chosen=None):
        name, chosen = f"person-{next(self._numbers)}", chosen or self._some_groups()
        add_person(name, "member-1", chosen, card=name.split("-")[1], employee_number=name)
        self.intent.people[name] = Someone(set(chosen))
        self.numbered.add(name)
        self.edited.add(name)
        return name

    def disable(self):
        self._edit(enabled=False)

    def enable(self):
        self._edit(enabled=True)

    def leave(self, name=None):
        name = name or self._someone()
        people.leave(ADMIN, people.find(name).id)
        self._note("people", name, enabled=False, groups=set(), face=False)
        self.faceless.add(name)

    def lose_card(self, name=None):
        person = people.find(name or self._someone())
        if person.card and str(person.id) not in self.lost_cards:
            credentials.report_lost(ADMIN, person.id, person.card)
            self.lost_cards[str(person.id)] = person.card
            self.edited.add(person.name)
            named = {each.door.name for each in removals.listed(person.id)}
            assert named >= {door.name for door in permissions.of_person(person)}

    def import_old_card(self):
        """A list that still has the card that someone lost, after they were given another."""
        self.lose_card()
        losers = Person.objects.filter(pk__in=self.lost_cards, left=None).exclude(employee_key=None)
        if person := losers.order_by("name").first():
            cards = credentials.add_card(ADMIN, person.id, f"9:{next(self._numbers)}").cards
            row = f"{person.employee_number},{person.name},{self.lost_cards[str(person.id)]}"
            importing.apply(ADMIN, f"Employee number,Name,Card\n{row}".encode())
            assert people.get(person.id).cards == cards[-1:]
            self.edited.add(person.name)

    def put_from_hr(self):
        """It knows people by their numbers, whatever has been restored, and forgets nobody."""
        to_be_erased_again = {each.person.name for each in review.pending().erased_since}
        for name in sorted(self.erased & self.numbered - to_be_erased_again):
            with pytest.raises(WasErased):
                people.upsert(ADMIN, name, {"name": name, "groups": ["All doors"]})
        if (name := self._someone()) in self.numbered:
            assert not people.upsert(ADMIN, name, {"name": name, "enabled": False})[1]
            self._note("people", name, enabled=False)

    def shut_out_offline_and_restore(self):
        self.back_up()
        self.cut_link()
        self.chance.choice([self.lockdown, self.regroup, self.edit_group])()
        self.leave(), self.lose_card()
        accounts.change(ADMIN, "deputy", "viewer")
        self.restore()
        assert accounts.get("deputy").role == "viewer"
        accounts.change(ADMIN, "deputy", "administrator")

    def lift_under_review(self):
        self._lock_down([name := self._a_door()], True)
        self.restore()
        if name in self.posts:
            self._mend()
            eventually(lambda: self.posts[name].door.status.mode == "lockdown")
            self._lock_down([name], False)
            eventually(lambda: self.posts[name].door.status.mode != "lockdown")

    def regroup(self):
        self._edit(groups=set(self._some_groups()))

    def limit_hours(self):
        self._edit(hours=self.chance.choice(HOURS))

    def erase(self):
        name = self._someone()
        people.erase(ADMIN, people.find(name).id)
        del self.intent.people[name]
        self.erased.add(name)

    def erase_face(self):
        name = self._someone()
        people.erase_face(ADMIN, people.find(name).id)
        self.intent.people[name].face = False
        self.faceless.add(name)

    def import_list(self):
        rows = ["Employee number,Name,Groups,Enabled"]
        for name in sorted({self._someone() for _ in range(3)}):
            if (person := people.find(name)).employee_number and not person.left:
                group, enabled = self.chance.choice(["Days", "Nights"]), self.chance.random() < 0.7
                rows.append(f"{person.employee_number},{name},{group},{'yes' if enabled else 'no'}")
                self._note("people", name, groups={group}, enabled=enabled)
        if rows[1:]:
            importing.apply(ADMIN, "\n".join(rows).encode())

    def edit_group(self):
        name, hours = self.chance.choice(["Days", "Nights"]), self.chance.choice(HOURS)
        chosen = [each for each in sorted(self.posts) if self.chance.random() < 0.6]
        groups.change(ADMIN, name, {"doors": chosen, "all_doors": False, "hours": hours})
        self._note("groups", name, doors=set(chosen), hours=hours)
        self.edited.update(self.intent.people)

    def lockdown(self):
        names = self.chance.choice([None, [self._a_door()]])
        active = not any(self.intent.doors[each].lockdown for each in names or self.posts)
        self._lock_down(names, active)

    def _lock_down(self, names, active):
        for door in set_lockdown(ADMIN, names, active):
            self.later["doors", door.name, "lockdown"] = active
            if door.name in self.posts:
                self.intent.doors[door.name].lockdown = active
        if names is None:
            self.intent.lockdown = self.later["site", "", "lockdown"] = active
        elif not active:
            self._end_site_lockdown()

    def _end_site_lockdown(self):
        if (
            self.intent.lockdown
            and self.posts
            and not any(doors.get(e).lockdown for e in self.posts)
        ):
            self.intent.lockdown = self.later["site", "", "lockdown"] = False

    def set_hold_open(self):
        place = self.intent.doors[name := self._a_door()]
        self._note("doors", name, held_open=not place.held_open)
        self.posts[name].hold_ended = False
        policy.change_settings(ADMIN, [name], {"hold_open": ["daily"] * place.held_open})

    def set_mode(self):
        place = self.intent.doors[name := self._a_door()]
        policy.change_settings(ADMIN, [name], {"mode": "card-and-face"})
        place.needs_card = True
        self._mend()
        eventually(lambda: "card reader" in self.posts[name].door.status.alarms.get("settings", ""))
        assert not any(map(self.posts[name].door.admits_face_of, self.posts[name].door.people()))
        self._check()
        policy.change_settings(ADMIN, [name], {"mode": None})
        place.needs_card = False

    def back_up(self):
        backup.create(ADMIN, self.folder / "saved.backup", PASSPHRASE)
        boards = {name: post.board for name, post in self.posts.items()}
        self.saved = deepcopy(self.intent), boards, set(Door.objects.values_list("name", flat=True))
        self.later.clear()

    def restore(self):
        """Restrictions stay. A board that the backup does not know is out of the site."""
        self.rig.stop()
        file, home = self.folder / "saved.backup", self.rig.hub.home
        creation.restore(home, file, PASSPHRASE, "test", replace=True, database_url=None)
        self.intent, boards, doors_then = deepcopy(self.saved)
        self.intent.narrow(self.later, doors_then)
        for name in self.erased:
            self.intent.people.pop(name, None)
        for name in self.faceless & self.intent.people.keys():
            self.intent.people[name].face = False
        for name in NAMES:
            if name not in self.posts or self.posts[name].board != boards.get(name):
                self.intent.doors.pop(name, None)
                if post := self.posts.pop(name, None):
                    post.door.close()
                if Board.objects.filter(door__name=name, retired=None).exists():
                    doors.revoke(ADMIN, name)
                    self._end_site_lockdown()
        self.edited = {each.name for each in Person.objects.filter(pk__in=self.lost_cards)}
        self.rig.serve()

    def review(self, bring=None):
        """Whatever an approval widens must have been listed, and keeps its limits if it was not."""
        self._mend()
        while found := self._reviewable():
            listed = [*found.would_regain, *found.would_revert]
            for name in found.ready:
                self._check_listed(name, listed, found.settings)
            bringing = bring or self.chance.random() < 0.7
            out = [each for each in found.would_regain if self.chance.random() < 0.5]
            same = {each.person_id: True for each in found.doubts}
            held = {name: self.posts[name].door.people() for name in found.ready}
            locked = [name for name in found.ready if doors.get(name).lockdown]  # or the door was
            review.approve(
                ADMIN, found.ready, bring=bringing, keep_out=[e.person_id for e in out], same=same
            )
            self._approved(found, held, bringing)
            for each in out:
                self._note("people", each.name, enabled=False)
            for name in locked:
                self._note("doors", name, lockdown=True)
        assert not Person.objects.filter(name__in=self.erased).exists(), "an erasure is undone"

    def _check_listed(self, name, listed, settings):
        view, post = self.rig.view(name), self.posts[name]
        if view.door.board.review != "restored":
            return
        due = post.door.faces_due()  # it has been told to hold these, and has yet to fetch them
        admitted = [each for each in post.door.people() if each.access.enabled]
        held = {e.name: spans(e.access.hours) for e in admitted if e.face or e.id in due}
        told = {each.name for each in listed if name in each.doors} | self.edited
        for person in self.intent.people.keys() - told:
            gained = self.intent.hours(person, name) - held.get(person, set())
            assert not gained, f"{person} would regain {name}, and that is not listed"
        if self.intent.doors[name].held_open and not view.report.policy.settings.hold_open:
            assert [e for e in settings if (e.door, e.key) == (name, "hold_open")], "unlisted hold"
        self.edited.update(told)  # until its questions are answered, it is listed no more

    def _approved(self, found, held, bring):
        for each in (*found.only_at_doors, *found.doubts, *found.conflicts):
            for name in each.doors:
                [record] = [one for one in held[name] if one.id == str(each.person_id)]
                known = self.intent.people.get(each.name)
                self.posts[name].limits.pop(each.name, None)
                if bring and known and each not in found.conflicts:
                    self.posts[name].limits[each.name] = record.access

        def brought(each, name):
            [record] = [one for one in held[name] if one.id == str(each.person_id)]
            access, hours = record.access, record.access.hours and list(record.access.hours)
            if each.name not in self.intent.people:
                face = bool(record.face) and each.name not in self.faceless
                later = self.ever.get(("people", each.name, "hours"))
                someone = Someone(set(), access.enabled, face, narrower("hours", hours, later))
                self.intent.people[each.name], hours = someone, None
            elif not access.enabled:
                return
            self.intent.groups[f"{name} {hours}"] = Group({name}, hours)
            self.intent.people[each.name].groups.add(f"{name} {hours}")

        self._reviewable()
        asked = review.pending()
        waiting = {(e.person_id, at) for e in (*asked.doubts, *asked.conflicts) for at in e.doors}
        for each in (*found.only_at_doors, *found.doubts, *found.conflicts) if bring else ():
            for name in each.doors:
                if (each.person_id, name) not in waiting:
                    brought(each, name)
        for name in set(found.ready) - set(asked.ready):
            for person, access in self.posts[name].limits.items():
                allowed = spans(access.hours) if access.enabled else set()
                assert self.intent.hours(person, name) <= allowed, f"{person} lost their limits"
            self.posts[name].limits.clear()

    def _reviewable(self):
        def undecided():
            ready = review.pending().ready
            return [n for n in self.posts if doors.get(n).board.review and n not in ready]

        eventually(lambda: not undecided())
        found = review.pending()
        return found if found.ready or found.erased_since else None

    # The installer.

    def add_door(self, home=None):
        if spare := [name for name in NAMES if name not in self.posts]:
            self._install(spare[0], home)

    def join_with_people(self):
        """One who is new to the hub, and one whom it has, with limits that it has not."""
        home, known = Home(self.folder / f"alone-{next(self._numbers)}"), self._someone()
        number = next(self._numbers)
        stand_alone(home, f"person-{number}", card=str(number), hours=self.chance.choice(HOURS))
        limit = self.chance.choice([{"enabled": False}, {"hours": [DAY]}, {"hours": [NIGHT]}])
        face = "member-1" if self.intent.people[known].face else None
        stand_alone(home, known, face, card=known.split("-")[1], **limit)
        if len(self.posts) == len(NAMES):
            self.revoke()
        self.add_door(home)
        self.review()

    def revoke(self):
        name = self._a_door()
        doors.revoke(ADMIN, name)
        self._dismissed(name)
        del self.intent.doors[name]
        self._end_site_lockdown()

    def replace(self, name=None):
        name = name or self._a_door()
        invitation = doors.replace(ADMIN, name)
        self._dismissed(name)
        self._start(name, self.rig.joined_home(name, invitation, **LIMITS))

    def _install(self, name, home):
        if door := Door.objects.filter(name=name).first():
            invitation, settings = doors.replace(ADMIN, name), door.settings
            place = Place(door.lockdown, bool(settings.get("hold_open")))
        else:
            invitation, place = doors.add(ADMIN, name), Place(self.intent.lockdown)
        self.intent.doors[name] = place
        self._start(name, self.rig.joined_home(name, invitation, home, **LIMITS))

    def _start(self, name, home):
        self.link.cut.discard(name)
        door = self._later.enter_context(closing(WiredDoor(home)))
        self.posts[name] = Post(door, doors.get(name).board.pk)
        eventually(lambda: self.rig.view(name).report)

    def _dismissed(self, name):
        """It has heard, whatever its disk can do: from then on nothing opens it."""
        door = self.posts.pop(name).door
        eventually(lambda: "revoked" in door.status.alarms.get("hub", "") or not door.people())
        eventually(lambda: door.turn(2) or not door.relay[-1], timeout_s=20)
        self.disk.full -= {door.home.gallery, door.home.journal}
        assert not any(map(door.admits_face_of, door.people())), f"{name} is revoked, and admits"
        eventually(lambda: not door.people())
        door.close()

    # What happens at a door.

    def end_hold(self):
        post = self.posts[name := self._a_door()]
        post.door.end_hold()
        post.door.turn()
        assert not post.door.relay[-1], f"the hold at {name} has not ended"
        self._check_releases(name, post)
        if self._confirmed(name) and self.intent.doors[name].held_open:
            post.hold_ended, post.may_hold = True, False
        elif self.intent.doors[name].held_open:
            post.may_hold = True

    def restart(self, name=None, meanwhile=lambda _: None):
        post = self.posts[name := name or self._a_door()]
        post.door.close()
        self._check_releases(name, post)
        meanwhile(post)
        post.door.clock.advance(1)
        post.door = self._later.enter_context(closing(WiredDoor(post.door.home, post.door.clock)))
        post.releases = 0

    def take_image(self, name=None):
        def take(post):
            post.image = post.door.copy(self.folder / f"image-{next(self._numbers)}")

        self.restart(name, take)

    def roll_back(self):
        def put_back(post):
            shutil.rmtree(post.door.home.folder)
            shutil.copytree(post.image.folder, post.door.home.folder)
            post.may_hold, post.hold_ended = True, False

        if not self.posts[name := self._a_door()].image:
            self.take_image(name)
            self.disable()
            self._check()
        self.restart(name, put_back)

    def copy_home(self):
        self._mend()
        self.take_image(name := self._a_door())
        post = self.posts[name]
        with closing(WiredDoor(post.image, deepcopy(post.door.clock))):
            eventually(lambda: "copied" in [each.kind for each in self.rig.view(name).alerts], 60)
            assert self.rig.view(name).sync != "in step"
        self.replace(name)

    def step_clock(self):
        door = self.posts[self._a_door()].door
        door.clock.time += self.chance.choice([timedelta(seconds=11), timedelta(hours=12)])
        door.turn(2)
        door.turn(61)

    def fill_disk(self):
        home = self.posts[self._a_door()].door.home
        self.disk.full |= {home.gallery}

    def cut_link(self):
        self.link.cut.add(self._a_door())

    def lose_messages(self):
        self.link.lossy.add(self._a_door())

    def settle(self):
        """With nothing in its way every door converges, and then admits all whom it should."""
        self.review()
        for name, post in self.posts.items():
            eventually(lambda name=name: self._confirmed(name))
            eventually(lambda post=post: post.door.turn(2) or post.door.status.clock == "trusted")
            for person in self.intent.people:
                now = post.door.clock.time
                said = dict(permissions.at_moment(people.find(person), doors.get(name), now))
                by_face = FACE in said and said[FACE].granted
                assert by_face == self.intent.admits(person, name, now), f"the hub errs on {person}"
                if by_face:
                    self.tally["admissions tried"] += 1
                    assert post.door.admits(person), f"{name} refuses {person}"

    def _mend(self):
        self.link.mend()
        self.disk.full.clear()

    def _a_door(self):
        if not self.posts:
            self.add_door()
        return self.chance.choice(sorted(self.posts))

    def _someone(self):
        if not self.intent.people:
            self.hire()
        return self.chance.choice(sorted(self.intent.people))

    def _some_groups(self):
        return self.chance.choice([["All doors"], ["Days"], ["Nights"], ["Days", "Nights"], []])

    def _edit(self, name=None, **values):
        person = people.find(name := name or self._someone())
        values |= {"enabled": True} if person.left and values.get("groups") else {}
        people.change(ADMIN, person.id, values)
        self._note("people", name, **values)

    def _note(self, kind, name, **values):
        each = getattr(self.intent, kind)[name]
        for key, value in values.items():
            if value != getattr(each, key) or key == "lockdown":
                self.later[kind, name, key] = self.ever[kind, name, key] = deepcopy(value)
            setattr(each, key, value)
        self.edited.add(name)
