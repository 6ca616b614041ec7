"""People coming and going, ringing the bell, and showing a face or card when the console asks."""

import random
import time
from collections.abc import Mapping
from datetime import timedelta

from django.utils import timezone

from facelatch.demo import SAMPLES
from facelatch_hub.assignments.assignments import people_at
from facelatch_hub.demo import newcomer
from facelatch_hub.demo.door import SimulatedDoor
from facelatch_hub.demo.site import FACES
from facelatch_hub.models import Command, Door, EnrolmentSession, Person

STAY_S, BETWEEN_S = 3.0, (2.0, 5.0)
# A door pauses after five failed visits in a minute, so failures come more rarely than that.
FAILURE_EVERY_S = 20.0
RING_EVERY_S = 180.0
_UNWELCOME = ("stranger", "flat-photo")


class Crowd:
    """One visitor at a time, so that a laptop keeps up."""

    def __init__(self, doors: Mapping[str, SimulatedDoor]) -> None:
        self._doors, self._chance = doors, random.Random(1)
        self._visiting: tuple[str, str] | None = None
        self._change_at_s, self._failure_at_s = 0.0, time.monotonic() + STAY_S
        self._ring_at_s = time.monotonic() + RING_EVERY_S / 4
        self._readings: set[Command] = set()
        self._newcomer = newcomer.Newcomer(doors[newcomer.DOOR])

    def turn(self) -> None:
        if (now_s := time.monotonic()) >= self._change_at_s:
            self._walk_in()
            rests = self._visiting or self._newcomer.coming
            self._visiting = None if rests else self._next_visitor(now_s)
            wait_s = STAY_S if self._visiting else self._chance.uniform(*BETWEEN_S)
            self._change_at_s = now_s + wait_s
        scenes = dict([self._visiting] if self._visiting else [])
        self._newcomer.turn()
        if self._newcomer.coming:
            scenes = {newcomer.DOOR: self._newcomer.scene} if self._newcomer.scene else {}
        for session in EnrolmentSession.objects.filter(
            state=EnrolmentSession.State.SITTING
        ).select_related("person"):
            if session.command:
                scenes[session.command.door.name] = f"enroll/{_face_for(session.person)}"
        for name, door in self._doors.items():
            door.stage.show(SAMPLES / scenes[name] if name in scenes else None)
        if now_s >= self._ring_at_s:
            self._ring_at_s = now_s + RING_EVERY_S
            self._doors["yard"].ring()
        self._show_new_cards()

    def _walk_in(self) -> None:
        if self._visiting and (door := self._doors[self._visiting[0]]).lock.history[-1]:
            door.walk_through()

    def _show_new_cards(self) -> None:
        """Once each, and not before the door can have begun to wait."""
        waited = timezone.now() - timedelta(seconds=STAY_S)
        asked = Command.objects.filter(action="read_card", state="sent", created__lt=waited)
        for reading in set(asked) - self._readings:
            self._readings.add(reading)
            self._doors[reading.door.name].show_card(f"13:{2000 + len(self._readings)}")

    def _next_visitor(self, now_s: float) -> tuple[str, str] | None:
        """Whom the hub has erased or switched off still tries their luck."""
        welcome = {
            (door.name, person.name)
            for door in Door.objects.all()
            for person in people_at(door).exclude(enrolled=None)
        }
        visits = [(door, who) for door in self._doors for who in (*FACES, *_UNWELCOME)]
        failing = now_s >= self._failure_at_s
        if failing:
            self._failure_at_s = now_s + FAILURE_EVERY_S
        if not (choices := [visit for visit in visits if (visit in welcome) != failing]):
            return None
        door, who = self._chance.choice(choices)
        return door, f"visits/{who}"


def _face_for(person: Person) -> str:
    """There are only three, so anyone else borrows the last. Borrowed twice, it is pointed out."""
    return person.name if person.name in FACES else FACES[-1]
