"""The child process: camera and recogniser. It owns nothing, so it can be killed at any time."""

import logging
import math
import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path

from facelatch.capture.camera import Camera, CameraError
from facelatch.capture.frame import Frame
from facelatch.capture.reader import read_capture
from facelatch.config import Config
from facelatch.control.gallery_client import GalleryClient
from facelatch.control.installed_networks import FileStamp, InstalledNetworks
from facelatch.control.recognition import RecognizerState, WantedRecognizer
from facelatch.control.requests import Scan, TryMatch
from facelatch.control.template_loader import TemplateLoader
from facelatch.daemon import guided, ipc, walk_test, warm_up
from facelatch.daemon.look_taker import LookTaker
from facelatch.daemon.visit_detector import Hint, VisitDetector
from facelatch.door.machine import PAUSE_VISITS
from facelatch.errors import FacelatchError
from facelatch.home import Home
from facelatch.matching.verdict import Verdict
from facelatch.messages.status import NetworkState, networks_notice

log = logging.getLogger(__name__)

OPENING_S = 30
LOADING_S = 1800  # a first start compiles
FIRST_MAKING_S = 30  # after an upgrade, the rest of the templates are made between visits
FRAME_S = 15
PULSE_EVERY_S = 1
CHORES_EVERY_S = 1


class Cancelled(FacelatchError):
    pass


def run_recognizer(
    pipe: Connection,
    reset: bool,
    home: Home,
    config: Config,
    open_camera: ipc.OpenCamera,
    reset_camera: ipc.ResetCamera,
) -> None:
    """The child's whole life. It leaves without closing the camera, which can hang."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group; the daemon ends us
        signal.signal(stop, signal.SIG_IGN)
    try:
        if reset and config.camera.source is None:
            pipe.send(ipc.Pulse(OPENING_S))
            with suppress(FacelatchError):  # opening it will say what is wrong
                reset_camera(config.camera)
        pipe.send(ipc.Pulse(OPENING_S))
        client = GalleryClient(home, config)
        camera = open_camera(client.camera_settings()) if config.camera.source is None else None
        pipe.send(ipc.Pulse(LOADING_S))
        RecognizerProcess(pipe, config, client, camera).run()
    except (EOFError, ConnectionError):  # the daemon has gone
        pass
    except Exception as error:
        if not isinstance(error, FacelatchError):
            log.exception("the recogniser failed")
        with suppress(OSError):
            pipe.send(ipc.Failed(str(error)))
    finally:
        os._exit(1)


class RecognizerProcess:
    def __init__(
        self, pipe: Connection, config: Config, client: GalleryClient, camera: Camera | None
    ) -> None:
        self._pipe = pipe
        self._client = client
        self._loader = TemplateLoader(client)
        self._successor: TemplateLoader | None = None
        self._recognizer = self._loader.recognizer
        self._camera = camera
        self._notices: dict[str, str] = {}
        self._start_within_mm = config.door.start_within_mm
        self._detector = VisitDetector(self._recognizer, self._start_within_mm)
        self._looks = LookTaker(self._detector)
        self._needs_card = config.rules.mode == "card-and-face"
        self._look_until_s = -math.inf
        self._pulse_at_s = self._chores_at_s = 0.0
        self._networks: NetworkState = "starting"
        self._installed = InstalledNetworks(client.home.folder)
        self._unfit_stamp: FileStamp | None = None  # of files that failed, and are not tried again

    def run(self) -> None:
        self._loader.refresh(FIRST_MAKING_S)
        warm_up.load_kernels(self._recognizer.model)
        self._switch_to(self._loader)
        if self._camera is None:
            self._pipe.send(ipc.Ready())
            while True:
                self._do_chores()
                while self._successor and not self._pipe.poll():
                    self._catch_up()
                self._pipe.send(ipc.Pulse(math.inf))
                if self._pipe.poll(CHORES_EVERY_S):
                    self._obey(self._pipe.recv())
        self._pipe.send(ipc.Pulse(FRAME_S))
        self._camera.read()
        self._pipe.send(ipc.Ready())
        while True:
            while self._pipe.poll():
                self._obey(self._pipe.recv())
            self._guard(self._next_frame())

    def _guard(self, frame: Frame) -> None:
        now_s = time.monotonic()
        for taken in self._looks.due(now_s):
            self._pipe.send(taken)
        if self._needs_card and now_s > self._look_until_s and not self._detector.busy:
            if self._looks.waits_in_vain(frame, now_s):
                self._pipe.send(ipc.NoCard())
            return
        seen = self._looks.see(frame, now_s)
        if isinstance(seen, Verdict):
            self._look_until_s = -math.inf
            self._pipe.send(self._loader.stamp(seen))
        elif isinstance(seen, Hint):
            self._pipe.send(ipc.Coaching())

    def _obey(self, order: ipc.Order) -> None:
        if isinstance(order, ipc.Look):
            self._look_until_s = max(self._look_until_s, time.monotonic() + order.for_s)
            self._detector.look_again()
        elif isinstance(order, ipc.Pause):
            self._recognizer.visits_to_a_chance = PAUSE_VISITS if order.active else 1
        elif isinstance(order, WantedRecognizer):
            self._converge_on(order)
        elif isinstance(order, ipc.MarkVisitor):
            self._looks.mark(order.offer, order.person_id, time.monotonic())
        elif isinstance(order, ipc.TakeLook):
            self._looks.want(order.offer)
        elif not isinstance(order, ipc.Cancel):
            self._looks.interrupt()
            self._detector.look_again()
            try:
                self._pipe.send(ipc.Done(self._run_task(order)))
            except CameraError:
                raise
            except FacelatchError as error:
                self._pipe.send(ipc.Refused(str(error)))
            self._detector.ignore_present(time.monotonic())

    def _converge_on(self, wanted: WantedRecognizer) -> None:
        """All but another model holds at once. That is built between visits, beside this one."""
        self._needs_card = wanted.needs_card
        if self._successor and self._successor.recognizer.model.id != wanted.model_id:
            self._successor = None
        if self._recognizer.model.id != wanted.model_id and self._successor is None:
            with self._building(wanted.model_id):
                successor = TemplateLoader(self._client, wanted.settings)
                if successor.recognizer.model.id != wanted.model_id:
                    raise FacelatchError("its files are another model's")
                self._successor = successor
        for loader in filter(None, (self._loader, self._successor)):
            loader.set_threshold(wanted.settings.stranger_chance)

    def _do_chores(self) -> None:
        if time.monotonic() < self._chores_at_s:
            return
        self._chores_at_s = time.monotonic() + CHORES_EVERY_S
        self._follow_networks()
        recognizer = self._recognizer
        faces, chance = len(recognizer.templates), recognizer.stranger_chance
        self._give_notice("capacity", recognizer.model.calibration.capacity_notice(faces, chance))

    def _follow_networks(self) -> None:
        """When their files come or go, a recogniser to suit is built beside this one."""
        newest = self._successor or self._loader
        if self._installed.stamp() not in (newest.networks_stamp, self._unfit_stamp):
            self._pipe.send(ipc.Pulse(LOADING_S))
            self._pulse_at_s = 0.0
            with self._building(newest.recognizer.model.id):
                self._successor = newest.with_present_networks()

    def _run_task(self, task: ipc.Task) -> Verdict | bytes:
        frames, coach = self._frames_until_cancelled(), self._pipe.send
        match task:
            case ipc.Play(capture):
                return self._play(capture)
            case Scan(limit_s=limit_s):
                return guided.scan(self._recognizer, frames, coach, limit_s).to_bytes()
            case ipc.ScanUnattended():
                timed = ((frame, time.monotonic()) for frame in frames)
                return guided.scan_unattended(self._recognizer, timed, coach).to_bytes()
            case ipc.WalkTest(limit_s):
                detector = VisitDetector(self._recognizer, self._start_within_mm)
                walk_test.run(detector, frames, coach, limit_s)
                return b""
            case TryMatch():
                return guided.try_match(self._recognizer, self._start_within_mm, frames, coach)

    def _play(self, capture: Path) -> Verdict:
        self._pipe.send(ipc.Pulse(LOADING_S))
        self._loader.refresh()
        return self._loader.stamp(self._recognizer.identify(read_capture(capture)))

    def _frames_until_cancelled(self) -> Iterator[Frame]:
        while True:
            order = self._pipe.recv() if self._pipe.poll() else None
            if isinstance(order, ipc.Cancel):
                raise Cancelled("cancelled")
            if isinstance(order, WantedRecognizer | ipc.Pause):
                self._obey(order)
            yield self._next_frame()

    def _catch_up(self) -> None:
        """A step at a time, and only between visits, so that nobody at the door waits for it."""
        self._pipe.send(ipc.Pulse(LOADING_S))  # which is no hang
        self._pulse_at_s = 0.0
        if self._loader.outdated:
            self._loader.step()
        elif successor := self._successor:
            with self._building(successor.recognizer.model.id):
                successor.step()
                if not successor.outdated:
                    warm_up.try_out(successor.recognizer)
                    if not self._pipe.poll():  # or it may have been withdrawn meanwhile
                        self._switch_to(successor)

    def _switch_to(self, loader: TemplateLoader) -> None:
        loader.recognizer.visits_to_a_chance = self._recognizer.visits_to_a_chance
        self._loader, self._successor = loader, None
        self._recognizer = self._detector.recognizer = loader.recognizer
        self._note_networks(loader.equipped.state, loader.equipped.cause)
        self._report()

    def _note_networks(self, state: NetworkState, cause: str) -> None:
        self._networks = state
        if cause:
            log.warning("%s (%s)", networks_notice(state), cause)

    def _report(self, failure: tuple[str, str] | None = None) -> None:
        model_id, version = self._recognizer.model.id, self._recognizer.template_version
        self._pipe.send(RecognizerState(model_id, version, failure, self._networks, self._notices))

    @contextmanager
    def _building(self, model_id: str) -> Iterator[None]:
        """Whatever is wrong with a new model, the one in use goes on."""
        try:
            yield
        except Exception as error:
            self._successor, cause = None, str(error) or type(error).__name__
            if model_id != self._recognizer.model.id:
                self._report((model_id, cause))
                return
            self._unfit_stamp = self._installed.stamp()
            if self._networks != "ok":
                self._note_networks("unusable", cause)
            self._report()

    def _next_frame(self) -> Frame:
        if self._camera is None:
            raise FacelatchError('the door is playing captures: set camera.source = "realsense"')
        if not self._detector.busy:
            self._do_chores()
            if self._successor or self._loader.outdated:
                self._catch_up()
        if time.monotonic() >= self._pulse_at_s:
            self._pipe.send(ipc.Pulse(FRAME_S))
            self._pulse_at_s = time.monotonic() + PULSE_EVERY_S
        frame = self._camera.read()
        self._give_notice("camera", frame.notice)
        return frame

    def _give_notice(self, name: str, text: str | None) -> None:
        if self._notices.get(name) != text:
            changed = self._notices | {name: text or ""}
            self._notices = {each: words for each, words in changed.items() if words}
            self._pipe.send(ipc.Notices(self._notices))
