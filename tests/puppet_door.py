"""The real daemon, with the test standing in for the camera's process and keeping time."""

from contextlib import closing
from dataclasses import replace

from facelatch.control.recognition import RecognizerState
from facelatch.gallery.store import Gallery
from facelatch.matching.verdict import Verdict
from running_door import RunningDoor
from waiting import eventually


class Puppet:
    """In the supervisor's place."""

    state, problem = "ok", None

    def __init__(self):
        self.orders = []
        self.send = self.orders.append
        self.recognizer = RecognizerState()

    def want(self, wanted):
        self.recognizer = RecognizerState(wanted.model_id)

    def start(self, listener):
        self.listener = listener

    def stop(self):
        pass


class PuppetDoor(RunningDoor):
    def __init__(self, home, config, camera, clock, pins):
        self.camera, self.clock = camera, clock
        super().__init__(home, config, pins, clock=clock)
        eventually(lambda: hasattr(camera, "listener"))
        with closing(Gallery.read(home)) as gallery:
            self.ids = {person.name: person.id for person in gallery.people()}

    def begin_visit(self, name=None, faces=1, clear=False):
        person_id = self.ids[name] if name else None
        verdict = Verdict("match" if name else "unknown", "so it seems", person_id, faces=faces)
        return self.camera.listener.on_verdict(replace(verdict, clear=clear))

    def visit(self, name=None, faces=1, clear=False):
        self.begin_visit(name, faces, clear).result(60)
        return self.decisions()[-1]

    def wait(self, seconds):
        self.clock.advance(seconds)

    def relay_goes(self, *levels):
        eventually(lambda: len(self.relay) >= len(levels))
        assert self.relay == list(levels)
