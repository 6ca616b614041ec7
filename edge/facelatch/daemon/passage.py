"""What follows a decision: who is then inside, and whether anyone went in with them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from facelatch.daemon.journal_writer import JournalWriter
from facelatch.door.machine import NEVER, DoorState
from facelatch.door.passback import Occupancy, PassbackMode
from facelatch.door.readers import Direction
from facelatch.door.rules import Rules
from facelatch.door.tailgating import Tailgating
from facelatch.messages.log import EventBody

HUB_WORD_LASTS_S = 60


@dataclass
class _Unused:
    """One person's grants for which the door has yet to open."""

    openings: int
    entered_before_s: float | None
    grants: int = 0


class PassageMonitor:
    """Called on the access controller's thread alone. `hub_in_touch` is None with no hub."""

    def __init__(
        self, journal_writer: JournalWriter, hub_in_touch: Callable[[], bool] | None
    ) -> None:
        self._journal_writer = journal_writer
        self._hub_in_touch = hub_in_touch
        self._hub_sure_until_s = NEVER
        self._occupancy = Occupancy()
        self._unused: dict[str, _Unused] = {}
        self._tailgating, self._openings = Tailgating(), 0

    @property
    def busy(self) -> bool:
        """Whether `watch` has anything to wait for."""
        return bool(self._unused or self._tailgating.leader)

    def violation(self, person_id: str, rules: Rules, door: DoorState) -> PassbackMode:
        """What anti-passback makes of this person going in now: "off" if they may."""
        self.watch(door)
        unused = self._unused.get(person_id)
        entered_s = unused.entered_before_s if unused else self._occupancy.entered_s(person_id)
        if entered_s is None or door.now_s - entered_s >= rules.passback_reset_s:
            return "off"
        if rules.anti_passback == "hard" and self._hub_in_touch:
            sure = self._hub_in_touch() and door.now_s < self._hub_sure_until_s
            return "hard" if sure else "soft"  # they may have left by a door that we cannot hear
        return rules.anti_passback

    def passing(self, person_id: str, direction: Direction, seq: int, door: DoorState) -> None:
        """`door` is as it was before the grant, and has been watched."""
        if door.open is False:
            before_s = self._occupancy.entered_s(person_id)
            self._unused.setdefault(person_id, _Unused(door.openings, before_s)).grants += 1
        self._occupancy.move(person_id, door.now_s if direction == "in" else None, seq)

    def admitted(self, person_id: str, faces: int, door: DoorState) -> None:
        """`door` is as it was before the grant, and has been watched."""
        if self._tailgating.shut:
            self._tailgating.admitted(person_id, faces)
            self._conclude()
        if not self._tailgating.leader:
            self._openings = door.openings
        if door.mode == "normal":  # anyone may pass a door that is held open
            self._tailgating.admitted(person_id, faces)

    def refused(self, faces: int, door: DoorState) -> None:
        self.watch(door)
        self._tailgating.refused(faces)

    def learn(self, ages_s: Mapping[str, float], heard_seq: int, sure: bool, now_s: float) -> None:
        self._occupancy.learn({key: now_s - age_s for key, age_s in ages_s.items()}, heard_seq)
        self._hub_sure_until_s = now_s + HUB_WORD_LASTS_S if sure else NEVER

    def forgive(self, person_id: str | None) -> None:
        self._occupancy.forgive(person_id)
        self._unused = {k: v for k, v in self._unused.items() if person_id not in (k, None)}
        self._journal_writer.keep(EventBody(event="passback_forgiven", person_id=person_id))

    def watch(self, door: DoorState) -> None:
        for person_id, unused in list(self._unused.items()):
            if door.openings > unused.openings:
                del self._unused[person_id]
            elif not door.released and door.now_s >= door.may_open_until_s:
                del self._unused[person_id]
                self._take_back(person_id, unused)
        if door.mode in ("hold_open", "fire"):
            self._tailgating = Tailgating()
        opened = door.open is not False or door.openings > self._openings
        free = door.released or bool(door.open)
        self._tailgating.watch(free=free, opened=opened, now_s=door.now_s)
        if self._tailgating.settled(door.now_s):
            self._conclude()

    def _take_back(self, person_id: str, unused: _Unused) -> None:
        for _ in range(unused.grants):  # a hub takes back one grant for each
            event = EventBody(event="grant_unused", person_id=person_id)
            if entry := self._journal_writer.write(event):
                self._occupancy.move(person_id, unused.entered_before_s, entry.seq)

    def _conclude(self) -> None:
        passage, self._tailgating = self._tailgating, Tailgating()
        if passage.followers:
            detail = f"{passage.followers} more seen at the open door than were admitted"
            event = EventBody(event="tailgating", detail=detail, person_id=passage.leader)
            self._journal_writer.note(event)
