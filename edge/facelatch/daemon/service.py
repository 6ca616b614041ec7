"""The daemon's parts, put together, started in order and stopped in reverse."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

from facelatch.capture.reader import read_capture
from facelatch.capture.realsense import RealSenseCamera
from facelatch.config import Config, ConfigError
from facelatch.control.channel import NotRunning, call, listening
from facelatch.control.registrar import Registrar
from facelatch.control.requests import GetStatus
from facelatch.daemon import player, systemd
from facelatch.daemon.caretaker import Caretaker
from facelatch.daemon.delegate import Delegate
from facelatch.daemon.errands import OpenCamera
from facelatch.daemon.gatekeeper import Gatekeeper, Surroundings
from facelatch.daemon.hardware import Hardware, open_hardware
from facelatch.daemon.loop import DoorLoop
from facelatch.daemon.operator import Operator
from facelatch.daemon.scribe import Scribe
from facelatch.daemon.supervisor import Supervisor
from facelatch.daemon.watcher import watch
from facelatch.door.clock import Clock, SystemClock, TrustedClock
from facelatch.door.lockdown import in_lockdown
from facelatch.fleet.liaison import Liaison, Stores
from facelatch.fleet.membership import Membership
from facelatch.gallery.store import Gallery
from facelatch.home import Home, HomeBusy
from facelatch.link.journal import Journal
from facelatch.link.uplink import Uplink
from facelatch.messages.log import Entry, EventBody
from facelatch.messages.status import Contact, Status

HOME_WAIT_S = 30
SOFTWARE = version("facelatch")


@dataclass(frozen=True)
class Devices:
    """The real ones by default. The demo and the tests bring their own."""

    open_camera: OpenCamera = RealSenseCamera
    open_hardware: Callable[[Home, Config], AbstractContextManager[Hardware]] = open_hardware
    clock: Clock | None = None


def serve(home: Home, config: Config, stopping: threading.Event, devices: Devices) -> None:
    """Run the door on this thread until `stopping` is set, or its captures are played and sent."""
    model_id = _check_inputs(home, config)
    with (
        _only_daemon(home),
        devices.open_hardware(home, config) as hardware,
        closing(Gallery.open(home)) as gallery,
        closing(Journal.open(home, config.door.id)) as journal,
    ):
        gallery.scrub()
        _Service(home, config, devices, hardware, gallery, journal, model_id).run(stopping)


def _check_inputs(home: Home, config: Config) -> str:
    """Bad input is refused before anything is written. Returns the model's id."""
    joined = Membership.read(home)
    if joined and not (config.mqtt and config.door.id == joined.door):
        raise ConfigError(
            f'this door has joined a hub: keep [mqtt] and door.id = "{joined.door}", '
            "or run `facelatch leave`"
        )
    if config.mqtt:
        Uplink.check(config.mqtt)
    for capture in config.camera.source or ():
        for _ in read_capture(capture):
            pass
    return config.recognition.load_model().id


@contextmanager
def _only_daemon(home: Home) -> Iterator[None]:
    with suppress(NotRunning):
        call(home, GetStatus())
        raise HomeBusy(f"a door is already running in {home.folder}")
    with home.locked(HOME_WAIT_S):
        yield


class _Service:
    def __init__(
        self,
        home: Home,
        config: Config,
        devices: Devices,
        hardware: Hardware,
        gallery: Gallery,
        journal: Journal,
        model_id: str,
    ) -> None:
        self._home, self._config, self._journal, self._model_id = home, config, journal, model_id
        self._has_lock = hardware.lock is not None
        clock = devices.clock or SystemClock(config.clock)
        trusted = TrustedClock(clock)
        self._scribe = scribe = Scribe(journal, config, clock)
        self._door = door = DoorLoop(
            hardware, config, clock, trusted, scribe.note, lockdown=in_lockdown(home)
        )
        self._registrar = registrar = Registrar(gallery, scribe.note)
        child = partial(watch, home=home, config=config, open_camera=devices.open_camera)
        self._camera = camera = Supervisor(child, scribe.note)
        around = Surroundings(gallery, door, scribe, clock, trusted, self._announce, camera.send)
        self._gatekeeper = Gatekeeper(config, around, in_fleet=home.membership.exists())
        self._caretaker = Caretaker(config.rules, registrar, scribe, hardware, clock, trusted)
        self._operator = Operator(
            home, gallery, registrar, scribe, door, camera, self._status, self._hub_in_touch
        )
        self._liaison = self._uplink = None
        if membership := Membership.read(home):
            delegate = Delegate(self._operator, self._gatekeeper, clock, trusted)
            stores = Stores(gallery, registrar, journal, model_id)
            self._liaison = Liaison(home, config, membership, stores, delegate)
        if config.mqtt:
            self._uplink = Uplink(config.mqtt, config.door.id, journal, self._status, self._liaison)

    def run(self, stopping: threading.Event) -> None:
        with ExitStack() as later:
            self._scribe.note(EventBody(event="started", detail=f"facelatch {SOFTWARE}"))
            if self._uplink:
                later.callback(self._uplink.stop)
            later.callback(self._scribe.stop)
            later.callback(self._scribe.note, EventBody(event="stopped"))
            later.callback(self._gatekeeper.stop)
            later.callback(self._caretaker.stop)
            self._scribe.start()
            self._caretaker.start(self._gatekeeper.tick)
            if self._liaison:
                self._liaison.start()
                later.callback(self._liaison.stop)
            if self._uplink:
                self._uplink.start()
            later.enter_context(listening(self._home, self._operator.handle))
            playing = self._play(later)
            later.callback(self._camera.stop)
            self._camera.start(self._gatekeeper)

            self._door.run(
                lambda: stopping.is_set() or self._over(playing), self._gatekeeper.on_card
            )
            systemd.notify("STOPPING=1")
            if playing and not stopping.is_set():
                playing.result()

    def _play(self, later: ExitStack) -> Future[None] | None:
        if (captures := self._config.camera.source) is None:
            return None
        thread, ending = later.enter_context(ThreadPoolExecutor(1, "player")), threading.Event()
        later.callback(ending.set)
        door = self._door if self._has_lock else None
        return thread.submit(
            player.play, captures, self._camera, self._gatekeeper, door, self._uplink, ending
        )

    def _over(self, playing: Future[None] | None) -> bool:
        if not (playing and playing.done()):
            return False
        all_sent = self._scribe.caught_up and not (self._uplink and self._journal.backlog)
        return all_sent or playing.exception() is not None

    def _announce(self, entry: Entry) -> None:
        if self._uplink:
            self._uplink.announce(entry)

    def _hub_in_touch(self) -> bool:
        return self._liaison is not None and self._liaison.in_touch

    def _status(self) -> Status:
        """From memory alone, so that it can be told while the disk is the trouble."""
        door, uplink = self._door.state, self._uplink
        problems = {"camera": self._camera.problem, "broker": uplink.trouble if uplink else None}
        alarms = door.alarms | self._scribe.alarms | self._caretaker.alarms
        alarms |= self._liaison.alarms if self._liaison else {}
        return Status(
            door=self._config.door.id,
            software=SOFTWARE,
            lock=("released" if door.released else "locked") if self._has_lock else "none",
            contact=self._contact(door.open),
            mode=door.mode,
            camera=self._camera.state,
            clock="untrusted" if "clock" in alarms else "trusted",
            broker=("connected" if uplink.connected else "away") if uplink else "none",
            model=self._liaison.model_id if self._liaison else self._model_id,
            gallery_version=self._registrar.version,
            people=self._registrar.size,
            backlog=self._journal.backlog if uplink else 0,
            timings=self._gatekeeper.timings,
            alarms=alarms | {name: problem for name, problem in problems.items() if problem},
        )

    def _contact(self, is_open: bool | None) -> Contact:
        if not (self._config.inputs and self._config.inputs.contact):
            return "none"
        return "open" if is_open else "closed"
