"""The real daemon with a lock, for a hub's tests, and the faults that may befall it or its link."""

import random
import shutil
from contextlib import closing
from datetime import datetime, timezone
from unittest.mock import patch

from facelatch.control.local_socket import call
from facelatch.control.requests import HoldDoorOpen
from facelatch.daemon import service
from facelatch.door.machine import Tick
from facelatch.fleet.packing import unpack
from facelatch.gallery.person import FaceSummary, Person, StoredFace
from facelatch.gallery.replica import Replica
from facelatch.gallery.store import Gallery
from facelatch.home import Home
from facelatch.storage import Database, StorageError
from facelatch_hub.sync.connection import Connection
from fakes import FakeClock
from hub_rig import sample_face
from puppet_door import Puppet, PuppetDoor
from running_door import WIRING

NOON_IN_LOS_ANGELES = datetime(2027, 3, 1, 20, tzinfo=timezone.utc)


class WiredDoor(PuppetDoor):
    """`more` is added to its config at the first start."""

    def __init__(self, home, clock=None, more=""):
        config, camera = home.config.read_text(), Puppet()
        config += "" if "[lock]" in config else WIRING + more
        self.running, self.grants = True, 0
        with patch.object(service, "Supervisor", lambda *_: camera):
            super().__init__(home, config, camera, clock or FakeClock(NOON_IN_LOS_ANGELES), None)
        self.started = self.clock.time

    def close(self):
        if self.running:
            self.running = False
            super().close()

    def people(self):
        with closing(Gallery.read(self.home)) as gallery:
            return gallery.people()

    def faces_due(self):
        with closing(Gallery.read(self.home)) as gallery:
            return Replica(gallery).lacking_faces(1000)

    def admits(self, name):
        """Whether the lock opens for any face that it holds under this name."""
        return any(self.admits_face_of(each) for each in self.people() if each.name == name)

    def admits_face_of(self, person):
        if not person.face:
            return False
        self.ids[person.name] = person.id
        granted = self.visit(person.name).granted
        self.grants += granted
        self.turn(2 * granted)
        return granted

    def turn(self, seconds=0):
        """Let that much time pass, and the door loop come round."""
        self.clock.advance(seconds)
        loop = self.camera.listener._door
        loop.post(Tick())
        loop.tell(Tick())

    def end_hold(self):
        call(self.home, HoldDoorOpen(seconds=0))

    def copy(self, folder):
        """An image of its card. It must not be running."""
        return Home(shutil.copytree(self.home.folder, folder))


def stand_alone(home, name, face="member-1", **access):
    """Give a door that has no hub one person more."""
    packed = sample_face(face or "member-1")
    summary = FaceSummary(views=packed.views, pictures=packed.pictures, enrolled=packed.enrolled)
    stored = StoredFace(summary=summary, enrolment=unpack(packed)) if face else None
    with home.locked(1), closing(Gallery.open(home)) as gallery:
        gallery.save(Person(name=name, access=access), stored)
    return home


class FailingDisk:
    """While it is entered, no database in `full` takes a write."""

    def __init__(self):
        self.full, run = set(), Database.run

        def failing(database, sql, *values):
            if database.path in self.full and sql.startswith(("BEGIN", "INSERT", "UPDATE")):
                raise StorageError(f"{database.path}: database or disk is full")
            return run(database, sql, *values)

        self._patch = patch.object(Database, "run", failing)

    def __enter__(self):
        self._patch.start()
        return self

    def __exit__(self, *_):
        self._patch.stop()


class LossyLink:
    """While it is entered, the messages of doors in `cut` are lost, and of those in `lossy` some
    are lost, doubled, or held back until `overtake`."""

    def __init__(self, seed=0):
        self.cut, self.lossy, self._held, self._overdue = set(), set(), [], []
        chance, send, hear = random.Random(seed), Connection.send, Connection._on_message

        def sending(connection, topic, payload):
            while self._overdue:
                send(connection, *self._overdue.pop())
            door, fate = topic.split("/")[1], chance.choice(["lost", "twice", "late", "sent"])
            fate = "lost" if door in self.cut else fate if door in self.lossy else "sent"
            for _ in range({"sent": 1, "twice": 2}.get(fate, 0)):
                send(connection, topic, payload)
            if fate == "late":
                self._held.append((topic, payload))

        def hearing(connection, client, data, message):
            door = message.topic.split("/")[1]
            if door not in self.cut and not (door in self.lossy and chance.random() < 0.3):
                hear(connection, client, data, message)

        self._patch = patch.multiple(Connection, send=sending, _on_message=hearing)

    def __enter__(self):
        self._patch.start()
        return self

    def __exit__(self, *_):
        self._patch.stop()

    def overtake(self):
        """What was held back now arrives, newest first."""
        self._overdue, self._held = self._held, []

    def mend(self):
        self.cut.clear()
        self.lossy.clear()
        self.overtake()
