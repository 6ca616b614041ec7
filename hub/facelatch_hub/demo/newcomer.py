"""The member who is invited. Once the user has agreed for them, they come in until enrolled."""

import time
from collections.abc import Iterator

from django.utils import timezone

from facelatch.daemon.look_taker import AFTER_S, BEFORE_S
from facelatch_hub.credentials import looks, self_enrolment
from facelatch_hub.demo.door import SimulatedDoor
from facelatch_hub.demo.site import FACES, NEWCOMERS_CARD
from facelatch_hub.models import Event, Person, SelfEnrolment

NAME, DOOR = FACES[-1], "front"
APPROACH_S, STAY_S = 2.0, 1.5


class Newcomer:
    """While they are `coming`, nobody else may be at their door, and it shows their `scene`."""

    def __init__(self, door: SimulatedDoor) -> None:
        self.coming = False
        self.scene: str | None = None
        self._door, self._script, self._next_at_s = door, self._play(), 0.0

    def turn(self) -> None:
        if time.monotonic() >= self._next_at_s:
            self._next_at_s = time.monotonic() + next(self._script)

    def _play(self) -> Iterator[float]:
        """It yields each pause, in seconds."""
        agreed = SelfEnrolment.objects.filter(person__name=NAME, state=SelfEnrolment.State.AGREED)
        while True:
            self.coming = False
            while not (found := agreed.first()):
                yield 0
            self.coming, person = True, found.person
            _tell("has agreed. Here their visits are seconds apart, and not days.")
            yield BEFORE_S + 1
            while self_enrolment.in_state(*SelfEnrolment.UNDER_WAY).filter(person=person).exists():
                yield from self._by_card(person)
            if Person.objects.filter(pk=person.pk, enrolled__isnull=False).exists():
                yield from self._by_face(person)

    def _by_card(self, person: Person) -> Iterator[float]:
        if self_enrolment.in_state(SelfEnrolment.State.CHECKING).filter(person=person).exists():
            yield 1
            return
        _tell(f"comes in by card. Looks kept so far: {looks.occasions_so_far(person)}.")
        self.scene = f"visits/{NAME}"
        yield APPROACH_S
        self._door.show_card(NEWCOMERS_CARD)
        yield STAY_S
        self.scene = None
        yield AFTER_S + 1

    def _by_face(self, person: Person) -> Iterator[float]:
        admissions = Event.objects.filter(person=person, result="granted", method="face")
        admissions = admissions.filter(time__gte=timezone.now())
        for _ in range(3):  # their face may still be on its way to the door
            yield BEFORE_S
            self.scene = f"visits/{NAME}"
            yield APPROACH_S + STAY_S
            self.scene = None
            if admissions.exists():
                _tell("has come in by face for the first time.")
                return


def _tell(news: str) -> None:
    print(NAME, news, flush=True)
