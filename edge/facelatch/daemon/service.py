"""The daemon's parts, put together, started in order and stopped in reverse."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass
from functools import partial

from facelatch.capture import camera as live
from facelatch.config import Config, ConfigError
from facelatch.control.bench import BenchState, Simulate
from facelatch.control.gallery_writer import GalleryWriter
from facelatch.control.local_socket import NotRunning, call, listening
from facelatch.control.requests import GetStatus
from facelatch.daemon import files, player, systemd
from facelatch.daemon.controller import AccessController, Surroundings
from facelatch.daemon.door_control import DaemonControl
from facelatch.daemon.handler import RequestHandler
from facelatch.daemon.hardware import Hardware, open_hardware
from facelatch.daemon.health import HealthMonitor
from facelatch.daemon.ipc import OpenCamera, ResetCamera
from facelatch.daemon.journal_writer import JournalWriter, Waiting
from facelatch.daemon.look_offers import LookOffers
from facelatch.daemon.loop import DoorLoop, Show
from facelatch.daemon.recognizer_process import run_recognizer
from facelatch.daemon.standby import Standby
from facelatch.daemon.status import SOFTWARE, of_wires
from facelatch.daemon.supervisor import Supervisor
from facelatch.door.clock import Clock, SystemClock, TrustedClock
from facelatch.door.lockdown import in_lockdown
from facelatch.door.rules import Rules
from facelatch.door.schedule import HoldSchedule
from facelatch.errors import FacelatchError
from facelatch.fleet.hub_client import HubClient, Stores
from facelatch.fleet.membership import Membership
from facelatch.gallery.store import Gallery
from facelatch.home import Home, HomeBusy
from facelatch.link.journal import Journal
from facelatch.link.uplink import Uplink
from facelatch.messages.log import Entry, EventBody
from facelatch.messages.status import Status, networks_notice

HOME_WAIT_S = 30


@dataclass(frozen=True)
class Devices:
    """The real ones by default. The bench brings its own."""

    open_camera: OpenCamera = live.open_camera
    open_hardware: Callable[[Home, Config], AbstractContextManager[Hardware]] = open_hardware
    clock: Clock | None = None
    reset_camera: ResetCamera = live.reset_camera
    simulate: Callable[[Simulate], BenchState] | None = None


def serve(home: Home, config: Config, stopping: threading.Event, devices: Devices) -> None:
    """Run the door on this thread until `stopping` is set, or its captures are played and sent."""
    with suppress(NotRunning):
        call(home, GetStatus())
        raise HomeBusy(f"a door is already running in {home.folder}")
    clock, missed = devices.clock or SystemClock(config.clock), Waiting()
    while not stopping.is_set():
        with ExitStack() as opened:
            try:
                model_id = files.check(home, config)
                opened.enter_context(home.locked(HOME_WAIT_S))
                gallery, journal = opened.enter_context(files.databases(home, config))
            except (FacelatchError, OSError) as error:
                if isinstance(error, ConfigError | HomeBusy) or not config.guards_a_door:
                    raise
                fault = str(error)
            else:
                hardware = opened.enter_context(devices.open_hardware(home, config))
                journal_writer = JournalWriter(journal, config, clock, missed)
                parts = _Parts(hardware, clock, gallery, journal, journal_writer, model_id)
                _Service(home, config, devices, parts).run(stopping)
                return
        # No card is read, and no schedule opens a door that can keep no record.
        bare = config.model_copy(update={"osdp": None, "wiegand": None, "rules": Rules()})
        with devices.open_hardware(home, bare) as hardware:
            standby = Standby(home, bare, hardware, clock, missed)
            standby.run(fault, partial(files.try_all, home, config), stopping)


@dataclass(frozen=True)
class _Parts:
    hardware: Hardware
    clock: Clock
    gallery: Gallery
    journal: Journal
    journal_writer: JournalWriter
    model_id: str


class _Service:
    def __init__(self, home: Home, config: Config, devices: Devices, parts: _Parts) -> None:
        self._home, self._config, self._model_id = home, config, parts.model_id
        self._key_binding = home.binding  # it changes only while the door is stopped
        self._hardware = hardware = parts.hardware
        self._journal = journal = parts.journal
        self._journal_writer = journal_writer = parts.journal_writer
        gallery, clock, trusted = parts.gallery, parts.clock, TrustedClock(parts.clock)
        schedule = HoldSchedule(home, config.rules)
        self._door = door = DoorLoop(
            hardware,
            config,
            clock,
            trusted,
            journal_writer.note,
            lockdown=in_lockdown(home),
            held_open=schedule.is_open,
        )
        self._gallery_writer = gallery_writer = GalleryWriter(gallery, journal, journal_writer.keep)
        child = partial(
            run_recognizer,
            home=home,
            config=config,
            open_camera=devices.open_camera,
            reset_camera=devices.reset_camera,
        )
        self._camera = camera = Supervisor(child, journal_writer.note)
        offers = LookOffers(camera, clock, lambda cue: door.post(Show(cue)), journal_writer.note)
        around = Surroundings(
            gallery,
            door,
            journal_writer,
            clock,
            trusted,
            self._announce,
            camera.send,
            self._barred,
            self._hub_in_touch,
            offers,
        )
        self._controller = AccessController(config, around, in_fleet=home.membership.exists())
        self._health = HealthMonitor(
            home, config.rules, gallery_writer, journal_writer, hardware, clock, trusted
        )
        self._control = DaemonControl(
            home,
            door,
            schedule,
            self._controller,
            camera,
            journal_writer,
            clock,
            trusted,
            self._status,
            offers,
        )
        self._handler = RequestHandler(
            self._control, gallery, gallery_writer, self._hub_in_touch, devices.simulate
        )
        self._hub_client = self._uplink = None
        if membership := Membership.read(home):
            stores = Stores(gallery, gallery_writer, journal, parts.model_id)
            self._hub_client = HubClient(home, config, membership, stores, self._control)
            if config.hub.allow_enrolment:
                offers.connect(self._hub_client.send, self._hub_in_touch)
        if config.mqtt:
            self._uplink = Uplink(
                config.mqtt, config.door.id, journal, self._status, self._hub_client
            )

    def run(self, stopping: threading.Event) -> None:
        with ExitStack() as later:
            self._journal_writer.note(EventBody(event="started", detail=f"facelatch {SOFTWARE}"))
            if self._uplink:
                later.callback(self._uplink.stop)
            later.callback(self._journal_writer.stop)
            later.callback(self._journal_writer.note, EventBody(event="stopped"))
            later.callback(self._controller.stop)
            later.callback(self._health.stop)
            self._journal_writer.start()
            if self._hub_client:
                self._hub_client.start()
                later.callback(self._hub_client.stop)
            self._health.start(self._tick)  # with the hub's policy in force
            if self._uplink:
                self._uplink.start()
            later.enter_context(listening(self._home, self._handler.handle))
            playing = self._play(later)
            later.callback(self._camera.stop)
            self._camera.start(self._controller)

            self._door.run(
                lambda: stopping.is_set() or self._over(playing), self._controller.on_read
            )
            systemd.notify("STOPPING=1")
            if playing and not stopping.is_set():
                playing.result()

    def _tick(self) -> None:
        self._controller.tick()
        self._control.tend_schedule()

    def _play(self, later: ExitStack) -> Future[None] | None:
        if (captures := self._config.camera.source) is None:
            return None
        thread, ending = later.enter_context(ThreadPoolExecutor(1, "player")), threading.Event()
        later.callback(ending.set)
        door = self._door if self._hardware.lock else None
        return thread.submit(
            player.play, captures, self._camera, self._controller, door, self._uplink, ending
        )

    def _over(self, playing: Future[None] | None) -> bool:
        if not (playing and playing.done()):
            return False
        all_sent = self._journal_writer.caught_up and not (self._uplink and self._journal.backlog)
        return all_sent or playing.exception() is not None

    def _announce(self, entry: Entry) -> None:
        if self._uplink:
            self._uplink.announce(entry)

    def _hub_in_touch(self) -> bool:
        return self._hub_client is not None and self._hub_client.in_touch

    def _barred(self) -> bool:
        return self._hub_client is not None and self._hub_client.barred

    def _status(self) -> Status:
        """From memory alone, so that it can be told while the disk is the problem."""
        door, uplink = self._door.state, self._uplink
        problems = {
            "camera": self._camera.problem,
            "gallery": self._controller.gallery_problem,
            "broker": uplink.fault if uplink else None,
        }
        alarms = door.alarms | self._journal_writer.alarms | self._health.alarms
        alarms |= self._hub_client.alarms if self._hub_client else {}
        recognizer = self._camera.recognizer
        networks = recognizer.networks
        notices = {"networks": networks_notice(networks), **recognizer.notices}
        return Status(
            **of_wires(self._config, self._hardware, door, uplink),
            timed_hold=door.now_s < door.hold_until_s,
            hours_suspended=self._control.schedule.is_suspended(self._control.trusted.now()),
            camera=self._camera.state,
            clock="untrusted" if "clock" in alarms else "trusted",
            hub=("answering" if self._hub_in_touch() else "silent") if self._hub_client else "none",
            model=self._hub_client.model_id if self._hub_client else self._model_id,
            networks=networks,
            key_binding=self._key_binding,
            gallery_version=self._gallery_writer.version,
            people=self._gallery_writer.size,
            backlog=self._journal.backlog if uplink else 0,
            timings=self._controller.timings,
            alarms=alarms | {name: problem for name, problem in problems.items() if problem},
            notices={name: notice for name, notice in notices.items() if notice},
        )
