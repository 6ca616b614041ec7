"""The real daemon in a process of its own, with fake pins, a clock that can be moved, and
prepared verdicts in place of the camera's process."""

import threading
import time
import uuid
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from functools import cache, partial
from pathlib import Path
from typing import Any

from campaigns.forks import Fork
from facelatch.config import open_home
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.local_socket import call
from facelatch.control.requests import ControlError, GetStatus, RemovePerson
from facelatch.daemon import service
from facelatch.daemon.hardware import open_hardware
from facelatch.daemon.loop import DoorLoop
from facelatch.door.machine import Tick
from facelatch.fleet.packing import unpack
from facelatch.gallery.person import CachedTemplate, FaceSummary, Person, StoredFace
from facelatch.gallery.replica import Replica
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.link.journal import Journal
from facelatch.matching.verdict import Verdict
from facelatch.messages.log import Entry
from facelatch.messages.status import Status
from fakes import FakePins
from hub_rig import sample_face
from puppet_door import Puppet
from running_door import CONTACT, EXIT, FIRE, RELAY, WIRING
from waiting import eventually


@cache
def stored_face() -> StoredFace:
    face = sample_face()
    return StoredFace(
        summary=FaceSummary(views=face.views, pictures=face.pictures, enrolled=face.enrolled),
        enrolment=unpack(face),
        template=CachedTemplate(version=face.signature_version, data=face.signature),
    )


@dataclass
class MovableClock:
    skipped_s: float = 0.0  # time that has passed
    error_s: float = 0.0  # by which the wall clock is wrong

    def monotonic(self) -> float:
        return time.monotonic() + self.skipped_s

    def wall(self) -> datetime:
        return datetime.now(timezone.utc) + timedelta(seconds=self.skipped_s + self.error_s)

    def ntp_synchronized(self) -> bool:
        return not self.error_s

    def rtc(self) -> None:
        return None


class Wire(list[bool]):
    """A pin's history that does not grow. A `witness` file gets the cause of each rise."""

    rises, cause = 0, "nothing"
    witness: Path | None = None

    def append(self, high: bool) -> None:
        if high and self.witness:
            with self.witness.open("a") as file:
                file.write(f"{self.cause}\n")
        self.rises += high
        self[:] = [high]


class Door(Fork):
    def __init__(self, home: Home, log: Path, witness: Path | None = None) -> None:
        super().__init__(log)
        self.home = home
        self.wire()
        self._clock, self._pins, self._camera = MovableClock(), FakePins(), Puppet()
        self._pins.history = defaultdict(Wire)
        self._pins.history[RELAY] = self._relay = Wire()
        self._relay.witness = witness
        self._loop: DoorLoop | None = None

    def wire(self) -> None:
        self.home.folder.mkdir(exist_ok=True)
        with self.home.config.open("a") as config:
            config.write(WIRING.replace("release_s = 1", "release_s = 60"))

    def status(self) -> Status | None:
        assert self.pid
        with suppress(ControlError):
            return call(self.home, GetStatus()).status
        return None

    def alarms(self) -> dict[str, str]:
        status: Status = eventually(self.status)
        return status.alarms

    def await_service(self) -> None:
        eventually(lambda: "standby" not in self.alarms())
        self.ask(self.await_camera)

    def holds(self) -> set[str]:
        with closing(Gallery.read(self.home)) as gallery:
            lacking = Replica(gallery).lacking_faces(gallery.size)
            return {person.id for person in gallery.people() if person.id not in lacking}

    def entries(self) -> list[Entry]:
        with closing(Journal.read(self.home, "")) as journal:
            return list(journal.between(None, None))

    def admits(self, person_id: object) -> bool:
        return bool(self.ask(self.visit, str(person_id)))

    # The rest runs in the door's process.

    def live(self, stopping: threading.Event) -> None:
        turn = DoorLoop.run

        def watched(loop: DoorLoop, *arguments: Any) -> None:
            self._loop = loop
            turn(loop, *arguments)

        DoorLoop.run = watched
        service.Supervisor = lambda *_: self._camera
        wires = partial(open_hardware, claim=self._pins.claim)
        devices = service.Devices(open_hardware=wires, clock=self._clock)
        service.serve(*open_home(self.home.folder), stopping, devices)

    def await_camera(self) -> None:
        eventually(lambda: self._loop and hasattr(self._camera, "listener"))

    def visit(self, person_id: str | None) -> bool:
        """Whether the relay was released. If so, they walk through."""
        return self.present(Verdict("match" if person_id else "unknown", "", person_id))

    def present(self, verdict: Verdict) -> bool:
        if not hasattr(self._camera, "listener"):
            return False
        before, self._relay.cause = self._relay.rises, f"visit {uuid.uuid4()}"
        self._camera.listener.on_verdict(replace(verdict, reason=self._relay.cause)).result()
        if released := self._relay.rises > before:
            self._walk_through()
        self._relay.cause = "nothing"
        return released

    def enrol(self, person_id: str) -> None:
        with closing(GalleryClient(*open_home(self.home.folder))) as client:
            client.save(lambda: (Person(id=person_id, name="member"), stored_face()))

    def remove(self, person_id: str) -> None:
        with closing(GalleryClient(*open_home(self.home.folder))) as client:
            client.submit(RemovePerson(person_id=person_id))

    def try_ways_out(self) -> None:
        eventually(lambda: self._loop)
        self._work(EXIT, active=False)
        assert self._relay == [False], "the door stood released"
        self._work(EXIT, active=True)
        assert self._relay == [True], "the exit button did not release the lock"
        self._work(EXIT, active=False)
        self._walk_through()
        self._work(FIRE, active=True)
        assert self._relay == [True], "the fire input did not release the lock"
        self._work(FIRE, active=False)
        assert self._relay == [False], "the door did not lock after the fire alarm"

    def move_clock(self, skip_s: float, error_s: float) -> None:
        self._clock.skipped_s += skip_s
        self._clock.error_s = error_s

    def _walk_through(self) -> None:
        self._work(CONTACT, active=True)
        self._work(CONTACT, active=False)
        assert self._relay == [False], "the door did not lock as it closed"

    def _work(self, line: int, *, active: bool) -> None:
        """The loop reads its inputs between any two orders."""
        assert self._loop
        self._pins.levels[line] = not active
        self._loop.post(Tick())
        self._loop.tell(Tick())
