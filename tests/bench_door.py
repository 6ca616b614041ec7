"""The bench, with the test standing in for the camera's process, and a clock that stands still."""

from contextlib import ExitStack, closing, suppress
from unittest.mock import patch

from facelatch.bench.door import Bench
from facelatch.bench.parts import SimulatedClock
from facelatch.config import open_home
from facelatch.control.local_socket import NotRunning, call
from facelatch.control.requests import GetStatus
from facelatch.daemon import service
from facelatch.door.machine import Tick
from facelatch.gallery.store import Gallery
from facelatch.link.journal import Journal
from facelatch.matching.verdict import Verdict
from puppet_door import Puppet
from waiting import eventually


class BenchDoor:
    """Each action returns once the door has dealt with it."""

    def __init__(self, home, *, running=False):
        self.home, self.camera, self._later = home, Puppet(), ExitStack()
        self.bench = Bench(*open_home(home.folder), SimulatedClock(running=running))
        with patch.object(service, "Supervisor", lambda *_: self.camera):
            serving = self._later.enter_context(self.bench.running())
            eventually(lambda: serving.done() or hasattr(self.camera, "listener"))
        assert not serving.done(), serving.exception()
        eventually(lambda: self.status and not self.bench.inputs.waiting)

    def close(self):
        self._later.close()

    @property
    def status(self):
        with suppress(NotRunning):
            return call(self.home, GetStatus()).status

    @property
    def releases(self):
        return self.bench.lock.history.count(True)

    def people(self):
        with closing(Gallery.read(self.home)) as gallery:
            return gallery.people()

    def entries(self):
        with closing(Journal.read(self.home, "")) as journal:
            return list(journal.between(None, None))

    def decisions(self):
        return [entry for entry in self.entries() if entry.kind == "decision"]

    def events(self, name):
        return [entry for entry in self.entries() if getattr(entry, "event", None) == name]

    def card(self, number, direction="in"):
        """The decision, or None if the door wants more."""
        return self._answer(lambda: self.bench.show_card(number, direction))

    def pin(self, digits):
        return self._answer(lambda: self.bench.press_keys(f"{digits}#"))

    def face(self, name=None, faces=1):
        with closing(Gallery.read(self.home)) as gallery:
            person_id = gallery.require(name).id if name else None
        verdict = Verdict("match" if name else "unknown", "so it seems", person_id, faces=faces)
        before = len(self.decisions())
        self.camera.listener.on_verdict(verdict).result(60)
        return next(iter(self.decisions()[before:]), None)

    def work(self, *inputs):
        for name in inputs:
            self.bench.work(name)
            eventually(lambda: not self.bench.inputs.waiting)
            self._turn()

    def walk_through(self):
        self.work("open", "close")

    def wait(self, seconds):
        self.bench.clock.advance(seconds)
        self._turn()

    def _turn(self):
        """The door loop comes round, and the controller looks at the result."""
        controller = self.camera.listener
        controller._door.tell(Tick())
        controller._queue(controller._follow_up).result(60)
        eventually(lambda: controller._around.journal_writer.caught_up)

    def _answer(self, act):
        self.camera.listener._door.tell(Tick())  # a cue that is on its way is not the answer
        readers, before = self.bench.readers, len(self.decisions())
        cues = readers.cues
        act()
        eventually(lambda: readers.cues > cues)
        self._turn()
        return None if readers.cue == "waiting" else self.decisions()[before:][-1]
