"""The demo itself: the real daemon in a throwaway home, watched from the outside over MQTT."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from rich.text import Text

from facelatch.bench.door import Bench
from facelatch.capture.reader import list_captures, read_capture
from facelatch.cli.enrolling import announce
from facelatch.cli.options import say, terminal
from facelatch.config import CameraSettings, Config, DoorSettings, MqttSettings
from facelatch.control.enroller import Applicant, Enroller
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.installed_networks import InstalledNetworks
from facelatch.demo import SAMPLES
from facelatch.demo.broker import HOST, embedded_broker, subscribed
from facelatch.demo.stages import save_stages
from facelatch.door.machine import Timing
from facelatch.home import Home, HomeError
from facelatch.messages.base import topic
from facelatch.messages.log import ENTRY, Decision
from facelatch.messages.status import Availability, Status

DOOR = "demo"
VISITORS = ("member-1", "stranger", "member-2", "flat-photo", "member-3")
GOODBYE_WAIT_S = 5


def run_demo(output: Path) -> None:
    output.mkdir(parents=True, exist_ok=True)
    visits = tuple(SAMPLES / "visits" / visitor for visitor in VISITORS)
    with tempfile.TemporaryDirectory() as folder, embedded_broker() as port:
        home = Home(Path(folder))
        _borrow_networks(home)
        config = Config(
            door=DoorSettings(id=DOOR),
            camera=CameraSettings(source=visits),
            mqtt=MqttSettings(url=f"mqtt://{HOST}:{port}", version="3.1.1", home_assistant=False),
            bench=Timing(release_s=1),
        )
        with closing(GalleryClient(home, config)) as client:
            _heading("1. Enrolling simulated people (a first run also compiles, and takes longer)")
            enroller = Enroller(client)
            for name, capture in list_captures(SAMPLES / "enroll").items():
                enrolment = enroller.recognizer.enrol(read_capture(capture))
                announce(enroller.enrol(Applicant(name), enrolment))

            _heading(f"\n2. Five visits, as a subscriber to facelatch/{DOOR}/# receives them")
            _play(home, config, port)

            _heading("\n3. From depth frame to verdict")
            enroller.loader.refresh()
            for picture in save_stages(enroller.recognizer, visits[0], output):
                say(picture)
    _heading("\nNext: docs/walkthrough.md rehearses a site, and docs/install.md installs one.")


def _borrow_networks(home: Home) -> None:
    with suppress(HomeError):  # the service's home is not ours to read
        if networks := InstalledNetworks(Home.locate().folder).read():
            InstalledNetworks(home.folder).store(networks.files)


def _play(home: Home, config: Config, port: int) -> None:
    audience = _Audience(iter(VISITORS))
    with subscribed(port, f"facelatch/{DOOR}/#", audience.hear):
        Bench(home, config).serve(threading.Event())
        audience.door_gone.wait(GOODBYE_WAIT_S)
    audience.show_last_words()


def _heading(text: str) -> None:
    terminal().print(text, style="bold", soft_wrap=True)


class _Audience:
    """Prints what arrives. It knows who was sent to the door, and nothing else."""

    def __init__(self, visitors: Iterator[str]) -> None:
        self._visitors = visitors
        self._console = terminal()
        self._status: Status | None = None
        self._last_decision = b""
        self.door_gone = threading.Event()

    def hear(self, name: str, payload: bytes) -> None:
        if name == topic(DOOR, "decision"):
            self._last_decision = payload
            self._show_decision(Decision.model_validate_json(payload))
        elif name == topic(DOOR, "log"):
            entry = ENTRY.validate_json(payload)
            if entry.kind == "event" and entry.event in ("released", "locked"):
                self._console.print(f"{'':<12}door {entry.event}", style="dim")
        elif name == topic(DOOR, "status"):
            self._status = Status.model_validate_json(payload)
        elif Availability.model_validate_json(payload).state == "offline":
            self.door_gone.set()

    def show_last_words(self) -> None:
        if status := self._status:
            self._console.print(
                f"\nStatus: door {status.lock}, mode {status.mode}, camera {status.camera}, "
                f"{status.people} people, {status.backlog} entries unsent, "
                f"networks {status.networks}"
            )
            for notice in status.notices.values():
                self._console.print(f"Note: {notice}.", soft_wrap=True)
        self._console.print(f"The last message on {topic(DOOR, 'decision')}:")
        self._console.print(self._last_decision.decode(), style="dim", soft_wrap=True)

    def _show_decision(self, decision: Decision) -> None:
        word, colour = ("GRANTED", "green") if decision.granted else ("REFUSED", "red")
        who = f"{decision.outcome} {decision.person}" if decision.person else decision.outcome
        line = Text.assemble(
            f"{next(self._visitors):<12}",
            (word, f"bold {colour}"),
            f"  {who}: {decision.reason} ({decision.ms:.0f} ms)",
        )
        self._console.print(line, soft_wrap=True)
