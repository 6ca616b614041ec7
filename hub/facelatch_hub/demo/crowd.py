"""People coming and going, and sitting down to be enrolled when the console asks."""

import random
import time
from collections.abc import Mapping

from facelatch.bench.camera import Scene
from facelatch.demo import SAMPLES
from facelatch_hub.demo.site import FACES
from facelatch_hub.models import Door, Person, Sitting
from facelatch_hub.services.placing import people_at

STAY_S, BETWEEN_S = 3.0, (2.0, 5.0)
# A door pauses after five failed visits in a minute, so failures come more rarely than that.
FAILURE_EVERY_S = 20.0
_UNWELCOME = ("stranger", "flat-photo")


class Crowd:
    """One visitor at a time, so that a laptop keeps up."""

    def __init__(self, stages: Mapping[str, Scene]) -> None:
        self._stages, self._chance = stages, random.Random(1)
        self._visiting: tuple[str, str] | None = None
        self._change_at_s, self._failure_at_s = 0.0, time.monotonic() + STAY_S

    def turn(self) -> None:
        if (now_s := time.monotonic()) >= self._change_at_s:
            self._visiting = None if self._visiting else self._next_visitor(now_s)
            wait_s = STAY_S if self._visiting else self._chance.uniform(*BETWEEN_S)
            self._change_at_s = now_s + wait_s
        scenes = dict([self._visiting] if self._visiting else [])
        for sitting in Sitting.objects.filter(state=Sitting.State.SITTING).select_related("person"):
            if sitting.command:
                scenes[sitting.command.door.name] = f"enroll/{_face_for(sitting.person)}"
        for name, stage in self._stages.items():
            stage.show(SAMPLES / scenes[name] if name in scenes else None)

    def _next_visitor(self, now_s: float) -> tuple[str, str] | None:
        """Whom the hub has erased or switched off still tries their luck."""
        welcome = {
            (door.name, person.name)
            for door in Door.objects.all()
            for person in people_at(door).exclude(enrolled=None)
        }
        visits = [(door, who) for door in self._stages for who in (*FACES, *_UNWELCOME)]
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
