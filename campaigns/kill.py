"""SIGKILL at a random moment of each kind of work, then a restart and an audit."""

import random
import statistics
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

from django.db import connection

from campaigns.door import Door, stored_face
from campaigns.forks import Fork
from campaigns.site import Site, database
from facelatch.door.machine import FAILURE_WINDOW_S
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch_hub.assignments import removals
from facelatch_hub.credentials import faces
from facelatch_hub.models import Event, Face, Person
from waiting import eventually


@dataclass
class Ledger:
    """What a door or the hub has confirmed, or was found to have done."""

    present: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)

    def audit(self, held: set[str]) -> None:
        assert not self.present - held, f"enrolments were lost: {self.present - held}"
        assert not self.removed & held, f"removed people came back: {self.removed & held}"

    def remove(self, person_id: str) -> None:
        self.present.discard(person_id)
        self.removed.add(person_id)


class Campaign:
    """Each kind of work is a method that kills one process once, unless it is being timed."""

    def __init__(self, later: ExitStack, folder: Path, seed: int, postgresql: bool) -> None:
        self.chance, self.folder = random.Random(seed), folder
        self.site = Site(later, folder, folder, **database(later, postgresql))
        self.hub = self.site.hub
        self.front = self.site.join("front", folder / "front.releases")
        self.alone = Door(Home(folder / "alone"), folder / "alone.log", folder / "alone.releases")
        later.callback(self.alone.kill)
        self.at_hub, self.at_alone = Ledger(), Ledger()
        self.told: set[tuple[str, str]] = set()  # the events of the lone door's confirmed changes
        self.lengths_s: dict[str, list[float]] = defaultdict(list)
        self.kills, self.midway = Counter[str](), Counter[str]()
        self.kind, self.timing = "", True
        self.site.start()
        for door in (self.front, self.alone):
            door.start()
            door.await_service()

    def enrolment_at_a_door(self) -> None:
        person_id = str(uuid.uuid4())
        if self.interrupt(self.alone, self.alone.enrol, person_id):
            self.told.add(("face_enrolled", person_id))
            self.at_alone.present.add(person_id)
        self.at_alone.present |= {person_id} & self.alone.holds()

    def removal_at_a_door(self) -> None:
        person_id = self.member_of(self.alone)
        if confirmed := self.interrupt(self.alone, self.alone.remove, person_id):
            self.told.add(("person_removed", person_id))
        if confirmed or person_id not in self.alone.holds():
            self.at_alone.remove(person_id)

    def decision(self) -> None:
        door = self.chance.choice([self.alone, self.front])
        self.interrupt(door, door.visit, self.member_of(door))

    def enrolment_at_the_hub(self) -> None:
        name = uuid.uuid4().hex
        confirmed = self.interrupt(self.hub, self.hub.enrol, name)
        person = Person.objects.filter(name=name).first()
        assert person or not confirmed, "an enrolment was lost"
        self.at_hub.present |= {str(person.pk)} if person else set()

    def removal_at_the_hub(self) -> None:
        person_id = self.member_of(self.front)
        if self.interrupt(self.hub, self.hub.erase, person_id) or (
            person_id not in self.site.holds()
        ):
            self.at_hub.remove(person_id)

    def sync_at_the_door(self) -> None:
        self.interrupt_sync(self.front)

    def sync_at_the_hub(self) -> None:
        self.interrupt_sync(self.hub)

    def log_on_its_way_to_the_hub(self) -> None:
        assert self.front.admits(self.member_of(self.front))
        self.strike(self.hub, lambda: eventually(self.log_is_stored), self.log_is_stored)

    def start_of_a_door(self) -> None:
        door = self.chance.choice([self.alone, self.front])
        door.kill()
        door.start()
        self.interrupt(door, door.await_camera)

    def interrupt(self, victim: Fork, work: Callable[..., object], *arguments: object) -> bool:
        """Whether the work was confirmed before the kill."""
        victim.tell(work, *arguments)
        return self.strike(victim, victim.answered, victim.answered)

    def interrupt_sync(self, victim: Fork) -> None:
        leaver = self.member_of(self.front)
        self.add_at_hub()
        self.hub.ask(self.hub.erase, leaver)
        self.at_hub.remove(leaver)
        self.strike(
            victim,
            lambda: self.site.await_in_step(self.front),
            lambda: self.site.rig.view().sync == "in step",
        )
        if not removals.listed():
            self.turn_away(self.front, leaver)

    def strike(self, victim: Fork, wait: Callable[[], object], done: Callable[[], object]) -> bool:
        if self.timing:
            began = time.monotonic()
            wait()
            self.lengths_s[self.kind].append(time.monotonic() - began)
            return True
        time.sleep(self.chance.uniform(0, 1.3 * statistics.median(self.lengths_s[self.kind])))
        assert victim.pid
        victim.kill()
        finished = bool(done())
        self.kills[self.kind] += 1
        self.midway[self.kind] += not finished
        victim.start()
        if isinstance(victim, Door):
            victim.await_service()
        return finished

    def member_of(self, door: Door) -> str:
        if door is self.front and len(self.at_hub.present) < 3:
            self.add_at_hub()
            self.site.await_in_step(self.front)
        if door is self.alone and len(self.at_alone.present) < 3:
            self.at_alone.present.add(person_id := str(uuid.uuid4()))
            door.ask(door.enrol, person_id)
        return self.chance.choice(sorted(self.ledger_of(door).present))

    def add_at_hub(self) -> None:
        self.hub.ask(self.hub.enrol, name := uuid.uuid4().hex)
        self.at_hub.present.add(str(Person.objects.get(name=name).pk))

    def ledger_of(self, door: Door) -> Ledger:
        return self.at_hub if door is self.front else self.at_alone

    def log_is_stored(self) -> bool:
        stored = Counter(Event.objects.values_list("entry_id", flat=True))
        return stored == Counter(entry.id for entry in self.front.entries())

    def audit(self) -> None:
        self.at_hub.audit(self.site.holds())
        self.site.await_in_step(self.front)
        for door in (self.alone, self.front):
            ledger = self.ledger_of(door)
            ledger.audit(door.holds())
            if ledger.removed:
                self.turn_away(door, self.chance.choice(sorted(ledger.removed)))

    def turn_away(self, door: Door, leaver: str) -> None:
        assert not door.admits(leaver), "a removed person was let in"
        door.ask(door.move_clock, FAILURE_WINDOW_S, 0)  # or a pause would refuse everyone

    def final_audit(self) -> int:
        """Returns how often a lock was released."""
        eventually(self.log_is_stored)
        if connection.vendor == "sqlite":
            assert connection.cursor().execute("PRAGMA integrity_check").fetchone() == ("ok",)
        assert len([faces.packed(face) for face in Face.objects.all()]) == len(self.site.holds())
        releases = sum(map(self.audit_files, (self.alone, self.front), ("alone", "front")))
        events = {(e.event, e.person_id) for e in self.alone.entries() if e.kind == "event"}
        assert not self.told - events, f"confirmed, yet not in the journal: {self.told - events}"
        return releases

    def audit_files(self, door: Door, name: str) -> int:
        entries = door.entries()
        assert [entry.seq for entry in entries] == list(range(1, len(entries) + 1))
        grants = Counter(e.reason for e in entries if e.kind == "decision" and e.granted)
        witness = self.folder / f"{name}.releases"
        releases = Counter(witness.read_text().splitlines() if witness.exists() else ())
        assert not releases - grants, f"released with no grant on disk: {releases - grants}"
        with closing(Gallery.read(door.home)) as gallery:
            assert gallery.database.value("PRAGMA integrity_check") == "ok"
            for person in gallery.people():
                assert gallery.enrolment(person.id) == stored_face().enrolment, "half an enrolment"
        assert "Traceback" not in door.log.read_text(), door.log.read_text()[-2000:]
        return releases.total()


WORK = (
    Campaign.enrolment_at_a_door,
    Campaign.removal_at_a_door,
    Campaign.decision,
    Campaign.enrolment_at_the_hub,
    Campaign.removal_at_the_hub,
    Campaign.sync_at_the_door,
    Campaign.sync_at_the_hub,
    Campaign.decision,
    Campaign.log_on_its_way_to_the_hub,
    Campaign.start_of_a_door,
)


def run(folder: Path, kills: int, seed: int, postgresql: bool) -> None:
    with ExitStack() as later:
        campaign = Campaign(later, folder, seed, postgresql)
        rehearsals = len(WORK) * min(3, 1 + kills // 100)  # to learn how long each kind takes
        for number, work in enumerate(islice(cycle(WORK), rehearsals + kills)):
            campaign.kind, campaign.timing = work.__name__.replace("_", " "), number < rehearsals
            work(campaign)
            campaign.audit()
        releases = campaign.final_audit()
        for kind, count in campaign.kills.items():
            print(f"{count:4} kills, {campaign.midway[kind]:3} before it was done: {kind}")
        ledgers = campaign.at_alone, campaign.at_hub
        removed = sum(len(ledger.removed) for ledger in ledgers)
        enrolled = removed + sum(len(ledger.present) for ledger in ledgers)
        print(f"{enrolled} enrolments, none lost; {removed} removals, none undone")
        print(f"{releases} releases, each with its grant in the journal")
        print(f"{Event.objects.count()} log entries at the hub, each once")
