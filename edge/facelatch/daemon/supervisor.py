"""Keeps the camera's process alive: one that fails or falls silent is killed and started anew."""

import logging
import math
import multiprocessing
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any, Protocol

from facelatch.control.recognition import RecognizerState, WantedRecognizer
from facelatch.control.requests import Coach, ControlError, Progress
from facelatch.daemon import ipc
from facelatch.gallery.findings import StampedVerdict
from facelatch.matching.verdict import Verdict
from facelatch.messages.log import EventBody
from facelatch.messages.status import CameraState

log = logging.getLogger(__name__)

SPAWN_S = 120.0
RETRY_FIRST_S, RETRY_MAX_S = 1.0, 30.0
HEALTHY_S = 60.0
RESET_AFTER = 2  # failures running
LISTEN_S = 0.1
BUSY_WAIT_S = 3.0  # an enrolment that was just cancelled takes a few frames to end


class Listener(Protocol):
    def on_verdict(self, verdict: Verdict) -> object: ...

    def on_coaching(self) -> None: ...

    def on_no_card(self) -> None: ...

    def on_look(self, taken: ipc.LookTaken) -> None: ...


class Supervisor:
    """`child` is spawned with its end of the pipe, and whether to reset the camera."""

    def __init__(
        self, child: Callable[[Connection, bool], None], note: Callable[[EventBody], None]
    ) -> None:
        self._child = child
        self._note = note
        self._pipe: Connection | None = None
        self._sending = threading.Lock()
        self._task_in_hand = threading.Lock()
        self._replies: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._converging = threading.Lock()
        self._wanted: WantedRecognizer | None = None
        self._settled_id: str | None = None
        self.recognizer = RecognizerState()
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self.state: CameraState = "starting"
        self.problem: str | None = None
        self.tried = threading.Event()

    def start(self, listener: Listener) -> None:
        self._thread = threading.Thread(
            target=self._supervise, args=[listener], name="supervisor", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread:
            self._thread.join()

    def send(self, order: ipc.Order) -> None:
        """An order to a child that is away is lost, never kept for the next one."""
        with self._sending, suppress(OSError):
            if self._pipe:
                self._pipe.send(order)

    def want(self, wanted: WantedRecognizer) -> None:
        """Unlike an order, it holds for every later child too."""
        with self._converging:
            self._wanted, self.recognizer = wanted, replace(self.recognizer, failure=None)
            self.send(wanted)

    def run_task(self, task: ipc.Task, coach: Coach = lambda _: None) -> Any:
        if not self._task_in_hand.acquire(timeout=BUSY_WAIT_S):
            raise ControlError("the camera is busy with another enrolment, or a walk test")
        try:
            self._replies = queue.SimpleQueue()
            replies = self._replies
            if self._pipe is None:
                raise ControlError(self.problem or "the camera is still starting: try again soon")
            self.send(task)
            try:
                while isinstance(reply := replies.get(), Progress):
                    coach(reply)
            except OSError:  # whoever asked has gone, and the door must get its camera back
                self.send(ipc.Cancel())
                while isinstance(replies.get(), Progress):
                    pass
                raise
            if isinstance(reply, ipc.Refused):
                raise ControlError(reply.reason)
            return reply.result
        finally:
            self._task_in_hand.release()

    def _supervise(self, listener: Listener) -> None:
        wait_s, failures = RETRY_FIRST_S, 0
        while not self._stopping.is_set():
            began = time.monotonic()
            reset = failures >= RESET_AFTER
            try:
                reason = self._run_child(listener, reset)
            except OSError as error:
                reason = f"the camera's process did not start: {error}"
            if not self._stopping.is_set():
                if self.state == "ok":
                    self._blame_model(reason)
                self._failed(reason)
            self._replies.put(ipc.Refused(reason))
            self.tried.set()
            if time.monotonic() - began > HEALTHY_S:
                wait_s, failures = RETRY_FIRST_S, 0
            failures = 1 if reset else failures + 1
            self._stopping.wait(wait_s)
            wait_s = min(2 * wait_s, RETRY_MAX_S)

    def _run_child(self, listener: Listener, reset: bool) -> str:
        """Returns why the child had to go."""
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=self._child, args=[theirs, reset], name="facelatch-camera")
        with theirs:
            process.start()
        try:
            return self._listen(ours, listener)
        except (EOFError, OSError):
            return "the camera's process ended unexpectedly"
        finally:
            process.kill()
            with self._sending:
                self._pipe = None
                ours.close()
            process.join(5)  # one stuck in the kernel cannot be waited for

    def _listen(self, pipe: Connection, listener: Listener) -> str:
        patience_s, heard_at = SPAWN_S, time.monotonic()
        while not self._stopping.is_set():
            if not pipe.poll(LISTEN_S):
                if time.monotonic() - heard_at > patience_s:
                    return f"the camera's process hung for {math.floor(patience_s)} s"
                continue
            heard_at = time.monotonic()
            match report := pipe.recv():
                case ipc.Pulse(next_within_s):
                    patience_s = next_within_s
                case ipc.Ready():
                    self._ready(pipe)
                case ipc.Failed(reason):
                    return str(reason)
                case RecognizerState():
                    self._stands_at(report)
                case ipc.Notices(by_name):
                    self._noticed(by_name)
                case ipc.Coaching():
                    listener.on_coaching()
                case ipc.NoCard():
                    listener.on_no_card()
                case ipc.LookTaken():
                    listener.on_look(report)
                case StampedVerdict():
                    listener.on_verdict(self._vetted(report))
                case _:
                    self._replies.put(report)
        return "the door is stopping"

    def _noticed(self, notices: dict[str, str]) -> None:
        if (fault := notices.get("camera")) != self.recognizer.notices.get("camera"):
            event = "camera_degraded" if fault else "camera_degraded_cleared"
            self._note(EventBody(event=event, detail=fault))
        with self._converging:
            self.recognizer = replace(self.recognizer, notices=notices)

    def _stands_at(self, state: RecognizerState) -> None:
        with self._converging:
            starting = self._pipe is None
            if starting or (self._wanted and self._wanted.model_id == state.model_id):
                self._settled_id = state.model_id
            self.recognizer = state

    def _blame_model(self, reason: str) -> None:
        """One that kills the child that builds it must not be tried at every restart."""
        with self._converging:
            if self._wanted and self._wanted.model_id != self.recognizer.model_id:
                failure = self._wanted.model_id, reason
                self.recognizer = replace(self.recognizer, failure=failure)

    def _vetted(self, verdict: StampedVerdict) -> Verdict:
        """A match counts only by the model and threshold that are wanted, or not yet replaced."""
        wanted = self._wanted
        if wanted is None or verdict.outcome != "match":
            return verdict
        by_model = verdict.model_id in (wanted.model_id, self._settled_id)
        if by_model and verdict.stranger_chance <= wanted.settings.stranger_chance:
            return verdict
        self.send(ipc.Look(0))
        return Verdict("retry", "the recogniser was being changed", faces=verdict.faces)

    def _ready(self, pipe: Connection) -> None:
        if self.state == "failed":
            self._note(EventBody(event="camera_recovered"))
        with self._converging:
            self._pipe, self.state, self.problem = pipe, "ok", None
            if self._wanted:
                self.send(self._wanted)
        self.tried.set()

    def _failed(self, reason: str) -> None:
        """One event an outage, however many restarts it takes."""
        if self.state != "failed":
            self._note(EventBody(event="camera_failed", detail=reason))
        elif reason != self.problem:
            log.warning("%s", reason)
        self.state, self.problem = "failed", reason
